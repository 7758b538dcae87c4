"""Runs of numbers that stand twice in a table: in one column or in two, forwards or backwards.

As in a search for shared text, short windows are hashed and sorted. Two equal windows are a seed, which is then
extended cell by cell in both directions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .fields import MIXER, Cells, Field

_WINDOWS = (3, 6, 12, 24)  # a column gets the shortest that would not repeat by chance
_MAX_SEEDS = 1 << 22  # a larger table keeps a fixed share of its windows, chosen by their content
MAX_COPIES = 4  # a window that comes more often is part of the table's design
LEAST_BACKGROUND = 1e-3
_MAX_RUNS, _MAX_RUNS_IF_LONG = 200, 40  # extended, of those with the most seeds


@dataclass(frozen=True)
class Repeat:
    """`first` holds at `rows` what `second` holds at `other_rows`."""

    first: Field
    second: Field
    rows: np.ndarray
    other_rows: np.ndarray  # they fall if the run is reversed
    background: float  # the share of the two columns' other windows that stand twice
    shift: float = 0.0  # what was added to the run at `other_rows`


def find_repeats(fields: list[Field], n_rows: int) -> Iterator[Repeat]:
    needed = np.log2(len(fields) * n_rows) + 4
    own = [next((n for n in _WINDOWS if n * field.entropy >= 1.5 * needed), _WINDOWS[-1]) for field in fields]
    # Only windows of one length can meet, so a column is also read with the next length, if another column needs that.
    tracks = [(field, n) for field, least in zip(fields, own, strict=True) for n in (least, 2 * least) if n in own]
    fields, lengths = [field for field, _ in tracks], [n for _, n in tracks]
    thinning = 1 + len(tracks) * n_rows // _MAX_SEEDS
    windows = [_windows(field.load(), n, needed, thinning) for field, n in tracks]
    n_windows = np.array([len(starts) for _, starts, _ in windows])
    keys, starts, falling = map(np.concatenate, zip(*windows, strict=True))
    del windows
    first, second, is_repeated = _equal_keys(keys, starts)
    column = np.repeat(np.arange(len(fields), dtype=np.int16), n_windows)
    n_repeated = np.bincount(column[is_repeated], minlength=len(fields))

    # The seeds of one run lie on one diagonal: their rows have a fixed difference or, if it is reversed, a fixed sum.
    backwards = falling[first] != falling[second]
    ends = starts[second] + np.array(lengths)[column[second]] - 1
    diagonal = np.where(backwards, starts[first] + ends, starts[second] - starts[first])
    lines = ((column[first].astype(np.int64) * len(fields) + column[second]) * 2 + backwards) * 4 * n_rows + diagonal
    _, seeds, n_seeds = np.unique(lines, return_index=True, return_counts=True)
    seen, reach = set(), 4 * _WINDOWS[-1] * thinning
    for number in np.argsort(-n_seeds, kind="stable")[: _MAX_RUNS if thinning == 1 else _MAX_RUNS_IF_LONG]:
        seed = seeds[number]
        a, b = column[first[seed]], column[second[seed]]
        if (line := (fields[a], fields[b], diagonal[seed], backwards[seed])) in seen:
            continue
        seen.add(line)
        on_line = starts[first[lines == lines[seed]]]
        rows, other_rows = _extend(fields[a], fields[b], on_line, int(diagonal[seed]), bool(backwards[seed]), reach)
        if len(rows):
            inside = 2 * np.count_nonzero((on_line >= rows[0]) & (on_line <= rows[-1]))
            both = list({a, b})
            background = (n_repeated[both].sum() - inside + 1) / max(2, int(n_windows[both].sum() - inside) + 2)
            yield Repeat(fields[a], fields[b], rows, other_rows, float(np.clip(background, LEAST_BACKGROUND, 1)))


def novel(x: np.ndarray) -> np.ndarray:
    """Which numbers do not follow from those before them, as those of a constant or a counter do."""
    steps = np.diff(x, prepend=np.nan)
    return np.isfinite(x) & (steps != 0) & ~(np.abs(np.diff(steps, prepend=np.nan)) <= 1e-9 * np.abs(steps))


def _windows(cells: Cells, length: int, needed: float, thinning: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For windows with the `needed` bits: a hash that reversal leaves alone, the first row, and the direction."""
    x = cells.numbers()
    n_windows = max(0, len(x) - length + 1)
    hashes = np.nan_to_num(x, nan=np.inf).view(np.uint64)
    hashes = (hashes ^ hashes >> np.uint64(31)) * MIXER
    hashes ^= hashes >> np.uint64(29)
    forward, backward = np.zeros((2, n_windows), np.uint64)
    for place in range(length):
        forward = (forward + hashes[place : place + n_windows]) * MIXER
        backward = (backward + hashes[length - 1 - place :][:n_windows]) * MIXER
    bits = np.concatenate([[0], (cells.by_row(cells.bits(), 0) * novel(x)).cumsum(dtype=float)])
    keys = forward + backward
    kept = np.flatnonzero((bits[length:] - bits[:n_windows] >= needed) & ((keys >> np.uint64(32)) % thinning == 0))
    return keys[kept], kept.astype(np.int32), forward[kept] > backward[kept]


def _equal_keys(keys: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of places that hold one key, and the places whose key also comes in other rows."""
    order = np.argsort(keys, kind="stable")
    is_new = np.ones(len(keys), bool)
    is_new[1:] = np.diff(keys[order]) != 0
    sizes = np.diff(np.flatnonzero(is_new), append=len(keys)).astype(np.int32)
    size = np.repeat(sizes, sizes)
    later = np.flatnonzero(~is_new & (size <= MAX_COPIES))
    # Two columns that are equal row by row do not make a repeat elsewhere any more usual.
    is_moved = ~is_new & (starts[order] != np.roll(starts[order], 1))
    elsewhere = np.logical_or.reduceat(is_moved, np.flatnonzero(is_new))
    return order[later - 1], order[later], order[np.repeat(elsewhere, sizes)]


def _extend(
    a: Field, b: Field, seeds: np.ndarray, diagonal: int, backwards: bool, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The run on a diagonal that holds the most seeds. A lone cell that differs does not end it."""
    x, y = a.load().numbers(), b.load().numbers()
    rows = np.arange(max(0, seeds.min() - reach), min(len(x), seeds.max() + reach))
    others = diagonal - rows if backwards else rows + diagonal
    valid = (others >= 0) & (others < len(y)) & ((others > rows) | (a is not b))
    rows, others = rows[valid], others[valid]
    equal = x[rows] == y[others]
    blank = np.isnan(x[rows]) & np.isnan(y[others])
    agreeing = np.flatnonzero(equal | blank)
    pieces = np.cumsum(np.diff(agreeing, prepend=-9) > 2)
    seeded = pieces[np.isin(rows[agreeing], seeds)]
    if not len(seeded):
        return rows[:0], others[:0]
    kept = agreeing[(pieces == np.bincount(seeded).argmax()) & equal[agreeing]]
    return rows[kept], others[kept]
