"""The bundled checkpoints do what their model cards say, and keep giving the same outputs."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import people
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

import datumwise
from datumwise.checkpoints import BUNDLED, locate
from datumwise.cli.main import main

REAL = load_breast_cancer(as_frame=True).frame
PINNED = {"datumwise-row": [-6.001, -6.254, -6.133, -5.857], "datumwise-table": [-5.061, -8.000, -6.817, -6.356]}


@pytest.mark.parametrize("name", BUNDLED)
def test_outputs_are_pinned(name):
    result = datumwise.detect(REAL[:4] if name == "datumwise-row" else REAL, model=name, bf16=False)
    logits = np.log(result.row_scores / (1 - result.row_scores))
    assert logits[:4] == pytest.approx(PINNED[name], abs=0.02)


@pytest.mark.parametrize("name", BUNDLED)
def test_generated_rows_score_higher(name):
    twin = datumwise.make_generator("copula", habit="unrounded").fit(REAL).sample(120)
    scores = datumwise.detect(pd.concat([REAL[:120], twin]), model=name).row_scores
    assert roc_auc_score(np.arange(240) >= 120, scores) > 0.85


@pytest.mark.parametrize("name", BUNDLED)
def test_the_number_of_threads_changes_no_score(request, name):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    frame, scores = people(12_000 if name == "datumwise-table" else 800), []
    for threads in 1, 3:
        torch.set_num_threads(threads)
        scores.append(datumwise.detect(frame, model=name).row_scores)
        assert torch.get_num_threads() == threads
    assert np.abs(np.subtract(*scores)).mean() < 1e-6


@pytest.mark.parametrize("name", BUNDLED)
@torch.no_grad()
def test_weights_cast_to_bf16_give_about_the_same_scores(name):
    model, tokenizer = datumwise.load_checkpoint(name)
    context = tokenizer.profile(REAL) if tokenizer.cell_features else None
    inputs = tokenizer(REAL[:20], context=context, return_tensors="pt")
    whole = model(**inputs).logits.sigmoid()
    assert (model.bfloat16()(**inputs).logits.sigmoid() - whole).abs().mean() < 0.02


def test_names_and_repeating_the_whole_table_hardly_matter():
    plain = datumwise.detect(REAL)
    renamed = datumwise.detect(REAL.set_axis([f"v{i}" for i in range(31)], axis=1))
    assert (renamed.score, renamed.p_value) == (plain.score, plain.p_value)
    assert datumwise.detect(pd.concat([REAL] * 3)).score == pytest.approx(plain.score, abs=1e-6)
    assert datumwise.detect(pd.concat([REAL] * 50)).verdict == plain.verdict == "no_evidence"


def test_empty_rows_change_nothing():
    frame = people(2500)
    padded = frame.astype(object).reindex(range(-5, 2500))
    assert datumwise.detect(padded).to_dict() == datumwise.detect(frame).to_dict()


@pytest.mark.parametrize(
    ("table", "note"),
    [(REAL[:39], "40 rows"), (REAL.iloc[:, :2], "3 usable columns"), (pd.concat([REAL[:5]] * 40), "30 distinct rows")],
)
def test_too_little_data_is_inconclusive(table, note):
    result = datumwise.detect(table)
    assert (result.verdict, result.p_value, result.synthetic_share) == ("inconclusive", None, None)
    assert note in result.note


def test_many_files_come_with_the_alarms_that_chance_gives(capsys, tmp_path):
    REAL.to_csv(tmp_path / "t.csv", index=False)
    main(["detect", *[str(tmp_path / "t.csv")] * 2, "--json", "--alpha", "0.1"])
    output = capsys.readouterr()
    assert json.loads(output.out.splitlines()[0])["synthetic_share"].keys() == {"estimate", "low", "high"}
    assert "chance alone would flag up to 0.2" in output.err


def test_the_calibration_tables_served_nothing_else():
    tables = json.loads((locate("datumwise-table") / "training.json").read_text())["tables"]
    assert len(tables["calibration"]) >= 500
    assert set(tables["calibration"]).isdisjoint(tables["train"] + tables["validation"])
