"""The released base model, on tables that it has never seen."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import orders, people
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import datumwise
from datumwise.checkpoints import BASE, locate
from modeling_datumwise.values import random_signs


@pytest.fixture(scope="module")
def filler():
    return datumwise.CellFillingPipeline(*datumwise.load_checkpoint(BASE))


@torch.no_grad()
def embed(filler, frame, *, with_profile=True):
    context = filler.tokenizer.profile(frame) if with_profile else None
    return filler.model.datumwise(**filler.tokenizer(frame, context=context, return_tensors="pt")).pooler_output.numpy()


def test_the_release_is_small_and_saw_none_of_these_tables():
    assert (locate(BASE) / "model.safetensors").stat().st_size < 12e6
    tables = json.loads((locate(BASE) / "training.json").read_text())["tables"]
    assert len(tables["train"]) > 1000
    assert not {"wine", "adult", "abalone", "diamonds"} & {*tables["train"], *tables["validation"]}


@pytest.mark.parametrize("with_profile", [True, False])
def test_a_linear_probe_tells_wines_apart(filler, with_profile):
    frame, labels = load_wine(return_X_y=True, as_frame=True)
    probe = make_pipeline(StandardScaler(), LogisticRegression())
    assert cross_val_score(probe, embed(filler, frame, with_profile=with_profile), labels).mean() > 0.94


def test_an_embedding_keeps_every_number_of_its_row_whatever_the_order_of_columns(filler):
    frame = pd.DataFrame(np.random.default_rng(0).normal(1e6, 1, (300, 8))).add_prefix(
        "a long name that all share, no. "
    )
    embeddings = embed(filler, frame)
    assert RidgeCV().fit(embeddings[:200], frame[:200]).score(embeddings[200:], frame[200:]) > 0.9
    np.testing.assert_allclose(embed(filler, frame.iloc[:, ::-1]), embeddings, atol=1e-4)


def test_the_signs_of_different_keys_are_nearly_orthogonal_and_never_change():
    signs = random_signs(torch.arange(200), 192).float()
    assert (signs @ signs.T / 192 - torch.eye(200)).abs().max() < 0.35
    assert random_signs(torch.tensor([2**31 - 1]), 12).tolist() == [[-1, 1, -1, 1, -1, 1, 1, 1, 1, 1, 1, -1]]


def test_missing_cells_are_filled_from_their_rows_and_no_other_cell_changes(filler):
    whole = orders(400)[["town", "zone", "goods", "postage", "total"]].set_axis(range(800, 0, -2))
    frame = whole.assign(zone=whole.zone.where(whole.index % 20 > 0), total=whole.total.where(whole.index % 22 > 0))
    result, missing = filler(frame), frame.isna()
    pd.testing.assert_frame_equal(result["filled"].mask(missing), frame)
    pd.testing.assert_frame_equal(result["surprise"].isna(), missing)
    assert (result["filled"].zone == whole.zone)[missing.zone].mean() > 0.85
    error, plain = (
        (guess - whole.total).abs()[missing.total].mean() for guess in (result["filled"].total, frame.total.median())
    )
    assert error < 0.3 * plain


def test_a_cell_that_contradicts_its_row_or_its_column_is_the_most_surprising(filler):
    frame = orders(400).join(people(400).height)
    frame.loc[23, "zone"], frame.loc[7, "height"] = frame.zone[frame.zone != frame.zone[23]].iloc[0], 170
    frame = frame[frame.groupby("town").town.transform("size").ge(5) | frame.index.isin([7, 23])]
    surprise = filler(frame, columns=["zone", "height"])["surprise"]
    assert (surprise.zone.idxmax(), surprise.height.idxmax()) == (23, 7)
    assert surprise.age.isna().all()


@pytest.mark.parametrize(
    "table",
    [
        {"a": [1.5]},
        {"a": [1, None], "empty": [None, None], "same": ["x", "x"]},
        {"a": [1e308, -1e308, np.inf, None], "mixed": ["1", "2", "two", None], "label": [0, 1, None, 1]},
        {"names": [f"name {i}" for i in range(50)] + [None], "b": range(51)},
    ],
)
def test_awkward_tables_are_filled(filler, table):
    frame, result = pd.DataFrame(table), filler(table)
    assert (result["filled"].notna().all() == frame.notna().any()).all()
    assert (np.isfinite(result["surprise"]) == frame.notna()).all(axis=None)


def test_mistakes_are_named(filler):
    frame, tokenizer = people(20), filler.tokenizer
    with pytest.raises(ValueError, match="no column 'wage'"):
        filler(frame, columns="wage")
    with pytest.raises(ValueError, match="lacks the column 'wage'"):
        tokenizer(frame.assign(wage=1), context=tokenizer.profile(frame))
    with pytest.raises(ValueError, match="context="):
        tokenizer(frame, mask="age")
    with pytest.raises(ValueError, match="no masked head"):
        datumwise.CellFillingPipeline(*datumwise.load_checkpoint("datumwise-table"))
