"""A stand-in for a chatbot that is shown some rows and asked for more. No language model is run."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from .base import Generator
from .sampling import from_quantiles, normal_scores

_BATCH = 12  # rows in one answer
_MEMORY = 40  # earlier rows from which it repeats a value


@dataclass(kw_only=True)
class Chatbot(Generator):
    """Rows vary a few `examples` along one or two common directions, shun the extremes and end in favourite digits.

    Args:
        echo: the share of cells that repeat one from an earlier row.
        counting: the share of rows that go on from the one before by a fixed small step.
    """

    examples: int = 30
    noise: float = 0.3
    favouritism: float = 0.8
    echo: float = 0.2
    counting: float = 0.2

    VARIED: ClassVar = {
        "examples": [10, 20, 50, 200],
        "noise": [0.1, 0.3, 0.6],
        "favouritism": [0.2, 0.5, 1.0, 1.5],
        "echo": [0.0, 0.1, 0.3, 0.5],
        "counting": [0.0, 0.0, 0.3, 0.7],
        "habit": ["rounded", "clipped"],
    }

    def _fit(self, matrix: np.ndarray) -> None:
        shown = self.rng.permutation(len(matrix))[: self.examples]
        scores = normal_scores(matrix, self.rng)
        self._ordered, self._examples = np.sort(matrix, axis=0), scores[shown]
        self._directions = np.linalg.svd(scores, full_matrices=False)[2][:2]
        self._units = np.array([self._last_place(column) for column in matrix.T])
        self._endings = self.rng.lognormal(0, self.favouritism, 10) * np.where(
            np.arange(10) % 5, 1, self.rng.lognormal(0.3, 1)
        )

    def _last_place(self, values: np.ndarray) -> float:
        """The place of the last digit that it writes: the real one's, or a coarser one for long numbers."""
        first = np.floor(np.log10(values.std()))
        for place in first - np.arange(self.rng.integers(1, 4)):
            if np.allclose(values / 10**place, np.rint(values / 10**place), 0, 1e-6):
                break
        return 10.0**place

    def _sample(self, n_rows: int) -> np.ndarray:
        rng, width = self.rng, len(self.levels)
        scores = self._examples[rng.integers(len(self._examples), size=n_rows)]
        along = rng.normal(0, 0.3 * width**0.5, (n_rows, len(self._directions))) @ self._directions
        scores = 0.8 * (scores + along + self.noise * rng.normal(size=scores.shape))
        rows = from_quantiles(self._ordered, ndtr(scores), self.numeric)
        rows = np.where(self.numeric, self._with_favourite_digits(rows), rows)
        steps = self.numeric * self._units * rng.choice([-2, -1, 1, 1, 2, 5], (n_rows // _BATCH + 1, width))
        for i in range(1, n_rows):
            if i % _BATCH and rng.random() < self.counting:
                rows[i] = np.where(self.numeric, rows[i - 1] + steps[i // _BATCH], rows[i])
            earlier = rows[max(0, i - _MEMORY) : i]
            closest = np.abs(earlier - rows[i] + rng.normal(size=width) * self._units).argmin(0)
            rows[i] = np.where(rng.random(width) < self.echo, earlier[closest, np.arange(width)], rows[i])
        return rows

    def _with_favourite_digits(self, rows: np.ndarray) -> np.ndarray:
        """Each number moves by up to two units of its last place, towards the endings that are liked."""
        candidates = np.rint(rows / self._units)[..., None] + np.arange(-2, 3)
        odds = self._endings[(np.abs(candidates) % 10).astype(int)] * [0.3, 0.7, 1, 0.7, 0.3]
        chosen = (np.log(odds) + self.rng.gumbel(size=odds.shape)).argmax(2)
        return np.take_along_axis(candidates, chosen[..., None], 2)[..., 0] * self._units
