import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import orders, people
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification

import datumwise
from datumwise.checkpoints import locate
from datumwise.corpus.folder import list_corpus
from datumwise.corpus.variations import VARIATIONS, vary
from datumwise.detection.result import Share
from datumwise.detection.verdict import estimate_share, p_value, share_quantile
from datumwise.evaluation.ablation import ablate
from datumwise.evaluation.assessment import assess, summarise
from datumwise.training.bags import table_tokenizer
from datumwise.training.recipe import load_recipe
from datumwise.training.run import train
from datumwise.training.tables import TableTask
from tokenization_datumwise.table import Table
from tokenization_datumwise.table_profile import MAX_COLUMNS, MAX_ROWS

TOKENIZER = table_tokenizer()


def statistics(frame, context=None):
    """feature -> a frame of its values, by column label"""
    context = context or TOKENIZER.profile(frame)
    features = TOKENIZER(frame, context=context, return_tensors="np")["cell_features"]
    labels = [column.label for column in context.sample.columns]
    return {name: pd.DataFrame(features[:, :, i], columns=labels) for i, name in enumerate(TOKENIZER.cell_features)}


def test_the_tokenizer_needs_a_context(frame):
    with pytest.raises(ValueError, match=r"context=tokenizer\.profile"):
        TOKENIZER(frame)
    with pytest.raises(ValueError, match="lack the column"):
        TOKENIZER([{"other": 1}], context=TOKENIZER.profile(frame))


def test_a_rows_statistics_ignore_its_batch_mates(frame):
    context = TOKENIZER.profile(frame[:300])
    together = statistics(frame, context)
    for row in (0, 350):
        alone = statistics(frame[row : row + 1], context)
        for name, values in alone.items():
            np.testing.assert_allclose(values.iloc[0], together[name].iloc[row], atol=2e-3, err_msg=name)


def test_rows_inside_and_outside_the_sample_are_read_alike():
    frame = people(3000)
    for name, values in statistics(frame, TOKENIZER.profile(frame[:1500])).items():
        inside, outside = values[:1500], values[1500:]
        assert ((inside.mean() - outside.mean()).abs() <= 0.25 * values.std() + 0.01).all(), name


def test_the_sample_is_bounded_and_ignores_order():
    frame = pd.DataFrame(np.random.default_rng(0).integers(50, size=(2500, 70)))
    first, second = (TOKENIZER.profile(each).sample for each in (frame, frame.iloc[::-1, ::-1]))
    assert (first.n_rows, len(first.columns), len(first.ignored)) == (MAX_ROWS, MAX_COLUMNS, 6)
    assert first.to_frame().equals(second.to_frame())


def test_statistics_single_out_planted_faults():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 900, (2, 500))
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b, "code": a % 7, "ratio": (1 / (2 + b % 40)).round(7)})
    frame = frame.assign(name=frame.code.map("kind {}".format), heaped=5 * rng.integers(20, size=500))
    frame.loc[:49, "total"] += rng.integers(1, 30, 50)
    frame.loc[50, "name"] = f"kind {(frame.code[50] + 1) % 7}"
    frame.loc[51, "heaped"] = 51
    frame.loc[52, "ratio"] = 0.0738196
    found = statistics(frame)
    assert set(found["value_residual"].total.nlargest(50).index) == set(range(50))
    assert found["partner_0_breach"]["name"].idxmax() == 50
    assert found["heap"].heaped.idxmin() == found["lattice_0"].heaped.idxmin() == 51
    assert found["simplicity"].ratio[52] < 1 < 3 < found["simplicity"].ratio.median()


def column_statistics(frame):
    """feature -> its values, by column label"""
    profile = TOKENIZER.profile(frame)
    return pd.DataFrame(profile.column_features, index=[column.label for column in profile.sample.columns])


def test_roughness_is_nil_for_smooth_draws_at_any_precision_and_rises_with_resampling():
    x = np.random.default_rng(0).gamma(3, size=(3, 2000))
    frame = pd.DataFrame(
        {"smooth": x[0], "rounded": x[1].round(1), "resampled": np.random.default_rng(1).choice(x[2], 2000)}
    )
    found = column_statistics(frame)
    assert found.usual_roughness_8.abs()[["smooth", "rounded"]].max() < 0.5 < 0.9 < found.usual_roughness_8["resampled"]
    assert found.sparse_ties["smooth"] < 0 < found.sparse_ties["resampled"]


def test_a_rule_that_holds_is_told_from_one_that_leaks():
    exact = orders()
    found = [
        column_statistics(each) for each in (exact, exact.assign(zone=exact.zone.mask(exact.index % 25 == 0, "West")))
    ]
    assert found[0].fixed_exactly["zone"] < -8 < -1 < found[1].fixed_exactly["zone"]
    assert found[0].leaking_groups["town"] < found[1].leaking_groups["town"]


