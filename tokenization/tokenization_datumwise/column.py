"""A column of text, stored as its distinct values and a code per row."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from .canonical import DATE, MISSING, NUMBER, significant_digits
from .conventions import Convention
from .digits import Digits
from .numerals import read_numerals

BLANK_HASH = pd.util.hash_array(np.array([MISSING], object))[0]


class Digest(NamedTuple):
    """A run of a column's cells without their text: enough to choose columns and rows by."""

    kind: str
    codes: np.ndarray
    hashes: np.ndarray  # this and the next are by code
    words: np.ndarray  # 0 for a number
    whole_range: tuple[float, float] | None  # the least and the greatest, if all values are whole numbers


class AnyColumn(Protocol):
    """A column in memory or on disk."""

    @property
    def label(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def convention(self) -> Convention: ...
    def cell_hashes(self) -> np.ndarray: ...
    def digests(self) -> Iterable[Digest]: ...


@dataclass(frozen=True, eq=False)
class Column:
    """`values[codes]` are the cells. Canonical `values` are sorted, so they do not depend on the order of rows."""

    label: str  # what the user calls the column, unique in its table
    name: str  # what the model reads
    values: np.ndarray
    codes: np.ndarray
    convention: Convention = field(default_factory=Convention)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each distinct value as a float; NaN where it is no number."""
        numbers = read_numerals(self.values).numbers
        rest = np.flatnonzero(np.isnan(numbers))
        numbers[rest] = [float(text) if NUMBER.fullmatch(text) else np.nan for text in self.values[rest]]
        return numbers

    @cached_property
    def hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.values, categorize=False)

    @cached_property
    def quantities(self) -> np.ndarray:
        """Like `numbers`, with dates as seconds since 1970."""
        quantities = self.numbers.copy()
        rest = np.flatnonzero(np.isnan(quantities))
        for place, text in zip(rest.tolist(), self.values[rest].tolist(), strict=True):
            if DATE.fullmatch(text):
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

    @cached_property
    def digits(self) -> Digits:
        return Digits(self)

    def cell_hashes(self) -> np.ndarray:
        return self.hashes[self.codes]

    def digests(self) -> list[Digest]:
        return [Digest(self.kind, self.codes, self.hashes, *self._words_and_range)]

    @cached_property
    def _words_and_range(self) -> tuple[np.ndarray, tuple[float, float] | None]:
        words, text = np.zeros(len(self.values), np.int32), np.isnan(self.numbers)
        words[text] = [1 + value.count(" ") for value in self.values[text]]
        numbers = self.numbers[~text]
        whole = self.kind == "number" and (numbers % 1 == 0).all()
        return words, (numbers.min(), numbers.max()) if whole else None

    def read(self, convention: Convention) -> Column:
        """The canonical text of a column whose values are as they were written."""
        return replace(self, convention=convention).respell(convention.read(self.values))

    def respell(self, texts: Sequence[str]) -> Column:
        """The column with `texts` in place of its values. Values that become equal are merged."""
        order = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)
        values = np.array(texts, dtype=object)[order]
        new = np.ones(len(values), bool)
        new[1:] = values[1:] != values[:-1]
        places = np.empty(len(values), np.int32)
        places[order] = new.cumsum() - 1
        return replace(self, values=values[new], codes=places[self.codes])

    def take(self, rows: np.ndarray) -> Column:
        codes = self.codes[rows]
        is_used = np.zeros(len(self.values), bool)
        is_used[codes] = True
        if is_used.all():  # so whatever is known of the values holds on
            taken = Column(self.label, self.name, self.values, codes.astype(np.int32), self.convention)
            vars(taken).update(vars(self) | vars(taken))
            return taken
        used, places = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
        places[used] = np.arange(len(used))
        taken = Column(self.label, self.name, self.values[used], places[codes], self.convention)
        vars(taken).update(
            {key: vars(self)[key][used] for key in ("numbers", "hashes", "quantities") if key in vars(self)}
        )
        return taken
