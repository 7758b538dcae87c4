"""Spellings that one cell leaves open and its column or table settles: decimal marks, day order, blanks."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from .canonical import DATE, MISSING, NUMBER, canonical_text

Parts = Callable[[], Iterable[Iterable[str]]]  # gives a column's distinct cells, for one run of its rows after another


def _number(body: str) -> re.Pattern[str]:
    return re.compile(rf"^[ (+$€£¥-]*(?:{body})(?:[eE][+-]?\d+)?[ )%$€£¥-]*$", re.MULTILINE)


def _mark(decimal: str, group: str) -> re.Pattern[str]:
    """A number that only makes sense with these decimal and grouping marks."""
    return _number(
        rf"\d+{decimal}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}){decimal}\d+"
        rf"|\d{{1,3}}(?:{group}\d{{3}})+{decimal}\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}}){{2,}}"
    )


_DECIMAL_COMMA, _DECIMAL_POINT = _mark(",", r"\."), _mark(r"\.", ",")
_OPEN_COMMA, _SMALL_WHOLE = _number(r"[1-9]\d{0,2},\d{3}"), _number(r"\d{1,3}")
_SLASH_DATE = re.compile(r"^ *(\d\d?)(?:/(?=\d\d?/)|-(?=\d\d?-\d{4}))(\d\d?)[-/]\d\d", re.MULTILINE)
BLANK_WORDS = frozenset(["null", "none", "-", "--", "missing", "#null!", "#div/0!", "#value!"])
_OPEN_NUMBERS = "ambiguous numbers: the comma may mark decimals or thousands; save them without grouping"
_OPEN_DATES = "ambiguous dates: the day or the month may come first; save them as YYYY-MM-DD"


@dataclass(frozen=True)
class Clues:
    """What some cells show about their spelling. Each set holds the readings that a cell proves."""

    decimal_comma: frozenset[bool] = frozenset()
    day_first: frozenset[bool] = frozenset()
    open_comma: bool = False
    open_date: bool = False
    blank_words: bool = False

    def join(self, other: "Clues") -> "Clues":
        return Clues(*(own | theirs for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Clues":
        text = "\n".join(cells)
        has_comma = "," in text
        marks = [True] if has_comma and _DECIMAL_COMMA.search(text) else []
        marks += [False] if (has_comma or "." in text) and _DECIMAL_POINT.search(text) else []
        dates = {(int(first), int(other)) for first, other in _SLASH_DATE.findall(text)}
        return cls(
            decimal_comma=frozenset(marks),
            day_first=frozenset(first > 12 for first, other in dates if (first > 12) != (other > 12)),
            open_comma=has_comma and bool(_OPEN_COMMA.search(text)),
            open_date=any(first != other and max(first, other) <= 12 for first, other in dates),
            blank_words=not BLANK_WORDS.isdisjoint(map(str.strip, text.lower().split("\n"))),
        )


@dataclass(frozen=True)
class Convention:
    """How one column is spelled. `ambiguity` says what its table could not settle."""

    decimal_comma: bool | None = None
    day_first: bool | None = None
    words_for_blanks: bool = False
    ambiguity: str | None = None

    def read(self, cells: Iterable[str]) -> list[str]:
        texts = [canonical_text(cell, decimal_comma=self.decimal_comma, day_first=self.day_first) for cell in cells]
        return [MISSING if text in BLANK_WORDS else text for text in texts] if self.words_for_blanks else texts


def settle(columns: Sequence[Parts]) -> list[Convention]:
    """Each column's convention, from its own cells or, failing that, from the other columns'."""
    clues = [reduce(Clues.join, map(Clues.of, parts())) for parts in columns]
    table = reduce(Clues.join, clues, Clues())
    return [_settle_column(parts, own, table) for parts, own in zip(columns, clues, strict=True)]


def _settle_column(parts: Parts, own: Clues, table: Clues) -> Convention:
    decimal_comma = _agreed(own.decimal_comma or table.decimal_comma)
    if own.open_comma and decimal_comma is None:
        if not any(_SMALL_WHOLE.search("\n".join(cells)) for cells in parts()):
            return Convention(None, _agreed(own.day_first or table.day_first), ambiguity=_OPEN_NUMBERS)
        decimal_comma = False  # 987 beside 1,234
    convention = Convention(decimal_comma, _agreed(own.day_first or table.day_first))
    if own.open_date and convention.day_first is None:
        return replace(convention, ambiguity=_OPEN_DATES)
    return replace(convention, words_for_blanks=own.blank_words and _is_typed(parts, convention))


def _is_typed(parts: Parts, convention: Convention) -> bool:
    """Whether a column has numbers, dates or truth values, and otherwise only words that can stand for a blank."""
    found = False
    for cells in parts():
        rest = set(convention.read(cells)) - BLANK_WORDS - {MISSING}
        if not all(NUMBER.fullmatch(text) or DATE.fullmatch(text) or text in ("true", "false") for text in rest):
            return False
        found |= bool(rest)
    return found


def _agreed(readings: frozenset[bool]) -> bool | None:
    return next(iter(readings)) if len(readings) == 1 else None
