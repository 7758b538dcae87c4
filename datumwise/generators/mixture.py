"""A Gaussian mixture: the smooth output of a latent-variable model, at a small part of the cost."""

import warnings
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import ndtr
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning

from .base import Generator
from .sampling import from_quantiles, normal_scores


@dataclass(kw_only=True)
class GaussianMixture(Generator):
    """Models numbers by their `ranks` or by their standardised `values`, and categories by their ranks."""

    components: int = 10
    space: Literal["ranks", "values"] = "ranks"

    VARIED: ClassVar = {"components": [3, 6, 12, 24], "space": ["ranks", "ranks", "values"]}

    def _fit(self, matrix: np.ndarray) -> None:
        self._ordered = np.sort(matrix, axis=0)
        self._scaled = self.numeric & (self.space == "values")
        self._mean, self._deviation = matrix.mean(0), matrix.std(0)
        points = np.where(self._scaled, (matrix - self._mean) / self._deviation, normal_scores(matrix, self.rng))
        self._model = mixture.GaussianMixture(
            max(1, min(self.components, len(matrix) // 20)),
            reg_covar=1e-3,
            max_iter=25,
            random_state=np.random.RandomState(self.rng.integers(2**32)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model.fit(points)

    def _sample(self, n_rows: int) -> np.ndarray:
        points = self.rng.permutation(self._model.sample(n_rows)[0])
        ranked = from_quantiles(self._ordered, ndtr(points), self.numeric)
        return np.where(self._scaled, self._mean + self._deviation * points, ranked)
