"""Spellings that one cell leaves open and its column or table settles: decimal marks, day order, units, blanks."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from .canonical import BLANK_WORDS, DATE, MISSING, NUMBER, canonical_text
from .dates import NUMERIC_DATE
from .numerals import as_objects, canonical_numbers, read_numerals
from .units import ENOUGH_MEASURES, Units, bare_numbers, find_units

Parts = Callable[[], Iterable[Iterable[str]]]  # gives a column's distinct cells, for one run of its rows after another


def _number(body: str) -> re.Pattern[str]:
    return re.compile(rf"^[ (+$€£¥-]*(?:{body})(?:[eE][+-]?\d+)?[ )%$€£¥-]*$", re.MULTILINE)


def _mark(decimal: str, group: str, more: str) -> re.Pattern[str]:
    """A number that only makes sense with these decimal and grouping marks. `more` is a further pattern of them."""
    return _number(
        rf"\d+{decimal}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}){decimal}\d+"
        rf"|\d{{1,3}}(?:{group}\d{{3}})+{decimal}\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}}){{2,}}"
        rf"|{more}"
    )


_DECIMAL_COMMA = _mark(",", r"\.", r"\d{1,3}(?: \d{3})+,\d+")
_DECIMAL_POINT = _mark(r"\.", ",", r"[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?")  # in lakhs
_OPEN_COMMA, _SMALL_WHOLE = _number(r"[1-9]\d{0,2},\d{3}"), _number(r"\d{1,3}")
_NUMERIC_DATE = re.compile(rf"^ *(?:[A-Za-z]{{3,9}},? )?{NUMERIC_DATE}(?![\d-])", re.MULTILINE)
_NOT_OF_A_NUMBER = re.compile(r"[^\d\n.,+-]")
_OPEN_NUMBERS = "ambiguous numbers: the comma may mark decimals or thousands; save them without grouping"
_OPEN_DATES = "ambiguous dates: the day or the month may come first; save them as YYYY-MM-DD"
_MIXED_UNITS = "mixed units: {}; save the column in one unit"


@dataclass(frozen=True)
class Clues:
    """What some cells show about their spelling. Each set holds the readings that a cell proves."""

    decimal_comma: frozenset[bool] = frozenset()
    day_first: frozenset[bool] = frozenset()
    open_comma: bool = False
    open_date: bool = False
    blank_words: bool = False
    more_than_digits: bool = False
    short_date_ends: frozenset[tuple[int, int]] = frozenset()  # the first and last number of dates such as 24/02/01

    def join(self, other: Clues) -> Clues:
        return Clues(*(own | theirs for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @classmethod
    def of(cls, cells: Iterable[str]) -> Clues:
        text = "\n".join(cells)
        has_comma = "," in text
        marks = [True] if has_comma and _DECIMAL_COMMA.search(text) else []
        marks += [False] if (has_comma or "." in text) and _DECIMAL_POINT.search(text) else []
        dates = set(_NUMERIC_DATE.findall(text))
        starts = {(int(first), int(other)) for first, other, _ in dates}
        return cls(
            decimal_comma=frozenset(marks),
            day_first=frozenset(first > 12 for first, other in starts if (first > 12) != (other > 12) and first <= 31),
            open_comma=has_comma and bool(_OPEN_COMMA.search(text)),
            open_date=any(0 < first != other > 0 and max(first, other) <= 12 for first, other in starts),
            blank_words=not BLANK_WORDS.isdisjoint(map(str.strip, text.lower().split("\n"))),
            more_than_digits=bool(_NOT_OF_A_NUMBER.search(text)),
            short_date_ends=frozenset((int(first), int(last)) for first, _, last in dates if len(last) == 2),
        )

    @property
    def year_first(self) -> bool:
        """Whether the last numbers of short dates run through the days of a month, and the first ones do not."""
        firsts, lasts = ({ends[side] for ends in self.short_date_ends} for side in (0, 1))
        if not lasts or min(lasts) < 1 or max(lasts) > 31 or len(self.day_first) > 1 or False in self.day_first:
            return False
        no_days = sum(not 1 <= first <= 31 for first, _ in self.short_date_ends)
        if 10 * no_days > len(self.short_date_ends):  # more than a slip of the hand
            return True
        return max(lasts) >= 30 and len(lasts) > 2 * len(firsts) and min(firsts) > 1


@dataclass(frozen=True)
class Convention:
    """How one column is spelled. `ambiguity` says what its table could not settle."""

    decimal_comma: bool | None = None
    day_first: bool | None = None
    words_for_blanks: bool = False
    ambiguity: str | None = None
    year_first: bool = False
    units: Units | None = None

    def read(self, cells: Iterable[str]) -> list[str]:
        texts = as_objects(cells)
        texts, rest = (texts.copy(), np.arange(len(texts))) if self.decimal_comma else canonical_numbers(texts)
        texts[rest] = list(map(self._read_cell, texts[rest]))
        return texts.tolist()

    def _read_cell(self, cell: str) -> str:
        text = (self.units and self.units.read(cell, self.decimal_comma)) or canonical_text(
            cell, decimal_comma=self.decimal_comma, day_first=self.day_first, year_first=self.year_first
        )
        return MISSING if self.words_for_blanks and text in BLANK_WORDS else text


def settle(columns: Sequence[Parts], spread: Callable[..., Iterable[Any]] = map) -> list[Convention]:
    """Each column's convention, from its own cells or, failing that, from the other columns'. `spread` is a `map`."""
    surveys = list(spread(_survey, columns))
    table = reduce(Clues.join, (clues for clues, _ in surveys), Clues())
    return [_settle_column(parts, own, units, table) for parts, (own, units) in zip(columns, surveys, strict=True)]


def _survey(parts: Parts) -> tuple[Clues, Units | None]:
    clues = reduce(Clues.join, map(Clues.of, parts()))
    if clues.year_first:
        return replace(clues, day_first=frozenset(), open_date=False), None
    units = find_units(chain.from_iterable(map(_few_plain, parts()))) if clues.more_than_digits else None
    if units:
        clues = reduce(Clues.join, (Clues.of(bare_numbers(_few_plain(cells))) for cells in parts()), clues)
    return clues, units


def _few_plain(cells: Iterable[str]) -> np.ndarray:
    """The cells, with only the first of those that are plain numbers. The others would say nothing new about units."""
    cells = as_objects(cells)
    return np.delete(cells, np.flatnonzero(read_numerals(cells).is_plain)[ENOUGH_MEASURES:])


def _settle_column(parts: Parts, own: Clues, units: Units | None, table: Clues) -> Convention:
    decimal_comma, day_first = (
        _agreed(own.decimal_comma or table.decimal_comma),
        _agreed(own.day_first or table.day_first),
    )
    if units and units.mixed:
        return Convention(decimal_comma, day_first, ambiguity=_MIXED_UNITS.format(", ".join(units.mixed)))
    if own.open_comma and decimal_comma is None:
        if not any(_SMALL_WHOLE.search("\n".join(bare_numbers(cells) if units else cells)) for cells in parts()):
            return Convention(None, day_first, ambiguity=_OPEN_NUMBERS)
        decimal_comma = False  # 987 beside 1,234
    convention = Convention(decimal_comma, day_first, year_first=own.year_first, units=units)
    if own.open_date and day_first is None:
        return replace(convention, ambiguity=_OPEN_DATES)
    return replace(convention, words_for_blanks=own.blank_words and _is_typed(parts, convention))


def _is_typed(parts: Parts, convention: Convention) -> bool:
    """Whether a column has numbers, dates or truth values, and otherwise only words that can stand for a blank."""
    found = False
    for cells in parts():
        rest = set(convention.read(cells if convention.decimal_comma else _few_plain(cells))) - BLANK_WORDS - {MISSING}
        if not all(NUMBER.fullmatch(text) or DATE.fullmatch(text) or text in ("true", "false") for text in rest):
            return False
        found |= bool(rest)
    return found


def _agreed(readings: frozenset[bool]) -> bool | None:
    return next(iter(readings)) if len(readings) == 1 else None
