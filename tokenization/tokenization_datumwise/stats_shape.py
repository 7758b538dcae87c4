"""The fine shape of a numeric column: its roughness at every scale, its tails, its spike, its ties and its holes."""

import numpy as np

from .margin import Margin
from .numerics import (
    HALF_NORMAL_95,
    HALF_NORMAL_MEDIAN,
    SECOND_DIFFERENCE_VARIANCE,
)
from .registry import Family

SCALES = (1, 2, 4, 8, 16, 32, 64)  # cells
SIDES = {"low": 1, "high": -1}  # the direction in which sorted cells lead away from each end
ROUND_STEPS = (2, 5, 10, 100)
_VALLEY_CELLS = 10
_USUAL_BEND = 0.8  # the mean of |Z| for a standard normal Z, to one decimal

# The log of a sum of k exponential spacings has the variance trigamma(k), about 1/k + 1/(2 k^2) + c/k^3. This c makes
# that exact at k = 1, where it is pi^2 / 6.
_TRIGAMMA_TERM = 0.145


def describe_shape(margin: Margin, spread: Spread | None) -> dict[str, float]:
    has_spike = spread is not None and margin.sorted_counts.max() >= max(10, 0.04 * margin.n)
    return (
        ROUGHNESS.compute(spread)
        | TAILS.compute(spread)
        | VALLEYS.compute(Valley(margin) if spread else None)
        | SPIKE.compute(Spike(margin) if has_spike else None)
        | ROUND_NUMBERS.compute(Multiples(margin) if spread else None)
        | TIES.compute(Ties(margin, spread.steps) if spread else None)
    )


