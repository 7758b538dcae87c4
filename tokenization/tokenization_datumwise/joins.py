"""Rows that a join has multiplied: most columns repeat a record, and a few tell its copies apart."""

import numpy as np
import pandas as pd

from .sampling import distinct_rows
from .table import AnyTable, Table

_SCOUTED_ROWS = 4000
_PROBES = 128
MIN_RECORDS, _MIN_COLUMNS = 40, 3  # that must be left
_MOST_VARYING = 3  # columns, or a fifth of a wide table's
_MOST_COPIES = 10  # of a record, on average. With more, the columns that vary are the table's own content.
_MIN_SHRINKAGE = 0.75  # records per row


def find_joined_columns(table: AnyTable) -> list[str]:
    """The labels of the columns that tell a record's copies apart, or none if the rows were not multiplied."""
    if len(table.columns) <= _MIN_COLUMNS or table.n_rows < MIN_RECORDS:
        return []
    rows = _with_their_copies(table)
    codes, (n, width) = rows.codes, (rows.n_rows, len(rows.columns))
    if n < MIN_RECORDS:
        return []
    # A row's key is the sum of its cells' hashes, so leaving a column out takes one subtraction.
    hashes = pd.util.hash_array((codes * np.int64(width) + np.arange(width)).ravel()).reshape(n, width)
    for varying in (_find_counter(rows, hashes), _find_varying(codes, hashes)):
        n_records = _count(hashes[:, ~varying].sum(1))
        if varying.any() and max(MIN_RECORDS, n / _MOST_COPIES) <= n_records <= _MIN_SHRINKAGE * n:
            return [column.label for column, varies in zip(rows.columns, varying, strict=True) if varies]
    return []


def _with_their_copies(table: AnyTable) -> Table:
    """Distinct rows. Those of a long table are drawn by their value in one column, which a record's copies share."""
    rows = np.flatnonzero(~table.blank_rows())
    if len(rows) > _SCOUTED_ROWS:
        best, most = None, 0
        for column in table.columns:
            hashes = column.cell_hashes()[rows]
            kept = hashes <= np.uint64(2**64 * min(0.99, 50 * _SCOUTED_ROWS / len(rows)))  # bounds the work
            n_values = _count(hashes[kept])
            if most < n_values <= _MIN_SHRINKAGE * kept.sum():
                best, most = hashes, n_values
        if best is None:
            return table.take(rows[:0])
        keys = best & np.uint64(2**64 - 2**32) | table.row_hashes()[rows] >> np.uint64(32)
        rows = rows[np.argpartition(keys, _SCOUTED_ROWS)[:_SCOUTED_ROWS]]
    return distinct_rows(table.take(rows))


def _find_counter(rows: Table, hashes: np.ndarray) -> np.ndarray:
    """A column that numbers the copies: each row is there again with the number before its own."""
    found, keys = np.zeros(len(rows.columns), bool), hashes.sum(1)
    for place, column in enumerate(rows.columns):
        numbers = np.sort(column.numbers)
        if 1 < len(numbers) <= 5 * _MOST_COPIES and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
            own, records = column.numbers[column.codes].astype(np.uint64), keys - hashes[:, place]
            later = own > numbers[0]
            if np.isin((records + own)[later] - np.uint64(1), records + own).mean() > 0.98:
                found[place] = True
                break
    return found


def _find_varying(codes: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The columns in which rows differ from their closest match, if all others agree far beyond chance."""
    n, width = codes.shape
    overlaps = np.zeros((min(n, _PROBES), n), np.float32)
    for column in np.ascontiguousarray(codes.T):
        rarity = np.log(n / np.bincount(column)[column[:_PROBES]], dtype=np.float32)
        overlaps += (column[:_PROBES, None] == column) * rarity[:, None]
    whole = overlaps.diagonal() + 1e-6
    np.fill_diagonal(overlaps, -1)
    matched = np.argsort(-overlaps.max(1) / whole, kind="stable")[: len(overlaps) // 2]
    varying = (codes[matched] == codes[overlaps.argmax(1)[matched]]).mean(0) < 0.97
    shared = hashes[:, ~varying]
    if shared.shape[1] < max(_MIN_COLUMNS, width / 2) or varying.sum() > max(_MOST_VARYING, width / 5):
        return np.zeros(width, bool)
    records = shared.sum(1)
    shuffled = np.sum([np.roll(column, 1 + 17 * place) for place, column in enumerate(shared.T)], 0)
    without_one = np.median([_count(records - column) for column in shared.T])
    # Unlike rows that are alike by chance, records are distinct even without one of their columns.
    return varying & (_count(shuffled) > 0.95 * n) & (without_one > 0.95 * _count(records))


def _count(keys: np.ndarray) -> int:
    return len(pd.unique(keys))
