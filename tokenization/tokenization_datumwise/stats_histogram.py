"""A column's counts and histogram, each in one figure."""

import numpy as np

from .canonical import MISSING
from .margin import NO_DIGIT_LIMIT, Margin
from .numerics import ANSCOMBE_OFFSET, log_dispersion, normal_cdf
from .registry import Family

_BINS, _FINE_BINS = 20, 100


def describe_histogram(margin: Margin) -> dict[str, float]:
    has_histogram = len(np.unique(margin.sorted)) > 2
    return COUNTS.compute(margin) | HISTOGRAM.compute(Histogram(margin) if has_histogram else None)


COUNTS: Family[Margin] = Family(
    "The counts of a column's values",
    "column",
    "Real categories tail off into rare ones, which some generators lose and others inflate.",
)


@COUNTS.statistic
def is_date(margin: Margin) -> float:
    """Whether the column holds dates."""
    return margin.column.kind == "date"


@COUNTS.statistic
def values(margin: Margin) -> float:
    """The number of distinct values (log)."""
    return np.log(len(margin.counts))


@COUNTS.statistic
def distinct_share(margin: Margin) -> float:
    """Distinct values per row."""
    return len(margin.counts) / margin.n


@COUNTS.statistic
def pairs_to_singles(margin: Margin) -> float:
    """Cells whose value occurs twice, over those whose value occurs once (log)."""
    return np.log((2 * (margin.counts == 2).sum() + 1) / ((margin.counts == 1).sum() + 1))


@COUNTS.statistic
def triples_to_pairs(margin: Margin) -> float:
    """Cells whose value occurs three times, over the values that occur twice (log)."""
    return np.log((3 * (margin.counts == 3).sum() + 1) / ((margin.counts == 2).sum() + 1))


@COUNTS.statistic
def top_share(margin: Margin) -> float:
    """The share of the commonest value."""
    return margin.counts.max() / margin.n


@COUNTS.statistic
def unevenness(margin: Margin) -> float:
    """How far the values are from equally common: about 0 for even draws (log chi-square)."""
    return log_dispersion(margin.counts, margin.counts.mean())


@COUNTS.statistic
def ending_unevenness(margin: Margin) -> float:
    """How far the last significant digits, 1 to 9, are from equally common (log chi-square)."""
    endings = margin.endings[1:, 1:].sum(0)
    return log_dispersion(endings, endings.mean())


@COUNTS.statistic
def rarest_count(margin: Margin) -> float:
    """The count of the rarest value (log)."""
    return np.log(margin.counts.min())


