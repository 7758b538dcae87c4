"""What was done to a table after it was made, and how to read the table beneath.

People add totals, join, encode and fill in real and synthetic tables alike, so none of that is evidence. Only a rule
that holds without exception is undone. One that almost holds stays for the statistics to see.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from .canonical import MISSING
from .choice import choose_columns
from .derived import find_lookups, find_monotone
from .formulas import find_formulas, find_operations
from .joins import MIN_RECORDS, find_joined_columns
from .one_hot import OneHotGroup, find_one_hot_groups
from .placeholders import find_placeholders
from .sampling import distinct_rows, draw_rows, in_stable_order
from .table import AnyTable, Table

JOINED = "it tells apart the copies that a join made of each row"
FOLDED = "one-hot, read as one column with the rest of its group"

_SCOUTED_ROWS = 2000
_MIN_ROWS = 20  # with fewer, any rule may hold by chance
_MIN_COLUMNS = 3  # that a verdict needs


@dataclass(frozen=True)
class Edits:
    set_aside: dict[str, str] = field(default_factory=dict)  # a column's label -> why
    placeholders: dict[str, dict[str, str]] = field(default_factory=dict)  # a column's label -> value -> what it is
    groups: list[OneHotGroup] = field(default_factory=list)

    @property
    def joined(self) -> bool:
        return JOINED in self.set_aside.values()

    def sources(self, table: AnyTable) -> list[str]:
        """The labels of the table's columns that `undo` reads."""
        members = {label for group in self.groups for label in group.members}
        return [each.label for each in table.columns if each.label in members or each.label not in self.set_aside]

    def undo(self, rows: Table) -> Table:
        """The rows with placeholders as gaps and one-hot groups folded. Doing it again changes nothing."""
        labels = {column.label for column in rows.columns}
        columns = [group.fold(rows) for group in self.groups if labels.issuperset(group.members)]
        for column in rows.columns:
            if gaps := self.placeholders.get(column.label):
                column = column.respell([MISSING if value in gaps else value for value in column.values])
            if column.label not in self.set_aside:
                columns.append(column)
        return replace(rows, columns=columns, ignored=rows.ignored | self.set_aside)

    def describe(self) -> list[str]:
        """What was undone besides leaving columns out."""
        lines = ["rows that a join has multiplied count once"] if self.joined else []
        for label, gaps in sorted(self.placeholders.items()):
            lines += [f"{value} in `{label}` is read as a gap: it looks like {what}" for value, what in gaps.items()]
        return lines


@np.errstate(all="ignore")
def find_edits(table: AnyTable) -> Edits:
    plain = _Search(table, {})
    joined: list[str] = []
    rest = Edits(dict.fromkeys(plain.derived, "")).sources(table)  # a derived column would pass for a record's own
    while found := find_joined_columns(table.select([label for label in rest if label not in joined])):
        joined += found
    if n_varying := len(joined):
        joined += [label for label, sources in plain.derived.items() if not set(sources).isdisjoint(joined)]
        collapsed = _Search(table, dict.fromkeys(joined, JOINED))
        edits = collapsed.finish()
        # With fewer, the "record" is just one category and its attributes.
        enough = collapsed.n_left >= _MIN_COLUMNS or n_varying == 1
        if enough and distinct_rows(collapsed.rows).n_rows >= MIN_RECORDS:
            return edits
    return plain.finish()


class _Search:
    """The edits within a table's columns, on a sample of its distinct rows. Lookups are sought last, in `finish`."""

    def __init__(self, table: AnyTable, set_aside: dict[str, str]) -> None:
        table = table.select(Edits(set_aside).sources(table))
        self.rows = table.take(draw_rows(table, _SCOUTED_ROWS, most_repeats=1))
        self.edits = Edits(set_aside)
        self.derived: dict[str, list[str]] = {}
        if self.rows.n_rows < _MIN_ROWS:
            return
        if self.rows.n_rows < min(table.n_rows, _SCOUTED_ROWS):  # repeated rows hide that a key is unique
            set_aside = set_aside | choose_columns(replace(self.rows, ignored={})).ignored
            self.rows = Edits(set_aside).undo(self.rows)
        placeholders = {column.label: found for column in self.rows.columns if (found := find_placeholders(column))}
        groups = find_one_hot_groups(self.rows)
        folded = {label: FOLDED for group in groups for label in group.members}
        self.edits = Edits(set_aside | folded, placeholders, groups)
        self.rows = in_stable_order(self.edits.undo(self.rows))
        self.derived |= find_operations(self.rows)
        self.derived |= {label: [source] for label, source in find_monotone(_without(self.rows, self.derived)).items()}
        self.derived |= find_formulas(_without(self.rows, self.derived))

    @property
    def n_left(self) -> int:
        return len(self.rows.columns) - len(self.derived)

    def finish(self) -> Edits:
        if self.rows.n_rows >= _MIN_ROWS:
            lookups = find_lookups(_without(self.rows, self.derived))
            self.derived |= {label: [source] for label, source in lookups.items()}
        derived = list(self.derived)[: max(0, len(self.rows.columns) - _MIN_COLUMNS)]
        reasons = {label: f"it follows from {_listed(self.derived[label])}" for label in derived}
        for group in self.edits.groups:
            if reason := reasons.pop(group.label, None):
                reasons |= dict.fromkeys(group.members, reason)
        return Edits(
            self.edits.set_aside | reasons,
            {label: gaps for label, gaps in self.edits.placeholders.items() if label not in derived},
            [group for group in self.edits.groups if group.label not in derived],
        )


def _without(rows: Table, labels: dict[str, list[str]]) -> Table:
    return rows.select([column.label for column in rows.columns if column.label not in labels])


def _listed(labels: list[str]) -> str:
    names = [f"`{label}`" for label in sorted(labels)]
    return ", ".join(names) if len(names) <= 4 else f"{', '.join(names[:3])} and {len(names) - 3} more"
