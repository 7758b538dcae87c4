"""The kind of dependence that ties a column to the others."""

import numpy as np

from .cells import Cells
from .numerics import HALF_NORMAL_MEAN, normal_quantiles, with_others, z_scores
from .registry import Family, Features

PATTERNS = ("curved", "uneven", "flared")
NEIGHBOURS = (1, 4, 24)  # the ranks of the neighbours whose distances are measured
_COMPONENTS = 6  # whose products stand for all interactions
_PROBES = 192  # rows whose distances to all others are measured
_RELATIVES = 2


def describe_dependence(scores: NormalScores, residuals: Residuals) -> Features:
    """[columns] each, or one figure for all."""
    return (
        HEAPS.compute(scores)
        | RESIDUALS.compute(residuals)
        | CLUMPS.compute(Clumps(scores.z))
        | SHARERS.compute(Sharers(scores))
    )


class NormalScores:
    """Each column's ranks on a standard normal scale. Text is ranked by its count, and ties are broken at random."""

    def __init__(self, sample: Cells, noise: np.ndarray) -> None:
        self.sample, n = sample, len(sample)
        keys = np.where(np.isnan(sample.x), -sample.count - sample.code / n, sample.rank)
        self.order = np.argsort(keys + noise / n**2, 0)
        self.z = normal_quantiles(n)[np.argsort(self.order, 0)]


HEAPS: Family[NormalScores] = Family(
    "Heaps in differences and ratios",
    "column",
    "A real price is often another plus a round fee, or times a round rate. Generators miss that.",
)


@HEAPS.statistic
def heaped_differences(scores: NormalScores) -> np.ndarray:
    """How much oftener the difference from a closely correlated column repeats than that from a similar row's cell."""
    return _heaped(scores, np.subtract)


@HEAPS.statistic
def heaped_ratios(scores: NormalScores) -> np.ndarray:
    """The same for the ratio."""
    return _heaped(scores, np.divide)


