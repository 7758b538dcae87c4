"""How a column's numbers are written."""

import numpy as np

from datumwise.forensics.finding import percent

from .base import Bar, Finding, Subject

_LONG = 7  # significant digits, which few instruments or people give
_CENTS = 2  # decimals
_LEAST_COARSE = 0.25  # of the numbers; fewer may be round by custom, as prices and estimates are
_ENDINGS = 6  # where half the fractions are among this many, they are the .99 and .50 of prices


def stray_decimals(subject: Subject) -> Finding | None:
    decimals, digits, written = _digits(subject)
    counts, ratios = np.bincount(decimals[written], minlength=1), {}
    for limit in range(len(counts) - 1):
        coarse, fine = written & (decimals <= limit), decimals > limit
        # At one precision throughout, a ninth as many numbers would stop a digit early.
        if (
            coarse.sum() > 0.6 * counts[limit + 1] + 10
            and fine.sum() > 2
            and digits[fine].mean() > digits[coarse].mean() + 0.8
        ):
            ratios[limit] = counts[limit + 1] / coarse.sum()
    if not ratios:
        return None
    limit = min(ratios, key=ratios.__getitem__)
    fine = decimals > limit
    if np.median(decimals[fine]) <= limit + _CENTS and _is_round_by_custom(subject, fine[written]):
        return None
    margin = subject.profile.margins[subject.place]
    share, plural = percent(fine.mean()), "s" * (limit > 1)
    text = (
        f"has more than {limit} decimal{plural}, the rest at most {limit}"
        if limit
        else "has decimals, the rest are whole"
    )
    return Finding(
        f"{share} of {subject.name} {text}",
        "Gaps were filled with averages, or sources of different precision or units were merged.",
        _bars(decimals, "decimals", limit + 1),
        "formatting",
        subject.where(lambda _: -margin.digits.last_place > limit),
    )


def _is_round_by_custom(subject: Subject, is_fine: np.ndarray) -> bool:
    fractions = (np.abs(subject.numbers) % 1).round(_CENTS + 1)
    counts = np.sort(np.unique(fractions[fractions > 0], return_counts=True)[1])
    has_few_endings = 2 * counts[-_ENDINGS:].sum() > counts.sum() and (fractions != fractions.round(1)).any()
    return bool(has_few_endings or 1 - is_fine.mean() < _LEAST_COARSE)


def long_digits(subject: Subject) -> Finding | None:
    decimals, digits, written = _digits(subject)
    long = (digits >= _LONG) & (decimals > 0)
    if 2 * long.sum() <= written.sum():
        return None
    return Finding(
        f"{percent(long.mean())} of {subject.name} has {_LONG} or more significant digits",
        "The column was computed, converted or rescaled, and not rounded afterwards.",
        _bars(digits, "digits", _LONG),
        "formatting",
        subject.where(lambda _: subject.profile.margins[subject.place].digits.significant >= _LONG),
    )


def _digits(subject: Subject) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each number: its decimals, its significant digits, and whether it is other than 0."""
    column, digits = subject.column, subject.profile.margins[subject.place].digits
    codes = column.codes[np.isfinite(column.numbers[column.codes]) & bool(len(subject.numbers))]
    return (-digits.last_place[codes]).clip(0, 20).astype(int), digits.significant[codes], digits.written[codes]


def _bars(lengths: np.ndarray, unit: str, marked: int) -> list[Bar]:
    return [
        Bar(f"{length} {unit}", count, length >= marked) for length, count in enumerate(np.bincount(lengths).tolist())
    ]
