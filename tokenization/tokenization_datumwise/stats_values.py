"""How a value sits in its own column: how common it is, how precise, and how it lies among its neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .column import BLANK_HASH, Column
from .digits import Digits
from .margin import N_CLASSES, N_RANGES, Margin
from .numerics import ANSCOMBE_OFFSET
from .registry import Family, Features

REACHES = {"next": 1, "near": 4, "far": 16}  # distinct values on each side
_FLOAT_DIGITS = 15  # the most that canonical text keeps


def read_column(margin: Margin, column: Column, member: np.ndarray) -> tuple[Features, Features]:
    """For each cell of a column: its fields of `Cells`, and its statistics.

    `member` says which rows are in the sample. Those are left out of their own counts.
    """
    digits = column.digits
    codes, known = column.codes, margin.hashes.get_indexer(column.hashes)
    count = np.where(known < 0, 0, margin.counts[known])[codes] - member
    number = np.isfinite(digits.x) & margin.numeric
    by_value = POSITION.compute(Position(margin, digits, number) if margin.numeric else None)
    features = {name: np.where(number, each, 0)[codes] for name, each in by_value.items()}
    features |= FREQUENCY.compute(Frequency(margin, column, digits, member, count, number[codes], features))

    quantile = features["rank"] + 0.5
    ranges = np.where(number[codes], (quantile * N_RANGES).astype(int).clip(max=N_RANGES - 1), -1)
    classes = margin.classes[known][codes]
    fields = {
        "code": known[codes].astype(np.int16),
        "count": count,
        "x": np.where(number, digits.x, np.nan)[codes],
        "rank": quantile,
        "coarse": np.where(classes < 0, N_CLASSES - N_RANGES + ranges, classes),
    }
    return fields, features


class Window(NamedTuple):
    """The sample's other values around each value."""

    low: np.ndarray  # its bounds in `Margin.sorted`
    high: np.ndarray
    n_values: np.ndarray
    n_cells: np.ndarray
    span: np.ndarray  # in steps of the grid


