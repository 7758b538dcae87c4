"""What researchers write for any model in Transformers."""

import numpy as np
import pytest
import torch
from conftest import TINY, make_model, people
from datasets import Dataset, concatenate_datasets
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, pipeline

import datumwise.auto
from datumwise.checkpoints import BASE, BUNDLED, locate

FRAME = people(120).drop(columns="joined")
COINS = np.random.default_rng(0).integers(2, size=len(FRAME))


def load(name, **options):
    folder = locate(name)
    return AutoModelForSequenceClassification.from_pretrained(folder, **options), AutoTokenizer.from_pretrained(folder)


def make_trainer(folder, model, dataset, tokenizer=None, **settings):
    args = TrainingArguments(folder, **{"save_strategy": "no", "use_cpu": True, "disable_tqdm": True} | settings)
    return Trainer(model, args, train_dataset=dataset, processing_class=tokenizer)


@pytest.mark.parametrize("name", [*BUNDLED, BASE])
def test_no_label_reaches_the_inputs_however_a_dataset_is_mapped(name):
    tokenizer = AutoTokenizer.from_pretrained(locate(name))

    def inputs(frame, **options):
        context = None if name == "datumwise-row" else tokenizer.profile(frame)
        dataset = Dataset.from_pandas(frame[:5])
        mapped = dataset.map(lambda rows: tokenizer(rows, context=context, truncation=True), **options)
        return mapped.remove_columns(dataset.column_names).to_dict()

    expected = inputs(FRAME, batched=True)
    assert inputs(FRAME.assign(label=COINS), batched=True, batch_size=2) == expected
    assert inputs(FRAME.assign(Labels=COINS)) == expected


def test_other_labels_can_be_named_and_detect_keeps_a_column_called_label(tokenizer, checkpoint):
    assert tokenizer(FRAME.assign(y=COINS), ignore=["y"]) == tokenizer(FRAME)
    assert tokenizer(FRAME.assign(label=COINS), ignore=[]) != tokenizer(FRAME)
    scores = [datumwise.detect(FRAME.assign(label=coins), model=checkpoint).row_scores for coins in (COINS, 1 - COINS)]
    assert np.abs(np.subtract(*scores)).max() > 1e-3


@pytest.mark.parametrize(
    ("settings", "labels", "loss"),
    [
        ({"problem_type": "regression"}, [-3.0, 0.5, 7.0], lambda x, y: F.mse_loss(x[:, 0], y)),
        ({"num_labels": 3}, [0, 1, 2], F.cross_entropy),
        ({"num_labels": 2}, [[0.0, 1], [1, 1], [0, 0]], F.binary_cross_entropy_with_logits),
        ({"num_labels": 2, "problem_type": "regression"}, [[0.0, 5], [1, 1], [-2, 0]], F.mse_loss),
    ],
)
def test_each_problem_has_its_loss(tokenizer, settings, labels, loss):
    output = make_model(**settings)(**tokenizer(FRAME[:3], return_tensors="pt"), labels=torch.tensor(labels))
    torch.testing.assert_close(output.loss, loss(output.logits, torch.tensor(labels)))


@pytest.mark.parametrize(
    ("settings", "labels", "cause"),
    [({}, [0, 1, 2], "between 0 and 1"), ({"num_labels": 2}, [0.0, 1.0, 1.0], "whole numbers")],
)
def test_labels_that_do_not_fit_are_refused(tokenizer, settings, labels, cause):
    with pytest.raises(ValueError, match=cause):
        make_model(**settings)(**tokenizer(FRAME[:3], return_tensors="pt"), labels=torch.tensor(labels))


@pytest.mark.parametrize("with_tokenizer", [False, True], ids=["default collator", "padding collator"])
@pytest.mark.parametrize("name", ["datumwise-table", BASE])
def test_a_plain_trainer_predicts_what_the_model_does(tmp_path, name, with_tokenizer):
    model, tokenizer = load(name)
    context = tokenizer.profile(FRAME)
    dataset = Dataset.from_pandas(FRAME.assign(label=COINS)[:9])
    dataset = dataset.map(tokenizer, batched=True, batch_size=4, fn_kwargs={"context": context})
    trainer = make_trainer(tmp_path, model, dataset, tokenizer if with_tokenizer else None, max_steps=1)
    assert trainer.train().training_loss > 0
    with torch.no_grad():
        expected = model.eval()(**tokenizer(FRAME[:9], context=context, return_tensors="pt")).logits
    np.testing.assert_allclose(trainer.predict(dataset).predictions, expected, atol=1e-4)


