"""The command on several processes, and killed midway."""

import json
import pickle
import signal
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, get_ident

import pandas as pd
import pytest
from conftest import launch, people
from hypothesis import given
from hypothesis import strategies as st

from datumwise.cli.main import main
from datumwise.detection.processes import Processes
from datumwise.tables import read_input
from datumwise.tables.parquet import parse_parquet

KILLED_WHILE_WRITING = """
import os, sys
from datumwise.cli.main import run
from datumwise.report import scores as batch

def die_midway(results, parts=batch._row_scores):
    yield from parts(results)
    os.kill(os.getpid(), number)
    yield from parts(results)

number, batch._row_scores = int(sys.argv.pop()), die_midway
run()
"""


def test_two_processes_give_the_result_of_one(capsys, tmp_path):
    large = people(24_000)
    (tmp_path / "in/large").mkdir(parents=True)
    for number in 0, 1:
        large[number::2].to_parquet(tmp_path / f"in/large/part-{number}.parquet", index=False)
        people(200, seed=number).to_csv(tmp_path / f"in/small{number}.csv", index=False)
    (tmp_path / "in/ragged.csv").write_text("a,b\n1,2\n3,4\n5,6,7\n")
    arguments = ["detect", str(tmp_path / "in"), "--json", "--by", "job", "--rows"]

    together = launch("-m", "datumwise", *arguments, tmp_path / "two.csv")
    assert main([*arguments, str(tmp_path / "one.csv")]) == 2
    alone = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [each.get("n_rows") for each in alone] == [24_000, None, 200, 200]
    results = list(map(json.loads, together.stdout.splitlines()))
    assert together.returncode != 0
    for result, expected in zip(results, alone, strict=True):
        assert result.pop("score", 0) == pytest.approx(expected.pop("score", 0), abs=1e-4)
        assert result == expected
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / name) for name in ("two.csv", "one.csv")), atol=1e-6)


def test_each_process_reads_only_its_part_of_a_dataset(monkeypatch, tmp_path):
    """Two threads stand in for the processes."""
    for number in 0, 1:
        people(300, seed=number).to_parquet(tmp_path / f"part-{number}.parquet", row_group_size=100)
    monkeypatch.setattr("datumwise.tables.reading._PART_CELLS", 500)
    expected, read, slots, barrier = read_input(tmp_path), defaultdict(list), [None, None], Barrier(2, timeout=60)

    def gather(self, item):
        slots[self.rank] = pickle.dumps(item)
        barrier.wait()
        found = list(map(pickle.loads, slots))
        barrier.wait()
        return found

    def parse(file, row_groups):
        read[get_ident()].append((file.name, *row_groups))
        return parse_parquet(file, row_groups)

    monkeypatch.setattr(Processes, "gather", gather)
    monkeypatch.setattr("datumwise.tables.parquet.parse_parquet", parse)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda rank: read_input(tmp_path, spread=Processes(rank, 2).spread), (0, 1)):
            assert found.sha256 == expected.sha256
            assert (found.table.row_hashes() == expected.table.row_hashes()).all()
    first, second = map(set, read.values())
    assert (len(first), len(second), first & second) == (3, 3, set())


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=12), st.integers(2, 5))
def test_no_process_gets_much_more_than_its_share(sizes, n):
    ranks = Processes(0, n).assign(sizes)
    loads = [sum(size for size, rank in zip(sizes, ranks, strict=True) if rank == own) for own in range(n)]
    assert max(loads) <= 1.5 * sum(loads) / n + len(sizes)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_the_old_output(tmp_path, frame, checkpoint, number):
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "rows.csv").write_text("old")
    command = ["detect", "t.csv", "--model", checkpoint, "--rows", "rows.csv", str(int(number))]
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *command], cwd=tmp_path, capture_output=True)
    assert done.returncode in (-number, 128 + number), done.stderr
    assert (tmp_path / "rows.csv").read_text() == "old"
    left = {path.name for path in tmp_path.iterdir()} - {"rows.csv", "t.csv"}
    assert [name[:9] for name in left] == [".partial-"] * (number == signal.SIGKILL)  # which nothing can catch
