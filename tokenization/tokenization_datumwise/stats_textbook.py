"""How closely a column follows what a script draws: a textbook distribution with round parameters."""

import numpy as np

from .canonical import MISSING
from .margin import Margin
from .numerics import chi_square_z, cramer_von_mises, normal_cdf, normal_quantiles
from .registry import Family
from .stats_shape import Spread

DISTRIBUTIONS = ("uniform", "normal", "clipped_normal", "lognormal", "exponential", "gamma", "beta")
NO_FIT = 4.0  # stands in for a misfit where a distribution cannot apply
_DAY, _HOUR = 86_400, 3_600  # seconds


def describe_textbook(margin: Margin, spread: Spread | None) -> dict[str, float]:
    return (
        FITS.compute(None if spread is None else Fits(spread))
        | SHARES.compute(margin)
        | CALENDAR.compute(margin.cells.astype(np.int64) if margin.column.kind == "date" else None)
    )


class Fits:
    """Each distribution's misfit to the cells, which are spread within their rounding."""

    def __init__(self, spread: Spread) -> None:
        margin, x = spread.margin, spread.x
        self.margin, self.x, self.step = margin, x, float(np.median(spread.steps))
        n, low, high = len(x), x[0], x[-1]
        self.z = (x - x.mean()) / (x.std() or 1)
        scaled = (x - low + (high - low) / n) / ((high - low) * (1 + 2 / n))
        quantiles = {
            "uniform": scaled,
            "normal": normal_cdf(self.z),
            "exponential": -np.expm1(-(x - low) / (x.mean() - low)),
            "beta": _as_normal(scaled**0.35 - (1 - scaled) ** 0.35),  # a folded power makes most betas about normal
        }
        if margin.sorted[0] >= 0:
            quantiles["gamma"] = _as_normal(np.cbrt(x))  # Wilson and Hilferty's transform
            quantiles["lognormal"] = _as_normal(np.log(np.maximum(x, spread.steps[0] / 4)))
        self.misfits = {name: cramer_von_mises(each) for name, each in quantiles.items()}
        inside = slice(margin.sorted_counts[0], n - margin.sorted_counts[-1])
        inner, scores = x[inside] - x[inside].mean(), normal_quantiles(n)[inside]
        fitted = scores.mean() + inner * scores.std() / (inner.std() or 1)
        self.misfits["clipped_normal"] = cramer_von_mises(normal_cdf(fitted), normal_cdf(scores))


def _as_normal(x: np.ndarray) -> np.ndarray:
    return normal_cdf((x - x.mean()) / (x.std() or 1))


FITS: Family[Fits] = Family(
    "Textbook distributions",
    "column",
    "Scripts draw from a few distributions, between round bounds. Real columns miss them all once there are enough "
    "rows. "
    "For 5 or more distinct numbers.",
)


@FITS.for_each("misfit_{}", DISTRIBUTIONS)
def misfit(fits: Fits, distribution: str) -> float:
    """Cramér and von Mises's distance from the fitted distribution: about -2 for true draws (log)."""
    return fits.misfits.get(distribution, NO_FIT)


@FITS.statistic
def least_misfit(fits: Fits) -> float:
    """The least of those distances."""
    return min(fits.misfits.values())


@FITS.statistic
def least_misfit_per_row(fits: Fits) -> float:
    """The same without its growth with the number of rows."""
    return min(fits.misfits.values()) - np.log(len(fits.x))


@FITS.statistic
def moment_misfit(fits: Fits) -> float:
    """Jarque and Bera's test of skewness and kurtosis: about 1 for normal draws (log)."""
    cubes = fits.z * fits.z * fits.z
    return np.log1p(len(cubes) / 6 * (cubes.mean() ** 2 + ((cubes * fits.z).mean() - 3) ** 2 / 4))


@FITS.statistic
def largest_outlier(fits: Fits) -> float:
    """The largest standard score, over the one that as many normal draws reach (log)."""
    return np.log(max(-fits.z[0], fits.z[-1]) / normal_quantiles(len(fits.z))[-1] + 0.01)


@FITS.statistic
def uneven_bins(fits: Fits) -> float:
    """How unevenly 12 bins between the extremes are filled, in deviations (asinh)."""
    x = fits.x
    return _unevenness(np.bincount(((x - x[0]) / (x[-1] - x[0]) * 12).astype(int).clip(0, 11), minlength=12))


@FITS.statistic
def uneven_last_digits(fits: Fits) -> float:
    """How unevenly the digits 0 to 9 end the numbers on their grid, in deviations (asinh)."""
    units = np.rint(fits.margin.sorted / fits.margin.unit)
    if np.ptp(units) < 30 or np.abs(units).max() > 1e14:
        return 0
    return _unevenness(np.bincount((np.abs(units) % 10).astype(int), fits.margin.sorted_counts, 10))


@FITS.statistic
def poisson_misfit(fits: Fits) -> float:
    """For counts: how far the variance is from the mean, in deviations (asinh)."""
    margin = fits.margin
    if margin.sorted[0] < 0 or (margin.sorted % 1).any():
        return NO_FIT
    return np.arcsinh(abs(np.log(margin.deviation**2 / margin.mean)) * (len(margin.cells) / 2) ** 0.5)


@FITS.statistic
def round_minimum(fits: Fits) -> float:
    """How much rounder than chance the nearest round number at or below the minimum is (log)."""
    low = fits.margin.cells
    return _roundness(low[0] - _reach(low), low[0], fits)


