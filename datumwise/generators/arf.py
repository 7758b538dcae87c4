"""Adversarial random forests (Watson et al., 2023), on scikit-learn's forests.

A forest learns to tell real rows from rows whose columns were shuffled within its predecessor's leaves. Once it no
longer can, columns are independent within a leaf, and each is drawn on its own.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier

from .base import Generator
from .sampling import draw_members


@dataclass(kw_only=True)
class AdversarialForest(Generator):
    """Within a leaf, a number is drawn from a `normal` cut off at the leaf's extremes, or from the `observed` ones."""

    trees: int = 20
    min_leaf: int = 5
    rounds: int = 4
    leaves: Literal["normal", "observed"] = "normal"

    VARIED: ClassVar = {"trees": [10], "min_leaf": [3, 5, 10], "leaves": ["normal", "normal", "normal", "observed"]}

    def _fit(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        ranks = rankdata(matrix, "dense", axis=0).astype(np.float32)  # trees work in float32
        labels = np.repeat([0, 1], len(matrix))
        self._rows, self._leaves = np.arange(len(matrix)), np.zeros(len(matrix), int)
        previous = 1.0
        for round_ in range(self.rounds):
            both = np.vstack([ranks, np.take_along_axis(ranks, self._donors(len(matrix))[1], axis=0)])
            forest = RandomForestClassifier(
                self.trees, min_samples_leaf=self.min_leaf, random_state=self.rng.integers(2**32)
            )
            held_out = self.rng.random(len(both)) < 0.15
            forest.fit(both[~held_out], labels[~held_out])
            accuracy = forest.score(both[held_out], labels[held_out]) if held_out.any() else 0.5
            if round_ and not 0.5 < accuracy <= previous:
                break
            self._keep_leaves(forest.apply(ranks))
            previous = accuracy

    def _keep_leaves(self, nodes: np.ndarray) -> None:
        """List each (real row, leaf) pair. A leaf with one real row would copy it, so it is left out."""
        _, leaves, sizes = np.unique(
            nodes * self.trees + np.arange(self.trees), return_inverse=True, return_counts=True
        )
        shared = sizes[leaves] > 1
        self._rows, self._leaves = np.nonzero(shared)[0], leaves[shared]

    def _donors(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """A leaf for each new row, chosen by its coverage, and one of its real rows for each cell."""
        leaves = self.rng.choice(self._leaves, n_rows)
        wanted = np.repeat(leaves[:, None], len(self.levels), axis=1)
        return leaves, self._rows[draw_members(self._leaves, wanted, self.rng)]

    def _sample(self, n_rows: int) -> np.ndarray:
        leaves, donors = self._donors(n_rows)
        rows = np.take_along_axis(self._matrix, donors, axis=0)
        if self.leaves == "normal" and self.numeric.any():
            groups = pd.DataFrame(self._matrix[:, self.numeric][self._rows]).groupby(self._leaves)
            mean, std, low, high = (groups.agg(name).loc[leaves].to_numpy() for name in ("mean", "std", "min", "max"))
            scale = np.where(high > low, std, 1)
            quantiles = self.rng.uniform(ndtr((low - mean) / scale), ndtr((high - mean) / scale))
            rows[:, self.numeric] = (mean + scale * ndtri(quantiles)).clip(low, high)
        return rows
