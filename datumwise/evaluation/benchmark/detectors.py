"""Training each kind of detector on a run's rows, and scoring its test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from datasets import Dataset, DatasetDict
from scipy.special import logit
from torch import Tensor, nn

from datumwise.checkpoints import load_checkpoint
from datumwise.corpus.dataset import with_features
from datumwise.evaluation.baselines.classifier import RowClassifier
from datumwise.evaluation.baselines.counts import Trigrams, mean_decimals, trigram_inputs
from datumwise.evaluation.baselines.embeddings import Given, embed
from datumwise.evaluation.baselines.encoders import TextEncoder, load_pretrained, load_text_encoder
from datumwise.evaluation.baselines.flat_text import FlatText
from datumwise.evaluation.baselines.tabert import load_tabert, tabert_encoder
from datumwise.evaluation.baselines.trees import RowTrees
from datumwise.training.fitting import fit, training_arguments
from datumwise.training.recipe import Recipe
from datumwise.training.rows import Record, RowTask
from datumwise.training.run import train
from datumwise.training.tables import TableTask
from datumwise.training.task import Collator, make_config
from modeling_datumwise.scoring import score_rows
from tokenization_datumwise.table import Table
from tokenization_datumwise.table_profile import Profile, profile_table

from .plan import Budget, Detector, Run
from .splits import Splits

History = list[dict[str, float]]


@dataclass(frozen=True)
class Outcome:
    history: History
    scores: pd.DataFrame  # the test rows' table, generator, label and logit; some have it with shuffled columns too


def run_detector(run: Run, recipe: Recipe, splits: Splits, budget: Budget, cache: Path) -> Outcome:
    parts = splits.parts(run)
    scores = parts["test"].select_columns(["table", "generator", "label"]).to_pandas()
    if run.detector.section == "table":
        history, score = _table_detector(run.detector, recipe)
        for table, rows in scores.groupby("table").indices.items():
            context = profile_table(_as_table(splits.context(str(table))[:]))
            scores.loc[rows, "logit"] = score(context.select(_as_table(parts["test"][rows])), context)
        return Outcome(history, scores)

    task = _row_task(run.detector, recipe, parts, budget, cache)
    trainer, history = fit(task, recipe, training_arguments(recipe))
    tests: dict[str, Any] = {"logit": task.test} | (
        {"shuffled_logit": _shuffled(task.test)} if run.detector.section == "scratch" else {}
    )
    return Outcome(
        history, scores.assign(**{name: np.ravel(trainer.predict(rows).predictions) for name, rows in tests.items()})
    )


def load_encoder(detector: Detector, budget: Budget) -> TextEncoder:
    if detector.kind == "frozen":
        return load_text_encoder(detector.source)
    if detector.kind == "finetuned":
        return load_text_encoder(detector.source, budget.finetuned_tokens)
    model, tokenizer = (load_tabert if detector.kind == "tabert" else load_pretrained)(detector.source)
    return tabert_encoder(model, tokenizer, budget.contexts)


class _BaselineTask(RowTask):
    """Another encoder under the paper's heads. `inputs` turns records into its arguments, by default into tokens."""

    def __init__(
        self,
        recipe: Recipe,
        parts: DatasetDict,
        encoder: Callable[[], nn.Module],
        width: int,
        inputs: Collator | None = None,
    ) -> None:
        super().__init__(recipe, parts, inputs)
        self.encoder, self.width = encoder, width

    def make_model(self) -> nn.Module:
        num_domains = len(self.tables["train"]) if self.recipe.adaptation.schedule else 0
        return RowClassifier(self.encoder(), self.width, num_domains)


def _row_task(detector: Detector, recipe: Recipe, parts: DatasetDict, budget: Budget, cache: Path) -> RowTask:
    if detector.kind == "datum-wise":
        return RowTask(recipe, parts)
    if detector.kind == "flat-text":
        config = make_config(recipe, 0)
        return _BaselineTask(recipe, parts, lambda: FlatText(config), config.hidden_size)
    if detector.kind == "trigrams":
        return _BaselineTask(recipe, parts, Trigrams, 1, trigram_inputs)
    if detector.kind == "digits":
        features = {part: np.array([[mean_decimals(row)] for row in rows["values"]]) for part, rows in parts.items()}
    else:
        encoder = load_encoder(detector, budget)
        if detector.kind == "finetuned":
            return _BaselineTask(recipe, parts, lambda: encoder.model, encoder.width, encoder.inputs)
        features = {part: embed(encoder, rows, cache) for part, rows in parts.items()}
    parts = DatasetDict({part: with_features(rows, features[part]) for part, rows in parts.items()})
    return _BaselineTask(recipe, parts, Given, features["test"].shape[1], _feature_inputs)


def _feature_inputs(records: Sequence[Record]) -> dict[str, Tensor]:
    return {"features": torch.from_numpy(np.array([record["features"] for record in records], np.float32))}


def _shuffled(rows: Dataset) -> list[Record]:
    rng = np.random.default_rng(0)
    orders = ((record, rng.permutation(len(record["names"]))) for record in rows)
    return [record | {key: [record[key][i] for i in order] for key in ("names", "values")} for record, order in orders]


def _table_detector(detector: Detector, recipe: Recipe) -> tuple[History, Callable[[Table, Profile], np.ndarray]]:
    """These learn from mixtures on every track, so the runs of a fold's tracks share one model."""
    if detector.kind == "trees":
        task = TableTask(recipe)
        trees = RowTrees(task.train, task.validation, recipe.epochs, recipe.patience)

        def score(rows: Table, context: Profile) -> np.ndarray:
            inputs = task.tokenizer(rows, context=context, packed=True, return_tensors="np")
            return trees.predict(inputs["cell_features"], inputs["column_features"][0])

        return trees.history, score
    history = train(recipe)["history"]
    model, tokenizer = load_checkpoint(Path(recipe.output) / "final")
    return history, lambda rows, profile: logit(score_rows(model, tokenizer, rows, profile=profile))


def _as_table(records: Record) -> Table:
    return Table.of(pd.DataFrame(records["values"], dtype=object), conventions={})
