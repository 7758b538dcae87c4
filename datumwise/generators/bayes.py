"""A Bayesian network on binned columns, as in DataSynthesizer and PrivBayes."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import entr

from .base import Generator
from .sampling import Bins, draw_categories

_MAX_CANDIDATES = 8  # parents are sought among this many of a column's closest relatives
_MAX_CELLS = 1 << 18  # of one conditional table


@dataclass(kw_only=True)
class BayesianNetwork(Generator):
    """With `epsilon` above 0, counts get PrivBayes's Laplace noise. That imitates its output but gives no privacy
    guarantee: the bins, categories and structure are read from the data without noise."""

    parents: int = 2
    bins: int = 20
    binning: Literal["width", "count"] = "width"
    epsilon: float = 0.0

    VARIED: ClassVar = {
        "parents": [1, 2, 2, 3],
        "bins": [10, 20, 20, 50],
        "binning": ["width", "width", "count"],
        "epsilon": [0.0, 0.0, 0.0, 10.0, 100.0],
    }

    def _fit(self, matrix: np.ndarray) -> None:
        equal_width = self.binning == "width"
        self._bins = {
            j: Bins(matrix[:, j], self.bins, equal_width=equal_width) for j in np.flatnonzero(self.numeric).tolist()
        }
        codes = np.column_stack([self._bins[j].codes if j in self._bins else each for j, each in enumerate(matrix.T)])
        self._codes = codes.astype(int)
        self._sizes = np.array([len(self._bins[j].low) if j in self._bins else n for j, n in enumerate(self.levels)])

        width = len(self.levels)
        gains = np.zeros((width, width))  # [child, parent]
        placed = [int(self.rng.integers(width))]
        self._network: list[tuple[int, list[int], np.ndarray]] = [(placed[0], [], self._conditional(placed[0], []))]
        while waiting := [j for j in range(width) if j not in placed]:
            gains[waiting, placed[-1]] = [self._information(j, placed[-1:]) for j in waiting]
            child = waiting[gains[waiting].max(1).argmax()]
            parents = self._choose_parents(child, sorted(placed, key=lambda j: -gains[child, j])[:_MAX_CANDIDATES])
            self._network.append((child, parents, self._conditional(child, parents)))
            placed.append(child)

    def _choose_parents(self, child: int, candidates: list[int]) -> list[int]:
        parents: list[int] = []
        while len(parents) < self.parents:
            options = [
                j for j in candidates if j not in parents and self._sizes[[child, j, *parents]].prod() <= _MAX_CELLS
            ]
            if not options:
                break
            parents.append(max(options, key=lambda j: self._information(child, [*parents, j])))
        return parents

    def _counts(self, child: int, parents: list[int]) -> np.ndarray:
        """[combinations of the parents, values of the child]"""
        columns = [*parents, child]
        cells = np.ravel_multi_index(tuple(self._codes[:, columns].T), self._sizes[columns])
        return np.bincount(cells, minlength=self._sizes[columns].prod()).reshape(-1, self._sizes[child])

    def _information(self, child: int, parents: list[int]) -> float:
        joint = self._counts(child, parents) / len(self._codes)
        return entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint[joint > 0]).sum()

    def _conditional(self, child: int, parents: list[int]) -> np.ndarray:
        counts = self._counts(child, parents).astype(float)
        if self.epsilon:
            counts = np.maximum(counts + self.rng.laplace(0, 2 * len(self.levels) / self.epsilon, counts.shape), 0)
        return counts + 1e-9 * (self._counts(child, []) + 1e-9)  # unseen parents fall back on the marginal

    def _sample(self, n_rows: int) -> np.ndarray:
        codes = np.empty((n_rows, len(self.levels)), int)
        for child, parents, weights in self._network:
            cases = np.ravel_multi_index(tuple(codes[:, parents].T), self._sizes[parents]) if parents else [0] * n_rows
            codes[:, child] = draw_categories(weights[cases], self.rng)
        rows = codes.astype(float)
        for j, bins in self._bins.items():
            rows[:, j] = bins.uniform(codes[:, j], self.rng)
        return rows