class Spread:
    """A column's cells, each moved at random within the interval that its rounded value stands for.

    That way, draws from a smooth density give the same figures at any precision. `noise` is uniform, for each cell.
    """

    MIN_VALUES = 5

    def __init__(self, margin: Margin, noise: np.ndarray) -> None:
        self.margin = margin
        by_digits = 10.0 ** (np.floor(np.log10(np.abs(margin.sorted) + 1e-99)) + 1 - margin.usual_digits)
        self.steps = np.maximum(np.maximum(margin.unit, by_digits), np.diff(margin.sorted).min())
        jitter = np.repeat(self.steps, margin.sorted_counts) * (noise - 0.5)
        self.x = np.sort(margin.cells + jitter)
        self.bends = {scale: self._bends(scale) for scale in SCALES if len(self.x) >= 8 * scale}
        self.reaches = {side: self._reaches(way) for side, way in SIDES.items()}

    def roughness(self, scale: int, which: int, if_smooth: float) -> float:
        if scale not in self.bends:
            return 0
        weight = 1 if len(self.x) >= 32 * scale else 0.5  # few widths make a noisy figure
        return weight * np.arcsinh(4 * np.log(self.bends[scale][which] / if_smooth + 0.01))

    def _bends(self, scale: int) -> np.ndarray:
        """The median and the 95th percentile of how the log width of `scale` cells bends, in deviations."""
        x = self.x
        widths = np.log(x[scale:] - x[:-scale] + 1e-15 * (x[-1] - x[0]))
        bends = np.abs(widths[2 * scale :] - 2 * widths[scale:-scale] + widths[: -2 * scale])
        bends /= (SECOND_DIFFERENCE_VARIANCE * (1 / scale + 0.5 / scale**2 + _TRIGAMMA_TERM / scale**3)) ** 0.5
        return np.sort(bends)[[len(bends) // 2, len(bends) * 19 // 20]]

    def _reaches(self, way: int) -> np.ndarray:
        """The log widths of four bands, from one end inwards: to a 200th of the cells, a 30th, a sixth and a half."""
        n = len(self.x)
        marks = [0, max(2, n // 200), max(4, n // 30), max(6, n // 6), max(8, n // 2)]
        return np.log(np.abs(np.diff(self.x[::way].take(marks, mode="clip"))) + 1e-12 * np.ptp(self.x))


ROUGHNESS: Family[Spread] = Family(
    "Roughness",
    "column",
    "A fitted density is smoother than real data, and a resampled one is rougher by one factor at every scale. "
    "This family and the next five need 5 distinct numbers.",
)


@ROUGHNESS.for_each("usual_roughness_{}", SCALES)
def usual_roughness(spread: Spread, scale: int) -> float:
    """How much the width of that many successive cells usually bends: about 0 for draws from a smooth density."""
    return spread.roughness(scale, 0, HALF_NORMAL_MEDIAN)


@ROUGHNESS.for_each("extreme_roughness_{}", SCALES)
def extreme_roughness(spread: Spread, scale: int) -> float:
    """The same for the sharpest twentieth of the bends."""
    return spread.roughness(scale, 1, HALF_NORMAL_95)


TAILS: Family[Spread] = Family("Tails", "column", "Generators lose outliers, or repeat the few real ones.")


@TAILS.for_each("{}_outliers", SIDES)
def outliers(spread: Spread, side: str) -> float:
    """The width of the outermost 200th of the cells, over that of the band from there to a 30th (log, asinh)."""
    return np.arcsinh(spread.reaches[side][0] - spread.reaches[side][1])


@TAILS.for_each("{}_tail", SIDES)
def tail(spread: Spread, side: str) -> float:
    """The width of that band, over that of the band from a 30th to a sixth (log, asinh)."""
    return np.arcsinh(spread.reaches[side][1] - spread.reaches[side][2])


@TAILS.for_each("{}_shoulder", SIDES)
def shoulder(spread: Spread, side: str) -> float:
    """The width of the band from a 30th to a sixth, over that from there to the median (log, asinh)."""
    return np.arcsinh(spread.reaches[side][2] - spread.reaches[side][3])


@TAILS.for_each("{}_tail_ties", SIDES)
def tail_ties(spread: Spread, side: str) -> float:
    """The mean count of the 12 values next to the extreme one (log)."""
    return np.log(spread.margin.sorted_counts[:: SIDES[side]][1:13].mean())


class Valley:
    """The widest run of ten steps from cell to cell, away from the outermost 50th on each side."""

    def __init__(self, margin: Margin) -> None:
        self.counts, edge = margin.sorted_counts, len(margin.cells) // 50
        inner = margin.cells[edge : len(margin.cells) - edge]
        self.range = np.ptp(inner)
        self.cells: np.ndarray | None = None
        if len(inner) > 2 * _VALLEY_CELLS and self.range:
            start = (inner[_VALLEY_CELLS:] - inner[:-_VALLEY_CELLS]).argmax()
            self.cells = inner[start : start + _VALLEY_CELLS + 1]


VALLEYS: Family[Valley] = Family(
    "Valleys", "column", "Between real clusters and heaps there is nothing. A generator drops a few values there."
)


@VALLEYS.statistic
def valley(widest: Valley) -> float:
    """The share of the range that the sparsest run of ten cells covers (log)."""
    return 0 if widest.cells is None else np.log(np.ptp(widest.cells) / widest.range)


@VALLEYS.statistic
def valley_emptiness(widest: Valley) -> float:
    """The share of that run that its largest hole takes."""
    return 0 if widest.cells is None else np.diff(widest.cells).max() / np.ptp(widest.cells)


@VALLEYS.statistic
def strays(column: Valley) -> float:
    """The values that occur once or twice, somewhere between two that occur 20 times (log)."""
    counts = column.counts
    heap_on_both_sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]) >= 20
    return np.log1p(((counts <= 2) & heap_on_both_sides).sum())


@VALLEYS.statistic
def strays_by_heaps(column: Valley) -> float:
    """The values that occur once or twice, right beside one that occurs 20 times (log)."""
    beside = np.maximum(np.roll(column.counts, 1), np.roll(column.counts, -1))
    return np.log1p(((column.counts <= 2) & (beside >= 20)).sum())


class Spike:
    def __init__(self, margin: Margin) -> None:
        self.counts, top = margin.sorted_counts, int(margin.sorted_counts.argmax())
        self.value, self.count = margin.sorted[top], self.counts[top]
        self.offsets = margin.cells[margin.cells != self.value] - self.value
        n = len(self.offsets)
        self.near, self.middle, self.far = np.sort(np.abs(self.offsets))[[n // 20, n // 2, n * 9 // 10]]
        self.beside = np.delete(self.counts[max(0, top - 2) : top + 3], min(top, 2)).mean()


SPIKE: Family[Spike] = Family(
    "The spike",
    "column",
    'Generators smear the commonest number, such as a zero for "none", into those next to it. '
    "For a number that fills 10 cells and 4% of the column.",
)


@SPIKE.statistic
def spike(top: Spike) -> float:
    """Its count, over the mean of the two values on each side (log)."""
    return np.log(top.count / top.beside)


@SPIKE.statistic
def spike_is_zero(top: Spike) -> float:
    """Whether it is 0."""
    return top.value == 0


@SPIKE.statistic
def spike_neighbours(top: Spike) -> float:
    """The mean count of the two values on each side, over the median count (log)."""
    return np.log(top.beside / np.median(top.counts))


@SPIKE.statistic
def smear_near(top: Spike) -> float:
    """The 5th percentile of the other cells' distances from it, over their median (log)."""
    return np.log(top.near / top.middle).clip(min=-8)


@SPIKE.statistic
def smear_far(top: Spike) -> float:
    """The median of those distances, over their 90th percentile (log)."""
    return np.log(top.middle / top.far).clip(min=-8)


@SPIKE.statistic
def smear_behind(top: Spike) -> float:
    """The share of the other cells that lie on its emptier side (square root)."""
    return min((top.offsets < 0).mean(), (top.offsets > 0).mean()) ** 0.5


class Multiples:
    """For each round step that fits the range three times: the cells on its multiples, and those that chance gives.

    No value counts for more than the third commonest, so that one heap cannot decide.
    """

    def __init__(self, margin: Margin) -> None:
        units = np.rint(margin.sorted / margin.unit)
        weights = np.minimum(margin.sorted_counts, np.sort(margin.sorted_counts)[-3]).astype(float)
        zero = units == 0
        if zero.any() and not zero.all():  # a heap at zero means "none", and is no sign of rounding
            weights[zero] = np.interp(0, units[~zero], weights[~zero], left=0, right=0)
        self.seen, self.expected = dict.fromkeys(ROUND_STEPS, 0.0), dict.fromkeys(ROUND_STEPS, 0.0)
        for step in ROUND_STEPS:
            if np.ptp(units) >= 3 * step and np.abs(units).max() < 1e14:
                self.seen[step], self.expected[step] = weights[units % step == 0].sum(), weights.sum() / step


ROUND_NUMBERS: Family[Multiples] = Family(
    "Round numbers", "column", "People prefer round numbers, and random-number generators do not."
)


@ROUND_NUMBERS.for_each("multiples_of_{}", ROUND_STEPS)
def multiples(found: Multiples, step: int) -> float:
    """The cells on multiples of that many steps of the grid, over those that chance gives (log)."""
    return np.log((found.seen[step] + 1) / (found.expected[step] + 1))


@ROUND_NUMBERS.for_each("multiples_evidence_of_{}", ROUND_STEPS)
def multiples_evidence(found: Multiples, step: int) -> float:
    """The same excess in deviations (asinh)."""
    return np.arcsinh((found.seen[step] - found.expected[step]) / (found.expected[step] + 1) ** 0.5)


class Ties:
    def __init__(self, margin: Margin, steps: np.ndarray) -> None:
        values, self.counts, places = margin.sorted, margin.sorted_counts, np.arange(len(margin.sorted))
        low, high = np.maximum(places - 4, 0), np.minimum(places + 4, places[-1])
        spans = (values[high] - values[low]) / steps
        self.density = (margin.totals[high + 1] - margin.totals[low] - self.counts) / np.maximum(spans, 1)
        self.sparse = self.counts[(high - low) < 0.1 * spans]  # the counts where under a tenth of the grid occurs
        self.holes = np.diff(values) > 1.5 * steps[1:]  # between each value and the next


TIES: Family[Ties] = Family(
    "Ties and holes",
    "column",
    "Resampling repeats numbers where the column is too sparse for chance to, and leaves holes where it is too dense.",
)


@TIES.statistic
def sparse_cells(ties: Ties) -> float:
    """The number of values in sparse parts of the column, where under a tenth of the grid's points occur (log)."""
    return np.log1p(len(ties.sparse))


@TIES.statistic
def sparse_ties(ties: Ties) -> float:
    """Among those, the repeated values over the single ones (log)."""
    return np.log(((ties.sparse > 1).sum() + 0.5) / ((ties.sparse == 1).sum() + 10) * 20)


@TIES.statistic
def sparse_triples(ties: Ties) -> float:
    """Among those, the values that occur three times or more over those that occur twice (log)."""
    return np.log(((ties.sparse > 2).sum() + 0.5) / ((ties.sparse == 2).sum() + 1) * 2)


@TIES.statistic
def usual_dispersion(ties: Ties) -> float:
    """In dense parts, how much the counts of successive values jump: about 0 for Poisson noise (log)."""
    deviation = (SECOND_DIFFERENCE_VARIANCE / 4) ** 0.5  # the root of a Poisson count has a variance of 1/4
    bends = np.abs(np.diff(np.sqrt(ties.counts), 2))[ties.density[1:-1] > 3] / deviation
    return np.log((bends.clip(max=3).sum() + 2) / (_USUAL_BEND * len(bends) + 2))


@TIES.statistic
def chance_holes(ties: Ties) -> float:
    """The holes in the grid, over the number that chance leaves at the density around them (log)."""
    return np.log((ties.holes.sum() + 1) / (np.exp(-ties.density[1:]).sum() + 1))


@TIES.statistic
def clumped_holes(ties: Ties) -> float:
    """The holes between two values that each occur over five times (log)."""
    return np.log1p((ties.holes & (np.minimum(ties.counts[1:], ties.counts[:-1]) > 5)).sum())
