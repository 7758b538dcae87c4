import json
from functools import partial
from pathlib import Path

import pytest
import torch
from conftest import TINY, launch, people
from joblib import Parallel
from safetensors.torch import load_file
from transformers import TrainerCallback, TrainingArguments

import datumwise
from datumwise.training.fitting import training_arguments
from datumwise.training.recipe import load_recipe
from datumwise.training.rows import RowTask
from datumwise.training.run import train
from datumwise.training.schedules import cosine, ganin

ROOT = Path(__file__).parents[2]
QUICK = ROOT / "recipes" / "quick.yaml"


@pytest.fixture
def overrides(tmp_path, corpus_folder):
    return [
        f"output={tmp_path / 'run'}",
        f"corpus={{folder: {corpus_folder}, fold: 0}}",
        f"model={TINY}",
        "rows_per_epoch=640",
        "trainer.learning_rate=1e-2",
        "trainer.disable_tqdm=true",
    ]


class Crash(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == 25:
            raise KeyboardInterrupt


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_recipes_load(path):
    assert load_recipe(path, ["epochs=2"]).epochs == 2


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("epoch=2", "unknown recipe key epoch"),
        ("epochs=many", "epochs"),
        ("epochs", "key=value"),
        ("model.hidden=8", "model.hidden"),
        ("trainer.warmup_ratio=0.1", "warmup_ratio"),
        ("adaptation.schedule=linear", "cosine"),
    ],
)
def test_mistakes_in_a_recipe_are_named(overrides, override, cause):
    with pytest.raises(datumwise.DatumwiseError, match=cause):
        train(load_recipe(QUICK, [*overrides, override]))


def test_schedules_rise_from_0_to_1_and_the_cosine_is_gentler():
    assert [cosine(0), cosine(0.5), cosine(1), ganin(0), ganin(1)] == pytest.approx([0, 0.5, 1, 0, 1], abs=1e-3)
    assert ganin(0.1) == pytest.approx(0.4621, abs=1e-4)
    assert cosine(0.1) < 0.03


def test_batches_mix_tables_and_cover_every_row(overrides):
    batches = RowTask(load_recipe(QUICK, [*overrides, "adaptation.schedule=ganin"])).batches
    assert batches[0]["labels"].sum() == 32
    assert len(batches[0]["domain_ids"].unique()) > 2
    assert set(batches.groups.flat) == set(range(len(batches.corpus)))


def test_training_learns_and_its_pruned_checkpoint_detects(monkeypatch, tmp_path, overrides):
    monkeypatch.setattr("datumwise.training.rows._PRUNING_ROWS", 320)
    monkeypatch.setattr("datumwise.training.rows._WORTH_PRUNING", 0)
    record = train(load_recipe(QUICK, [*overrides, "rows_per_epoch=2560"]))
    assert record["pruning"]["score_change"] < 0.01
    assert record["test"]["auc"] > 0.9
    assert record["test"]["accuracy"] > 0.8
    real = people(seed=99)
    twin = datumwise.make_generator("copula", habit="unrounded").fit(real).sample(200)
    real_score, twin_score = (datumwise.detect(table, model=tmp_path / "run/final").score for table in (real, twin))
    assert real_score < 0.5 < twin_score
    assert str(tmp_path.parent) not in (tmp_path / "run/final/training.json").read_text()


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_killed_run_resumes_exactly(tmp_path, overrides, optimizer):
    overrides = [*overrides, "adaptation.schedule=cosine", "epochs=4", f"optimizer={optimizer}", "model.hidden_size=36"]
    whole = train(load_recipe(QUICK, [*overrides, f"output={tmp_path / 'whole'}"]))
    with pytest.raises(KeyboardInterrupt):
        train(load_recipe(QUICK, overrides), [Crash()])
    (tmp_path / "run/checkpoint-30").mkdir()  # as if the kill had come while saving
    with pytest.raises(datumwise.DatumwiseError, match="another recipe"):
        train(load_recipe(QUICK, [*overrides, "seed=1"]))
    assert train(load_recipe(QUICK, overrides)) == whole
    resumed, expected = (load_file(tmp_path / name / "checkpoint-40/model.safetensors") for name in ("run", "whole"))
    torch.testing.assert_close(resumed, expected, atol=0, rtol=0)


def test_training_stops_when_validation_auc_stalls(overrides):
    record = train(load_recipe(QUICK, [*overrides, "trainer.learning_rate=0.0", "epochs=9", "patience=2"]))
    assert len(record["history"]) == 3


def test_mixed_precision(overrides):
    assert train(load_recipe(QUICK, [*overrides, "trainer.bf16=true", "epochs=1"]))["precision"] == "bf16"


def test_two_processes_train_as_one_with_twice_the_batches(request, tmp_path, overrides):
    overrides = [*overrides, "epochs=1", "trainer.use_cpu=true", "trainer.bf16=false", "adaptation.schedule=cosine"]
    done = launch(ROOT / "scripts/train.py", QUICK, *overrides)
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "run/final/training.json").read_text())
    assert record["processes"] == 2

    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)  # as in each of the two: sums in another order round differently, and training drifts
    alone = train(
        load_recipe(QUICK, [*overrides, "trainer.gradient_accumulation_steps=2", f"output={tmp_path / 'alone'}"])
    )
    assert record["test"].keys() == {"auc", "accuracy", "loss"}
    assert record["test"] == pytest.approx(alone["test"], abs=1e-3)
    together, expected = (load_file(tmp_path / run / "checkpoint-5/model.safetensors") for run in ("run", "alone"))
    torch.testing.assert_close(together, expected, atol=1e-6, rtol=0)


def test_one_process_uses_one_of_several_gpus(monkeypatch, overrides):
    """`Trainer` wraps the model in `DataParallel` where `n_gpu` is above 1, and multiplies the batch's size by it."""

    def with_four_gpus(**settings):
        args = TrainingArguments(**settings)
        args._n_gpu = 4
        return args

    monkeypatch.setattr("datumwise.training.fitting.TrainingArguments", with_four_gpus)
    args = training_arguments(load_recipe(QUICK, overrides))
    assert (args.n_gpu, args.train_batch_size) == (1, 1)


def test_the_quick_recipe_visibly_learns(monkeypatch, tmp_path):
    """With a third of its rows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datumwise.corpus.builder.Parallel", lambda *_, **__: Parallel(1))  # no new processes
    history = train(load_recipe(QUICK, ["rows_per_epoch=2560", "trainer.disable_tqdm=true"]))["history"]
    assert history[-1]["loss"] < history[0]["loss"]
    assert history[-1]["accuracy"] > 0.85
