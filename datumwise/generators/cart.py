"""Sequential CART, as in synthpop: a column is drawn from the real values in a leaf of a tree on earlier ones."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .base import Generator
from .sampling import draw_members

_MAX_PREDICTORS = 32  # per split, which keeps the cost linear in the columns of a wide table


@dataclass(kw_only=True)
class SequentialCart(Generator):
    """`smoothing` adds noise to numbers, as a multiple of the deviation within their leaf."""

    min_leaf: int = 5
    smoothing: float = 0.0
    order: Literal["given", "random"] = "given"

    VARIED: ClassVar = {"min_leaf": [5, 5, 10, 20], "smoothing": [0.0, 0.0, 0.0, 0.3], "order": ["given", "random"]}

    def _fit(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        self._order = self.rng.permutation(len(self.levels)) if self.order == "random" else np.arange(len(self.levels))
        self._ranks = rankdata(matrix[:, self._order], "dense", axis=0).astype(np.float32)  # trees work in float32
        self._trees = []
        for step, column in enumerate(self._order[1:], start=1):
            kind = DecisionTreeRegressor if self.numeric[column] else DecisionTreeClassifier
            tree = kind(
                min_samples_leaf=self.min_leaf,
                max_features=min(step, _MAX_PREDICTORS),
                random_state=self.rng.integers(2**32),
            )
            target = matrix[:, column]
            if self.numeric[column]:
                target = (target - target.mean()) / target.std()
            self._trees.append(tree.fit(self._ranks[:, :step], target))

    def _sample(self, n_rows: int) -> np.ndarray:
        rows, ranks = np.empty((n_rows, len(self.levels))), np.empty((n_rows, len(self.levels)), np.float32)
        leaves, wanted = np.zeros(len(self._matrix), int), np.zeros(n_rows, int)
        for step, column in enumerate(self._order):
            if step:
                leaves, wanted = (self._trees[step - 1].apply(each[:, :step]) for each in (self._ranks, ranks))
            donors, rows[:, column] = self._draw(step, leaves, wanted, ranks)
            ranks[:, step] = self._ranks[donors, step]
        return rows

    def _draw(
        self, step: int, leaves: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For one column: the real row that each new cell comes from, and the cell's value.

        `leaves` are the real rows' and `wanted` the new rows'. `ranks` hold the new rows' earlier columns.
        """
        real, donors = self._matrix[:, self._order[step]], draw_members(leaves, wanted, self.rng)
        if not (self.smoothing and self.numeric[self._order[step]]):
            return donors, real[donors]
        spread = real[donors] - real[draw_members(leaves, wanted, self.rng)]
        return donors, real[donors] + self.smoothing * spread / 2**0.5 * self.rng.normal(size=len(donors))
