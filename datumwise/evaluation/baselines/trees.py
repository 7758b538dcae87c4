"""Boosted trees on the table model's statistics, pooled over columns: the baseline that it has to beat."""

from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from datumwise.training.bags import Bag

_SETTINGS = {
    "objective": "binary",
    "metric": "auc",
    "feature_fraction": 0.2,
    "max_bin": 63,
    "num_leaves": 63,
    "verbosity": -1,
}
_ROUNDS = 25  # in an epoch
_MAX_ROWS = 150_000


class RowTrees:
    """Scores rows. Like the other detectors, it stops after `patience` epochs without a better validation AUC."""

    def __init__(self, train: Sequence[Bag], validation: Sequence[Bag], epochs: int = 10, patience: int = 3) -> None:
        parts = {"train": _row_examples(train), "validation": _row_examples(validation)}
        curves: dict[str, Any] = {}
        callbacks: Any = [
            lightgbm.early_stopping(patience * _ROUNDS, verbose=False),
            lightgbm.record_evaluation(curves),
        ]
        self.model = lightgbm.train(
            _SETTINGS, parts["train"], epochs * _ROUNDS, list(parts.values()), list(parts), callbacks=callbacks
        )
        by_epoch = zip(*(curves[part]["auc"][_ROUNDS - 1 :: _ROUNDS] for part in parts), strict=True)
        self.history = [{"rows": parts["train"].num_data(), "train_auc": own, "auc": auc} for own, auc in by_epoch]

    def predict(self, cell_features: np.ndarray, column_features: np.ndarray) -> np.ndarray:
        """One table's [rows, columns, features] and [columns, features] -> logits"""
        return np.asarray(self.model.predict(_rows(cell_features, column_features), raw_score=True))


def table_logits(train: Sequence[Bag], bags: Sequence[Bag]) -> np.ndarray:
    """From trees that learn to tell clean bags from all others."""
    known, new = (np.array([_pool(bag.column_features) for bag in each]) for each in (train, bags))
    model = lightgbm.train(_SETTINGS, lightgbm.Dataset(known, np.array([bag.share > 0 for bag in train])), 10 * _ROUNDS)
    return np.asarray(model.predict(new, raw_score=True))


def _row_examples(bags: Sequence[Bag]) -> lightgbm.Dataset:
    """From the mixed bags, as the table model's encoder learns."""
    bags = [bag for bag in bags if np.ptp(bag.labels)]
    stride = 1 + sum(len(bag.labels) for bag in bags) // _MAX_ROWS
    rows = [_rows(bag.cell_features[i % stride :: stride], bag.column_features) for i, bag in enumerate(bags)]
    labels = [bag.labels[i % stride :: stride] for i, bag in enumerate(bags)]
    return lightgbm.Dataset(np.vstack(rows), np.concatenate(labels))


def _pool(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return np.concatenate([features.mean(-2), features.min(-2), features.max(-2)], -1)


def _rows(cell_features: np.ndarray, column_features: np.ndarray) -> np.ndarray:
    return np.hstack([_pool(cell_features), np.tile(column_features.mean(0), (len(cell_features), 1))])
