"""Between a user's table and the plain matrix that generators model.

Gaps, dates, constants, keys, prose and columns with very many categories are dealt with here, once for all families.
"""

import string
from itertools import takewhile
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from tokenization_datumwise.canonical import MISSING, number_text
from tokenization_datumwise.choice import FREE_TEXT, KEYS, choose_columns
from tokenization_datumwise.column import Column
from tokenization_datumwise.table import Table

Habit = Literal["unrounded", "rounded", "clipped"]
MAX_CATEGORIES = 64


class Field(Protocol):
    """One column of the table, as any number of matrix columns."""

    encoded: list[np.ndarray]
    levels: list[int]

    def decode(self, block: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.Series: ...


class Codec:
    def __init__(self, frame: pd.DataFrame, max_discrete: int, rng: np.random.Generator) -> None:
        table = Table.of(frame)
        ignored = choose_columns(table).ignored
        self.names = frame.columns
        self.fields = [
            _field(column, cells, ignored.get(column.label), max_discrete, rng)
            for column, (_, cells) in zip(table.columns, frame.items(), strict=True)
        ]
        self.levels = np.array([levels for field in self.fields for levels in field.levels], int)
        self.gap_flags = np.array(  # which matrix columns say whether the number beside them is missing
            [isinstance(field, Number) and levels > 0 for field in self.fields for levels in field.levels], bool
        )
        encoded = [values for field in self.fields for values in field.encoded]
        self.matrix = np.array(encoded, float).reshape(len(encoded), len(frame)).T

    def decode(self, matrix: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.DataFrame:
        blocks = np.split(matrix, np.cumsum([len(field.levels) for field in self.fields])[:-1], axis=1)
        columns = [field.decode(block, habit, rng) for field, block in zip(self.fields, blocks, strict=True)]
        return pd.concat(columns, axis=1).set_axis(self.names, axis=1)


def round_like(numbers: np.ndarray, real: Column) -> list[str]:
    """The numbers' texts, with no more decimals or significant digits than the real column ever has."""
    decimals, digits = real.precision
    return [number_text(round(float(f"{number:.{digits}g}"), decimals)) for number in numbers.tolist()]


def _field(column: Column, cells: pd.Series, reason: str | None, max_discrete: int, rng: np.random.Generator) -> Field:
    n_values = (column.values != MISSING).sum()
    if reason in KEYS and n_values > 0.4 * (column.values[column.codes] != MISSING).sum():
        return Key(column, cells)
    if reason == FREE_TEXT:
        return Prose(column, cells)
    if column.kind in ("number", "date") and n_values > max(1, max_discrete):
        return Number(column, cells, rng)
    return Category(column, cells)


class Category:
    """The commonest values have a code each. The rest share one, and are drawn again by their frequencies."""

    def __init__(self, column: Column, cells: pd.Series) -> None:
        _, first, counts = np.unique(column.codes, return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable") if len(counts) > MAX_CATEGORIES else np.argsort(column.numbers)
        if column.kind in ("number", "date") and pd.api.types.is_string_dtype(cells):
            cells = pd.Series(column.values[column.codes])  # spelled like the generated numbers and dates beside them
        self.spellings, self.counts = cells.iloc[first[order]], counts[order]
        varies = len(counts) > 1
        self.encoded = [np.minimum(np.argsort(order), MAX_CATEGORIES - 1)[column.codes]] if varies else []
        self.levels = [min(len(counts), MAX_CATEGORIES)] if varies else []

    def decode(self, block: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.Series:
        codes = block[:, 0].astype(int) if self.levels else np.zeros(len(block), int)
        if len(rare := self.counts[MAX_CATEGORIES - 1 :]):
            pooled = codes == MAX_CATEGORIES - 1
            codes[pooled] += rng.choice(len(rare), pooled.sum(), p=rare / rare.sum())
        return self.spellings.iloc[codes].reset_index(drop=True)


class Number:
    """A number or a date. Gaps are filled with draws from the column and modelled as a category beside it."""

    def __init__(self, column: Column, cells: pd.Series, rng: np.random.Generator) -> None:
        self.column, self.as_text = column, cells.dtype.kind != "M"
        self.zone = getattr(cells.dtype, "tz", None)
        values = column.quantities[column.codes]
        gaps = np.isnan(values)
        values[gaps] = rng.choice(values[~gaps], gaps.sum())
        self.low, self.high, self.whole = values.min(), values.max(), bool((values % 1 == 0).all())
        self.tick = next((tick for tick in (86400, 3600, 60) if (values % tick == 0).all()), 1)  # of dates, in seconds
        self.encoded = [values, gaps] if gaps.any() else [values]
        self.levels = [0, 2][: len(self.encoded)]

    def decode(self, block: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.Series:
        values = block[:, 0].clip(self.low, self.high) if habit == "clipped" else block[:, 0]
        if self.column.kind == "date":
            seconds = (values.clip(-6e10, 2.5e11) / self.tick).round().astype(np.int64) * self.tick  # years 68 to 9892
            moments = pd.Series(seconds.astype("datetime64[s]"))
            if self.as_text:
                cells = moments.astype(str)
            else:
                cells = moments.dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else moments
        elif habit == "unrounded":
            cells = pd.Series(values)
        else:
            cells = pd.Series(np.array(round_like(values, self.column), float))
            cells = cells.astype("Int64") if self.whole and cells.abs().max() < 2**62 else cells
        return cells.mask(block[:, 1] == 1) if len(self.levels) > 1 else cells


class Key:
    """New identifiers in the shape of the real ones, none of which is repeated."""

    def __init__(self, column: Column, cells: pd.Series) -> None:
        self.encoded: list[np.ndarray] = []
        self.levels: list[int] = []
        self.next = None
        if column.kind == "number":
            top = np.nanmax(column.numbers)
            self.next = int(top) + 1 if abs(top) < 1e14 else 1
        self.models = cells[column.values[column.codes] != MISSING].astype(str).tolist()
        self.taken = set(self.models)
        shared = takewhile(lambda each: len(set(each)) == 1 and not each[0].isdigit(), zip(*self.models, strict=False))
        self.prefix = len(list(shared))

    def decode(self, block: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.Series:
        if self.next is None:
            return pd.Series(
                [self._invent(self.models[i], rng) for i in rng.integers(len(self.models), size=len(block))]
            )
        self.next += len(block)
        return pd.Series(np.arange(self.next - len(block), self.next))

    def _invent(self, model: str, rng: np.random.Generator) -> str:
        def redraw(character: str, draw: float) -> str:
            letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
            alphabet = string.digits if character.isdigit() else letters if character.isalpha() else character
            return alphabet[int(draw * len(alphabet))]

        key = model[: self.prefix] + "".join(map(redraw, model[self.prefix :], rng.random(len(model)), strict=False))
        while key in self.taken:
            key += str(rng.integers(10))
        self.taken.add(key)
        return key


class Prose:
    """Words drawn one by one from the whole column, so that nobody's sentence is repeated."""

    def __init__(self, column: Column, cells: pd.Series) -> None:
        self.encoded: list[np.ndarray] = []
        self.levels: list[int] = []
        gaps = column.values[column.codes] == MISSING
        texts = [[] if gap else str(cell).split() for cell, gap in zip(cells, gaps, strict=True)]
        self.lengths = [len(words) for words in texts]
        self.words = np.array([word for words in texts for word in words], dtype=object)

    def decode(self, block: np.ndarray, habit: Habit, rng: np.random.Generator) -> pd.Series:
        return pd.Series([" ".join(rng.choice(self.words, n)) or None for n in rng.choice(self.lengths, len(block))])
