"""SMOTE (Chawla et al., 2002) for whole tables: a new row lies on the line from a real one to a near neighbour."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.neighbors import NearestNeighbors

from .base import Generator


@dataclass(kw_only=True)
class Smote(Generator):
    """Categories come from the nearer end of the line. In a table without numbers, each cell comes from either end."""

    neighbours: int = 5

    VARIED: ClassVar = {"neighbours": [3, 5, 5, 15]}

    def _fit(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        numbers = matrix[:, self.numeric]
        one_hot = [
            np.eye(n, dtype=np.float32)[codes.astype(int)] for codes, n in zip(matrix.T, self.levels, strict=True) if n
        ]
        points = np.hstack([(numbers - numbers.mean(0)) / numbers.std(0), *one_hot], dtype=np.float32)
        search = NearestNeighbors(n_neighbors=min(self.neighbours, len(matrix) - 1)).fit(points)
        self._nearest = search.kneighbors(return_distance=False)

    def _sample(self, n_rows: int) -> np.ndarray:
        origins, choices = (self.rng.integers(size, size=n_rows) for size in self._nearest.shape)
        start, end = self._matrix[origins], self._matrix[self._nearest[origins, choices]]
        way = self.rng.random((n_rows, 1) if self.numeric.any() else start.shape)
        return np.where(self.numeric, start + way * (end - start), np.where(way < 0.5, start, end))
