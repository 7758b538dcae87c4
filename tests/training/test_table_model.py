import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

import datumwise
from datumwise.checkpoints import locate
from datumwise.corpus.folder import list_corpus
from datumwise.corpus.variations import VARIATIONS
from datumwise.evaluation.ablation import ablate
from datumwise.evaluation.assessment import assess, summarise
from datumwise.training.recipe import load_recipe
from datumwise.training.run import train
from datumwise.training.tables import TableTask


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
    sizes, strata, variations, generators = summarise(assess(locate("datumwise-table"), tables)).values()
    assert sizes["tables"].to_dict() == {40: 2, 80: 2, 160: 2}
    assert strata["tables"].to_dict() == {"unrelated": 2}
    assert (sizes["95% high"] > 0.8).all()  # two tables prove little
    assert set(variations.index) <= set(VARIATIONS)
    assert generators["row AUC"]["independent"] > 0.7


def test_a_table_model_trains_and_calibrates_on_tables_apart(tmp_path, recipe, frame):
    record = train(replace(recipe, epochs=3))
    assert record["validation"]["auc"] > 0.8
    assert sorted(name for names in record["tables"].values() for name in names) == [f"table{i}" for i in range(9)]
    final = tmp_path / "run/final"
    assert len(json.loads((final / "config.json").read_text())["calibration_scores"]["160"]) == 2

    twin = datumwise.make_generator("independent", habit="unrounded").fit(frame).sample(400)
    result = datumwise.detect(twin, model=final, bf16=False)
    assert (result.verdict, result.p_value) == ("inconclusive", 1 / 3)  # two tables cannot vouch for 5%
    assert datumwise.detect(twin, model=final, alpha=0.4).verdict == "synthetic"

    tokenizer = datumwise.DatumwiseTokenizer.from_pretrained(final)
    inputs = tokenizer(twin[:5], context=tokenizer.profile(twin), return_tensors="pt")
    with torch.no_grad():
        logits = AutoModelForSequenceClassification.from_pretrained(final)(**inputs).logits
    np.testing.assert_allclose(logits[:, 0].sigmoid(), result.row_scores[:5], atol=1e-5)
