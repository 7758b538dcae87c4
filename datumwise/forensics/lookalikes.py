"""Each row's lookalike: the other row with which it shares the most information.

Comparing all pairs would take quadratic time. So, as in record linkage, rows are sorted by a few columns, and only
neighbours that agree on those are compared. This is repeated with other columns, so that few near copies escape.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .fields import UNROUNDED, Cells, Field

_ROUNDS = 24
_KEY_MARGIN = 2  # bits that a sort key has beyond those that tell rows apart, so that few neighbours agree by chance
_BATCH = 1 << 20  # pairs compared at once
_NUDGE = 3  # units of the last digit by which a copy may have been changed
_FINE_STEPS = 50  # in a column with fewer between its quartiles, such a change is no longer small
_NUDGE_BITS = np.log2(2 * _NUDGE + 1)
MIXER = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing


@dataclass(frozen=True)
class Lookalikes:
    """All by row."""

    partner: np.ndarray  # -1 where none was found
    bits: np.ndarray  # the surprise of the cells that agree, summed
    likeness: np.ndarray  # the share of the columns that agree, each weighted by its entropy


def find_lookalikes(fields: list[Field], n_rows: int) -> Lookalikes:
    lookalikes = Lookalikes(np.full(n_rows, -1, np.int32), np.zeros(n_rows, np.float32), np.zeros(n_rows, np.float32))
    for first, second in _candidates([field for field in fields if not _may_differ(field)] or fields, n_rows):
        bits, likeness = compare_rows(fields, first, second)
        order = np.argsort(bits, kind="stable")  # where a row is assigned twice, the last and best stays
        for rows, partners in ((first, second), (second, first)):
            better = order[bits[order] > lookalikes.bits[rows[order]]]
            lookalikes.partner[rows[better]] = partners[better]
            lookalikes.bits[rows[better]] = bits[better]
            lookalikes.likeness[rows[better]] = likeness[better]
    return lookalikes


def agreement(field: Field, cells: Cells, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of rows: whether their cells are equal, and whether they differ in the last digit alone."""
    a, b = cells.codes[first], cells.codes[second]
    present = (a >= 0) & (b >= 0)
    equal = present & (a == b)
    if not _is_fine(field):
        return equal, np.zeros_like(equal)
    return equal, present & ~equal & (np.abs(cells.values[a] - cells.values[b]) < (_NUDGE + 0.5) / 10**field.decimals)


def compare_rows(fields: list[Field], first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `bits` and `likeness` of pairs of rows."""
    bits, agreeing, compared = np.zeros((3, len(first)), np.float32)
    for field in fields:
        cells = field.load()
        equal, nudged = agreement(field, cells, first, second)
        a, b, by_code = cells.codes[first], cells.codes[second], cells.bits()
        surprise = np.minimum(by_code[a], by_code[b])
        bits += equal * surprise + nudged * np.maximum(surprise - _NUDGE_BITS, 0)
        agreeing += (equal | nudged) * np.float32(field.entropy)
        compared += (equal | nudged if _may_differ(field) else (a >= 0) | (b >= 0)) * np.float32(field.entropy)
    return bits, agreeing / np.maximum(compared, 1e-9)


def _may_differ(field: Field) -> bool:
    """Whether the column tells rows apart, as an identifier or a time stamp does. A forger gives a copy its own."""
    if field.is_number:
        return field.decimals == 0 and field.n_distinct == field.n_cells and field.steps < 2 * field.n_cells
    return field.is_key or field.n_distinct >= 0.85 * field.n_cells


def _is_fine(field: Field) -> bool:
    return field.is_number and field.steps >= _FINE_STEPS and field.decimals < UNROUNDED


def _candidates(fields: list[Field], n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of pairs of rows that are worth comparing."""
    rng, waiting = np.random.default_rng(0), []
    fields = sorted(fields, key=lambda field: (field.entropy, field.name))  # the order of columns must not matter
    for number in range(_ROUNDS + 1):
        if number == 0:  # exact copies are never missed
            keys = _sort_keys(fields, n_rows, np.inf, blur=None)
        else:
            chosen = [fields[place] for place in rng.permutation(len(fields))]
            keys = _sort_keys(chosen, n_rows, np.log2(n_rows) + _KEY_MARGIN, blur=None if number % 3 else rng.random())
        # With the row's number in the low bits of its key, one plain sort does the work of a slower argsort.
        shift = np.uint64(n_rows.bit_length())
        packed = np.sort(keys >> shift << shift | np.arange(n_rows, dtype=np.uint64))
        rows = (packed - (packed >> shift << shift)).astype(np.int64)
        same = np.flatnonzero(packed[1:] >> shift == packed[:-1] >> shift)
        waiting.append(rows[same] * n_rows + rows[same + 1])
        if number == _ROUNDS or sum(map(len, waiting)) >= _BATCH:
            pairs = np.sort(np.concatenate(waiting))
            yield np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], n_rows)
            waiting = []


def _sort_keys(fields: list[Field], n_rows: int, enough: float, blur: float | None) -> np.ndarray:
    """A hash of each row's cells in the first columns that have `enough` bits together.

    With `blur`, fine numbers are cut to a coarse grid that is shifted by this fraction, so that nudged copies meet.
    """
    keys, bits = np.zeros(n_rows, np.uint64), 0.0
    for field in fields:
        cells, entropy = field.load(), field.entropy
        codes = cells.codes
        if blur is not None and _is_fine(field):
            width = max(4 * _NUDGE, field.steps / n_rows)
            coarse = np.floor(cells.values * 10**field.decimals / width + blur)
            codes = cells.by_row(np.cumsum(np.diff(coarse, prepend=coarse[0]) > 0), -1)
            entropy = min(entropy, np.log2(2 * field.steps / width))
        keys = (keys ^ keys >> np.uint64(29)) + (codes + 2).astype(np.uint64)
        keys *= MIXER
        if (bits := bits + entropy) >= enough:
            break
    return keys
