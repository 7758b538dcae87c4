"""Each row's lookalike: the other row with which it shares the most information.

Comparing all pairs would take quadratic time. So, as in record linkage, rows are sorted by a few columns, and only
neighbours that agree on those are compared. This is repeated with other columns, so that few near copies escape.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .fields import MIXER, UNROUNDED, Cells, Field

# How each round reads the numbers by which it sorts: as they are, without their last digit, or by their rough rank.
_ROUNDS = ("exact", "exact", "blurred", "ranked") * 8
_KEY_MARGIN = 2  # bits that a sort key has beyond those that tell rows apart, so that few neighbours agree by chance
_BATCH = 1 << 20  # pairs compared at once
_NUDGE = 3  # units of the last digit by which a copy may have been changed
_FINE_STEPS = 50  # in a column with fewer between its quartiles, such a change is no longer small
NEAR = 0.03  # two numbers are near if they differ by this share at most, or by a nudge
_MAX_BETWEEN = 0.25  # and if no more than this share of their column lies between them
_RANKS = 8  # classes of a rough rank


class Likeness(NamedTuple):
    """Of pairs of rows. Each column is weighted by its entropy."""

    bits: np.ndarray  # the surprise of the cells that are equal or nudged, summed
    share: np.ndarray  # of the columns that are equal or nudged
    near_bits: np.ndarray  # the same two for cells that are at least near
    near_share: np.ndarray


@dataclass(frozen=True)
class Lookalikes:
    """All by row."""

    partner: np.ndarray  # -1 where none was found
    likeness: Likeness


class Agreement(NamedTuple):
    """Of pairs of cells. Each implies the next."""

    equal: np.ndarray
    nudged: np.ndarray  # they differ in the last digit at most
    near: np.ndarray


def find_lookalikes(fields: list[Field], n_rows: int) -> Lookalikes:
    partner, best = np.full(n_rows, -1, np.int32), Likeness(*np.zeros((4, n_rows), np.float32))
    merit = np.zeros(n_rows, np.float32)
    for first, second in _candidates([field for field in fields if not _may_differ(field)] or fields, n_rows):
        found = compare_rows(fields, first, second)
        merits = found.near_bits * found.near_share
        order = np.argsort(merits, kind="stable")  # where a row is assigned twice, the last and best stays
        for rows, partners in ((first, second), (second, first)):
            better = order[merits[order] > merit[rows[order]]]
            for by_row, by_pair in zip((partner, merit, *best), (partners, merits, *found), strict=True):
                by_row[rows[better]] = by_pair[better]
    return Lookalikes(partner, best)


def agreement(field: Field, cells: Cells, first: np.ndarray, second: np.ndarray) -> Agreement:
    return _compare_cells(field, cells, cells.codes[first], cells.codes[second])[0]


def compare_rows(fields: list[Field], first: np.ndarray, second: np.ndarray) -> Likeness:
    bits, agreeing, near_bits, near, compared = np.zeros((5, len(first)), np.float32)
    for field in fields:
        cells, weight = field.load(), np.float32(field.entropy)
        a, b = cells.codes[first], cells.codes[second]
        agrees, surprise = _compare_cells(field, cells, a, b)
        bits += agrees.nudged * surprise
        agreeing += agrees.nudged * weight
        near_bits += agrees.near * surprise
        near += agrees.near * weight
        compared += (agrees.near if _may_differ(field) else (a >= 0) | (b >= 0)) * weight
    compared = np.maximum(compared, 1e-9)
    return Likeness(bits, agreeing / compared, near_bits, near / compared)


def _compare_cells(field: Field, cells: Cells, a: np.ndarray, b: np.ndarray) -> tuple[Agreement, np.ndarray]:
    """For pairs of codes: how they agree, and how surprising it is that another row's cell comes so close."""
    present = (a >= 0) & (b >= 0)
    equal, surprise = present & (a == b), cells.bits()[a]
    if not field.is_measure or _may_differ(field):
        return Agreement(equal, equal, equal), surprise
    x, y = cells.values[a], cells.values[b]
    distance, differs = np.abs(x - y), present & ~equal
    is_nudge = distance < (_NUDGE + 0.5) / 10**field.decimals
    below = cells.counts.cumsum()
    between = (below[np.maximum(a, b)] - (below - cells.counts)[np.minimum(a, b)]) / np.float32(field.n_cells)
    nudged = equal | (differs & is_nudge & _is_fine(field))
    is_small = is_nudge | (distance <= NEAR * np.abs(x))
    near = nudged | (differs & is_small & (between <= _MAX_BETWEEN))
    # A cell may differ in either direction, hence twice the share between.
    surprise[differs] = np.maximum(-np.log2(2 * between[differs]), 0)
    return Agreement(equal, nudged, near), surprise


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
    for number, reading in enumerate(["exact", *_ROUNDS]):
        if number == 0:  # exact copies are never missed
            keys = _sort_keys(fields, n_rows, np.inf, reading, 0)
        else:
            chosen = [fields[place] for place in rng.permutation(len(fields))]
            keys = _sort_keys(chosen, n_rows, np.log2(n_rows) + _KEY_MARGIN, reading, rng.random())
        # With the row's number in the low bits of its key, one plain sort does the work of a slower argsort.
        shift = np.uint64(n_rows.bit_length())
        packed = np.sort(keys >> shift << shift | np.arange(n_rows, dtype=np.uint64))
        rows = (packed - (packed >> shift << shift)).astype(np.int64)
        same = np.flatnonzero(packed[1:] >> shift == packed[:-1] >> shift)
        waiting.append(rows[same] * n_rows + rows[same + 1])
        if number == len(_ROUNDS) or sum(map(len, waiting)) >= _BATCH:
            pairs = np.sort(np.concatenate(waiting))
            yield np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], n_rows)
            waiting = []


def _sort_keys(fields: list[Field], n_rows: int, enough: float, reading: str, shift: float) -> np.ndarray:
    """A hash of each row's cells in the first columns that have `enough` bits together.

    Unless the reading is exact, numbers are cut to a grid that is moved by `shift` of a step, so that near copies meet.
    """
    keys, bits = np.zeros(n_rows, np.uint64), 0.0
    for field in fields:
        cells, entropy = field.load(), field.entropy
        codes, coarse = cells.codes, None
        if reading == "blurred" and _is_fine(field):
            width = max(4 * _NUDGE, field.steps / n_rows)
            coarse = np.floor(cells.values * 10**field.decimals / width + shift)
            entropy = min(entropy, np.log2(2 * field.steps / width))
        elif reading == "ranked" and field.is_measure:
            coarse = np.floor(cells.quantiles() * _RANKS + shift)
            entropy = min(entropy, np.log2(_RANKS))
        if coarse is not None:
            codes = cells.by_row(np.cumsum(np.diff(coarse, prepend=coarse[0]) > 0), -1)
        keys = (keys ^ keys >> np.uint64(29)) + (codes + 2).astype(np.uint64)
        keys *= MIXER
        if (bits := bits + entropy) >= enough:
            break
    return keys
