"""The last digits of finely measured numbers are even. People who make digits up shun 0 and 5, and favour others.

People who read instruments round to 0 and 5, so a surplus of those two is no evidence here.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import rel_entr

from .fields import Field
from .finding import Bars, Finding, Leads, Sheet, name_columns, percent

_MIN_STEPS = 10  # between the quartiles; with fewer, the shape of the distribution shows in the last digit
_MAX_UNITS = 1e12  # beyond this, a float's last digit is not the one that was written
_ROUND = [0, 5]
_OTHER = [1, 2, 3, 4, 6, 7, 8, 9]
_DIGITS_THAT_COUNT = 400  # real digits are slightly uneven, which any large number of them would show
_MIN_DIGITS = 20
_MAX_HEAPED = 0.5  # the share of 0 and 5
_MAX_FAVOURITE = 0.24  # the share of one digit
_RECENT = 4  # rows
_SHUNNED = 0.12  # the share of 0 and 5
_UNUSED = 0.025  # the share of a digit that a grid leaves out
_BY_CHOICE = 0.8  # the unevenness that choosing among random columns adds, for each of them
_BY_CHANCE = 4  # the mean unevenness of random digits: half the degrees of freedom
_INNOCENT = "The values were converted from other units, computed from small counts, or set as prices."


def last_digits(sheet: Sheet) -> Iterator[Leads]:
    """Each column by itself, and all of them pooled, which a short table needs."""
    fields = [
        field
        for field in _fine_fields(sheet)
        if field.is_unordered and field.n_distinct >= min(100, 0.3 * field.n_cells)
    ]
    counts = np.array([_distinct_digits(field) for field in fields]).reshape(-1, 10)
    off_grid = counts[:, _OTHER].max(1) < 0.27 * counts.sum(1)
    fields, counts = [field for field, kept in zip(fields, off_grid, strict=True) if kept], counts[off_grid]
    if not fields:
        return
    choices, counts = [[field] for field in fields] + [fields], np.vstack([counts, counts.sum(0)])
    strengths = _unevenness(counts, np.ones(10)) - np.log(len(fields))
    is_code = (counts.sum(1) > _DIGITS_THAT_COUNT) & (counts.min(1) == 0)  # some digits are not in its alphabet
    shunned = (counts[:, _ROUND].sum(1) < 0.15 * counts.sum(1)) & ~is_code
    strengths = np.where(shunned, strengths, 0)
    yield Leads(
        "last_digits", "last_digits", strengths.max(keepdims=True), lambda _: _in_columns(choices[strengths.argmax()])
    )


def uneven_digits(sheet: Sheet) -> Leads:
    """A part's digits must be uneven both by themselves and beside those of the other rows."""
    parts, fields = sheet.parts, []
    # Two pools: all columns, and those in which the part has few zeros and fives, in case only some were typed.
    seen, expected = np.zeros((2, 2, len(parts), 10), np.float32)
    for field in _fine_fields(sheet):
        digits = _digits(field)
        whole = np.bincount(digits + 1, minlength=11)[1:]
        # A column whose digits are uneven throughout is on a grid, and a part of it may be on another.
        is_even = _unevenness(whole, np.ones(10), capped=False) < 0.06 * whole.sum() + 15
        if is_even and whole[_ROUND].sum() < _MAX_HEAPED * whole.sum():
            own = np.column_stack([parts.total(digits == digit) for digit in range(10)])
            rest = whole - own + 10
            due = own.sum(1, keepdims=True) * rest / rest.sum(1, keepdims=True)
            pools = np.array([np.ones(len(parts)), own[:, _ROUND].sum(1) < _SHUNNED * own.sum(1)])[..., None]
            seen += pools * own
            expected += pools * due
            fields.append(field)
    # One digit that fills a part comes from a value that is repeated there, such as a fee.
    seen = np.minimum(seen, _MAX_FAVOURITE * seen.sum(-1, keepdims=True))
    evidence = np.minimum(_unevenness(seen, expected + 1e-9), _unevenness(seen, np.ones(10)))
    evidence *= seen[..., _ROUND].sum(-1) < 0.3 * seen.sum(-1)
    is_grid = seen[1][:, _OTHER].min(1) <= _UNUSED * seen[1].sum(1)
    evidence[1] = ~is_grid * evidence[1] - _BY_CHOICE * len(fields)
    usual = np.maximum(np.nan_to_num([parts.others(pool).mean for pool in evidence]) / _BY_CHANCE, 1)
    strengths = (evidence / usual).max(0) - _BY_CHANCE
    return Leads("last_digits", "last_digits.part", strengths, lambda part: _in_part(sheet, fields, part))


def _fine_fields(sheet: Sheet) -> list[Field]:
    return [field for field in sheet.fields if field.is_measure and field.steps >= _MIN_STEPS]


