"""The marginal distribution of one column of a profile's sample."""

import numpy as np
import pandas as pd

from .canonical import MISSING
from .column import Column
from .digits import MAX_DIGITS, N_PLACE_CLASSES

# A column's coarse classes are its common values, one class for all else that is no number, and quantile ranges.
N_COMMON, N_RANGES = 9, 6
N_CLASSES = N_COMMON + 1 + N_RANGES
_COMMON_ONE_IN = 25  # rows
NO_DIGIT_LIMIT = 99  # for dates


class Margin:
    """
    Attributes:
        counts: of each of the column's distinct values.
        numeric: whether most filled cells are numbers or dates. Only then are the attributes below set.
        sorted, sorted_counts, totals: the distinct numbers in ascending order, their counts, and those summed up.
        cells: every number, in ascending order.
        unit, usual_digits: the grid on which numbers are written. Nine in ten have no finer last digit than `unit`,
            and no more significant digits than `usual_digits`.
        lattices: the commonest distance between repeated values, and that between heaps.
    """

    def __init__(self, column: Column) -> None:
        self.column, self.n = column, len(column.codes)
        self.counts = np.bincount(column.codes, minlength=len(column.values))
        self.hashes = pd.Index(column.hashes)
        self.digits = digits = column.digits
        finite = np.isfinite(digits.x)
        self.numeric = bool(self.counts[finite].sum() > self.counts[~finite & (column.values != MISSING)].sum())
        order = np.argsort(digits.x)[: finite.sum() if self.numeric else 0]
        self.sorted, self.sorted_counts = digits.x[order], self.counts[order]
        self.totals = np.concatenate([[0], self.sorted_counts.cumsum()])
        endings = np.bincount(10 * digits.place_class + digits.last_digit, self.counts, 10 * N_PLACE_CLASSES)
        self.endings = endings.reshape(N_PLACE_CLASSES, 10)  # cells by the place of their last digit, and by that digit
        self.digit_counts = np.bincount(digits.significant, self.counts, MAX_DIGITS + 1)

        common = np.argsort(-self.counts, kind="stable")[:N_COMMON]
        self.classes = np.full(len(self.counts) + 1, -1)  # the last entry serves unseen values
        self.classes[common] = np.where(_COMMON_ONE_IN * self.counts[common] >= self.n, np.arange(len(common)), -1)
        if self.numeric:
            self.cells = np.repeat(self.sorted, self.sorted_counts)
            self.mean, self.deviation = self.cells.mean(), self.cells.std() or 1.0
            self._fit_grid()
            self._fit_lattices()

    def _fit_grid(self) -> None:
        if self.digits.written.any():
            repeats = self.counts * self.digits.written
            places = np.sort(np.repeat(self.digits.last_place, repeats))
            lengths = np.sort(np.repeat(self.digits.significant, repeats))
            self.unit, self.usual_digits = 10.0 ** places[len(places) // 10], lengths[len(lengths) * 9 // 10]
            self.finest_place, self.median_place = places[0], places[len(places) // 2]
        else:  # dates
            self.unit = np.diff(self.sorted).min() if len(self.sorted) > 1 else 1.0
            self.usual_digits, self.finest_place, self.median_place = NO_DIGIT_LIMIT, 0, 0

    def _fit_lattices(self) -> None:
        around = np.convolve(np.pad(self.sorted_counts, 2, "edge"), [0.25, 0.25, 0, 0.25, 0.25], "valid")
        repeated, heaps = self.sorted[self.sorted_counts > 1], self.sorted[self.sorted_counts > 1.5 * around + 0.4]
        self.lattices = [
            _commonest_gap(values) or self.unit for values in (repeated if len(repeated) > 20 else self.sorted, heaps)
        ]
        phases = [np.exp(2j * np.pi * (self.sorted - self.sorted[0]) / step) for step in self.lattices]
        self.phase_totals = [np.concatenate([[0], (phase * self.sorted_counts).cumsum()]) for phase in phases]


def _commonest_gap(values: np.ndarray) -> float | None:
    """The commonest distance between neighbours, to within 3%."""
    if len(values) < 4:
        return None
    gaps = np.sort(np.diff(values))
    ends = np.searchsorted(gaps, 1.03 * gaps, "right")
    start = (ends - np.arange(len(gaps))).argmax()
    return float(gaps[start : ends[start]].mean())
