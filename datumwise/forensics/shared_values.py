"""Pairs of rows that share numbers too precise to agree by chance, whatever their other cells hold."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from .fields import UNROUNDED, Cells, Field
from .finding import Finding, Leads, Match, Sheet, enumerate_words, nothing

_MAX_COUNT = 4  # a value that comes more often is a ceiling, a default or a code
_MAX_REPEATED = 0.35  # of a column's other cells; with more, its values are not measured row by row
_RARELY_REPEATED = 0.1
_NEIGHBOURS = 5  # values on each side that give the density around a value
_MIN_BITS, _MAX_BITS = 8, 40  # of one value
_FEW_PAIRS = 10  # many more point to the design of the table
_LISTED_BITS = np.log2(100)  # chance would give a listed pair in one table of a hundred


def shared_values(sheet: Sheet) -> Iterator[Leads]:
    measures = [field for field in sheet.fields if field.is_measure]
    shared = [(field, *found) for field in measures if (found := _equal_pairs(field.load(), sheet.n_rows))]
    if not shared:
        yield from [nothing("shared_values")] * bool(measures)
        return
    pairs, number = np.unique(np.concatenate([each[1] for each in shared]), return_inverse=True)
    bits = np.concatenate([each[2] for each in shared])
    is_rare = np.concatenate([np.full(len(each[1]), each[3] <= _RARELY_REPEATED) for each in shared])
    n_shared, width = np.bincount(number), len(measures)
    choices = (gammaln(width + 1) - gammaln(n_shared + 1) - gammaln(width - n_shared + 1)) / np.log(2)
    chance = np.log2(sheet.n_rows * (sheet.n_rows - 1) / 2) + choices
    surprise = np.bincount(number, bits) - chance
    listed = np.flatnonzero(surprise >= _LISTED_BITS)
    if not len(listed):
        yield nothing("shared_values")
        return
    listed = listed[np.argsort(-surprise[listed], kind="stable")]
    strength = (np.bincount(number, bits * is_rare) - chance)[listed].max()
    strength /= np.sqrt(max(1, len(listed) / _FEW_PAIRS))
    by_field = [(field, own) for field, own, *_ in shared]
    yield Leads(
        "shared_values",
        "shared_values",
        np.array([max(strength, 0)]),
        lambda _: _describe(sheet, pairs[listed], by_field),
    )


def precision_bits(cells: Cells, codes: np.ndarray) -> np.ndarray:
    """How surprising it is that another measurement gives exactly these values, were none preferred to its neighbours.

    A value that is a simple fraction, as 0.947368 is 18/19, is worth only as much as that fraction.
    """
    low, high = np.maximum(codes - _NEIGHBOURS, 0), np.minimum(codes + _NEIGHBOURS, len(cells.values) - 1)
    spacing = (cells.values[high] - cells.values[low]) / (high - low)
    step = 10.0 ** -np.minimum(cells.decimals[codes], UNROUNDED)
    resolution = np.maximum(step, 3 / denominators(cells.values[codes], step / 2) ** 2 * (step < 0.005))
    return np.log2(np.maximum(len(cells.values) * spacing / resolution, 1)).clip(max=_MAX_BITS)


def denominators(values: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """The denominator of the first convergent of each number's continued fraction that is within the tolerance."""
    fraction = np.abs(values) % 1
    rest, previous, current = fraction.copy(), np.zeros(len(values)), np.ones(len(values))
    while (far := np.abs(fraction * current - np.rint(fraction * current)) > tolerance * current).any():
        inverse = 1 / np.maximum(rest[far], 1e-18)
        rest[far] = inverse % 1
        previous[far], current[far] = current[far], np.floor(inverse) * current[far] + previous[far]
    return current


def _equal_pairs(cells: Cells, n_rows: int) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The pairs of rows with one precise value, as `first * n_rows + second`; their bits; and the share of repeats."""
    usual = cells.counts <= _MAX_COUNT
    codes = np.flatnonzero(usual & (cells.counts > 1))
    repeats = (cells.counts[codes] - 1).sum()
    repeated = (repeats - 1) / max(1, cells.counts[usual].sum())
    if not len(codes) or repeated > _MAX_REPEATED:
        return None
    bits = np.zeros(len(cells.counts))
    bits[codes] = precision_bits(cells, codes)
    rows = np.flatnonzero(cells.by_row(bits >= _MIN_BITS, False))
    rows = rows[np.argsort(cells.codes[rows], kind="stable")]
    firsts, seconds = [], []
    for gap in range(1, _MAX_COUNT):
        same = cells.codes[rows[gap:]] == cells.codes[rows[:-gap]]
        firsts.append(rows[:-gap][same])
        seconds.append(rows[gap:][same])
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    return (first * n_rows + second, bits[cells.codes[first]], repeated) if len(first) else None


def _describe(sheet: Sheet, pairs: np.ndarray, by_field: list[tuple[Field, np.ndarray]]) -> Finding:
    fields = np.array([field for field, _ in by_field], object)
    equal = np.column_stack([np.isin(pairs, own) for _, own in by_field])
    rows = np.column_stack(np.divmod(pairs, sheet.n_rows))
    matches = [
        Match(pair, [field.label for field in fields[own]]) for pair, own in zip(rows.tolist(), equal, strict=True)
    ]
    values = enumerate_words([f"`{field.label}` = {sheet.cell(field, rows[0, 0])}" for field in fields[equal[0]]])
    text = f"Numbers too precise to agree by chance are equal in {sheet.name_rows(matches[0].rows)}: {values}."
    if len(matches) > 1:
        text += f" In all, {len(matches):,} pairs of rows share such numbers."
    innocent = "One measurement serves several rows, or the values are computed from few possible inputs."
    return Finding(text, innocent, [field.label for field in fields[equal.any(0)]], np.unique(rows), matches)