def _by_code(field: Field) -> np.ndarray:
    """Each value's last digit, or -1 where it has none at the column's precision, or is a common default."""
    cells = field.load()
    units = np.rint(np.abs(cells.values) * 10.0**field.decimals)
    valid = (cells.decimals <= field.decimals) & (units >= 10) & (units < _MAX_UNITS)
    valid &= cells.counts <= max(3, 0.08 * field.n_cells)
    return np.where(valid, units % 10, -1).astype(np.int8)


def _digits(field: Field) -> np.ndarray:
    """By row. A value that has just occurred may have been carried over, and is left out."""
    cells = field.load()
    is_new = np.all([cells.changes(lag) for lag in range(1, _RECENT + 1)], axis=0)
    return np.where(is_new, cells.by_row(_by_code(field), -1), -1)


def _distinct_digits(field: Field) -> np.ndarray:
    """How often each digit ends a value. One value counts twice at most, so that no heap can tip the balance."""
    return np.bincount(_by_code(field) + 1, np.minimum(field.load().counts, 2), minlength=11)[1:]


def _unevenness(seen: np.ndarray, expected: np.ndarray, capped: bool = True) -> np.ndarray:
    """Half the G statistic over the last axis, without what a surplus of 0 and 5 adds to it."""
    n = seen.sum(-1, keepdims=True)
    expected = expected / expected.sum(-1, keepdims=True) * n
    rounded, due = seen[..., _ROUND].sum(-1), expected[..., _ROUND].sum(-1)
    n, others = n[..., 0], expected[..., _OTHER]
    shunning = np.where(rounded < due, rel_entr(rounded, due) + rel_entr(n - rounded, n - due), 0)
    scaled = others * ((n - rounded) / np.maximum(n - due, 1e-9))[..., None]
    total = np.where(n >= _MIN_DIGITS, shunning + rel_entr(seen[..., _OTHER], scaled).sum(-1), 0)
    return np.asarray(total * _DIGITS_THAT_COUNT / (n + _DIGITS_THAT_COUNT) if capped else total)


def _in_part(sheet: Sheet, fields: list[Field], part: int) -> Finding:
    def counts(digits: Iterable[np.ndarray], rows: np.ndarray) -> np.ndarray:
        return np.sum([np.bincount(each[rows] + 1, minlength=11)[1:] for each in digits], axis=0)

    def shares(digits: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        return counts(digits, rows) / max(1, counts(digits, rows).sum())

    inside = sheet.mask(sheet.parts.rows(part))
    digits = {field.label: _digits(field) for field in fields}
    digits = {label: each for label, each in digits.items() if (each[inside] >= 0).any()}
    shunning = {label: each for label, each in digits.items() if shares([each], inside)[_ROUND].sum() < _SHUNNED}
    digits = max(
        digits, shunning or digits, key=lambda chosen: _unevenness(counts(chosen.values(), inside), np.ones(10)).item()
    )
    pooled = list(digits.values())
    weights = np.append(np.log((shares(pooled, inside) + 0.01) / (shares(pooled, ~inside) + 0.01)), 0)
    rows = sheet.parts.rows(part, np.sum([weights[each] for each in pooled], axis=0))
    inside = sheet.mask(rows)
    own, rest = shares(pooled, inside), shares(pooled, ~inside)
    favourite, n = int((own - rest).argmax()), sum(np.count_nonzero(each[inside] >= 0) for each in pooled)
    text = (
        f"Last digits in {sheet.where(part, rows)} are uneven, as typed ones are. Of {n:,} values of "
        f"{name_columns(list(digits))}, {percent(own[favourite])} end in {favourite} and {percent(own[_ROUND].sum())} "
        f"in 0 or 5. Elsewhere, {percent(rest[favourite])} and {percent(rest[_ROUND].sum())} do."
    )
    plot = Bars("Share by last digit", list("0123456789"), own.tolist(), rest.tolist())
    return Finding(text, _INNOCENT, list(digits), rows, plot=plot)


def _in_columns(fields: list[Field]) -> Finding:
    counts = np.sum([np.bincount(_digits(field) + 1, minlength=11)[1:] for field in fields], axis=0)
    shares, labels = counts / max(1, counts.sum()), [field.label for field in fields]
    text = (
        f"The last digits of {name_columns(labels)} are uneven, as typed ones are. Of {counts.sum():,} values, "
        f"{percent(shares.max())} end in {shares.argmax()} and {percent(shares[_ROUND].sum())} in 0 or 5, "
        "where 10% and 20% are expected."
    )
    plot = Bars("Share by last digit", list("0123456789"), shares.tolist(), [0.1] * 10, "expected")
    return Finding(text, _INNOCENT, labels, plot=plot)
