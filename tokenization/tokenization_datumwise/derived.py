"""Columns that follow from one other column: copies, conversions, bands, lookups and parts of dates."""

import numpy as np

from .canonical import MISSING
from .column import Column
from .table import Table

_EVIDENCE = 25  # nats: the log odds against a rule's holding by chance
_LOOKUP_ROWS = 10  # for each value of a column, on average, from which it counts as a category
_MAX_BANDS = 12
_EARLY_ROWS = 48  # which rule out most columns cheaply
MIN_CHECKED = 0.75  # the share of a column's filled cells in which a rule must be checkable


def is_numeric(column: Column) -> bool:
    """Whether most of the column's distinct values are numbers or dates."""
    return 2 * np.isfinite(column.quantities).sum() > (column.values != MISSING).sum()


def length(column: Column) -> float:
    """The mean number of significant digits, which computing tends to raise."""
    return float(column.digits.significant[column.codes].mean())


def find_monotone(table: Table) -> dict[str, str]:
    """label -> label of a numeric column with which it rises or falls, or whose ranges it names"""
    columns = _finest_first(table)
    if len(columns) < 2:
        return {}
    numeric = np.array([is_numeric(column) for column in columns])
    values = np.array(
        [_ordered(column) if own else _codes(column) for column, own in zip(columns, numeric, strict=True)]
    ).T
    found: dict[str, str] = {}
    for place in np.flatnonzero(numeric):
        if columns[place].label in found:
            continue
        rows = np.argsort(values[:, place])[: np.isfinite(values[:, place]).sum()]
        early = np.diff(values[rows[:: 1 + len(rows) // _EARLY_ROWS], place + 1 :], axis=0)
        one_way = ~((early > 0).any(0) & (early < 0).any(0))
        few_runs = (np.nan_to_num(early) != 0).sum(0) < _MAX_BANDS
        for other in place + 1 + np.flatnonzero(np.where(numeric[place + 1 :], one_way, few_runs)):
            if columns[other].label not in found and _follows(
                values[rows, place], values[:, other], rows, bool(numeric[other])
            ):
                if numeric[other] and _is_rounded_copy(values[rows, place], values[rows, other]):
                    found[columns[place].label] = columns[other].label
                    break
                found[columns[other].label] = columns[place].label
    return found


def _follows(source: np.ndarray, target: np.ndarray, rows: np.ndarray, numeric: bool) -> bool:
    """Whether `target[rows]` is a monotone function of the ascending `source`, or a name for each of its ranges."""
    filled = np.isfinite(target[rows])
    if filled.sum() < MIN_CHECKED * np.isfinite(target).sum():
        return False
    source, target = source[filled], target[rows][filled]
    steps, counts = np.diff(target), np.unique(target, return_counts=True)[1]
    if steps[np.diff(source) == 0].any() or np.count_nonzero(steps) >= len(counts):
        return False
    in_order = (steps >= 0).all() or (steps <= 0).all() if numeric else len(counts) <= _MAX_BANDS
    return bool(in_order and -(counts * np.log(counts / len(target))).sum() > _EVIDENCE)


def _is_rounded_copy(shorter: np.ndarray, longer: np.ndarray) -> bool:
    """Whether the two tell the same cells apart, and differ only in their last digits."""
    close = 0 < np.abs(shorter - longer).max() < 0.01 * shorter.std()
    return bool(close and len(np.unique(shorter)) == len(np.unique(longer)))


def find_lookups(table: Table) -> dict[str, str]:
    """label -> label of a category or date that fixes its value, or of a column that it only spells in another way"""
    columns = _finest_first(table)
    if len(columns) < 2:
        return {}
    codes = np.array([column.codes for column in columns]).T
    surprise = np.array([-np.log(np.bincount(each) / len(each))[each] for each in codes.T]).T
    sizes = np.array([len(column.values) for column in columns])
    is_text = np.array([not is_numeric(column) for column in columns])
    found: dict[str, str] = {}
    for place, column in enumerate(columns):
        if column.label in found:
            continue
        is_key = column.kind == "date" or sizes[place] <= max(_MAX_BANDS, table.n_rows / _LOOKUP_ROWS)
        others = place + 1 + np.flatnonzero(is_key | (is_text[place + 1 :] & (sizes[place + 1 :] == sizes[place])))
        for key in [column.codes, *_date_parts(column)]:
            _, first, groups = np.unique(key, return_index=True, return_inverse=True)
            repeats = np.flatnonzero(first[groups] != np.arange(len(key)))
            fixed = others
            for rows in repeats[:_EARLY_ROWS], repeats:
                fixed = fixed[(codes[np.ix_(rows, fixed)] == codes[np.ix_(first[groups[rows]], fixed)]).all(0)]
            for other in fixed[surprise[np.ix_(repeats, fixed)].sum(0) > _EVIDENCE]:
                found.setdefault(columns[other].label, column.label)
    return found


def _date_parts(column: Column) -> list[np.ndarray]:
    """The day, the weekday, the month, the day of the month and the hour, or nothing if the column holds no dates."""
    if column.kind != "date":
        return []
    seconds = np.nan_to_num(column.quantities)[column.codes].astype(np.int64)
    days = (seconds // 86_400).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    parts = [
        days.astype(int),
        days.astype(int) % 7,
        months.astype(int) % 12,
        (days - months).astype(int),
        seconds // 3600 % 24,
    ]
    return [np.where(np.isnan(column.quantities)[column.codes], -1, part) for part in parts]


def _finest_first(table: Table) -> list[Column]:
    """A column can only follow from one before it. Of two that say the same, the one with fewer digits comes first."""
    sizes = [int((column.values != MISSING).sum()) for column in table.columns]
    lengths = [length(each) if sizes.count(size) > 1 else 0 for each, size in zip(table.columns, sizes, strict=True)]
    return [table.columns[place] for place in np.lexsort((np.array(lengths), -np.array(sizes)))]


def _ordered(column: Column) -> np.ndarray:
    return np.where(np.isfinite(column.quantities), column.quantities.clip(-1e100, 1e100), np.nan)[column.codes]


def _codes(column: Column) -> np.ndarray:
    return np.where(column.values != MISSING, np.arange(len(column.values)), np.nan)[column.codes]
