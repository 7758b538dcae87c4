"""Tables of canonical text."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from .canonical import MISSING, canonical_name
from .column import BLANK_HASH, AnyColumn, Column
from .conventions import Convention, settle
from .frames import as_frame, factorize
from .non_records import find_non_records, full_names


@dataclass(frozen=True, eq=False)
class AnyTable[ColumnType: AnyColumn](ABC):
    """A table in memory or on disk. Only a few numbers for each row are ever at hand for the whole of it."""

    columns: list[ColumnType]
    n_rows: int
    ignored: dict[str, str] = field(default_factory=dict)  # label of a column that was left out -> why

    @abstractmethod
    def take(self, rows: np.ndarray) -> Table:
        """These rows, in memory."""

    def select(self, labels: Sequence[str]) -> Self:
        columns = {column.label: column for column in self.columns}
        return self if list(columns) == list(labels) else replace(self, columns=[columns[label] for label in labels])

    def row_hashes(self) -> np.ndarray:
        """64 bits of each row's content, the same in any table that has these columns in this order."""
        return self._row_hashes

    @cached_property
    def _row_hashes(self) -> np.ndarray:
        hashes = np.zeros(self.n_rows, np.uint64)
        for column in self.columns:
            hashes += column.cell_hashes()
            hashes = pd.util.hash_array(hashes)
        return hashes

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(self.n_rows, bool)
        for column in self.columns:
            if blank.any():
                blank &= column.cell_hashes() == BLANK_HASH
        return blank


@dataclass(frozen=True, eq=False)
class Table(AnyTable[Column]):
    columns: list[Column]

    @classmethod
    def of(cls, data: Any, conventions: Mapping[str, Convention] | None = None) -> Table:
        """Convert a frame, Arrow table, dataset, dict of columns or list of rows.

        Without `conventions` by column label, the data is taken as a whole table, which settles its own. Its rows
        that are no records, such as totals, are emptied.
        """
        if isinstance(data, cls):
            return data
        frame = as_frame(data)
        table = cls.as_written(frame)
        if conventions is None and (found := find_non_records(table.columns)):
            names = map(canonical_name, full_names(table.columns, list(frame.columns), found))
            columns = [replace(column, name=name) for column, name in zip(table.columns, names, strict=True)]
            table = replace(table, columns=columns).empty_rows(np.array(list(found)))
        return table.read(conventions)

    @classmethod
    def as_written(cls, frame: pd.DataFrame) -> Table:
        """With each cell's own spelling."""
        names, columns = list(frame.columns), []
        for label, name, (_, cells) in zip(column_labels(names), names, frame.items(), strict=True):
            columns.append(Column(label, canonical_name(name), *factorize(cells)))
        return cls(columns, len(frame))

    def read(self, conventions: Mapping[str, Convention] | None = None) -> Table:
        """The canonical text of a table from `as_written`."""
        if conventions is None:
            found = settle([partial(list, [column.values]) for column in self.columns])
        else:
            found = [conventions.get(column.label, Convention()) for column in self.columns]
        return replace(self, columns=list(map(Column.read, self.columns, found, strict=True)))

    @property
    def codes(self) -> np.ndarray:
        """[rows, columns]"""
        return np.array([column.codes for column in self.columns], np.int32).reshape(len(self.columns), self.n_rows).T

    def take(self, rows: np.ndarray) -> Table:
        return replace(self, columns=[column.take(rows) for column in self.columns], n_rows=len(rows))

    def empty_rows(self, rows: np.ndarray) -> Self:
        """A table from `as_written` with nothing in these rows."""
        if not len(rows):
            return self
        columns = []
        for column in self.columns:
            codes = column.codes.copy()
            codes[rows] = len(column.values)
            emptied = replace(column, values=np.append(column.values, np.array([MISSING], object)), codes=codes)
            columns.append(emptied.take(np.arange(self.n_rows)))  # without the values that only these rows had
        return replace(self, columns=columns)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({column.label: column.values[column.codes] for column in self.columns}, dtype=object)


def column_labels(names: Sequence[object]) -> list[str]:
    """Names as given, with the position added where one is blank or repeated."""
    texts = [str(name).encode(errors="replace").decode().strip() for name in names]
    counts = Counter(texts)
    return [
        text if text and counts[text] == 1 else f"{text} (column {place})".strip()
        for place, text in enumerate(texts, start=1)
    ]