@COUNTS.statistic
def median_count(margin: Margin) -> float:
    """The median count of a value (log)."""
    return np.log(np.sort(margin.counts)[len(margin.counts) // 2])


@COUNTS.statistic
def entropy(margin: Margin) -> float:
    """The entropy of the values, over that of equally common ones."""
    shares = margin.counts / margin.n
    return -(shares * np.log(shares)).sum() / np.log(len(shares))


@COUNTS.statistic
def first_to_second(margin: Margin) -> float:
    """The count of the commonest value over that of the next (log)."""
    second, first = np.sort(margin.counts)[-2:]
    return np.log(first / second)


@COUNTS.statistic
def rare_values(margin: Margin) -> float:
    """The share of values that have under a tenth of the mean count."""
    return (margin.counts / margin.n < 0.1 / len(margin.counts)).mean()


@COUNTS.statistic
def missing_rows(margin: Margin) -> float:
    """The number of gaps (log)."""
    return np.log1p(margin.counts[margin.column.values == MISSING].sum())


class Histogram:
    def __init__(self, margin: Margin) -> None:
        self.margin, self.counts = margin, margin.sorted_counts
        self.span = margin.sorted[-1] - margin.sorted[0]
        self.z = (margin.cells - margin.mean) / margin.deviation
        self.scaled = (margin.cells - margin.sorted[0]) / self.span  # from 0 to 1
        self.heights = self.binned(_BINS)
        self.log_gaps = np.log(np.diff(margin.sorted))

    def binned(self, n_bins: int) -> np.ndarray:
        return np.bincount((self.scaled * n_bins).astype(int).clip(max=n_bins - 1), minlength=n_bins)


HISTOGRAM: Family[Histogram] = Family(
    "The histogram",
    "column",
    "Generators write textbook shapes, pile values on a bound and fill a grid evenly. For 3 or more distinct numbers.",
)


@HISTOGRAM.statistic
def skew(h: Histogram) -> float:
    """The skewness (asinh)."""
    return np.arcsinh((h.z * h.z * h.z).mean())


@HISTOGRAM.statistic
def kurtosis(h: Histogram) -> float:
    """The kurtosis over that of a normal distribution (log)."""
    return np.log((h.z * h.z * h.z * h.z).mean() / 3)


@HISTOGRAM.statistic
def from_uniform(h: Histogram) -> float:
    """The distance from a uniform distribution between the extremes, in units of sampling noise (log)."""
    return _misfit(h.scaled)


@HISTOGRAM.statistic
def from_normal(h: Histogram) -> float:
    """The distance from a normal distribution of the same mean and deviation, in units of sampling noise (log)."""
    return _misfit(normal_cdf(h.z))


@HISTOGRAM.statistic
def pile_at_minimum(h: Histogram) -> float:
    """The count of the smallest value, over the mean of the next three (log)."""
    return np.log((h.counts[0] + 0.5) / (h.counts[1:4].mean() + 0.5))


@HISTOGRAM.statistic
def pile_at_maximum(h: Histogram) -> float:
    """The count of the largest value, over the mean of the next three (log)."""
    return np.log((h.counts[-1] + 0.5) / (h.counts[-4:-1].mean() + 0.5))


@HISTOGRAM.statistic
def low_edge(h: Histogram) -> float:
    """The lowest of 20 bins over the next (log)."""
    return np.log((h.heights[0] + 1) / (h.heights[1] + 1))


@HISTOGRAM.statistic
def high_edge(h: Histogram) -> float:
    """The highest of 20 bins over the next (log)."""
    return np.log((h.heights[-1] + 1) / (h.heights[-2] + 1))


@HISTOGRAM.statistic
def count_roughness(h: Histogram) -> float:
    """How much the counts of successive values jump: about 0 for Poisson noise (log)."""
    return _roughness(h.counts)


@HISTOGRAM.statistic
def histogram_roughness(h: Histogram) -> float:
    """How much the heights of 20 bins jump: about 0 for Poisson noise (log)."""
    return _roughness(h.heights)


@HISTOGRAM.statistic
def slope_within_bins(h: Histogram) -> float:
    """How unevenly each of 20 bins is filled: about 0 for a generator that draws evenly within bins (log)."""
    within = h.binned(_FINE_BINS).reshape(_BINS, -1)[h.heights > 4]
    return log_dispersion(within, within.mean(1, keepdims=True))


@HISTOGRAM.statistic
def gap_roughness(h: Histogram) -> float:
    """The mean change from one distance between successive values to the next, in logs."""
    return np.abs(np.diff(h.log_gaps)).mean()


@HISTOGRAM.statistic
def gap_spread(h: Histogram) -> float:
    """The mean deviation of those distances from their median, in logs."""
    return np.abs(h.log_gaps - np.median(h.log_gaps)).mean()


@HISTOGRAM.statistic
def grid_use(h: Histogram) -> float:
    """The share of the grid's points between the extremes that occur (log)."""
    return np.log(len(h.counts) / (h.span / h.margin.unit + 1)).clip(-12, 2)


@HISTOGRAM.for_each("lattice_step_{}", range(2))
def lattice_step(h: Histogram, which: int) -> float:
    """The commonest distance between repeated values (0) or between heaps (1), in steps of the grid (log)."""
    return np.log(h.margin.lattices[which] / h.margin.unit).clip(-4, 10)


@HISTOGRAM.statistic
def stray_decimals(h: Histogram) -> float:
    """By how many places the finest number goes beyond the grid."""
    if h.margin.usual_digits == NO_DIGIT_LIMIT:
        return 0
    return min(8, np.log10(h.margin.unit) - h.margin.finest_place)


def _misfit(quantiles: np.ndarray) -> float:
    """How far the ascending cells' quantiles under some distribution are from their own, against the noise."""
    own = (np.arange(len(quantiles)) + 0.5) / len(quantiles)
    return np.log(np.abs(quantiles - own).mean() * len(quantiles) ** 0.5 + 0.05)


def _roughness(counts: np.ndarray) -> float:
    return np.log(np.abs(np.diff(np.sqrt(counts + ANSCOMBE_OFFSET), 2)).mean() + 0.05)