@FITS.statistic
def round_maximum(fits: Fits) -> float:
    """The same above the maximum. One step more counts too, as many scripts leave out the upper bound."""
    high = fits.margin.cells[::-1]
    return _roundness(high[0], high[0] + max(_reach(high), fits.step), fits)


@FITS.statistic
def round_mean(fits: Fits) -> float:
    """The same within two standard errors of the mean."""
    error = 2 * fits.margin.deviation / len(fits.x) ** 0.5
    return _roundness(fits.margin.mean - error, fits.margin.mean + error, fits)


@FITS.statistic
def round_deviation(fits: Fits) -> float:
    """The same within two standard errors of the standard deviation."""
    error = 2 * fits.margin.deviation / (2 * len(fits.x)) ** 0.5
    return _roundness(fits.margin.deviation - error, fits.margin.deviation + error, fits)


def _reach(cells: np.ndarray) -> float:
    """How far beyond the first cell a bound may lie: the width of the first four."""
    return abs(cells[4] - cells[0]) if cells[1] != cells[0] else 0.0


def _roundness(low: float, high: float, fits: Fits) -> float:
    """The largest of the steps 1, 2, 5, 10, … that has a multiple between the two, over the width between them."""
    width, span = max(high - low, fits.margin.unit), np.ptp(fits.margin.sorted)
    steps = np.outer(10.0 ** (np.ceil(np.log10(span)) - np.arange(7)), [1, 0.5, 0.2]).ravel()
    fitting = steps[np.floor(high / steps + 1e-9) >= np.ceil(low / steps - 1e-9)]
    return np.log(min(fitting[0], span) / width).clip(0, 8) if len(fitting) else 0


SHARES: Family[Margin] = Family(
    "Even and round shares",
    "column",
    "Scripts draw categories, keys and gaps evenly or with round weights. A designed study is more even than chance.",
)


@SHARES.statistic
def uneven_values(margin: Margin) -> float:
    """How unevenly the values occur, in deviations: about 0 for even draws, and below for a balanced design (asinh)."""
    return _unevenness(_filled_counts(margin))


@SHARES.statistic
def uneven_keys(margin: Margin) -> float:
    """The values that occur once, over those that even draws from a longer list would leave single (log)."""
    counts = _filled_counts(margin)
    rate = mean = counts.mean()
    for _ in range(20):  # the rate of the Poisson distribution that has this mean without its zeros
        rate = -mean * np.expm1(-rate)
    return np.log(((counts == 1).sum() + 2) / (counts.sum() * np.exp(-rate) + 2))


@SHARES.statistic
def round_shares(margin: Margin) -> float:
    """For up to 12 values: the log odds that their shares are draws with weights in steps of 5% (asinh)."""
    counts = _filled_counts(margin)
    if not 1 < len(counts) <= 12:
        return 0
    odds = _odds_of_round(counts / counts.sum(), counts.sum(), np.arange(1, 20) / 20)
    return np.arcsinh(odds.sum() * (1 - 1 / len(counts)))


@SHARES.statistic
def round_gap_share(margin: Margin) -> float:
    """The log odds that the share of gaps is a draw at 1%, 2%, 3%, 5%, 10%, 15%, 20%, 25% or 30%."""
    share = 1 - _filled_counts(margin).sum() / margin.n
    rates = np.array([0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])
    return _odds_of_round(np.array([share]), margin.n, rates)[0] if share else 0


def _filled_counts(margin: Margin) -> np.ndarray:
    return margin.counts[margin.column.values != MISSING]


def _odds_of_round(shares: np.ndarray, n: int, rates: np.ndarray) -> np.ndarray:
    """For each share: its log density if one of the rates was drawn from, over that if any rate was."""
    variances = rates * (1 - rates) / n
    densities = np.exp(-((shares[:, None] - rates) ** 2) / (2 * variances)) / np.sqrt(2 * np.pi * variances)
    return np.log(densities @ np.gradient(rates) + 0.05)


CALENDAR: Family[np.ndarray] = Family(
    "The calendar",
    "column",
    "Real events keep working days and hours. A start plus a random offset does not. For dates.",
)


@CALENDAR.statistic
def uneven_weekdays(seconds: np.ndarray) -> float:
    """How unevenly the weekdays occur, in deviations (asinh)."""
    return _unevenness(np.bincount(seconds // _DAY % 7, minlength=7))


@CALENDAR.statistic
def uneven_hours(seconds: np.ndarray) -> float:
    """The same for the eighths of the day, if there are times."""
    return _unevenness(np.bincount(seconds % _DAY // (3 * _HOUR), minlength=8)) if (seconds % _DAY).any() else 0


@CALENDAR.statistic
def uneven_days_of_month(seconds: np.ndarray) -> float:
    """The same for the 1st to the 28th of the month."""
    days = (seconds // _DAY).astype("datetime64[D]")
    return _unevenness(np.bincount((days - days.astype("datetime64[M]")).astype(int), minlength=28)[:28])


@CALENDAR.statistic
def has_times(seconds: np.ndarray) -> float:
    """The share of cells that are not at midnight."""
    return (seconds % _DAY > 0).mean()


def _unevenness(counts: np.ndarray) -> float:
    if len(counts) < 2 or not counts.any():
        return 0
    return np.arcsinh(chi_square_z(((counts - counts.mean()) ** 2).sum() / counts.mean(), len(counts) - 1))
