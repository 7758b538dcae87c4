"""Cheap stand-ins for generators that are closed or too large to run on a thousand tables.

Each writes a row column by column from the leaves of trees, as `cart` does, and adds the marks that its model leaves on
a column's values. None is the generator that it is named after.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from .cart import SequentialCart
from .sampling import draw_members, draw_weighted_members

_ORDERS = ["given", "random"]


@dataclass(kw_only=True)
class Synthpop(SequentialCart):
    """The R package's other ways with numbers: a `kernel` around a leaf's value, predictive mean `matching` on a linear
    fit, and that fit's normal noise on `ranks`. With `proper`, it learns from a bootstrap sample."""

    method: Literal["leaves", "kernel", "matching", "ranks"] = "kernel"
    proper: bool = False

    VARIED: ClassVar = {
        "method": ["leaves", "leaves", "kernel", "matching", "ranks"],
        "proper": [False, False, True],
        "min_leaf": [5, 5, 7, 15, 40],
    }

    def _fit(self, matrix: np.ndarray) -> None:
        drawn = matrix[self.rng.integers(len(matrix), size=len(matrix))]
        super()._fit(drawn if self.proper and np.ptp(drawn, axis=0).all() else matrix)

    def _draw(
        self, step: int, leaves: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        real = self._matrix[:, self._order[step]]
        donors = draw_members(leaves, wanted, self.rng)
        if not self.numeric[self._order[step]] or self.method == "leaves":
            return donors, real[donors]
        if self.method == "kernel":
            spread = min(real.std(), np.ptp(np.quantile(real, [0.25, 0.75])) / 1.34) or real.std()
            bandwidth = 0.9 * spread * len(real) ** -0.2  # Silverman's rule
            is_spike = (real[donors] == np.median(real)) & ((real == np.median(real)).mean() > 0.3)
            return donors, real[donors] + ~is_spike * self.rng.normal(0, bandwidth / 2, len(donors))
        known, new = (np.column_stack([each[:, :step], np.ones(len(each))]) for each in (self._ranks, ranks))
        target = ndtri(rankdata(real, "ordinal") / (len(real) + 1))
        weights = np.linalg.lstsq(known, target)[0]
        if self.method == "ranks":
            keys, sought = target, self.rng.normal(new @ weights, (target - known @ weights).std())
        else:
            keys, sought = known @ weights + 1e-6 * self.rng.random(len(real)), new @ weights
            sought = sought + 1e-6 * self.rng.random(len(sought))
        order = np.argsort(keys)
        donors = order[
            (np.searchsorted(keys[order], sought) + self.rng.integers(-2, 3, len(sought))).clip(0, len(real) - 1)
        ]
        return donors, real[donors]


@dataclass(kw_only=True)
class LanguageModel(SequentialCart):
    """A fine-tuned language model, such as GReaT, REaLTabFormer or Gretel's LSTM. It repeats values that it has seen,
    common ones and its own favourites the more at a low `temperature`, and gets the last digits of `slips` of them
    wrong."""

    min_leaf: int = 15
    temperature: float = 0.7
    favouritism: float = 0.6
    slips: float = 0.1

    VARIED: ClassVar = {
        "min_leaf": [5, 10, 20, 50],
        "temperature": [1.0, 0.85, 0.7, 0.7],
        "favouritism": [0.3, 0.6, 1.0, 1.5],
        "slips": [0.0, 0.05, 0.3, 0.8],
        "order": _ORDERS,
        "habit": ["rounded"],
    }

    def _draw(
        self, step: int, leaves: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        real, numeric = self._matrix[:, self._order[step]], self.numeric[self._order[step]]
        distinct, codes, counts = np.unique(real, return_inverse=True, return_counts=True)
        favouritism = self.favouritism if numeric else self.favouritism / 2
        liking = np.random.default_rng([self.seed, step]).lognormal(0, favouritism, len(counts))
        weights = liking * counts ** (1 / max(self.temperature, 0.1) - 1)
        donors = draw_weighted_members(leaves, wanted, weights[codes], self.rng)
        if not numeric:
            return donors, real[donors]
        # Values that others do not share are the hard ones to remember. A slip takes its last digits from elsewhere.
        unit = 10.0 ** np.floor(np.log10(np.ptp(np.quantile(distinct, [0.25, 0.75])) / 2))
        other = distinct[self.rng.choice(len(distinct), len(donors), p=liking / liking.sum())]
        slipped = np.trunc(real[donors] / unit) * unit + np.copysign(np.fmod(other, unit), real[donors])
        return donors, np.where(
            self.rng.random(len(donors)) < self.slips / counts[codes[donors]] ** 0.5, slipped, real[donors]
        )


@dataclass(kw_only=True)
class InContext(SequentialCart):
    """TabPFN, which predicts each number as a histogram of narrow bars and draws evenly within one. `blur` is how far,
    in quantiles, a draw strays from the real value that it starts from."""

    min_leaf: int = 10
    blur: float = 0.02

    VARIED: ClassVar = {"min_leaf": [5, 10, 20], "blur": [0.005, 0.02, 0.05], "order": _ORDERS}

    def _draw(
        self, step: int, leaves: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        real, donors = self._matrix[:, self._order[step]], draw_members(leaves, wanted, self.rng)
        if not self.numeric[self._order[step]]:
            return donors, real[donors]
        places = rankdata(real, "ordinal")[donors] - 1 + self.rng.normal(0, self.blur * len(real), len(donors))
        places = len(real) - 1 - np.abs(len(real) - 1 - np.abs(places))  # reflected at both ends
        bar = real.std() * self.blur * self.rng.uniform(-0.5, 0.5, len(donors))
        return donors, np.interp(places, np.arange(len(real)), np.sort(real)) + bar


@dataclass(kw_only=True)
class Modes(SequentialCart):
    """GANs and VAEs that write a number as one of a few normal modes and an offset, such as Gretel's ACTGAN. They get
    the shares of modes and categories wrong by `distortion`, towards the common ones where `collapse` is above 0."""

    min_leaf: int = 30
    modes: int = 6
    distortion: float = 0.3
    collapse: float = 0.0

    VARIED: ClassVar = {
        "min_leaf": [10, 30, 100, 300],
        "modes": [3, 5, 10],
        "distortion": [0.1, 0.3, 0.6],
        "collapse": [0.0, 0.0, 0.5, 1.0],
        "order": _ORDERS,
    }

    def _draw(
        self, step: int, leaves: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        real, numeric = self._matrix[:, self._order[step]], self.numeric[self._order[step]]
        modes = np.unique(_k_means(real, self.modes) if numeric else real, return_inverse=True)[1]
        counts, fixed = np.bincount(modes), np.random.default_rng([self.seed, step])
        weights = fixed.lognormal(0, self.distortion, len(counts)) * counts**self.collapse
        donors = draw_weighted_members(leaves, wanted, weights[modes], self.rng)
        if not numeric:
            return donors, real[donors]
        means = np.bincount(modes, real) / counts
        spreads = np.sqrt(np.bincount(modes, (real - means[modes]) ** 2) / counts) + 0.003 * real.std()
        means, spreads = (
            means + self.distortion * spreads * fixed.normal(size=len(counts)),
            spreads * fixed.uniform(0.8, 1.6),
        )
        return donors, self.rng.normal(means[modes[donors]], spreads[modes[donors]])


def _k_means(values: np.ndarray, k: int) -> np.ndarray:
    """Each value's cluster, after ten of Lloyd's rounds from even quantiles."""
    centres = np.unique(np.quantile(values, (np.arange(k) + 0.5) / k))
    for _ in range(10):
        clusters = np.unique(np.searchsorted((centres[1:] + centres[:-1]) / 2, values), return_inverse=True)[1]
        centres = np.bincount(clusters, values) / np.bincount(clusters)
    return clusters
