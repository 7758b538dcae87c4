"""Groups of 0/1 columns that spell out one category."""

from dataclasses import dataclass

import numpy as np

from .canonical import MISSING
from .column import Column
from .table import Table

_SET = ("1", "true")
_FLAGS = {*_SET, "0", "false"}
_EXPECTED_CLASHES = 6  # rows in which independent flags would both be set, from which their never being so is no chance


@dataclass(frozen=True)
class OneHotGroup:
    members: tuple[str, ...]  # the columns' labels, the commonest first

    @property
    def label(self) -> str:
        return " | ".join(self.members[:3]) + (" | …" if len(self.members) > 3 else "")

    def fold(self, table: Table) -> Column:
        """One column that says which member is set. Its values name no column."""
        flags = np.array([_is_set(column) for column in table.select(self.members).columns])
        used, codes = np.unique(np.where(flags.any(0), flags.argmax(0) + 1, 0), return_inverse=True)
        texts = [f"flag {number}" if number else "no flag" for number in used.tolist()]
        return Column(self.label, "", np.array(texts, object), codes).respell(texts)


def find_one_hot_groups(table: Table) -> list[OneHotGroup]:
    """At most one flag of a group is set in a row. The group need not be complete, as one level is often left out."""
    columns = [
        each
        for each in table.columns
        if len(set(each.values) - {MISSING}) > 1 and set(each.values) <= _FLAGS | {MISSING}
    ]
    if len(columns) < 2:
        return []
    flags = np.array([_is_set(column) for column in columns], np.float32)
    counts, clashes = flags.sum(1), flags @ flags.T > 0
    free = np.argsort(-counts, kind="stable").tolist()
    groups = []
    while free:
        members = _grow(free, counts, clashes, table.n_rows)
        free = [place for place in free if place not in members]
        if len(members) > 1:
            groups.append(OneHotGroup(tuple(columns[place].label for place in members)))
    return groups


def _grow(free: list[int], counts: np.ndarray, clashes: np.ndarray, n_rows: int) -> list[int]:
    """The commonest free flag, and those that join it."""
    exclusive, telling = free[:1], free[:1]
    for place in free[1:]:
        if not clashes[place, exclusive].any():
            exclusive.append(place)
        if not clashes[place, telling].any():
            share = counts[telling].sum() / n_rows
            if -counts[place] * np.log1p(-min(share, 0.999)) >= _EXPECTED_CLASHES:
                telling.append(place)
    return exclusive if counts[exclusive].sum() == n_rows else telling


def _is_set(column: Column) -> np.ndarray:
    return np.isin(column.values, _SET)[column.codes]
