"""A real table as a problem of prediction: one of its columns from the others."""

import zlib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub.dataclasses import strict
from sklearn.metrics import r2_score, roc_auc_score

from datumwise.corpus.folder import read_corpus_file
from datumwise.errors import DatumwiseError
from datumwise.training.recipe import load_settings
from tokenization_datumwise.canonical import MISSING
from tokenization_datumwise.table import Table

from .plan import BART

_MAX_CLASSES = 10  # a target with more distinct numbers is one for regression
_LEAST_IN_CLASS = 0.05  # of the rows. Those of rarer classes are left out, as a hundred rows would hardly show them.
_LEAST_ROWS = 30


@strict
@dataclass
class ProblemRows:
    """Of each table. A shorter table is split between training and test rows in the same proportion."""

    few: int = 100
    many: int = 600
    test: int = 400


@strict
@dataclass
class PredictionBudget:
    """docs/base.md describes the keys."""

    rows: ProblemRows = field(default_factory=ProblemRows)
    encoder: str = BART
    finetuned: dict[str, Any] = field(default_factory=dict)
    scratch: dict[str, Any] = field(default_factory=dict)
    targets: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)


def load_prediction_budget(name: str | None, overrides: list[str]) -> PredictionBudget:
    bundled = files("datumwise.evaluation.benchmark") / "prediction.yaml"
    return load_settings(PredictionBudget, name or str(bundled), overrides)


@dataclass(frozen=True)
class Problem:
    name: str
    rows: Table  # without the target
    labels: np.ndarray
    n_classes: int  # 0 for regression

    @classmethod
    def read(cls, name: str, path: Path, budget: PredictionBudget) -> Problem:
        table = read_corpus_file(path)
        columns = {column.label: column for column in table.columns}
        label = budget.targets.get(name, table.columns[-1].label)
        if label not in columns:
            raise DatumwiseError(f"{path} has no column {label!r}: set targets.{name}")
        target = columns[label]
        usable = target.values != MISSING
        is_regression = target.kind == "number" and usable.sum() > _MAX_CLASSES
        if not is_regression:
            usable &= np.bincount(target.codes) >= _LEAST_IN_CLASS * table.n_rows
        rows = np.random.default_rng(zlib.crc32(name.encode())).permutation(np.flatnonzero(usable[target.codes]))
        rows = rows[: budget.rows.many + budget.rows.test]
        kept = [each for each in columns if each not in (label, *budget.left_out.get(name, ()))]
        if usable.sum() < 2 or len(rows) < _LEAST_ROWS or not kept:
            raise DatumwiseError(f"{path} has too little to predict {label!r} from: set targets.{name}")
        labels = (target.numbers if is_regression else usable.cumsum() - 1)[target.codes[rows]]
        return cls(name, table.select(kept).take(rows), labels, 0 if is_regression else int(usable.sum()))

    @property
    def metric(self) -> str:
        return "AUC" if self.n_classes else "R²"

    def split(self, seed: int, sizes: ProblemRows) -> Split:
        """Every stretch of the order holds the classes in their proportions."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        if self.n_classes:
            places = np.empty(len(order))
            for each in range(self.n_classes):
                own = self.labels[order] == each
                places[own] = (np.arange(own.sum()) + 0.5) / own.sum()
            order = order[np.argsort(places, kind="stable")]
        n_train = round(len(order) * sizes.many / (sizes.many + sizes.test))
        return Split(self, seed, order[:n_train], order[n_train:])


@dataclass(frozen=True, eq=False)
class Split:
    """Every method may read all `train` rows, and the labels of the first few or of all."""

    problem: Problem
    seed: int
    train: np.ndarray
    test: np.ndarray

    def score(self, predictions: np.ndarray, labelled: np.ndarray) -> float:
        """From [test rows, classes] probabilities, the mean AUC of each class against the rest. From numbers, R².

        Numbers are clipped to the range of the labels first, or one outlier would decide a linear model's figure.
        """
        labels = self.problem.labels
        if self.problem.n_classes:
            return float(roc_auc_score(np.eye(self.problem.n_classes)[labels[self.test]], predictions))
        return float(r2_score(labels[self.test], predictions.clip(labels[labelled].min(), labels[labelled].max())))
