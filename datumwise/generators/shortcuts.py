"""Shortcuts from a real table to a false one, without any model."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from .base import Generator


@dataclass(kw_only=True)
class _FromRealRows(Generator):
    def _fit(self, matrix: np.ndarray) -> None:
        self._matrix = matrix

    def _real_rows(self, n_rows: int) -> np.ndarray:
        """Every real row comes once before any comes again."""
        return self._matrix[np.resize(self.rng.permutation(len(self._matrix)), n_rows)]

    def _invent(self, column: int, n_rows: int, distribution: str) -> np.ndarray:
        values = self._matrix[:, column]
        if distribution == "observed":
            return self.rng.choice(values, n_rows)
        if not self.numeric[column]:
            return self.rng.integers(self.levels[column], size=n_rows)
        if distribution == "uniform":
            return self.rng.uniform(values.min(), values.max(), n_rows)
        return self.rng.normal(values.mean(), values.std(), n_rows)


@dataclass(kw_only=True)
class Independent(_FromRealRows):
    """Unrelated columns, as from Faker or a chatbot's script: uniform or normal numbers and evenly drawn categories.

    `mixed` tosses a coin for each numeric column. `observed` draws every column from its real values.
    """

    distribution: Literal["mixed", "uniform", "normal", "observed"] = "mixed"

    VARIED: ClassVar = {"distribution": ["mixed", "uniform", "normal", "observed"]}

    def _fit(self, matrix: np.ndarray) -> None:
        super()._fit(matrix)
        choices = ["uniform", "normal"] if self.distribution == "mixed" else [self.distribution]
        self._distributions = self.rng.choice(choices, len(self.levels))

    def _sample(self, n_rows: int) -> np.ndarray:
        columns = [self._invent(j, n_rows, each) for j, each in enumerate(self._distributions)]
        return np.column_stack(columns).astype(float)


@dataclass(kw_only=True)
class Jitter(_FromRealRows):
    """Real rows, copied. Numbers move by `noise` deviations, and categories are redrawn with that probability."""

    noise: float = 0.05

    VARIED: ClassVar = {"noise": [0.01, 0.03, 0.1, 0.2]}

    def _sample(self, n_rows: int) -> np.ndarray:
        rows = self._real_rows(n_rows)
        moved = rows + self.noise * self._matrix.std(0) * self.rng.normal(size=rows.shape)
        redrawn = np.where(self.rng.random(rows.shape) < self.noise, self._real_rows(n_rows), rows)
        return np.where(self.numeric, moved, redrawn)


@dataclass(kw_only=True)
class InventedColumn(_FromRealRows):
    """Real rows in which one column, numeric if there is any, is made up."""

    distribution: Literal["uniform", "normal"] = "normal"

    VARIED: ClassVar = {"distribution": ["uniform", "normal"]}

    def _fit(self, matrix: np.ndarray) -> None:
        super()._fit(matrix)
        self._column = self.rng.choice(np.flatnonzero(self.numeric | ~self.numeric.any()))

    def _sample(self, n_rows: int) -> np.ndarray:
        rows = self._real_rows(n_rows)
        rows[:, self._column] = self._invent(int(self._column), n_rows, self.distribution)
        return rows
