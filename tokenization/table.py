"""A table of canonical text, stored as each column's distinct values and a code per row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .canonical import DATE, MISSING, NUMBER, canonical_name, significant_digits
from .conventions import Convention, settle


@dataclass(frozen=True, eq=False)
class Column:
    """`values[codes]` are the cells. `values` are distinct and sorted, so they do not depend on the order of rows."""

    label: str  # what the user calls the column, unique in its table
    name: str  # what the model reads
    values: np.ndarray
    codes: np.ndarray
    convention: Convention = field(default_factory=Convention)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each distinct value as a float; NaN where it is no number."""
        return np.array([float(text) if NUMBER.fullmatch(text) else np.nan for text in self.values])

    @cached_property
    def hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.values, categorize=False)

    @cached_property
    def quantities(self) -> np.ndarray:
        """Like `numbers`, with dates as seconds since 1970."""
        quantities = self.numbers.copy()
        for place in np.flatnonzero(np.isnan(quantities)):
            if DATE.fullmatch(text := self.values[place]):
                with suppress(ValueError):
                    quantities[place] = datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        return quantities

    @cached_property
    def kind(self) -> str:
        """`empty`, `number`, `date` or `text`."""
        present = self.values != MISSING
        if not present.any():
            return "empty"
        if np.isfinite(self.numbers[present]).all():
            return "number"
        return "date" if np.isnan(self.numbers).all() and np.isfinite(self.quantities[present]).all() else "text"

    @cached_property
    def precision(self) -> tuple[int, int]:
        """The most decimals, and the most significant digits, that a number in the column has."""
        texts = self.values[np.isfinite(self.numbers)]
        decimals = max(-int(Decimal(text).as_tuple().exponent) for text in ("0", *texts))
        return decimals, max(1, *map(significant_digits, texts))

    def respell(self, texts: Sequence[str]) -> "Column":
        """The column with `texts` in place of its values. Values that become equal are merged."""
        values = np.array(sorted(set(texts)), dtype=object)
        places = pd.Index(values, dtype=object).get_indexer(pd.Index(texts, dtype=object)).astype(np.int32)
        return replace(self, values=values, codes=places[self.codes])

    def take(self, rows: np.ndarray) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        taken = replace(self, values=self.values[used], codes=codes.astype(np.int32))
        vars(taken).update(
            {key: vars(self)[key][used] for key in ("numbers", "hashes", "quantities") if key in vars(self)}
        )
        return taken


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    n_rows: int
    ignored: dict[str, str] = field(default_factory=dict)  # label of a column that was left out -> why

    @classmethod
    def of(cls, data: Any, conventions: Mapping[str, Convention] | None = None) -> "Table":
        """Convert a frame, Arrow table, dataset, dict of columns or list of rows.

        Without `conventions` by column label, the data is taken as a whole table, which settles its own.
        """
        if isinstance(data, cls):
            return data
        frame = as_frame(data)
        labels, factors = _labels(frame.columns), [_factorize(cells) for _, cells in frame.items()]
        if conventions is None:
            conventions = dict(zip(labels, settle([spellings for _, spellings in factors]), strict=True))
        columns = []
        for label, name, (codes, spellings) in zip(labels, frame.columns, factors, strict=True):
            convention = conventions.get(label, Convention())
            as_written = Column(label, canonical_name(name), np.array(spellings, dtype=object), codes, convention)
            columns.append(as_written.respell(convention.read(spellings)))
        return cls(columns, len(frame))

    @property
    def codes(self) -> np.ndarray:
        """[rows, columns]"""
        return np.array([column.codes for column in self.columns], np.int32).reshape(len(self.columns), self.n_rows).T

    def row_hashes(self) -> np.ndarray:
        """64 bits of each row's content, the same in any table that has these columns in this order."""
        hashes = np.zeros(self.n_rows, np.uint64)
        for column in self.columns:
            hashes = pd.util.hash_array(hashes + column.hashes[column.codes])
        return hashes

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(self.n_rows, bool)
        for column in self.columns:
            blank &= (column.values == MISSING)[column.codes]
        return blank

    def take(self, rows: np.ndarray) -> "Table":
        return replace(self, columns=[column.take(rows) for column in self.columns], n_rows=len(rows))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({column.label: column.values[column.codes] for column in self.columns}, dtype=object)


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "collect_schema"):  # Polars, whose lazy frames have no other way out
        return data.lazy().collect().to_pandas()
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if hasattr(data, "read_pandas"):
        return data.read_pandas()
    if isinstance(data, Mapping):
        if any(hasattr(cells, "column_names") for cells in data.values()):
            raise TypeError(f"expected one table: choose among the splits {', '.join(map(str, data))}")
        return pd.DataFrame(
            {name: pd.Series(cells, dtype=getattr(cells, "dtype", object)) for name, cells in data.items()}
        )
    if (
        isinstance(data, Sequence)
        and not isinstance(data, str | bytes)
        and all(isinstance(row, Mapping) for row in data)
    ):
        return pd.DataFrame(list(data), dtype=object)
    raise TypeError(f"expected a DataFrame, Arrow table, dataset or list of dicts, not {type(data).__name__}")


def _factorize(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes into the distinct spellings of a column. A missing cell has code -1, which picks the last spelling."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        cells = cells.map(str, na_action="ignore")  # True equals 1, and a list has no hash
    codes, distinct = pd.factorize(cells)
    spellings = list(map(str, distinct.to_numpy() if distinct.dtype.kind == "f" else distinct.tolist()))
    return codes, spellings + [MISSING] * bool((codes < 0).any())


def _labels(names: Sequence[object]) -> list[str]:
    """Names as given, with the position added where one is blank or repeated."""
    texts = [str(name).strip() for name in names]
    counts = Counter(texts)
    return [
        text if text and counts[text] == 1 else f"{text} (column {place})".strip()
        for place, text in enumerate(texts, start=1)
    ]
