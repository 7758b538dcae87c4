"""What auditors look for in amounts: leading digits, round figures, and piles just under a limit."""

from collections.abc import Iterator

import numpy as np
from scipy.special import rel_entr

from .fields import UNROUNDED, Field
from .finding import Bars, Finding, Leads, Sheet, figure, histogram, percent
from .parts import MIN_ROWS, effective

_BENFORD = np.log10(1 + 1 / np.arange(1, 10))
_MIN_AMOUNTS, _MIN_SHARE = 30, 0.18  # in each of two orders of magnitude; the law needs numbers of many sizes
_CENTS = 2  # a column with more decimals holds no amounts
_MAX_DIGIT = 0.35  # where more amounts begin with one digit, they have a typical size
_MAX_SHARE = 0.3  # where more of a column is round, or in one pile, that is its nature
_ROUND = (5, 10, 50, 100, 500, 1000, 10_000, 100_000)
_MAX_MULTIPLES = 100  # 1,250 is a round amount, and 31,250 is not
_LIMITS = np.outer(10.0 ** np.arange(2, 13), [1, 1.5, 2, 2.5, 3, 4, 5, 7.5]).ravel()[1:]  # 100 caps percentages
_ABOVE_MEDIAN = 1.5  # a limit is at least this many times the median
_BANDS = (0.1, 0.03)  # "just under" is within one of these shares of a limit


def amounts(sheet: Sheet) -> Iterator[Leads]:
    fields = [field for field in sheet.fields if field.is_measure and field.decimals < UNROUNDED]
    if not fields:
        return
    yield _leading_digits([field for field in fields if field.is_unordered and field.decimals <= _CENTS])
    yield _under_limits(sheet, fields)
    if len(sheet.parts):
        yield _round_amounts(sheet, fields)


def _leading_digits(fields: list[Field]) -> Leads:
    amounts = [_first_digits(field) for field in fields]

    def describe(place: int) -> Finding:
        counts = amounts[place].sum(0)
        shares = counts / counts.sum()
        digit = int(np.abs(shares - _BENFORD).argmax())
        text = (
            f"`{fields[place].label}` spans enough orders of magnitude for Benford's law, but "
            f"{percent(shares[digit])} of its {counts.sum():,} distinct amounts begin with {digit + 1}, "
            f"where the law gives {percent(_BENFORD[digit])}."
        )
        innocent = "The amounts are assigned, capped, or a mixture of a few typical sizes."
        plot = Bars("Share by first digit", list("123456789"), shares.tolist(), _BENFORD.tolist(), "Benford's law")
        return Finding(text, innocent, [fields[place].label], plot=plot)

    return Leads("leading_digits", "leading_digits", np.array([_departure(counts) for counts in amounts]), describe)


def _first_digits(field: Field) -> np.ndarray:
    """[orders of magnitude, 9]. Each distinct amount counts once, so that a standard price is no habit."""
    values = field.load().values
    values = values[values * 10.0**field.decimals >= 100]
    orders = np.floor(np.log10(values)).astype(int)
    digits = (values / 10.0**orders + 1e-9).astype(int).clip(1, 9)
    orders -= orders.min(initial=0)
    return np.bincount(9 * orders + digits - 1, minlength=9 * (orders.max(initial=0) + 2)).reshape(-1, 9)


def _departure(counts: np.ndarray) -> float:
    """The evidence that the two fullest orders of magnitude depart from the law in the same way.

    The shape of a distribution bends the digits of one order one way and those of the next the other. A habit does not.
    """
    fullest = counts[np.argsort(counts.sum(1), kind="stable")[-2:]]
    n = fullest.sum(1)
    if n[0] < max(_MIN_AMOUNTS, _MIN_SHARE * counts.sum()):
        return 0.0
    shares = fullest / n[:, None]
    if shares[:, 1:].mean(0).max() > _MAX_DIGIT:
        return 0.0
    first, second = shares - _BENFORD
    if first @ second < 0.5 * np.linalg.norm(first) * np.linalg.norm(second):
        return 0.0
    return float((2 * effective(n / 2) * rel_entr(shares, _BENFORD).sum(1)).min())


