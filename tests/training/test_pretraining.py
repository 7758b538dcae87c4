import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY
from sklearn.linear_model import Ridge

import datumwise
from datumwise.training.pretraining import PretrainingTask, probe_error
from datumwise.training.recipe import load_recipe
from datumwise.training.rows import RowTask
from datumwise.training.run import train

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture
def overrides(tmp_path, corpus_folder):
    return [
        f"output={tmp_path / 'run'}",
        f"corpus={{folder: {corpus_folder}, validation_rows: 512}}",
        "batches={rows: 128, tables: 4}",
        "bags.jobs=1",
        "trainer={learning_rate: 0.01, disable_tqdm: true}",
    ]


def test_the_probes_error_is_that_of_ridge_regression_on_the_other_rows(monkeypatch):
    monkeypatch.setattr("datumwise.training.pretraining._INTERCEPT", 0.0)
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(12, 5)), rng.normal(size=(12, 2))
    ridges = [Ridge(0.3, fit_intercept=False).fit(np.delete(rows, i, 0), np.delete(targets, i, 0)) for i in range(12)]
    errors = [ridge.predict(rows[[i]]) - targets[i] for i, ridge in enumerate(ridges)]
    found = probe_error(torch.tensor(rows[None]), torch.tensor(targets[None]), 0.3)
    assert found.item() == pytest.approx(np.square(errors).sum() / np.square(targets).sum())


def test_a_batch_follows_from_its_number_and_withholds_columns(overrides):
    batches = PretrainingTask(load_recipe(RECIPES / "base.yaml", overrides)).batches
    torch.testing.assert_close(batches[3], batches[3], atol=0, rtol=0)
    assert [tuple(batches[number]["withheld"].shape[:2]) for number in (0, 2, 3)] == [(4, 32), (2, 64), (1, 128)]
    assert batches[0]["datum_index"].shape[1] < 6  # of the tables' six columns


def test_pretraining_learns_and_its_checkpoint_starts_other_runs(tmp_path, overrides):
    record = train(load_recipe(RECIPES / "base.yaml", [*overrides, f"model={TINY}", "epochs=3", "rows_per_epoch=1280"]))
    first, *_, last = record["history"]
    assert last["masked_loss"] < first["masked_loss"]
    assert last["shown_loss"] < first["shown_loss"]
    assert json.loads((tmp_path / "run/final/training.json").read_text()) == record

    base, _ = datumwise.load_checkpoint(tmp_path / "run/final")
    start = [*overrides, f"start_from={tmp_path / 'run/final'}", "model={}"]
    assert type(PretrainingTask(load_recipe(RECIPES / "base.yaml", start)).make_model()) is type(base)
    detector = RowTask(load_recipe(RECIPES / "quick.yaml", start)).make_model()
    assert detector.config.is_detector
    torch.testing.assert_close(detector.datumwise.row_encoder.state_dict(), base.datumwise.row_encoder.state_dict())
    with pytest.raises(datumwise.DatumwiseError, match="is no base model"):
        PretrainingTask(load_recipe(RECIPES / "base.yaml", [*start, "start_from=datumwise-row"]))