def _heaped(scores: NormalScores, combine: np.ufunc) -> np.ndarray:
    x, (n, width) = scores.sample.x, scores.z.shape
    closeness = (scores.z.T @ scores.z) * ~np.isnan(x).all(0) * (1 - np.eye(width))
    own, found = np.take_along_axis(x, scores.order, 0), np.zeros((_RELATIVES, width))
    for k, relatives in enumerate(np.argsort(-closeness, 1, kind="stable")[:, :_RELATIVES].T):
        other = x[scores.order, relatives]
        same_row, similar_row = (_repeats(combine(own, np.roll(other, shift, 0))) for shift in (0, 1 + n // 100))
        found[k] = np.log((same_row + 10) / (similar_row + 10))
    return np.arcsinh(8 * found.max(0))


def _repeats(matrix: np.ndarray) -> np.ndarray:
    """In each column, the cells beyond the third that are equal to 14 binary digits."""
    mantissas, exponents = np.frexp(matrix)
    rounded = np.sort(np.ldexp(np.rint(mantissas * 2**14), exponents), 0)
    return ((rounded[3:] == rounded[:-3]) & np.isfinite(rounded[3:])).sum(0)


class Residuals:
    """What is left of each column's normal scores after a linear fit on the others'."""

    def __init__(self, z: np.ndarray) -> None:
        self.z, (self.n, width) = z, z.shape
        self.correlation = z.T @ z / self.n
        self.precision = np.linalg.inv(self.correlation + 1e-6 * np.eye(width))
        self.signed = z_scores(z @ self.precision)
        self.sizes, squares = z_scores(np.abs(self.signed)), z_scores(z * z)
        pairs = {"curved": (self.signed, squares), "uneven": (self.sizes, z), "flared": (self.sizes, squares)}
        self.chi_squares = {name: with_others((left.T @ right) ** 2 / self.n) for name, (left, right) in pairs.items()}


RESIDUALS: Family[Residuals] = Family(
    "Dependence beyond a Gaussian copula",
    "column",
    "Real dependence is lumpy and uneven, where a fitted one is close to Gaussian. These read the residuals of a "
    "linear fit on normal scores. All but the first are about 0 under a Gaussian copula.",
)


@RESIDUALS.statistic
def unexplained(left: Residuals) -> np.ndarray:
    """The share of the column's variance that the fit leaves (log)."""
    return -np.log(left.precision.diagonal()).clip(max=12)


@RESIDUALS.statistic
def residual_peak(left: Residuals) -> np.ndarray:
    """How much more peaked the residuals are than normal ones (asinh)."""
    return np.arcsinh(left.n**0.5 * np.log(HALF_NORMAL_MEAN / np.abs(left.signed).mean(0)))


@RESIDUALS.statistic
def residual_skew(left: Residuals) -> np.ndarray:
    """How skewed they are, to either side (asinh)."""
    return np.arcsinh(np.abs((left.signed**2 * left.signed).mean(0)) * left.n**0.5 / 5)


@RESIDUALS.for_each("usually_{}", PATTERNS)
def usually(left: Residuals, pattern: str) -> np.ndarray:
    """On average over the other columns: how the residual follows one's square (curved), and how its size follows one
    (uneven) or one's square (flared) (log chi-square)."""
    return np.log(left.chi_squares[pattern].mean(1) + 0.3)


@RESIDUALS.for_each("most_{}", PATTERNS)
def most(left: Residuals, pattern: str) -> np.ndarray:
    """The same for the other column in which it is strongest."""
    return np.log(left.chi_squares[pattern][:, -1] + 1)


@RESIDUALS.statistic
def odd_together(left: Residuals) -> np.ndarray:
    """How much oftener large residuals fall in the same rows as other columns' than their correlation explains."""
    r = (left.signed.T @ left.signed / left.n).clip(-1, 1)
    if_normal = (r * np.arcsin(r) + (1 - r * r) ** 0.5 - 1) / (np.pi / 2 - 1)  # the correlation of |X| and |Y|
    return np.arcsinh(with_others(left.sizes.T @ left.sizes / left.n - if_normal).mean(1) * left.n**0.5)


@RESIDUALS.statistic
def interactions(left: Residuals) -> np.ndarray:
    """How the residual follows the products of the six leading principal components (log chi-square)."""
    axes = np.linalg.eigh(left.correlation)[1][:, -_COMPONENTS:]
    first, second = np.triu_indices(axes.shape[1], 1)
    components = z_scores(left.z @ axes)
    chi_squares = (left.signed.T @ z_scores(components[:, first] * components[:, second])) ** 2 / left.n
    return np.log((chi_squares.sum(1) + 1) / (len(first) + 1))


class Clumps:
    """Log squared distances to near rows, [probes, NEIGHBOURS]: in the table, and in a Gaussian cloud like it."""

    def __init__(self, z: np.ndarray) -> None:
        values, axes = np.linalg.eigh(z.T @ z / len(z))
        cloud = z_scores(np.random.RandomState(0).standard_normal(z.shape)) @ (axes * values.clip(0) ** 0.5) @ axes.T
        self.table, self.cloud = _near(z.astype(np.float32)), _near(cloud.astype(np.float32))
        self.shifts = self.table.mean(0) - self.cloud.mean(0)


def _near(points: np.ndarray) -> np.ndarray:
    squares = np.square(points).sum(1)
    distances = squares[:_PROBES, None] + squares - 2 * points[:_PROBES] @ points.T
    ranks = np.minimum(NEIGHBOURS, len(points) - 1)
    return np.log(np.sort(distances, 1)[:, ranks].clip(0) + 1e-3 * points.shape[1])


CLUMPS: Family[Clumps] = Family(
    "Clumps",
    "column",
    "Real rows come in clumps. These compare the table with a Gaussian cloud of the same covariance, and are the same "
    "for all its columns.",
)


@CLUMPS.for_each("clumps_{}", range(len(NEIGHBOURS)))
def clumps(near: Clumps, which: int) -> float:
    """The distance to the nearest (0), 4th (1) or 24th (2) row, over that in the cloud (log, asinh)."""
    return np.arcsinh(8 * near.shifts[which])


@CLUMPS.statistic
def clumps_spread(near: Clumps) -> float:
    """How much the distance to the nearest row varies, over the same in the cloud (log)."""
    return np.log((near.table.std(0)[0] + 0.01) / (near.cloud.std(0)[0] + 0.01))


@CLUMPS.statistic
def clumps_finest(near: Clumps) -> float:
    """How much more the nearest row has closed in than the 4th, which shows near copies (asinh)."""
    return np.arcsinh(16 * (near.shifts[0] - near.shifts[1]))


class Sharers:
    """For each column and each other one: whether rows that share a number are more alike than rows whose numbers are
    adjacent. `equal` and `close` are z-scores, and `agreement` is a share of the pairs."""

    def __init__(self, scores: NormalScores) -> None:
        sample, (n, self.width) = scores.sample, scores.z.shape
        equal, close, agreement = np.zeros((3, self.width, self.width))
        ranks, codes = sample.rank.astype(np.float32), sample.code
        for j in np.flatnonzero(~np.isnan(sample.x).all(0)):
            rows = scores.order[:, j][~np.isnan(sample.x[scores.order[:, j], j])]
            counts = sample.count[rows, j] + 1
            tied = np.flatnonzero(codes[rows[1:], j] == codes[rows[:-1], j])
            tied = tied[counts[tied] < 0.15 * n]
            across = tied + np.where(tied % 2, counts[tied], -counts[tied])  # the same place in the next value's rows
            inside = (across >= 0) & (across < len(rows))
            own, sharer, adjacent = rows[tied[inside]], rows[tied[inside] + 1], rows[across[inside]]
            more_equal = (codes[own] == codes[sharer]).astype(np.float32) - (codes[own] == codes[adjacent])
            closer = np.abs(ranks[own] - ranks[adjacent]) - np.abs(ranks[own] - ranks[sharer])
            equal[j], close[j] = _sum_in_deviations(more_equal), _sum_in_deviations(closer)
            agreement[j] = more_equal.sum(0) / (len(own) + 10)
        self.equal, self.close, self.agreement = with_others(equal), with_others(close), with_others(agreement)


def _sum_in_deviations(gains: np.ndarray) -> np.ndarray:
    return gains.sum(0) / np.sqrt(np.square(gains).sum(0) + 1)


SHARERS: Family[Sharers] = Family(
    "Rows that share a number",
    "column",
    "A real number says more than its rank does: rows that share it often belong together. These compare such rows "
    "with rows whose numbers are only adjacent.",
)


@SHARERS.statistic
def sharers_most_equal(pairs: Sharers) -> np.ndarray:
    """How much oftener they are equal in the other column where that is clearest, in deviations (asinh)."""
    return np.arcsinh(pairs.equal[:, -1] / 2)


@SHARERS.statistic
def sharers_usually_equal(pairs: Sharers) -> np.ndarray:
    """The same over all other columns."""
    return np.arcsinh(pairs.equal.sum(1) / pairs.width**0.5)


@SHARERS.statistic
def sharers_most_close(pairs: Sharers) -> np.ndarray:
    """How much closer their ranks are in the other column where that is clearest, in deviations (asinh)."""
    return np.arcsinh(pairs.close[:, -1] / 2)


@SHARERS.statistic
def sharers_usually_close(pairs: Sharers) -> np.ndarray:
    """The same over all other columns."""
    return np.arcsinh(pairs.close.sum(1) / pairs.width**0.5)


@SHARERS.statistic
def sharers_agreement(pairs: Sharers) -> np.ndarray:
    """By what share of the pairs they are oftener equal, in the other column where that is largest."""
    return pairs.agreement[:, -1]
