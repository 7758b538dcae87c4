"""Boosted trees on the table model's statistics, pooled over columns: the baseline that it has to beat."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from datumwise.training.bags import Bag

_SETTINGS = {"max_features": 0.2, "max_bins": 63, "max_leaf_nodes": 63, "early_stopping": False, "random_state": 0}
_ROUNDS = 25  # in an epoch
_MAX_ROWS = 150_000


class RowTrees:
    """Scores rows. Like the other detectors, it stops after `patience` epochs without a better validation AUC."""

    def __init__(self, train: Sequence[Bag], validation: Sequence[Bag], epochs: int = 10, patience: int = 3) -> None:
        (rows, labels), (validation_rows, validation_labels) = _row_examples(train), _row_examples(validation)
        trees = HistGradientBoostingClassifier(**_SETTINGS, warm_start=True)
        self.history: list[dict[str, float]] = []
        best_epoch, best_auc = 0, -np.inf
        for epoch in range(1, epochs + 1):
            trees.set_params(max_iter=epoch * _ROUNDS).fit(rows, labels)
            train_auc = float(roc_auc_score(labels, trees.decision_function(rows)))
            auc = float(roc_auc_score(validation_labels, trees.decision_function(validation_rows)))
            self.history.append({"rows": len(rows), "train_auc": train_auc, "auc": auc})
            if auc > best_auc:
                best_epoch, best_auc, self.model = epoch, auc, deepcopy(trees)
            if epoch - best_epoch >= patience:
                break

    def predict(self, cell_features: np.ndarray, column_features: np.ndarray) -> np.ndarray:
        """One table's [rows, columns, features] and [columns, features] -> logits"""
        return self.model.decision_function(_rows(cell_features, column_features))


def table_logits(train: Sequence[Bag], bags: Sequence[Bag]) -> np.ndarray:
    """From trees that learn to tell clean bags from all others."""
    known, new = (np.array([_pool(bag.column_features) for bag in each]) for each in (train, bags))
    trees = HistGradientBoostingClassifier(**_SETTINGS, max_iter=10 * _ROUNDS)
    return trees.fit(known, [bag.share > 0 for bag in train]).decision_function(new)


def _row_examples(bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their labels from the mixed bags, as the table model's encoder learns."""
    bags = [bag for bag in bags if np.ptp(bag.labels)]
    stride = 1 + sum(len(bag.labels) for bag in bags) // _MAX_ROWS
    rows = [_rows(bag.cell_features[i % stride :: stride], bag.column_features) for i, bag in enumerate(bags)]
    labels = [bag.labels[i % stride :: stride] for i, bag in enumerate(bags)]
    return np.vstack(rows), np.concatenate(labels)


def _pool(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return np.concatenate([features.mean(-2), features.min(-2), features.max(-2)], -1)


def _rows(cell_features: np.ndarray, column_features: np.ndarray) -> np.ndarray:
    return np.hstack([_pool(cell_features), np.tile(column_features.mean(0), (len(cell_features), 1))])
