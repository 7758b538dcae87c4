"""Many tables in one go."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import orders
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import datumwise
from datumwise.cli.main import main
from datumwise.detection.screening import Failure, q_values, ranked, with_q_values
from datumwise.report.ranking import format_table, tally

REAL = orders(300)
TWIN = datumwise.make_generator("independent").fit(REAL).sample(300)
IRREGULARITY = {"check": "near_duplicates", "finding": "", "p_value": 0.002, "groups": [], "innocent_explanation": ""}


def result(file, p_value=None, verdict="no_evidence", **more):
    fields = {"n_rows": 9, "n_columns": 3, "model": "m", "alpha": 0.01, "ignored_columns": {}, "row_scores": None}
    return datumwise.Detection(file=file, p_value=p_value, verdict=verdict, **fields, **more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    REAL.to_csv(folder / "a_real.csv", index=False)
    REAL[:12].to_csv(folder / "b_short.csv", index=False)
    (folder / "c_ragged.csv").write_text("a,b\n1,2\n3,4\n5,6,7\n")
    TWIN.to_parquet(folder / "d_twin.parquet")
    return folder


@pytest.fixture(scope="module")
def screened(folder):
    return datumwise.screen(folder)


@given(st.lists(st.floats(1e-4, 1), min_size=1, max_size=30))
def test_q_values_are_benjamini_and_hochbergs(p_values):
    np.testing.assert_allclose(q_values(np.array(p_values)), false_discovery_control(p_values))


def test_the_most_serious_come_first_and_all_are_counted():
    outcomes = with_q_values(
        [
            Failure("bad.csv", "the file is empty"),
            result("short", verdict="inconclusive", note="a verdict needs 40 rows"),
            result("calm", 0.8),
            result("\x1b[2Jcopied", 0.9, irregularities=[IRREGULARITY]),
            result("second", 0.01, "synthetic", score=0.9),
            result("first", 0.01, "synthetic", score=0.99),
        ]
    )
    assert [each.file[-6:] for each in ranked(outcomes)] == ["first", "second", "copied", "calm", "short", "ad.csv"]
    assert [each.q_value for each in outcomes[1:]] == [None, 0.9, 0.9, 0.02, 0.02]
    assert tally(outcomes).startswith(
        "6 tables: 2 synthetic, 1 irregular, 1 with no evidence, 1 inconclusive, 1 not read."
    )
    lines = format_table(outcomes).splitlines()
    assert len(lines) == 7
    assert lines[3].startswith("\\x1b[2Jcopied")
    assert "needs 40 rows" in lines[5]
    assert with_q_values(outcomes[-1:])[0].q_value == 0.02  # a selection is not flattered


def test_a_folder_gives_a_frame(folder, screened):
    assert [name[len(str(folder)) + 1] for name in screened.file] == list("dabc")
    assert screened.status[[0, 2, 3]].tolist() == ["synthetic", "inconclusive", "unreadable"]
    assert screened.q_value[0] == pytest.approx(min(2 * screened.p_value[0], screened.p_value[1]))
    assert screened.n_rows.tolist() == [300, 300, 12, pd.NA]
    assert "ragged" in screened.error[3]
    alone = datumwise.detect(folder / "d_twin.parquet")
    assert alone.q_value == alone.p_value
    assert replace(screened.result[0], q_value=alone.q_value).to_dict() == alone.to_dict()


def test_workers_give_the_results_of_one_process(screened):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        frame = datumwise.screen({"twin": TWIN, "real": REAL, "nothing": 5})
    finally:
        torch.set_num_threads(threads)
    assert frame.file.tolist() == ["twin", "real", "nothing"]
    assert frame.score[:2].tolist() == pytest.approx(screened.score[:2].tolist(), abs=1e-5)
    assert frame.status[2] == "unreadable"


def test_the_command_prints_one_table_and_puts_it_on_top_of_the_report(capsys, tmp_path, folder, screened):
    assert main(["detect", str(folder), "--report", str(tmp_path / "r.html"), "--fail-on", "synthetic"]) == 2
    header, *lines, _, count = capsys.readouterr().out.splitlines()
    assert header.split() == ["table", "score", "p-value", "q-value", "share", "rows", "result"]
    assert [line.split()[0] for line in lines] == screened.file.tolist()
    assert lines[0].split()[3] == f"{screened.q_value[0]:.3f}"
    assert count.startswith("4 tables: 1 synthetic")

    datumwise.write_report(screened, tmp_path / "frame.html")
    for name in "r.html", "frame.html":
        top, *articles = (tmp_path / name).read_text().split("<article")
        assert re.findall(r"\w+\.(?:csv|parquet)", top) == [
            "d_twin.parquet",
            "a_real.csv",
            "b_short.csv",
            "c_ragged.csv",
        ]
        assert 'href="#table-1"' in top.partition("d_twin")[0]
        assert 'id="table-1"' in articles[0]
        assert "d_twin" in articles[0]


@pytest.mark.parametrize(
    ("found", "statuses"),
    [
        (result("t", 0.5), [0, 0, 0]),
        (result("t", 0.5, irregularities=[IRREGULARITY]), [0, 0, 1]),
        (result("t", 0.5, groups=[{"suspect": True, "p_value": 0.01}]), [0, 0, 1]),
        (result("t", 0.001, "synthetic"), [0, 1, 1]),
    ],
)
def test_fail_on(monkeypatch, folder, found, statuses):
    monkeypatch.setattr("datumwise.detection.screening.examine", lambda *_: found)
    options = [], ["--fail-on", "synthetic"], ["--fail-on", "irregular"]
    assert [main(["detect", str(folder / "b_short.csv"), "--json", *each]) for each in options] == statuses


def test_all_sheets_and_tables_are_screened(capsys, tmp_path, checkpoint):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, frame in {"2": REAL[:30], "1": REAL[:40], "Blank": pd.DataFrame()}.items():
            frame.to_excel(book, sheet_name=name, index=False)
        book.sheets["1"].sheet_state = "hidden"
    with closing(sqlite3.connect(tmp_path / "data.sqlite")) as database:
        for name, n_rows in {"claims": 50, "none": 0, "people": 60}.items():
            REAL[:n_rows].to_sql(name, database, index=False)
    REAL[:70].to_json(tmp_path / "plain.json", orient="records")
    command = ["detect", str(tmp_path), "--model", checkpoint, "--json"]

    assert main([*command, "--all-sheets", "--rows", str(tmp_path / "rows.csv")]) == 0
    output = capsys.readouterr()
    found = [(each["sheet"], each.get("n_rows")) for each in map(json.loads, output.out.splitlines())]
    assert found == [("2", 30), ("1", 40), ("Blank", None), ("claims", 50), ("none", None), ("people", 60), (None, 70)]
    assert output.err.startswith("7 tables: 5 inconclusive, 2 empty.")
    assert pd.read_csv(tmp_path / "rows.csv").sheet.value_counts()["people"] == 60

    assert main([*command, "--all-sheets", "--sheet", "1"]) == main(command) == 2
    assert "claims, people; or screen each with --all-sheets" in capsys.readouterr().err


def test_a_result_shows_its_report_in_a_notebook(screened):
    view = replace(screened.result[0], file='"><script>')._repr_html_()
    assert re.fullmatch(r'<iframe sandbox [^<>]* srcdoc="[^"<>]*"></iframe>', view)
    assert "Synthetic, in whole or part" in view
