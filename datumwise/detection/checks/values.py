"""How a column's values are distributed."""

import numpy as np
from scipy.special import chdtrc, ndtr

from datumwise.forensics.finding import percent
from tokenization_datumwise.canonical import number_text

from .base import Bar, Finding, Subject

_DRAWN = "as draws from a random-number generator would"
_BY_DESIGN = "The values were assigned at random or by design, or are ranks, dates or angles."
_MANY = 30  # distinct numbers, beyond which a column has the shape of a distribution
_EQUALLY = 1.3  # counts further apart than this do not look equal to a reader, whatever chance allows


def pile_at_bound(subject: Subject) -> Finding | None:
    values, counts = subject.tally
    if len(values) < 12:
        return None
    piles = {end: counts[::way][0] / counts[::way][1:5].max() for end, way in (("smallest", 1), ("largest", -1))}
    piles = {end: ratio for end, ratio in piles.items() if ratio >= 3 and values[-(end == "largest")] != 0}
    if not piles:
        return None
    end = max(piles, key=piles.__getitem__)
    last = slice(-5, None) if end == "largest" else slice(5)
    bound, count = values[-(end == "largest")], counts[-(end == "largest")]
    if count < max(8, 0.01 * counts.sum(), counts[1:-1].max()):  # among larger heaps, it is one of the round numbers
        return None
    return Finding(
        f"{percent(count / counts.sum())} of {subject.name} sits exactly on its {end} value, {number_text(bound)}, "
        f"which is {piles[end]:.0f} times as common as any of the next four",
        "Values were capped, the instrument has a limit, or this value is a code.",
        [Bar(number_text(value), each, value == bound) for value, each in zip(values[last], counts[last], strict=True)],
        rows=subject.where(lambda numbers: numbers == bound),
    )


def off_grid(subject: Subject) -> Finding | None:
    numbers = subject.numbers[subject.numbers != 0]
    for step in (1000, 500, 100, 50, 10, 5, 0.5, 0.25) if len(subject.tally[0]) > 8 else ():
        on_grid = numbers % step == 0
        if 0.55 < on_grid.mean() < 1 and len(set(numbers[on_grid])) > 4 and (step > 1 or (numbers[on_grid] % 1).any()):
            return Finding(
                f"{percent(on_grid.mean())} of {subject.name}, zeros aside, is a multiple of {step}, the rest not",
                "Some people or sources round their figures, and others do not.",
                [Bar(f"multiple of {step}", on_grid.sum()), Bar("other", (~on_grid).sum(), True)],
                rows=subject.where(lambda numbers: numbers % step != 0),  # noqa: B023
            )
    return None


def stray_sign(subject: Subject) -> Finding | None:
    numbers = subject.numbers
    negative = numbers[numbers < 0]
    if len(set(negative)) < 3 or len(negative) > 0.15 * len(numbers) or -negative[0] > 0.25 * numbers[-1]:
        return None
    return Finding(
        f"{percent(len(negative) / len(numbers))} of {subject.name} is negative, down to {negative[0]:.4g}, "
        f"where the rest reaches {numbers[-1]:.4g}",
        "The quantity can be negative, as with refunds, corrections or a sensor's offset.",
        [Bar("negative", len(negative), True), Bar("0 or more", len(numbers) - len(negative))],
        rows=subject.where(lambda numbers: numbers < 0),
    )


def unlikely_repeats(subject: Subject) -> Finding | None:
    column = subject.profile.sample.columns[subject.place]  # without repeated rows
    values, counts = np.unique(column.numbers[column.codes], return_counts=True)
    counts, values = counts[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 50 or not len(subject.numbers):
        return None
    # Values lie this many times further apart than the closest ones do, so chance would hardly repeat them.
    sparse = np.median(np.diff(values)) > 20 * np.quantile(np.diff(values), 0.02)
    repeated = counts[(counts > 1) & (counts < 10)].sum() / counts.sum()
    if not sparse or repeated < 0.25:
        return None
    sizes = np.bincount(counts.clip(max=5), counts, 6)[1:]
    return Finding(
        f"{percent(repeated)} of the distinct rows share their {subject.name} with a few others, "
        "although it is too finely measured to repeat by chance",
        "Rows belong together, as a household's or an order's do, or the value was computed from a coarser one.",
        [
            Bar(f"in {label}", size, i > 0)
            for i, (label, size) in enumerate(zip(["1 row", "2", "3", "4", "5 or more"], sizes, strict=True))
        ],
        rows=subject.where(lambda numbers: np.isin(numbers, values[(counts > 1) & (counts < 10)])),
    )


def too_even(subject: Subject) -> Finding | None:
    numbers = subject.numbers
    if len(subject.tally[0]) <= _MANY:
        return None
    gap = _greatest_gap((numbers - numbers[0]) / np.ptp(numbers))
    if not _by_chance(gap, subject):
        return None
    return Finding(
        f"{subject.name} is spread evenly from {numbers[0]:.4g} to {numbers[-1]:.4g}, {_DRAWN} be: "
        f"its quantiles stray by {gap:.1%} at most",
        _BY_DESIGN,
        subject.overview(),
    )


def equal_counts(subject: Subject) -> Finding | None:
    counts = subject.counts
    if len(counts) < 3 or counts.mean() < 20 or counts.max() > _EQUALLY * counts.min():
        return None
    if not 0.05 < chdtrc(len(counts) - 1, ((counts - counts.mean()) ** 2).sum() / counts.mean()) < 0.999:
        return None
    return Finding(
        f"the {len(counts)} values of {subject.name} are equally common to within chance, {_DRAWN} be: "
        f"each has {counts.min():,} to {counts.max():,} rows",
        _BY_DESIGN,
        subject.overview(),
    )


def too_normal(subject: Subject) -> Finding | None:
    numbers = subject.numbers
    if len(subject.tally[0]) <= _MANY:
        return None
    gap = _greatest_gap(ndtr((numbers - numbers.mean()) / numbers.std()))
    if not _by_chance(1.5 * gap, subject):  # a fitted curve lies closer than a given one
        return None
    return Finding(
        f"{subject.name} follows a bell curve with mean {numbers.mean():.4g} and deviation {numbers.std():.3g} "
        f"as closely {_DRAWN}: its quantiles stray by {gap:.1%} at most",
        "Many natural quantities are close to normal, and so are averages and standardised scores.",
        subject.overview(),
    )


def _greatest_gap(quantiles: np.ndarray) -> float:
    """Kolmogorov's distance, with equal values at their middle rank."""
    values, counts = np.unique(quantiles, return_counts=True)
    return float(np.abs(values - (counts.cumsum() - counts / 2) / len(quantiles)).max())


def _by_chance(gap: float, subject: Subject) -> bool:
    return gap * len(subject.numbers) ** 0.5 < 1.6  # as in 99% of true samples
