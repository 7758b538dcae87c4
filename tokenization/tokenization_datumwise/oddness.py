"""What a mixture reveals about itself.

Where real and generated rows are mixed, the signs of a generator fall in the same rows across columns. Their common
part is a first guess at which rows are generated. A value or a region is then judged by the company it keeps.
"""

import numpy as np

from .cells import Cells, standardise
from .margins import N_CLASSES, Features

# The sign with which each feature points towards a generator.
_SIGNS = {
    "heap": -1,
    "roundness": -1,
    "lattice_1": -1,
    "simplicity": -1,
    "value_residual": 1,
    "log_residual": 1,
    "partner_0_lift": -1,
    "sharer_overlap": -1,
}
_OWN_COLUMN = 4  # the first signs read one column alone; the others are correlated across columns even in real tables


class Oddness:
    def __init__(self, context: Cells, features: Features) -> None:
        signs = self._signs(features)
        self.mean, self.scale = standardise(signs)
        z = (signs - self.mean) * self.scale
        self.weights = np.ones(z.shape[1:]) * (np.arange(len(_SIGNS)) < _OWN_COLUMN)
        for _ in range(3):  # weigh each sign by its agreement with the other columns
            elsewhere = self._elsewhere(z)
            agreement = np.einsum("njs,nj->js", z, elsewhere * standardise(elsewhere)[1]) / len(z)
            self.weights = np.maximum(agreement - 1 / len(z) ** 0.5, 0) + 1e-4
        self.agreement = agreement
        self.weights *= standardise(np.einsum("njs,js->n", z, self.weights)[:, None])[1]

        self.rows, elsewhere = np.einsum("njs,js->n", z, self.weights), self._elsewhere(z)
        self.value_sums = self._sums(context.code + 1, elsewhere, len(z) + 1)
        self.class_sums = self._sums(context.coarse, elsewhere, N_CLASSES)
        self.class_counts = self._sums(context.coarse, np.ones_like(elsewhere), N_CLASSES)

    @staticmethod
    def _signs(features: Features) -> np.ndarray:
        return np.stack([sign * features[name] for name, sign in _SIGNS.items()], 2)

    @staticmethod
    def _sums(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
        return np.column_stack([np.bincount(*each, size) for each in zip(groups.T, values.T, strict=True)])

    def _elsewhere(self, z: np.ndarray) -> np.ndarray:
        """[rows, columns]: a row's oddness in all other columns."""
        by_column = np.einsum("njs,js->nj", z, self.weights)
        return by_column.sum(1, keepdims=True) - by_column

    def features(self, cells: Cells, features: Features, nearest: np.ndarray) -> Features:
        z = (self._signs(features) - self.mean) * self.scale
        elsewhere = self._elsewhere(z)
        own = cells.member * elsewhere
        by_value = np.take_along_axis(self.value_sums, cells.code + 1, axis=0) - own
        by_class = np.take_along_axis(self.class_sums, cells.coarse, axis=0) - own
        return {
            "odd_elsewhere": np.arcsinh(elsewhere),
            "odd_sharers": by_value / (cells.count + 1),
            "odd_class": by_class / (np.take_along_axis(self.class_counts, cells.coarse, axis=0) + 10),
            "odd_neighbours": self.rows[nearest].mean(1, keepdims=True),
            "odd_row": np.arcsinh(np.einsum("njs,js->n", z, self.weights))[:, None],
        }

    def summary(self) -> Features:
        """[columns] each"""
        return {f"{name}_agreement": each for name, each in zip(_SIGNS, self.agreement.T, strict=True)}
