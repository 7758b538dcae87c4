"""Canonical text: one spelling for each cell, so that how a file was saved is no evidence."""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from struct import Struct

import numpy as np
import pandas as pd

MISSING = ""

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
_DRESSED_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[+-]?)[$€£¥]? ?(?P<late_sign>-?)(?P<body>\d[\d.,' ]*?|[.,]\d+)(?P<exponent>e[+-]?\d+)?"
    r"(?P<last_sign>-?) ?(?P<unit>[%$€£¥]?)(?(open)\))",
    re.ASCII,
)
_POINT_STYLE = re.compile(r"(?:[1-9]\d{0,2}(?:[,' ]\d{3})+|\d*)(?:\.\d*)?")
_COMMA_STYLE = re.compile(r"(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,\d+)?")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)?(?: ?(?:z|utc|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?))?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATE_FORMS = [
    re.compile(day + _TIME, re.ASCII)
    for day in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        rf"(?P<first>\d\d?)(?:/(?=\d\d?/)|-(?=\d\d?-\d{{4}}))(?P<other>\d\d?)[-/]{_YEAR}",
        rf"(?P<day>\d\d?)[- ]?{_MONTH}[- ]?{_YEAR}",
        rf"{_MONTH} (?P<day>\d\d?),? {_YEAR}",
    )
]


def canonical_name(name: object) -> str:
    """Text without its Unicode form, spacing or letter case."""
    text = str(name)
    if not text.isascii():
        text = text.encode(errors="replace").decode().replace("\ufeff", "")
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("\u2212", "-")
    return " ".join(text.lower().split())


def canonical_text(value: object, *, decimal_comma: bool | None = None, day_first: bool | None = None) -> str:
    """The one spelling of a cell.

    `1,234` and `01/02/2024` have two readings. They stay as written unless `decimal_comma` or `day_first` says which
    holds, so the result never depends on other cells.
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
    if len(text) > 48 or text.isalpha() or text.isdigit():
        return number_text(float(text)) if NUMBER.fullmatch(text) else text
    return _date_text(text, day_first) or _dressed_number_text(text, decimal_comma) or text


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


def _dressed_number_text(text: str, decimal_comma: bool | None) -> str | None:
    """Read a number as a spreadsheet shows it: grouped, with a decimal comma, a currency or a percent sign."""
    match = _DRESSED_NUMBER.fullmatch(text)
    if not match:
        return None
    body = match["body"]
    as_point = re.sub("[,' ]", "", body) if _POINT_STYLE.fullmatch(body) else None
    as_comma = re.sub("[.' ]", "", body).replace(",", ".") if _COMMA_STYLE.fullmatch(body) else None
    if as_point and as_comma and decimal_comma is None and "," in body:
        return None
    digits = (as_comma or as_point) if decimal_comma else (as_point or as_comma)
    if not digits:
        return None
    number = float(digits + (match["exponent"] or ""))
    if match["open"] or "-" in match.group("sign", "late_sign", "last_sign"):
        number = -number
    return number_text(number / 100 if match["unit"] == "%" else number)


def _date_text(text: str, day_first: bool | None) -> str | None:
    """ISO 8601 in UTC, without the time at midnight."""
    match = next(filter(None, (form.fullmatch(text) for form in _DATE_FORMS)), None)
    if not match:
        return None
    parts = match.groupdict(default="0")
    if "first" in parts:
        first, other = int(parts["first"]), int(parts["other"])
        if day_first is None and first != other and max(first, other) <= 12:
            return None
        day, month = (first, other) if first > 12 or (day_first and other <= 12) else (other, first)
    else:
        day = int(parts["day"])
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"]) + 1
    year, hour = int(parts["year"]), int(parts["hour"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # the POSIX rule
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    zone = timedelta(hours=abs(int(parts["zone"])), minutes=int(parts["zone_minute"]))
    try:
        moment = datetime(year, month, day, hour, int(parts["minute"]), int(parts["second"]))
        moment += zone if parts["zone"].startswith("-") else -zone
    except (ValueError, OverflowError):
        return None
    fraction = parts["fraction"].rstrip("0")
    return f"{moment}.{fraction}" if fraction else str(moment).removesuffix(" 00:00:00")
