"""The Gaussian copula: each column's own distribution, joined by the correlations of normal scores."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy import stats
from scipy.special import ndtr

from .base import Generator
from .sampling import from_quantiles, normal_scores


@dataclass(kw_only=True)
class GaussianCopula(Generator):
    """`marginal` is each numeric column's distribution: its own quantiles, or a beta or normal fitted by moments."""

    marginal: Literal["empirical", "beta", "normal"] = "empirical"

    VARIED: ClassVar = {"marginal": ["empirical", "empirical", "beta", "beta", "normal"]}

    def _fit(self, matrix: np.ndarray) -> None:
        self._ordered = np.sort(matrix, axis=0)
        self._correlation = np.atleast_2d(np.corrcoef(normal_scores(matrix, self.rng), rowvar=False))

    def _sample(self, n_rows: int) -> np.ndarray:
        scores = self.rng.multivariate_normal(np.zeros(len(self.levels)), self._correlation, n_rows, method="eigh")
        rows = from_quantiles(self._ordered, ndtr(scores), self.numeric)
        numbers, scores = self._ordered[:, self.numeric], scores[:, self.numeric]
        if self.marginal == "normal":
            rows[:, self.numeric] = numbers.mean(0) + numbers.std(0) * scores
        elif self.marginal == "beta":
            low, span = numbers[0], numbers[-1] - numbers[0]
            mean, variance = (numbers.mean(0) - low) / span, numbers.var(0) / span**2
            total = np.maximum(mean * (1 - mean) / variance - 1, 0.01)
            rows[:, self.numeric] = stats.beta.ppf(ndtr(scores), mean * total, (1 - mean) * total, low, span)
        return rows
