"""Work on forked processes."""

import os
import signal
import sys
import time

import numpy as np
import pytest
import torch
from conftest import people

import datumwise
from datumwise.tables import read_input
from modeling_datumwise.workers import aside, count_workers, in_workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")


@pytest.fixture
def two_cores():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def test_results_come_in_order_from_workers_that_start_none(two_cores):
    with in_workers(lambda item: (item, os.getpid(), count_workers()), range(9), 2, ahead=1) as results:
        items, processes, counts = zip(*results, strict=True)
    assert (items, set(counts)) == (tuple(range(9)), {1})
    assert os.getpid() not in processes


def test_a_workers_error_or_death_reaches_the_caller(two_cores):
    with pytest.raises(ZeroDivisionError), aside(lambda: 1 / 0) as result:
        result()
    with pytest.raises(MemoryError), aside(lambda: os.kill(os.getpid(), signal.SIGKILL)) as result:
        result()


def test_the_callers_error_ends_the_workers(two_cores):
    with pytest.raises(KeyError), aside(lambda: time.sleep(3600)):
        raise KeyError


def test_a_long_file_is_converted_by_workers(monkeypatch, tmp_path, two_cores):
    people(300).to_csv(tmp_path / "t.csv", index=False)
    expected = read_input(tmp_path / "t.csv").table
    monkeypatch.setattr("datumwise.tables.streams._BLOCK", 2000)
    monkeypatch.setattr("datumwise.tables.reading._PART_CELLS", 200)
    stored = read_input(tmp_path / "t.csv").table
    assert type(stored) is not type(expected)
    assert stored.take(np.arange(300)).to_frame().equals(expected.to_frame())


def test_a_table_gets_the_same_result_from_workers(monkeypatch, two_cores):
    monkeypatch.setattr("modeling_datumwise.scoring._CHUNK_CELLS_WITH_PROFILE", 4000)
    monkeypatch.setattr("datumwise.detection.flow._CELLS_WORTH_A_WORKER", 1)
    table, options = people(2100), {"by": "member", "reference": people(100, seed=1)}
    together = datumwise.detect(table, **options)
    torch.set_num_threads(1)
    alone = datumwise.detect(table, **options)
    np.testing.assert_allclose(together.row_scores, alone.row_scores, atol=1e-6)
    assert together.score == pytest.approx(alone.score, abs=1e-6)
    assert (together.reference, together.irregularities) == (alone.reference, alone.irregularities)
