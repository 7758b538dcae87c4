"""Whether a column is as unrelated to the others as a script leaves it, or related as a script would write it."""

import numpy as np

from .numerics import chi_square_z, cramer_von_mises, normal_cdf, with_others, z_scores
from .registry import Family
from .relations import Relations
from .stats_dependence import NormalScores, Residuals

_PASSES = 2.33  # deviations, which 99% of independent pairs stay below
_STRONG = 0.3  # a correlation
_MIN_GAPS = 3
_MAX_GROUPS = 12


class Independence:
    """Each column's tests against every other one: [columns, columns - 1] of chi-squares with 1 degree of freedom, or
    of their deviations."""

    def __init__(self, scores: NormalScores, residuals: Residuals, relations: Relations, gaps: np.ndarray) -> None:
        self.sample, self.n, combinations = scores.sample, len(scores.z), relations.combinations
        self.linear = with_others(self.n * residuals.correlation**2)
        size = np.sqrt(residuals.precision.diagonal())
        self.partial = with_others(max(1, self.n - len(size)) * (residuals.precision / np.outer(size, size)) ** 2)
        deviations = chi_square_z(combinations.chi_square, np.maximum(combinations.freedom, 1))
        self.by_class = with_others(deviations)
        self.either = with_others(np.maximum(deviations, self.n**0.5 * np.abs(residuals.correlation) - 0.25))

        flags = z_scores(gaps.astype(float)) * (gaps.sum(0) >= _MIN_GAPS)
        self.gaps_to_values = with_others((flags.T @ scores.z) ** 2 / self.n)
        self.gaps_to_gaps = with_others((flags.T @ flags) ** 2 / self.n)

        # The category that tells most about each column
        few = combinations.n_classes <= _MAX_GROUPS
        self.groups = np.where(few & ~np.eye(len(few), dtype=bool), deviations, -np.inf).argmax(1)
        self.measures = np.flatnonzero(
            (self.sample.code.max(0) > _MAX_GROUPS) & (np.isfinite(self.sample.x).sum(0) > 20)
        )


INDEPENDENCE: Family[Independence] = Family(
    "Independence",
    "column",
    "In real tables nearly everything is weakly related. A script draws most columns by themselves, and writes the "
    "others as a sum or a rule with textbook noise.",
)


@INDEPENDENCE.statistic
def independent_share(tests: Independence) -> np.ndarray:
    """The share of other columns with which it passes two tests of independence, on ranks and on classes."""
    return (tests.either < _PASSES).mean(1)


@INDEPENDENCE.statistic
def strongest_tie(tests: Independence) -> np.ndarray:
    """By how many deviations its strongest tie exceeds the one that chance gives among that many columns (asinh)."""
    return np.arcsinh(tests.either[:, -1] - np.sqrt(2 * np.log(tests.either.shape[1] + 1)))


@INDEPENDENCE.statistic
def weak_correlations(tests: Independence) -> np.ndarray:
    """The mean chi-square of its correlations under 0.3, each counted up to 12: about 0 by chance (log)."""
    weak = tests.linear < tests.n * _STRONG**2
    return np.log(((tests.linear.clip(max=12) * weak).sum(1) + 1) / (weak.sum(1) + 1))


@INDEPENDENCE.statistic
def usual_correlation(tests: Independence) -> np.ndarray:
    """The median chi-square of its correlations (log)."""
    return np.log(np.median(tests.linear, 1) + 0.2)


@INDEPENDENCE.statistic
def usual_partial_correlation(tests: Independence) -> np.ndarray:
    """The same given all other columns, which stays at chance where a few drivers explain everything (log)."""
    return np.log(np.median(tests.partial, 1) + 0.2)


@INDEPENDENCE.statistic
def partial_ties(tests: Independence) -> np.ndarray:
    """The share of other columns to which it is related given all the rest."""
    return (tests.partial > _PASSES**2 + 1).mean(1)


@INDEPENDENCE.statistic
def usual_class_tie(tests: Independence) -> np.ndarray:
    """The median of its tests on classes, in deviations (asinh)."""
    return np.arcsinh(np.median(tests.by_class, 1))


@INDEPENDENCE.statistic
def weakest_class_tie(tests: Independence) -> np.ndarray:
    """The least of them, which is far below 0 in a balanced design (asinh)."""
    return np.arcsinh(tests.by_class[:, 0])


@INDEPENDENCE.statistic
def gaps_follow_values(tests: Independence) -> np.ndarray:
    """The strongest chi-square between its gaps and another column's values (log)."""
    return np.log1p(tests.gaps_to_values[:, -1])


@INDEPENDENCE.statistic
def gaps_follow_gaps(tests: Independence) -> np.ndarray:
    """The strongest chi-square between its gaps and another column's gaps (log)."""
    return np.log1p(tests.gaps_to_gaps[:, -1])


@INDEPENDENCE.statistic
def noise_misfit(tests: Independence) -> np.ndarray:
    """The misfit of a normal distribution to what a linear fit on the other columns' values leaves of it (log)."""
    x = tests.sample.x
    values = z_scores(np.where(np.isnan(x), np.nan_to_num(np.nanmedian(np.where(np.isnan(x).all(0), 0, x), 0)), x))
    left = np.sort(z_scores(values @ np.linalg.inv(values.T @ values / tests.n + 1e-6 * np.eye(x.shape[1]))), 0)
    found = np.zeros(x.shape[1])
    found[tests.measures] = [cramer_von_mises(normal_cdf(left[:, j])) for j in tests.measures]
    return found


@INDEPENDENCE.for_each("misfit_{}_in_groups", ("uniform", "normal"))
def misfit_in_groups(tests: Independence, distribution: str) -> np.ndarray:
    """The misfit of that distribution within each value of the category that tells most about the column (log)."""
    found = np.zeros(len(tests.groups))
    for j in tests.measures:
        filled = np.isfinite(tests.sample.x[:, j])
        x, groups = tests.sample.x[filled, j], tests.sample.coarse[filled, tests.groups[j]]
        sizes = np.maximum(np.bincount(groups), 1)
        x = x - (np.bincount(groups, x) / sizes)[groups]
        z = np.sort(x / (np.sqrt(np.bincount(groups, x * x) / sizes)[groups] + 1e-100))
        found[j] = cramer_von_mises(normal_cdf(z) if distribution == "normal" else (0.5 + z / 12**0.5).clip(0, 1))
    return found
