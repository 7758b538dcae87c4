"""The two-sample test, on the cases in which a plain cross-validated classifier goes wrong."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import people

import datumwise
from datumwise.cli.main import main
from datumwise.detection.pairing import pair_up
from datumwise.detection.reference import compare
from datumwise.tables import read_table

REAL, OTHER = people(600, seed=1), people(600, seed=2)


def against(table, real=REAL):
    return compare(pair_up(read_table(table), read_table(real)), None, 0.05)


def test_another_sample_with_dates_as_text_and_an_unseen_category_does_not_differ():
    table = OTHER.assign(joined=OTHER.joined.dt.strftime("%d %b %Y"))
    table.loc[0, "job"] = "Astronaut"
    result = against(table)
    assert result["auc_low"] < 0.5 < result["auc_high"]
    assert (result["differs"], result["columns"], result["copied_share"], result["ignored_columns"]) == (
        False,
        [],
        0,
        {},
    )


def test_independently_shuffled_columns_differ_in_how_they_go_together():
    rng = np.random.default_rng(0)
    result = against(OTHER.apply(lambda cells: rng.permutation(cells.to_numpy())))
    assert result["auc_low"] > 0.7
    assert {each["column"] for each in result["columns"][:2]} == {"age", "income"}
    assert "goes with the other columns" in result["columns"][0]["finding"]


@pytest.mark.parametrize("key", [lambda i: i, lambda i: 1000 + 7 * i, lambda i: f"C{i:05}"])
def test_an_undeclared_key_raises_no_alarm(key):
    keys = list(map(key, range(1200)))
    result = against(OTHER.assign(customer=keys[600:]), REAL.assign(customer=keys[:600]))
    assert (result["differs"], list(result["ignored_columns"])) == (False, ["customer"])


def test_an_exact_copy_is_at_chance_and_wholly_copied():
    result = against(REAL.iloc[::-1, ::-1].rename(columns=str.upper))
    assert (result["auc"], result["differs"], result["copied_share"], result["repeated_in_reference"]) == (
        0.5,
        False,
        1,
        0,
    )
    assert against(pd.concat([REAL[:150], OTHER[:450]]))["copied_share"] == 0.25


@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("height", OTHER.height + 0.1, "of it is at most"),
        ("income", OTHER.income + np.linspace(0, 0.9, 600), "digits on average"),
        ("member", np.arange(600) % 3 > 0, '67% of it is "true"|33% of it is "false"'),
    ],
)
def test_the_column_that_differs_comes_first_with_its_numbers(column, cells, words):
    first = against(OTHER.assign(**{column: cells}))["columns"][0]
    assert first["column"] == column
    assert any(each in first["finding"] for each in words.split("|"))


def test_order_changes_nothing():
    table = OTHER.assign(age=OTHER.age + 9)
    assert against(table.iloc[::-1, ::-1], REAL[::-1]) == against(table)


def test_the_command_names_columns_that_only_one_table_has(capsys, tmp_path, checkpoint):
    OTHER.drop(columns="job").assign(extra=1).to_csv(tmp_path / "t.csv", index=False)
    REAL.to_parquet(tmp_path / "real.parquet")
    command = ["detect", str(tmp_path / "t.csv"), "--reference", str(tmp_path / "real.parquet"), "--model", checkpoint]
    assert main([*command, "--json"]) == main(command) == 0
    as_json, *lines = capsys.readouterr().out.splitlines()
    assert json.loads(as_json)["reference"]["ignored_columns"] == {
        "extra": "not in the reference",
        "job": "only in the reference",
    }
    assert "against the reference: no difference found" in "".join(lines)
    assert main([*command, "--rows", str(tmp_path / "real.parquet")]) == 2
    assert "also an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reference", "cause"),
    [("absent.csv", "cannot read the reference"), (REAL[:20], "needs 50 rows"), (REAL.add_prefix("x"), "in common")],
)
def test_an_unusable_reference_is_named(reference, cause):
    with pytest.raises(datumwise.DatumwiseError, match=cause):
        datumwise.detect(OTHER, reference=reference)