def _round_amounts(sheet: Sheet, fields: list[Field]) -> Leads:
    cases = [(field, multiple) for field in fields for multiple in _ROUND if _could_be_round(field, multiple)]
    evidence = np.zeros((1 + len(cases), len(sheet.parts)), np.float32)
    for place, case in enumerate(cases):
        hits, valid = _is_round(*case)
        fresh = case[0].load().changes()
        if np.count_nonzero(hits & fresh) >= MIN_ROWS and hits.sum() < _MAX_SHARE * valid.sum() and fresh.mean() > 0.5:
            evidence[place] = sheet.parts.excess(hits, valid & fresh)

    def describe(part: int) -> Finding:
        field, multiple = cases[evidence[:, part].argmax()]
        hits, valid = _is_round(field, multiple)
        rows = sheet.parts.rows(part, hits.astype(float))
        inside, valid = sheet.mask(rows), field.load().codes >= 0
        hits = field.load().by_row(field.load().values % multiple == 0, False)
        own, rest = (float(hits[side].sum() / max(1, valid[side].sum())) for side in (inside, ~inside))
        multiples = f"multiples of {multiple:,}"
        text = (
            f"Amounts in {sheet.where(part, rows)} are round: {hits[inside].sum():,} of {valid[inside].sum():,} values "
            f"of `{field.label}` are {multiples}, against {percent(rest)} elsewhere."
        )
        innocent = "These are fees, budgets or estimates, or were recorded with a coarser instrument."
        return Finding(
            text,
            innocent,
            [field.label],
            rows[hits[rows]],
            plot=Bars("Share of values", [multiples], [own], [rest]),
            is_seen_in_rows=True,
        )

    return Leads("round_amounts", "round_amounts.part", evidence.max(0), describe)


def _could_be_round(field: Field, multiple: int) -> bool:
    """Whether chance would seldom give such a multiple, and the column holds several different ones."""
    values = field.load().values
    return bool(multiple * 10**field.decimals >= 10 and np.count_nonzero(_are_round(values, multiple)) >= 5)


def _are_round(values: np.ndarray, multiple: int) -> np.ndarray:
    is_round = np.abs(values) <= _MAX_MULTIPLES * multiple
    is_round[is_round] = values[is_round] % multiple == 0
    return is_round


def _is_round(field: Field, multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """By row: whether the value is round, and whether it could have been otherwise."""
    cells = field.load()
    valid = cells.by_row((cells.values != 0) & (cells.counts <= max(3, 0.1 * field.n_cells)), False)
    return cells.by_row(_are_round(cells.values, multiple), False) & valid, valid


def _under_limits(sheet: Sheet, fields: list[Field]) -> Leads:
    cases = [(field, band, *pile) for field in fields for band in _BANDS if (pile := _best_pile(field, band))]
    best = {case[0]: case for case in sorted(cases, key=lambda case: case[2])}
    cases = list(best.values())

    def describe(number: int) -> Finding:
        field, band, _, limit = cases[number]
        x = field.load().numbers()
        edges = limit * (1 + band * np.arange(-2, 2))
        below, under, above = (np.flatnonzero((x >= edges[i]) & (x < edges[i + 1])) for i in range(3))
        text = (
            f"{len(under):,} values of `{field.label}` sit just under {figure(limit)}, from {figure(edges[1])} up. "
            f"A range as wide holds {len(below):,} below them, and {len(above):,} from {figure(limit)} up."
        )
        innocent = "A price, a grant or a measuring range is set just under this figure."
        return Finding(
            text,
            innocent,
            [field.label],
            under,
            plot=histogram(field.label, x, sheet.mask(under)),
            is_seen_in_rows=True,
        )

    return Leads("under_limit", "under_limit", np.array([case[2] for case in cases]), describe)


def _best_pile(field: Field, band: float) -> tuple[float, float] | None:
    """The strength and the limit of the pile that most outnumbers the ranges on both sides of it.

    Only the upper half of a column that is skewed, as amounts are, is searched: elsewhere a peak is just the mode.
    """
    cells = field.load()
    low, median, top = cells.quantile(0.1), cells.quantile(0.5), cells.values[-1]
    limits = _LIMITS[(_ABOVE_MEDIAN * median < _LIMITS) & (_LIMITS * (1 - band) <= top)]
    if not len(limits) or not 0 < 1.5 * low <= median:
        return None
    # One amount counts twice at most: a standard price of 499 is no pile.
    totals = np.concatenate([[0], np.minimum(cells.counts, 2).cumsum()])
    ends = np.searchsorted(cells.values, np.outer(1 + band * np.arange(-2, 2), limits))
    below, under, above = np.diff(totals[ends], axis=0)
    n = under + np.maximum(below, above)
    share = under / np.maximum(n, 1)
    strengths = np.where(share > 0.5, effective(n) * (rel_entr(share, 0.5) + rel_entr(1 - share, 0.5)), 0)
    best = strengths.argmax()
    # Codes and serial numbers come in blocks too, but one after another.
    steps = np.sign(np.diff(cells.codes[(cells.codes >= ends[1, best]) & (cells.codes < ends[2, best])]))
    if not 0 < len(steps) < _MAX_SHARE * field.n_cells or min(np.mean(steps > 0), np.mean(steps < 0)) < 0.3:
        return None
    if field.decimals == 0 and np.ptp(cells.values[ends[1, best] : ends[2, best]]) < 0.3 * band * limits[best]:
        return None
    return float(strengths[best]), float(limits[best])
