"""Canonical text: one spelling for each cell, so that how a file was saved is no evidence."""

import math
import re
import unicodedata
from struct import Struct

import numpy as np
import pandas as pd

from .amounts import parse_amount
from .dates import date_text, parse_duration

MISSING = ""
# Missing among numbers or dates, and otherwise categories.
BLANK_WORDS = frozenset(["null", "none", "-", "--", "missing", "#null!", "#div/0!", "#value!"])

# "none" and "null" are absent on purpose: they are often real categories.
_SYNONYMS = {
    **dict.fromkeys(["", "?", ".", "na", "n/a", "nan", "-nan", "nat", "<na>", "#n/a", "\\n"], MISSING),
    **dict.fromkeys(["+inf", "infinity", "+infinity"], "inf"),
    "-infinity": "-inf",
}
NUMBER = re.compile(r"(?!0\d+$)[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII)  # 00501 is a code
DATE = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?", re.ASCII)

# Saves time only. What matches the group is canonical already.
_PLAIN_NUMBER = re.compile(r"((?!-0$)-?(?=.{1,10}$)(?:0|[1-9]\d*)(?:\.\d*[1-9])?)|-?\d+\.\d+", re.ASCII)
_FLOAT32 = Struct("f")
_LONGEST_DATE = 80  # characters, with the weekday and the zone in words
_DIGIT = re.compile(r"\d|-$|^-")  # or the dash that accountants write for zero


def canonical_name(name: object) -> str:
    """Text without its Unicode form, spacing or letter case."""
    text = str(name)
    if not text.isascii():
        text = text.encode(errors="replace").decode().replace("\ufeff", "")
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("\u2212", "-")
    return " ".join(text.lower().split())


def canonical_text(
    value: object, *, decimal_comma: bool | None = None, day_first: bool | None = None, year_first: bool = False
) -> str:
    """The one spelling of a cell.

    `1,234` and `01/02/2024` have two readings. They stay as written unless `decimal_comma` or `day_first` says which
    holds, so the result never depends on other cells. With `year_first`, `24/02/01` is in 2024.
    """
    if value is None or value is pd.NA:
        return MISSING
    if type(value) is str and not decimal_comma and (plain := _PLAIN_NUMBER.fullmatch(value)):
        return value if plain.lastindex else number_text(float(value))
    text = canonical_name(value)
    if not decimal_comma and NUMBER.fullmatch(text):
        return number_text(float(text))
    if text in _SYNONYMS:
        return _SYNONYMS[text]
    if text.isdigit():
        return number_text(float(text)) if NUMBER.fullmatch(text) else text
    if len(text) > _LONGEST_DATE or not _DIGIT.search(text):
        return text
    if date := date_text(text, day_first, year_first):
        return date
    number = parse_amount(text, decimal_comma)
    if number is None:
        number = parse_duration(text)
    return text if number is None else number_text(number)


def number_text(number: float) -> str:
    """At most 15 significant digits, no trailing zeros, and a widened float32 narrowed again."""
    text = f"{number + 0.0:.15g}"
    if len(text) > 10 and "." in text and 1e-37 < abs(number) < 1e15:
        number = float(text)
        (narrow,) = _FLOAT32.unpack(_FLOAT32.pack(number))
        if abs(narrow - number) <= 1e-14 * abs(number) and significant_digits(text) > 9:
            text = f"{float(str(np.float32(narrow))):.15g}"
    if "e" in text:
        number = float(text)
        if math.isinf(number):
            return str(number)
        if 1e-9 <= abs(number) < 1e21:
            return np.format_float_positional(number, trim="-")
    return text


def significant_digits(text: str) -> int:
    return len(text.partition("e")[0].replace(".", "").strip("-0"))
