"""Pieces that several families share: drawing within groups, normal scores and bins."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata


def draw_members(groups: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each wanted group, the position of a random item of `groups` that belongs to it."""
    order = np.argsort(groups, kind="stable")
    start, end = (np.searchsorted(groups[order], wanted, side) for side in ("left", "right"))
    return order[rng.integers(start, end)]


def draw_weighted_members(
    groups: np.ndarray, wanted: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Like `draw_members`, with a weight for each item."""
    order = np.argsort(groups, kind="stable")
    start, end = (np.searchsorted(groups[order], wanted, side) for side in ("left", "right"))
    totals = np.concatenate([[0], weights[order].cumsum()])
    return order[(np.searchsorted(totals, rng.uniform(totals[start], totals[end]), "right") - 1).clip(start, end - 1)]


def draw_categories(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column index per row of `weights`, which need not sum to 1."""
    totals = weights.cumsum(1)
    return (totals[:, :-1] <= rng.random((len(weights), 1)) * totals[:, -1:]).sum(1)


def normal_scores(matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each column's ranks on a standard normal scale. Ties, and so categories, spread over their interval."""
    low, high = (rankdata(matrix, method, axis=0) for method in ("min", "max"))
    return ndtri(rng.uniform(low, np.nextafter(high, np.inf)) / (len(matrix) + 1))


def from_quantiles(ordered: np.ndarray, quantiles: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Look quantiles up in the sorted columns: between two neighbours for numbers, on one for categories."""
    places = (quantiles * len(ordered) - 0.5).clip(0, len(ordered) - 1)
    places = np.where(numeric, places, places.round())
    return np.column_stack(
        [np.interp(at, np.arange(len(ordered)), column) for at, column in zip(places.T, ordered.T, strict=True)]
    )


class Bins:
    """A numeric column cut into intervals, of equal width or of equal count with a bin for each common value."""

    def __init__(self, values: np.ndarray, count: int, *, equal_width: bool) -> None:
        self.values = values
        if equal_width:
            edges = np.linspace(values.min(), values.max(), count + 1)
        else:
            distinct, counts = np.unique(values, return_counts=True)
            heaps = distinct[counts * count >= len(values)]
            cuts = np.quantile(values, np.linspace(0, 1, count + 1), method="nearest")
            edges = np.unique([*cuts, *heaps, *np.nextafter(heaps, np.inf)])
        self.codes = np.searchsorted(edges[1:-1], values, "right")
        if not equal_width:
            used, self.codes = np.unique(self.codes, return_inverse=True)
            self.low, self.high = edges[used], edges[used + 1]
        else:
            self.low, self.high = edges[:-1], edges[1:]

    def uniform(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low[codes], self.high[codes])

    def observed(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.values[draw_members(self.codes, codes, rng)]