def test_the_base_model_learns_from_tables_with_different_columns_at_once(tmp_path):
    model, tokenizer = load(BASE, num_labels=2)
    frames = [
        FRAME[["age", "job"]].assign(label=(FRAME.age > 50).astype(int)),
        FRAME[["income", "member", "height"]].assign(label=FRAME.member.astype(int)),
    ]
    parts = [
        Dataset.from_pandas(frame)
        .map(tokenizer, batched=True, fn_kwargs={"context": tokenizer.profile(frame)})
        .remove_columns(list(frame.columns[:-1]))
        for frame in frames
    ]
    train = concatenate_datasets([part.take(60) for part in parts])
    trainer = make_trainer(tmp_path, model, train, tokenizer, num_train_epochs=2, per_device_train_batch_size=16)
    trainer.train()
    for part in parts:
        result = trainer.predict(part.skip(60))
        assert roc_auc_score(result.label_ids, np.diff(result.predictions)) > 0.95


def test_the_table_model_keeps_its_share_head_through_the_auto_classes(tmp_path):
    for each in load("datumwise-table"):
        each.save_pretrained(tmp_path)
    assert datumwise.detect(FRAME, model=tmp_path).score == datumwise.detect(FRAME).score


@pytest.mark.parametrize("saver", ["pipeline", "model"])
def test_what_was_saved_loads_as_a_pipeline_again(monkeypatch, tmp_path, tokenizer, saver):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path.parent / "modules"))
    detector = datumwise.SyntheticRowDetectionPipeline(make_model(), tokenizer)
    for each in [detector] if saver == "pipeline" else [detector.model, tokenizer]:
        each.save_pretrained(tmp_path)
    assert pipeline("synthetic-row-detection", model=str(tmp_path), trust_remote_code=True)(FRAME) == detector(FRAME)


@pytest.mark.parametrize(
    "options",
    [{"dtype": torch.float16}, {"dtype": torch.float64}, {"output_hidden_states": True, "return_dict": False}],
)
@pytest.mark.parametrize("name", BUNDLED)
def test_the_pipeline_takes_a_model_however_it_was_loaded(monkeypatch, name, options):
    expected = datumwise.SyntheticRowDetectionPipeline(*load(name), bf16=False)(FRAME[:60])
    if "dtype" in options:
        monkeypatch.setattr("modeling_datumwise.hardware.has_bf16", lambda device: True)
    scores = datumwise.SyntheticRowDetectionPipeline(*load(name, **options))(FRAME[:60])
    assert np.mean([abs(a["score"] - b["score"]) for a, b in zip(scores, expected, strict=True)]) < 0.02


def test_a_model_for_another_task_is_no_detector(tmp_path, tokenizer):
    model = make_model(problem_type="regression")
    datumwise.checkpoints.save_checkpoint(model, tokenizer, tmp_path / "tuned", {})
    for name in BASE, tmp_path / "tuned":
        with pytest.raises(datumwise.DatumwiseError, match="no detector"):
            datumwise.detect(FRAME, model=name)
    with pytest.raises(ValueError, match="no detector"):
        datumwise.SyntheticRowDetectionPipeline(model, tokenizer)


def test_a_datum_cache_serves_in_every_mode(model, tokenizer):
    cache = datumwise.DatumCache()
    for start, mode in enumerate([torch.inference_mode, torch.no_grad, torch.enable_grad, torch.inference_mode]):
        with mode():
            inputs = tokenizer(FRAME[start : start + 3], return_tensors="pt")
            torch.testing.assert_close(model(**inputs, datum_cache=cache).logits, model(**inputs).logits)


def test_a_plain_model_stays_on_the_tuned_path(monkeypatch, tokenizer):
    model = datumwise.DatumwiseForSequenceClassification(datumwise.DatumwiseConfig(**TINY))
    monkeypatch.delattr("modeling_datumwise.encoder.DatumwiseEncoder._general_path")
    for is_training in False, True:
        assert model.train(is_training)(**tokenizer(FRAME[:3], return_tensors="pt")).logits.shape == (3, 1)