def test_dependence_beyond_a_gaussian_copula_shows():
    a, b, c = np.random.default_rng(0).normal(size=(3, 1500))
    gaussian, curved = (column_statistics(pd.DataFrame({"a": np.exp(a), "b": b, "c": y + c})) for y in (a, a * a))
    assert gaussian.most_curved["c"] < 2 < 5 < curved.most_curved["c"]


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.floats(), st.one_of(st.none(), st.integers()), st.text(max_size=2), st.dates()),
        min_size=12,
        max_size=25,
        unique=True,
    )
)
def test_statistics_are_finite_on_any_table(rows):
    frame = pd.DataFrame(rows, dtype=object)
    context = TOKENIZER.profile(frame[:-1])
    if context.column_features:
        inputs = TOKENIZER(frame, context=context, return_tensors="pt")
        assert inputs["cell_features"].isfinite().all()
        assert inputs["column_features"].isfinite().all()


@pytest.mark.parametrize("name", VARIATIONS)
def test_each_variation_changes_the_table_and_tracks_its_rows(frame, name):
    table = Table.of(frame)
    varied, rows = vary(table, name, np.random.default_rng(0))
    assert not varied.to_frame().equals(table.to_frame())
    if name != "label_encoded":
        assert varied.to_frame().job.tolist() == frame.job.str.lower()[rows].tolist()


def test_the_p_value_is_conformal_at_the_nearest_size():
    calibration = {"100": [5.0] * 19, "2000": list(range(19))}
    assert [p_value(logit, 10**6, calibration) for logit in (99, 18, -1)] == [0.05, 0.1, 1]
    assert p_value(4, 120, calibration) == 1


def test_the_share_interval():
    logits = np.where(np.arange(21) == 10, 0, -np.inf)
    assert [share_quantile(logits, level) for level in (0.1, 0.5, 0.9)] == pytest.approx([0.48, 0.5, 0.52])
    assert estimate_share(logits, [0.1, 0.9], accused=False) == Share(0, 0, 0.52)


@pytest.fixture
def recipe(bag_cache, tmp_path, corpus_folder):
    overrides = [
        f"output={tmp_path / 'run'}",
        f"corpus={{folder: {corpus_folder}, validation_share: 0.3}}",
        "bags={per_generator: 10, rows: 16, validation_rows: 16, calibration_tables: [2], jobs: 1}",
        "batches={rows: 64, tables: 8}",
        "heads.steps=30",
        "model.num_priors=2",
        "epochs=1",
        "rows_per_epoch=960",
        "trainer.bf16=false",
    ]
    return load_recipe(Path(__file__).parents[2] / "recipes/table.yaml", overrides)


def test_ablations_leave_out_parts_and_generators(recipe):
    parts, families = ablate(recipe).values()
    assert list(parts.index) == [
        "whole model",
        "no context",
        "no prior",
        "with characters",
        "with domain head",
        "boosted trees",
    ]
    assert parts["row AUC"][["whole model", "with characters", "boosted trees"]].min() > 0.6
    assert list(families.index) == ["copula", "independent"]
    recipe.bags.without = ["copula"]
    assert {family for bag in TableTask(recipe).train for family in bag.generators} == {"independent"}


def test_the_assessment_counts_alarms_by_size_variation_and_generator(corpus_folder):
    tables = dict(list(list_corpus(corpus_folder).items())[-2:])
    sizes, variations, generators = summarise(assess(locate("datumwise-table"), tables)).values()
    assert sizes["tables"].to_dict() == {100: 2, 200: 1}
    assert (sizes["95% high"] > 0.8).all()  # two tables prove little
    assert set(variations.index) <= set(VARIATIONS)
    assert generators["row AUC"]["independent"] > 0.7


def test_a_table_model_trains_and_calibrates_on_tables_apart(tmp_path, recipe, frame):
    record = train(replace(recipe, epochs=3))
    assert record["validation"]["auc"] > 0.8
    assert sorted(name for names in record["tables"].values() for name in names) == [f"table{i}" for i in range(9)]
    final = tmp_path / "run/final"
    assert len(json.loads((final / "config.json").read_text())["calibration_scores"]["2000"]) == 2

    twin = datumwise.make_generator("independent", habit="unrounded").fit(frame).sample(400)
    result = datumwise.detect(twin, model=final, bf16=False)
    assert (result.verdict, result.p_value) == ("inconclusive", 1 / 3)  # two tables cannot vouch for 5%
    assert datumwise.detect(twin, model=final, alpha=0.4).verdict == "synthetic"

    tokenizer = datumwise.DatumwiseTokenizer.from_pretrained(final)
    inputs = tokenizer(twin[:5], context=tokenizer.profile(twin), return_tensors="pt")
    with torch.no_grad():
        logits = AutoModelForSequenceClassification.from_pretrained(final)(**inputs).logits
    np.testing.assert_allclose(logits[:, 0].sigmoid(), result.row_scores[:5], atol=1e-5)
