"""Takes the rows that are no records out of a table, part by part, and notes where they were."""

from dataclasses import replace

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError
from tokenization_datumwise.canonical import canonical_name
from tokenization_datumwise.footers import SUMMARY, TOTALS
from tokenization_datumwise.non_records import REORDERED_HEADER, find_non_records, full_names
from tokenization_datumwise.table import Table, column_labels

from .source import Log


class Sieve:
    """Where a file has lines, such rows are left out. Elsewhere they are emptied, so that rows keep their places."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._n_rows = 0  # so far
        self._lines: list[np.ndarray] = []
        self._names: list[str] = []
        self._with_totals: set[int] = set()  # the columns in which earlier parts have `Total` as a value

    @property
    def lines(self) -> np.ndarray | None:
        return np.concatenate(self._lines) if self._lines else None

    def table(self, frame: pd.DataFrame, is_last: bool = True) -> Table:
        """The next part, as it was written."""
        table, kept = self._sift(frame, is_last)
        names = self._names + list(frame.columns[len(self._names) :])
        labels = [column.label for column in table.columns] if self._log.unit == "row" else column_labels(names)
        columns = [
            replace(column, label=label, name=canonical_name(name))
            for column, label, name in zip(table.columns, labels, names, strict=True)
        ]
        table = replace(table, columns=columns)
        if self._log.unit == "row":
            return table.empty_rows(np.flatnonzero(~kept))
        self._lines.append(frame.index.to_numpy()[kept])
        return table if kept.all() else table.take(np.flatnonzero(kept))

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The records of a whole table."""
        _, kept = self._sift(frame, is_last=True)
        if kept.all():
            return frame
        return frame[kept] if self._log.unit == "row" else frame[kept].set_axis(self._names, axis=1)

    def _sift(self, frame: pd.DataFrame, is_last: bool) -> tuple[Table, np.ndarray]:
        table, log = Table.as_written(frame), self._log
        numbers = self._n_rows + np.arange(len(frame)) if log.unit == "row" else frame.index.to_numpy()
        found = find_non_records(table.columns, numbers, starts=not self._n_rows, ends=is_last)
        if not self._n_rows:
            self._names = full_names(table.columns, list(frame.columns), found)
        self._n_rows += len(frame)

        kept = np.ones(len(frame), bool)
        for row, reason in found.items():
            if reason == REORDERED_HEADER:
                raise DatumwiseError(
                    f"{log.unit} {numbers[row]} is a second header, with the columns in another order: "
                    "save the two parts with the same order, or apart"
                )
            if reason != SUMMARY or not self._has_usual_total(table, row):
                kept[row], log.passed_over[int(numbers[row])] = False, reason
        if not is_last:
            self._with_totals |= {i for i, column in enumerate(table.columns) if not TOTALS.isdisjoint(column.values)}
        elif doubts := log.doubts.keys() - log.passed_over.keys():
            raise DatumwiseError(log.doubts[min(doubts)])
        return table, kept

    def _has_usual_total(self, table: Table, row: int) -> bool:
        columns = (table.columns[place] for place in self._with_totals)
        return any(column.values[column.codes[row]] in TOTALS for column in columns)
