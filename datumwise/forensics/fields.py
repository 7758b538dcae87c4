"""A table's columns as the tests read them. Those of a long table stay on disk, and are loaded one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from datumwise.tables.storage import DiskList, Scratch, StoredColumn
from tokenization_datumwise.choice import FREE_TEXT, KEYS, Census, reason_to_ignore
from tokenization_datumwise.column import BLANK_HASH, AnyColumn, Column
from tokenization_datumwise.table import AnyTable, Table

MAX_FIELDS = 100  # some tests compare columns in pairs
UNROUNDED = 10  # a number with this many decimals was not rounded at all
MIXER = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing
_NUMERIC_SHARE = 0.9  # of a column's cells; the others, such as "<0.5", then count as missing
_MAX_SERIAL = 0.5
_MEASURE_VALUES = 12  # more than a rating scale has


@dataclass(frozen=True)
class Cells:
    """A column's cells. Numbers and dates are coded in rising order."""

    codes: np.ndarray  # by row; -1 where the cell is missing
    counts: np.ndarray  # this and the next two are by code
    values: np.ndarray  # NaN for text; dates in seconds
    decimals: np.ndarray

    def by_row(self, by_code: np.ndarray, missing: Any) -> np.ndarray:
        return np.append(by_code, np.array(missing, by_code.dtype))[self.codes]

    def numbers(self) -> np.ndarray:
        return self.by_row(self.values, np.nan)

    def quantiles(self) -> np.ndarray:
        """By code."""
        return (self.counts.cumsum() - self.counts / 2) / self.counts.sum()

    def ranks(self) -> np.ndarray:
        """Each cell's quantile in the column, or NaN."""
        return self.by_row(self.quantiles(), np.nan)

    def changes(self, lag: int = 1) -> np.ndarray:
        """By row: whether the cell differs from the one above. One that is carried over was not measured anew."""
        return np.concatenate([np.ones(lag, bool), self.codes[lag:] != self.codes[:-lag]])

    def bits(self) -> np.ndarray:
        """By code: how surprising it is that another row has the value too."""
        return np.log2(len(self.codes) / np.maximum(self.counts - 1, 1)).astype(np.float32)

    def entropy(self) -> float:
        shares = self.counts / self.counts.sum()
        return float(-(shares * np.log2(shares)).sum())

    def quantile(self, level: float) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), level * self.counts.sum())])


@dataclass(frozen=True, eq=False)
class Field:
    label: str
    name: str  # the label in canonical form
    place: int  # among the table's columns
    kind: str  # `number`, `date` or `text`
    is_key: bool  # an identifier, a row number or free text
    n_cells: int
    n_distinct: int
    entropy: float  # in bits
    decimals: int  # nine in ten cells have no more
    serial: float  # the correlation of each cell's rank with that of the cell above
    steps: float  # how many units of the last digit lie between the quartiles
    shelf: Sequence[Cells]
    slot: int

    def load(self) -> Cells:
        return self.shelf[self.slot]

    @property
    def is_number(self) -> bool:
        return self.kind == "number" and not self.is_key

    @property
    def is_unordered(self) -> bool:
        """Whether a value says little about the next, unlike a code, a clock or a sensor's reading."""
        return self.serial < _MAX_SERIAL

    @property
    def is_measure(self) -> bool:
        """Whether it holds amounts or measurements, and not codes or ratings."""
        return self.is_number and self.n_distinct >= min(_MEASURE_VALUES, 0.8 * self.n_cells) > 2


def read_fields(table: AnyTable, skip: Sequence[str] = ()) -> list[Field]:
    """The first columns whose values vary, except those whose labels are in `skip`."""
    shelf: Any = [] if isinstance(table, Table) else DiskList(Scratch())
    fields: list[Field] = []
    for place, column in enumerate(table.columns):
        if column.label in skip or len(fields) == MAX_FIELDS:
            continue
        census = Census(column)
        if census.n_distinct < 2:
            continue
        cells = read_cells(column)
        if len(cells.counts) < 2:
            continue
        kind = "text" if np.isnan(cells.values[0]) else "date" if census.kind == "date" else "number"
        decimals = int(np.searchsorted(np.bincount(cells.decimals, cells.counts).cumsum(), 0.9 * cells.counts.sum()))
        shelf.append(cells)
        fields.append(
            Field(
                label=column.label,
                name=column.name,
                place=place,
                kind=kind,
                is_key=reason_to_ignore(column, census) in (*KEYS, FREE_TEXT),
                n_cells=int(cells.counts.sum()),
                n_distinct=len(cells.counts),
                entropy=cells.entropy(),
                decimals=decimals,
                steps=(cells.quantile(0.75) - cells.quantile(0.25)) * 10**decimals if kind == "number" else 0,
                serial=_serial_correlation(cells),
                shelf=shelf,
                slot=len(fields),
            )
        )
    return fields


def differences(fields: list[Field]) -> list[Field]:
    """For each column of rounded numbers, a column of each cell minus the one above."""
    shelf: Any = [] if all(isinstance(field.shelf, list) for field in fields) else DiskList(Scratch())
    found = []
    for slot, field in enumerate(fields):
        shelf.append(cells := _code_numbers(np.diff(field.load().numbers(), prepend=np.nan).round(UNROUNDED - 2) + 0.0))
        found.append(replace(field, n_distinct=len(cells.counts), entropy=cells.entropy(), shelf=shelf, slot=slot))
    return found


def _serial_correlation(cells: Cells) -> float:
    ranks = np.nan_to_num(cells.ranks() - 0.5)
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks))


def read_cells(column: AnyColumn) -> Cells:
    assert isinstance(column, Column | StoredColumn)
    hashes = column.cell_hashes()
    numbers = column.quantities[column.codes] if isinstance(column, Column) else column.cell_quantities()
    present, numeric = hashes != BLANK_HASH, np.isfinite(numbers)
    if numeric.sum() >= _NUMERIC_SHARE * present.sum():
        return _code_numbers(numbers)
    codes = np.full(len(hashes), -1, np.int32)
    codes[present], distinct = pd.factorize(hashes[present])
    counts = np.bincount(codes[present]).astype(np.int32)
    return Cells(codes, counts, np.full(len(distinct), np.nan), np.zeros(len(distinct), np.int8))


def _code_numbers(numbers: np.ndarray) -> Cells:
    codes, known = np.full(len(numbers), -1, np.int32), np.isfinite(numbers)
    values, codes[known], counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    return Cells(codes, counts.astype(np.int32), values, count_decimals(values))


def count_decimals(values: np.ndarray) -> np.ndarray:
    """The decimals that each number needs, up to `UNROUNDED`."""
    decimals, rest = np.zeros(len(values), np.int8), np.flatnonzero(values % 1)
    for places in range(1, UNROUNDED + 1):
        decimals[rest] = places
        scaled = values[rest] * 10.0**places
        rest = rest[np.abs(scaled - np.rint(scaled)) > 1e-15 * np.abs(scaled)]
    return decimals
