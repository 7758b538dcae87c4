"""Spellings that one cell leaves open and its column or table settles: decimal marks, day order, blanks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .canonical import DATE, MISSING, NUMBER, canonical_text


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

    decimal_comma: frozenset[bool]
    day_first: frozenset[bool]
    open_comma: bool = False
    open_date: bool = False
    small_whole: bool = False
    blank_words: bool = False

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Clues":
        text = "\n".join(cells)
        has_comma = "," in text
        marks = [True] if has_comma and _DECIMAL_COMMA.search(text) else []
        marks += [False] if (has_comma or "." in text) and _DECIMAL_POINT.search(text) else []
        dates = {(int(first), int(other)) for first, other in _SLASH_DATE.findall(text)}
        open_comma = has_comma and bool(_OPEN_COMMA.search(text))
        return cls(
            decimal_comma=frozenset(marks),
            day_first=frozenset(first > 12 for first, other in dates if (first > 12) != (other > 12)),
            open_comma=open_comma,
            open_date=any(first != other and max(first, other) <= 12 for first, other in dates),
            small_whole=open_comma and bool(_SMALL_WHOLE.search(text)),
            blank_words=not BLANK_WORDS.isdisjoint(map(str.strip, text.lower().split("\n"))),
        )


@dataclass(frozen=True)
class Convention:
    """How one column is spelled. `ambiguity` says what its table could not settle."""

    decimal_comma: bool | None = None
    day_first: bool | None = None
    words_for_blanks: bool = False
    ambiguity: str | None = None

    def read(self, cells: Sequence[str]) -> list[str]:
        texts = [canonical_text(cell, decimal_comma=self.decimal_comma, day_first=self.day_first) for cell in cells]
        return [MISSING if text in BLANK_WORDS else text for text in texts] if self.words_for_blanks else texts


def settle(columns: Sequence[Sequence[str]]) -> list[Convention]:
    """Each column's convention, from its distinct cells or, failing that, from the other columns'."""
    clues = [Clues.of(cells) for cells in columns]
    table = Clues(
        decimal_comma=frozenset().union(*(each.decimal_comma for each in clues)),
        day_first=frozenset().union(*(each.day_first for each in clues)),
    )
    return [_settle_column(cells, own, table) for cells, own in zip(columns, clues, strict=True)]


def _settle_column(cells: Sequence[str], own: Clues, table: Clues) -> Convention:
    decimal_comma = _agreed(own.decimal_comma or table.decimal_comma)
    if decimal_comma is None and own.small_whole:  # 987 beside 1,234
        decimal_comma = False
    convention = Convention(decimal_comma, _agreed(own.day_first or table.day_first))
    if own.open_comma and decimal_comma is None:
        return replace(convention, ambiguity=_OPEN_NUMBERS)
    if own.open_date and convention.day_first is None:
        return replace(convention, ambiguity=_OPEN_DATES)
    if own.blank_words:
        rest = set(convention.read(cells)) - BLANK_WORDS - {MISSING}
        typed = all(NUMBER.fullmatch(text) or DATE.fullmatch(text) or text in ("true", "false") for text in rest)
        return replace(convention, words_for_blanks=bool(rest) and typed)
    return convention


def _agreed(readings: frozenset[bool]) -> bool | None:
    return next(iter(readings)) if len(readings) == 1 else None
