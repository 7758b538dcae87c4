"""Dates, times of day and durations, as programs and people write them.

All text here is in lower case, with single spaces.
"""

import re
from datetime import datetime, timedelta

MINUTE, HOUR, DAY = 60, 3600, 86400  # in seconds
_FIRST_SHORT_YEAR = 69  # as in POSIX, 69 is 1969 and 68 is 2068

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# Hours ahead of UTC: the zones of RFC 2822, and some others whose abbreviation has one common meaning.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONES |= {"pst": -8, "pdt": -7, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3}
_ZONES |= {"sast": 2, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_CLOCK = (
    r"(?P<hour>\d\d?)(?P<mark>[:.]?)(?P<minute>\d\d)(?:(?P=mark)(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONES)}))?"
    r"(?: ?(?P<offset>[+-]\d\d?):?(?P<offset_minute>\d\d)?(?: [a-z]{3,4}| \([a-z ]+\)|\[[a-z_/]+\])?)?"
)
_TIME = rf"(?:(?:[t:_]|,? |,? at |-(?=\d\d\.)){_CLOCK})?"
# Three numbers whose order the cell does not say. With dots, the day is first, and 1.2.10 is a version.
NUMERIC_DATE = r"(?P<first>\d\d?)(?:/(?=\d\d?/)|-(?=\d\d?-\d{4}|\d\d-))(?P<other>\d\d?)[-/]" + _YEAR
_DATE_FORMS = [
    re.compile(_WEEKDAY + form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?" + _TIME,
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t| \d\d:)" + _TIME,
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})" + _TIME,
        r"(?=\d\d\.\d\d\.|.* \d\d?:)(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d\d)" + _TIME,
        NUMERIC_DATE + _TIME,
        rf"{_DAY}[-/ ]?{_MONTH}(?:[-/ ]|, )?{_YEAR}{_TIME}",
        rf"{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}{_TIME}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}{_TIME}",
        rf"{_MONTH} {_DAY} {_CLOCK} (?P<year>\d{{4}})",  # as Unix prints it
    )
]

_AMOUNT = r"\d+(?:\.\d+)?"
_DURATION_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        # As Python and pandas print it. The sign is the days' alone: -1 days +23:00:00 is minus one hour.
        r"(?P<days>-?\d+)(?: days?,? \+?|[ .])(?P<hours>\d\d?):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)",
        r"(?P<sign>-?)(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)",
        r"(?P<sign>-?)(?P<minutes>\d+):(?P<seconds>[0-5]\d\.\d+)",
        # ISO 8601, with a time part: P1D alone is as likely a code.
        rf"(?P<sign>-?)p(?:(?P<days>-?\d+)d)?t(?=\d)(?:(?P<hours>{_AMOUNT})h)?(?:(?P<minutes>{_AMOUNT})m)?"
        rf"(?:(?P<seconds>{_AMOUNT})s)?",
        # In words, with at least two units. A single one is left to the column: 5 m may be metres.
        rf"(?=\d+ ?[a-z]+,? ?\d)(?:(?P<days>\d+) ?d(?:ays?)?,? ?)?(?:(?P<hours>\d+) ?h(?:ours?|rs?)?,? ?)?"
        rf"(?:(?P<minutes>\d+) ?m(?:ins?|inutes?)?,? ?)?(?:(?P<seconds>{_AMOUNT}) ?s(?:ecs?|econds?)?)?",
    )
]
_SECONDS_IN = {"days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1}
_TWELVE_HOUR_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))? ?([ap])\.?m\.?", re.ASCII)


def date_text(text: str, day_first: bool | None, year_first: bool = False) -> str | None:
    """ISO 8601 in UTC, without the time at midnight. None if the text is no date, or if its order is open."""
    match = next(filter(None, (form.fullmatch(text) for form in _DATE_FORMS)), None)
    if not match:
        return None
    parts = match.groupdict(default="0")
    if "first" in parts and year_first and len(parts["year"]) == 2:
        parts["year"], month, day = parts["first"].zfill(2), int(parts["other"]), int(parts["year"])
    elif "first" in parts:
        first, other = int(parts["first"]), int(parts["other"])
        if day_first is None and first != other and max(first, other) <= 12:
            return None
        day, month = (first, other) if first > 12 or (day_first and other <= 12) else (other, first)
    else:
        day = int(parts["day"])
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"]) + 1
    year, hour = int(parts["year"]), int(parts["hour"])
    if len(parts["year"]) == 2:
        year += 2000 if year < _FIRST_SHORT_YEAR else 1900
    if match["half"]:
        hour = _hour_of_day(hour, match["half"])
    try:
        moment = datetime(year, month, day, hour, int(parts["minute"]), int(parts["second"]))
        if match["offset"]:
            offset = timedelta(hours=abs(int(parts["offset"])), minutes=int(parts["offset_minute"]))
            moment += offset if parts["offset"].startswith("-") else -offset
        elif match["zone"]:
            moment -= timedelta(hours=_ZONES[match["zone"]])
    except ValueError, OverflowError:
        return None
    fraction = parts["fraction"].rstrip("0")
    return f"{moment}.{fraction}" if fraction else str(moment).removesuffix(" 00:00:00")


def parse_duration(text: str) -> float | None:
    """In seconds. A time of day counts as the time since midnight."""
    if match := _TWELVE_HOUR_CLOCK.fullmatch(text):
        hour, minute, second, half = match.groups(default="0")
        return _hour_of_day(int(hour), half) * HOUR + int(minute) * MINUTE + int(second)
    match = next(filter(None, (form.fullmatch(text) for form in _DURATION_FORMS)), None)
    if not match:
        return None
    parts = match.groupdict()
    seconds = sum(float(parts.get(unit) or 0) * length for unit, length in _SECONDS_IN.items())
    return round(-seconds if parts.get("sign") else seconds, 9)


def _hour_of_day(hour: int, half: str) -> int:
    return hour % 12 + (12 if half == "p" else 0)
