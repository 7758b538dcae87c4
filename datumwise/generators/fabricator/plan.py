"""The choices that the author of a script makes."""

from collections.abc import Mapping, Sequence

import numpy as np

_ROUND_MANTISSAS = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10])


class Plan:
    """Random choices that never depend on the rows, so that one seed gives one script at any length."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def branch(self) -> Plan:
        """A plan of its own, for as many choices as a column has levels. Their number may depend on the rows."""
        return Plan(int(self.rng.integers(2**32)))

    def happens(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick[Item](self, options: Sequence[Item]) -> Item:
        return options[int(self.rng.random() * len(options))]

    def weighted[Item](self, odds: Mapping[Item, float]) -> Item:
        weights = np.array(list(odds.values()), float)
        return list(odds)[self.rng.choice(len(odds), p=weights / weights.sum())]

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def count(self, low: int, high: int) -> int:
        """From `low` to `high`, with small numbers the likelier."""
        return int(np.exp(self.rng.uniform(np.log(low), np.log(high + 1))))

    def magnitude(self) -> float:
        """A round number, of a size that columns often have."""
        return nice(10 ** self.pick([0, 0.5, 1, 1, 1.5, 1.5, 2, 2, 2.5, 3, 3.5, 4, 5]) * self.between(0.7, 2))

    def weights(self, size: int) -> np.ndarray:
        """The shares of categories: even, round, or falling off as in a list of countries or surnames."""
        if self.happens(0.55):
            return np.full(size, 1 / size)
        if size > 12:
            weights = np.arange(1, size + 1) ** -self.between(0.3, 1.3)
            return weights / weights.sum()
        return round_shares(self.rng.dirichlet(np.full(size, self.pick([1.0, 2.0, 5.0]))), self.pick([10, 20, 20, 100]))


def nice(number: float) -> float:
    """The round number that a person would type for this one."""
    if not number or not np.isfinite(number):
        return 0.0
    power = 10.0 ** np.floor(np.log10(abs(number)))
    mantissa = _ROUND_MANTISSAS[np.abs(_ROUND_MANTISSAS - abs(number) / power).argmin()]
    return float(f"{np.sign(number) * mantissa * power:.3g}")


def round_shares(shares: np.ndarray, parts: int) -> np.ndarray:
    """Shares in whole parts, none of them 0."""
    counts = np.maximum(1, np.rint(shares * parts))
    counts[counts.argmax()] = max(1, counts.max() + parts - counts.sum())
    return counts / counts.sum()
