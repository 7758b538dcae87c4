"""Boosted trees on the table model's statistics, pooled over columns: the baseline that it has to beat."""

from collections.abc import Sequence

import lightgbm
import numpy as np

from datumwise.training.bags import Bag

_SETTINGS = {"objective": "binary", "feature_fraction": 0.2, "max_bin": 63, "num_leaves": 63, "verbosity": -1}
_ROUNDS, _MAX_ROWS = 250, 150_000


class Trees:
    """One model for rows and one for tables."""

    def __init__(self, bags: Sequence[Bag]) -> None:
        stride = 1 + sum(len(bag.labels) for bag in bags) // _MAX_ROWS
        parts = [slice(i % stride, None, stride) for i in range(len(bags))]
        rows = np.vstack([_rows(bag, part) for bag, part in zip(bags, parts, strict=True)])
        labels = np.concatenate([bag.labels[part] for bag, part in zip(bags, parts, strict=True)])
        self.rows = lightgbm.train(_SETTINGS, lightgbm.Dataset(rows, labels), _ROUNDS)
        tables = lightgbm.Dataset(np.array(list(map(_table, bags))), np.array([bag.share > 0 for bag in bags]))
        self.tables = lightgbm.train(_SETTINGS, tables, _ROUNDS)

    def predict(self, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
        """Logits of the rows, [bags, rows], and of the tables."""
        rows = self.rows.predict(np.vstack([_rows(bag, slice(None)) for bag in bags]), raw_score=True)
        tables = self.tables.predict(np.array(list(map(_table, bags))), raw_score=True)
        return np.reshape(rows, (len(bags), -1)), np.asarray(tables)


def _pool(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    return np.concatenate([features.mean(-2), features.min(-2), features.max(-2)], -1)


def _table(bag: Bag) -> np.ndarray:
    return _pool(bag.column_features)


def _rows(bag: Bag, part: slice) -> np.ndarray:
    cells = _pool(bag.cell_features[part])
    return np.hstack([cells, np.tile(bag.column_features.mean(0), (len(cells), 1))])
