"""Taking the synthetic rows out of a table."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import orders
from hypothesis import given
from hypothesis import strategies as st

import datumwise
from datumwise.cli.main import main
from datumwise.detection.cleaning import choose_threshold

REAL = orders(480)
FAKES = datumwise.make_generator("copula", habit="unrounded").fit(REAL).sample(120)
MIXTURE = pd.concat([REAL, FAKES], ignore_index=True).sample(frac=1, random_state=0)


def test_the_command_parts_a_file_into_its_own_lines(capsys, tmp_path):
    MIXTURE.to_csv(tmp_path / "t.csv", index=False, sep=";", lineterminator="\r\n")
    assert main(["clean", str(tmp_path / "t.csv"), "--output", str(tmp_path / "out.csv")]) == 0
    (header, *lines), (top, *kept), (also_top, *removed) = (
        (tmp_path / name).read_bytes().splitlines(True) for name in ("t.csv", "out.csv", "out.removed.csv")
    )
    assert header == top == also_top
    assert sorted(kept + removed) == sorted(lines)
    is_removed, is_fake = np.isin(lines, removed), MIXTURE.index >= len(REAL)
    assert is_removed[is_fake].mean() >= 0.9
    assert is_removed[~is_fake].mean() <= 0.05
    output = capsys.readouterr().out
    for words in f"removed {len(removed)} rows", "real rows were probably lost", "fakes probably remain":
        assert words in output


def test_a_frame_comes_back_with_its_index_and_types():
    cleaning = datumwise.clean(MIXTURE)
    pd.testing.assert_frame_equal(pd.concat([cleaning.kept, cleaning.removed]).loc[MIXTURE.index], MIXTURE)
    scores = cleaning.detection.indexed_scores
    assert (cleaning.n_kept, cleaning.n_removed) == (len(cleaning.kept), len(cleaning.removed))
    assert cleaning.threshold == scores[cleaning.removed.index].min() > scores[cleaning.kept.index].max()
    assert cleaning.real_rows_lost == pytest.approx((1 - scores[cleaning.removed.index]).sum(), abs=0.05)
    assert cleaning.fakes_remaining == pytest.approx(scores[cleaning.kept.index].sum(), abs=0.05)


@pytest.mark.parametrize(("table", "options"), [(REAL, []), (FAKES[:20], []), (MIXTURE, ["--alpha", "1e-9"])])
def test_a_table_without_a_verdict_against_it_loses_nothing(capsys, tmp_path, table, options):
    table.to_csv(tmp_path / "t.csv", index=False)
    assert main(["clean", str(tmp_path / "t.csv"), "--output", str(tmp_path / "out.csv"), "--json", *options]) == 0
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "t.csv").read_bytes()
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("n_kept", "n_removed", "fakes_remaining")] == [len(table), 0, None]


@given(st.lists(st.floats(0, 0.89), min_size=1, max_size=50), st.floats(0, 1))
def test_the_expected_loss_keeps_to_its_limit(scores, max_loss):
    scores = np.array(scores)
    threshold = choose_threshold(scores, max_loss)
    assert threshold is None or (1 - scores[scores >= threshold]).sum() <= max_loss * (1 - scores).sum() + 1e-9


def test_a_table_of_fakes_alone_is_emptied():
    assert choose_threshold(np.linspace(0.95, 0.999, 100), 0.05) == 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--output t.csv", "also an input"),
        ("--output o.csv --removed t.csv", "also an input"),
        ("--output o.csv --removed o.csv", "both to o.csv"),
        ("--output o.xlsx", "must end in"),
        ("--output o.csv --max-loss 5", "between 0 and 1"),
        ("--output o.csv --model datumwise-row", "gives no verdict"),
    ],
)
def test_what_is_refused_writes_nothing(monkeypatch, capsys, tmp_path, options, cause):
    monkeypatch.chdir(tmp_path)
    REAL[:9].to_csv("t.csv")
    assert main(["clean", "t.csv", *options.split()]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