class Position:
    """Where some distinct values lie among the sample's.

    A value itself never counts as its own neighbour, so rows inside and outside the sample are read alike.
    """

    def __init__(self, margin: Margin, digits: Digits, number: np.ndarray) -> None:
        self.margin, self.digits = margin, digits
        self.x = x = np.where(number, digits.x, margin.sorted[0])
        self.below, self.above = np.searchsorted(margin.sorted, x, "left"), np.searchsorted(margin.sorted, x, "right")
        self.step = np.maximum(margin.unit, digits.written * 10.0 ** (digits.magnitude - margin.usual_digits + 1))
        self.windows = {name: self._window(reach) for name, reach in REACHES.items()}
        self.usual_gap = self.windows["near"].span / self.windows["near"].n_values
        padded = np.concatenate([[-np.inf], margin.sorted, [np.inf]])
        self.left, self.right = (x - padded[self.below]) / self.step, (padded[self.above + 1] - x) / self.step
        self.narrow_gap = np.minimum(self.left, self.right).clip(0.01, 1e12)
        self.quantile = (margin.totals[self.below] + margin.totals[self.above] + 1) / (2 * margin.totals[-1] + 2)

    def sum_around(self, totals: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """From running totals over `Margin.sorted`, the sum over each window."""
        return totals[self.below] - totals[low] + totals[high] - totals[self.above]

    def _window(self, reach: int) -> Window:
        values = self.margin.sorted
        low, high = np.maximum(self.below - reach, 0), np.minimum(self.above + reach, len(values))
        span = np.maximum(values[high - 1], self.x) - np.minimum(values[low.clip(max=len(values) - 1)], self.x)
        n_values = np.maximum(self.below - low + high - self.above, 1)
        n_cells = self.sum_around(self.margin.totals, low, high)
        return Window(low, high, n_values, n_cells, np.maximum(span / self.step, 1))


POSITION: Family[Position] = Family(
    "A number among its neighbours",
    "cell",
    "Real columns have heaps, holes and hidden grids, which generators smooth away. For numbers and dates.",
)


@POSITION.for_each("density_{}", REACHES)
def density(at: Position, reach: str) -> np.ndarray:
    """Cells per step of the grid among the 1, 4 or 16 distinct values on each side (log)."""
    return np.log1p(at.windows[reach].n_cells / at.windows[reach].span)


@POSITION.for_each("counts_{}", REACHES)
def counts(at: Position, reach: str) -> np.ndarray:
    """The mean count of those values (log)."""
    return np.log1p(at.windows[reach].n_cells / at.windows[reach].n_values)


@POSITION.for_each("lattice_{}", range(2))
def lattice(at: Position, which: int) -> np.ndarray:
    """1 if the number is in step with its neighbours on the lattice of repeated values (0) or of heaps (1)."""
    near, margin = at.windows["near"], at.margin
    neighbours = at.sum_around(margin.phase_totals[which], near.low, near.high)
    own = np.exp(-2j * np.pi * (at.x - margin.sorted[0]) / margin.lattices[which])
    return (neighbours * own).real / (near.n_cells + 1)


@POSITION.statistic
def gap(at: Position) -> np.ndarray:
    """The distance to the nearest other value, in steps of the grid (log)."""
    return np.log(at.narrow_gap).clip(-3, 12)


@POSITION.statistic
def usual_gap(at: Position) -> np.ndarray:
    """The mean distance between the values nearby, in steps of the grid (log)."""
    return np.log(at.usual_gap).clip(max=14)


@POSITION.statistic
def gap_to_usual(at: Position) -> np.ndarray:
    """The distance to the nearest other value, over the usual one (log)."""
    return np.log(at.narrow_gap / at.usual_gap).clip(-6, 4)


@POSITION.statistic
def wide_gap_to_usual(at: Position) -> np.ndarray:
    """The distance to the next value on the farther side, over the usual one (log)."""
    return np.log(np.maximum(at.left, at.right).clip(0.01, 1e12) / at.usual_gap).clip(-4, 3)


@POSITION.statistic
def nearest_count(at: Position) -> np.ndarray:
    """The count of the nearest other value (log)."""
    padded = np.concatenate([[0], at.margin.sorted_counts, [0]])
    return np.log1p(np.where(at.left < at.right, padded[at.below], padded[at.above + 1]))


@POSITION.statistic
def rank(at: Position) -> np.ndarray:
    """The number's quantile, less a half."""
    return at.quantile - 0.5


@POSITION.statistic
def tail(at: Position) -> np.ndarray:
    """How far out the number lies: minus the log of the share of cells that are as far out on either side."""
    return -np.log(2 * np.minimum(at.quantile, 1 - at.quantile))


@POSITION.statistic
def z(at: Position) -> np.ndarray:
    """The standard score (asinh)."""
    return np.arcsinh((at.x - at.margin.mean) / at.margin.deviation)


@POSITION.statistic
def at_minimum(at: Position) -> np.ndarray:
    """Whether no value is smaller."""
    return at.below == 0


@POSITION.statistic
def at_maximum(at: Position) -> np.ndarray:
    """Whether no value is larger."""
    return at.above == len(at.margin.sorted)


@POSITION.statistic
def is_zero(at: Position) -> np.ndarray:
    """Whether the number is 0."""
    return at.x == 0


@POSITION.statistic
def odd_sign(at: Position) -> np.ndarray:
    """Whether the number is negative in a column where under a fifth are."""
    n_negative = at.margin.totals[np.searchsorted(at.margin.sorted, 0)]
    return (at.x < 0) & (n_negative < 0.2 * at.margin.totals[-1])


@POSITION.statistic
def is_whole(at: Position) -> np.ndarray:
    """Whether the number has no decimals."""
    return at.digits.last_place >= 0


@POSITION.statistic
def digits(at: Position) -> np.ndarray:
    """The number of significant digits."""
    return at.digits.significant


@POSITION.statistic
def digits_to_usual(at: Position) -> np.ndarray:
    """The number of significant digits, less the column's usual number."""
    return at.digits.written * (at.digits.significant - min(at.margin.usual_digits, _FLOAT_DIGITS)).clip(-8, 8)


@POSITION.statistic
def roundness(at: Position) -> np.ndarray:
    """By how many places the number stops short of the column's grid."""
    return at.digits.written * (at.digits.last_place - np.log10(at.step)).clip(-8, 8)


@POSITION.statistic
def place_to_median(at: Position) -> np.ndarray:
    """The place of the last digit, less the column's median place."""
    return at.digits.written * (at.digits.last_place - at.margin.median_place).clip(-8, 8)


@POSITION.statistic
def ends_in_5(at: Position) -> np.ndarray:
    """Whether the last significant digit is 5."""
    return at.digits.last_digit == 5


@POSITION.statistic
def simplicity(at: Position) -> np.ndarray:
    """How many digits the simplest equal fraction saves: about 0 for a random number, 4 for 0.0909091."""
    return at.digits.saved_by_fraction()


@dataclass(frozen=True)
class Frequency:
    """Some cells of a column. The arrays have an entry for each cell."""

    margin: Margin
    column: Column
    digits: Digits
    member: np.ndarray
    count: np.ndarray  # of the sample's other cells with the value
    number: np.ndarray
    position: Features

    def same_place(self) -> np.ndarray:
        """The sample's other cells whose last digit has the same place."""
        return self.margin.endings.sum(1)[self.digits.place_class][self.column.codes] - self.member


FREQUENCY: Family[Frequency] = Family(
    "How common a value is",
    "cell",
    "Generators invent values, precisions and last digits that the real rows beside them lack.",
)


@FREQUENCY.statistic
def is_number(cells: Frequency) -> np.ndarray:
    """Whether the cell is a number or a date, in a column of such."""
    return cells.number


@FREQUENCY.statistic
def is_missing(cells: Frequency) -> np.ndarray:
    """Whether the cell is a gap."""
    return (cells.column.hashes == BLANK_HASH)[cells.column.codes]


@FREQUENCY.statistic
def count(cells: Frequency) -> np.ndarray:
    """The number of other rows with this value (log)."""
    return np.log1p(cells.count)


@FREQUENCY.statistic
def share(cells: Frequency) -> np.ndarray:
    """The share of other rows with this value."""
    return cells.count / cells.margin.n


@FREQUENCY.statistic
def unseen(cells: Frequency) -> np.ndarray:
    """Whether no other row has this value."""
    return cells.count == 0


@FREQUENCY.statistic
def heap(cells: Frequency) -> np.ndarray:
    """By how many deviations the number is commoner than the density around it predicts (asinh)."""
    expected = np.expm1(cells.position["density_near"])
    excess = 2 * (np.sqrt(cells.count + ANSCOMBE_OFFSET) - np.sqrt(expected + ANSCOMBE_OFFSET))
    return np.where(cells.number, np.arcsinh(excess), 0)


@FREQUENCY.statistic
def place_share(cells: Frequency) -> np.ndarray:
    """The share of other rows whose last digit has the same place (log)."""
    return np.log((cells.same_place() + 0.5) / cells.margin.n)


@FREQUENCY.statistic
def digits_share(cells: Frequency) -> np.ndarray:
    """The share of other rows with as many significant digits (log)."""
    alike = cells.margin.digit_counts[cells.digits.significant][cells.column.codes] - cells.member
    return np.log((alike + 0.5) / cells.margin.n)


@FREQUENCY.statistic
def ending_share(cells: Frequency) -> np.ndarray:
    """How much commoner than one in nine the last digit is at its place (log)."""
    own, codes = cells.digits, cells.column.codes
    alike = cells.margin.endings[own.place_class, own.last_digit][codes] - cells.member
    return np.where(own.written[codes], np.log((9 * alike + 4) / (cells.same_place() + 4)), 0)
