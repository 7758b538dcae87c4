"""The ways to predict a table's column that the prediction suite compares."""

import warnings
from copy import deepcopy
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.preprocessing import StandardScaler
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from datumwise.checkpoints import load_checkpoint
from datumwise.errors import ModelError
from datumwise.evaluation.baselines.embeddings import embed
from datumwise.evaluation.baselines.encoders import TextEncoder, load_text_encoder
from modeling_datumwise.modeling import DatumwiseForMaskedDatums, DatumwiseForSequenceClassification
from tokenization_datumwise.table import Table

from .problems import PredictionBudget, Problem, Split

_PENALTIES = np.logspace(-2, 4, 13)  # among which cross-validation chooses, for every linear model alike
_FOLDS = 5


def fit_linear(features: np.ndarray, split: Split, labelled: np.ndarray) -> np.ndarray:
    """Logistic or ridge regression."""
    known, labels = features[labelled], split.problem.labels[labelled]
    if not split.problem.n_classes:
        return RidgeCV(_PENALTIES).fit(known, labels).predict(features[split.test])
    search = LogisticRegressionCV(Cs=np.sort(1 / _PENALTIES), scoring="neg_log_loss", cv=_FOLDS)
    with warnings.catch_warnings(action="ignore"):  # the weakest penalties do not converge, and are not chosen
        return search.fit(known, labels).predict_proba(features[split.test])


def probe(embeddings: np.ndarray, split: Split, labelled: np.ndarray) -> np.ndarray:
    return fit_linear(StandardScaler().fit(embeddings[split.train]).transform(embeddings), split, labelled)


def fit_trees(features: np.ndarray, split: Split, labelled: np.ndarray) -> np.ndarray:
    kind = HistGradientBoostingClassifier if split.problem.n_classes else HistGradientBoostingRegressor
    trees = kind(learning_rate=0.05, max_leaf_nodes=8, max_iter=150, min_samples_leaf=10, random_state=split.seed)
    trees.fit(features[labelled], split.problem.labels[labelled])
    return (trees.predict_proba if split.problem.n_classes else trees.predict)(features[split.test])


def plain_columns(split: Split) -> np.ndarray:
    """Numbers and dates standardised, with the mean and a mark where one is missing, and text one-hot."""
    parts = []
    for column in split.problem.rows.columns:
        if column.kind in ("number", "date"):
            numbers = column.quantities[column.codes, None]
            scaled = np.nan_to_num(StandardScaler().fit(numbers[split.train]).transform(numbers))
            parts += [scaled, np.isnan(numbers)] if np.isnan(numbers).any() else [scaled]
        else:
            parts.append(column.codes[:, None] == np.unique(column.codes[split.train]))
    return np.hstack(parts).astype(float)


class Predictors:
    """Each method gives predictions for a split's test rows, from the labels of the `labelled` ones."""

    def __init__(self, model: str, budget: PredictionBudget, cache: Path) -> None:
        self.base, self.tokenizer = load_checkpoint(model)
        if not isinstance(self.base, DatumwiseForMaskedDatums):
            raise ModelError(f"{model} is no base model")
        self.budget, self.cache = budget, cache
        self._inputs, self._embeddings = lru_cache(2)(self._tokenize), lru_cache(2)(self._embed)

    def linear(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return fit_linear(plain_columns(split), split, labelled)

    def trees(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return fit_trees(plain_columns(split), split, labelled)

    def bart(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return probe(embed(self.encoder, _records(split.problem.rows), self.cache), split, labelled)

    def probe(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return probe(self._embeddings(split, True), split, labelled)

    def probe_alone(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return probe(self._embeddings(split, False), split, labelled)

    def finetuned(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        model = self._new_classifier(split.problem, split.seed)
        model.datumwise.load_state_dict(self.base.datumwise.state_dict())
        return self._train(model, split, labelled, self.budget.finetuned)

    def scratch(self, split: Split, labelled: np.ndarray) -> np.ndarray:
        return self._train(self._new_classifier(split.problem, split.seed), split, labelled, self.budget.scratch)

    @cached_property
    def encoder(self) -> TextEncoder:
        return load_text_encoder(self.budget.encoder)

    def _tokenize(self, split: Split, with_profile: bool) -> Any:
        rows = split.problem.rows
        context = self.tokenizer.profile(rows.take(split.train)) if with_profile else None
        return self.tokenizer(rows, context=context, return_tensors="pt")

    @torch.no_grad()
    def _embed(self, split: Split, with_profile: bool) -> np.ndarray:
        return self.base.datumwise(**self._inputs(split, with_profile)).pooler_output.double().numpy()

    def _new_classifier(self, problem: Problem, seed: int) -> DatumwiseForSequenceClassification:
        config = deepcopy(self.base.config)
        config.num_labels = problem.n_classes or 1
        set_seed(seed)
        return DatumwiseForSequenceClassification(config)

    def _train(self, model: Any, split: Split, labelled: np.ndarray, settings: dict[str, Any]) -> np.ndarray:
        """By a plain `Trainer`, as docs/base.md shows it. Numbers are standardised for it."""
        inputs, labels, n_classes = self._inputs(split, True), split.problem.labels, split.problem.n_classes
        centre, scale = labels[labelled].mean(), labels[labelled].std() or 1
        labels = labels if n_classes else (labels - centre) / scale
        train, test = (
            [{name: each[row] for name, each in inputs.items()} | {"labels": labels[row]} for row in rows]
            for rows in (labelled, split.test)
        )
        with TemporaryDirectory() as folder:
            quiet: dict[str, Any] = {"save_strategy": "no", "disable_tqdm": True, "dataloader_pin_memory": False}
            args = TrainingArguments(folder, seed=split.seed, per_device_eval_batch_size=256, **quiet | settings)
            trainer = Trainer(model, args, train_dataset=train, processing_class=self.tokenizer)
            trainer.remove_callback(PrinterCallback)
            trainer.train()
            logits = np.asarray(trainer.predict(test).predictions)  # type: ignore[arg-type]
        return softmax(logits, axis=1) if n_classes else centre + scale * logits[:, 0]


def _records(rows: Table) -> list[dict[str, Any]]:
    names = [column.name for column in rows.columns]
    return [{"names": names, "values": values} for values in rows.to_frame().to_numpy().tolist()]
