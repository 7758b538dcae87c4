"""Which rows and columns of a table make up its sample. Content decides, and never the order in the file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .column import BLANK_HASH, AnyColumn
from .table import AnyTable, Table

_LEAST_HASHES = 4


def draw_rows(table: AnyTable, limit: int, *, most_repeats: int | None = None) -> np.ndarray:
    """The numbers of at most `limit` rows that are not empty, in a random order that follows from their content.

    Rows are ranked by a hash of their content and their occurrence number, so adding or deleting one moves no other.
    With `most_repeats`, later occurrences of a row are not drawn, nor those that only repeat the whole table.
    """
    rows = np.argsort(table.row_hashes())
    rows = rows[~table.blank_rows()[rows]]
    hashes = table.row_hashes()[rows]
    occurrence = np.arange(len(rows)) - np.searchsorted(hashes, hashes)
    if most_repeats and occurrence.any():
        starts = np.flatnonzero(occurrence == 0)
        counts = np.diff(starts, append=len(rows))
        kept = occurrence < np.repeat(np.minimum(counts // np.gcd.reduce(counts), most_repeats), counts)
        rows, hashes, occurrence = rows[kept], hashes[kept], occurrence[kept]
    hashes += occurrence.view(np.uint64)
    keys = pd.util.hash_array(hashes)
    chosen = np.argpartition(keys, limit)[:limit] if len(keys) > limit else np.arange(len(keys))
    return rows[chosen[np.argsort(keys[chosen])]]


def distinct_rows(table: Table) -> Table:
    """In the order of their hashes."""
    return table.take(np.unique(table.row_hashes(), return_index=True)[1])


def in_stable_order[SomeTable: AnyTable](table: SomeTable) -> SomeTable:
    """With the columns in an order that a few rows more or fewer hardly change, as rows' hashes depend on it."""
    return replace(table, columns=sorted(table.columns, key=_stable_key))


def _stable_key(column: AnyColumn) -> tuple[list[int], float]:
    """The least hashes of its values, and for columns that have the same values, the mean hash of its cells."""
    hashes = column.cell_hashes()
    hashes = rest = hashes[hashes != BLANK_HASH]
    least: list[int] = []
    while len(rest) and len(least) < _LEAST_HASHES:
        least.append(int(rest.min()))
        rest = rest[rest > np.uint64(least[-1])]
    return least, int((hashes >> np.uint64(40)).sum()) / max(1, len(hashes))


def is_constant(column: AnyColumn, filled: np.ndarray) -> bool:
    hashes = column.cell_hashes()[filled]
    return bool((hashes == hashes[:1]).all())
