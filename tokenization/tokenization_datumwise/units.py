"""Columns of numbers with a unit or a detection limit in their cells: `1430 sqft`, `<0.01`, `13:05`.

One cell does not show whether `5 m` is a length or a label, so the whole column decides.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .amounts import CURRENCY_AFTER, CURRENCY_BEFORE, DIGITS, MAGNITUDES
from .canonical import BLANK_WORDS, MISSING, NUMBER, canonical_name, canonical_text, number_text
from .dates import DAY, HOUR, MINUTE, parse_duration

_MEASURE = re.compile(
    rf"(?P<limit>[<>]=?|[≤≥])? ?(?P<amount>[(+-]{{0,2}}{CURRENCY_BEFORE}?[( -]{{0,2}}(?P<digits>{DIGITS})"
    rf"(?:e[+-]?\d+)?(?:[.,]?-)?\)? ??(?:%|{CURRENCY_AFTER})?\)?)"
    r"(?:(?P<gap> ?)(?P<unit>(?:[^\W\d]|[°‰\"'/])(?:[\w°./^·*%-]| (?!\d)){0,23}))??"
)
_SHORT_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)", re.ASCII)

# Units that can be converted into each other, with their sizes. A plural's s is dropped before they are looked up.
_TIMES = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": MINUTE, "min": MINUTE, "minute": MINUTE}
_TIMES |= {"h": HOUR, "hr": HOUR, "hour": HOUR, "d": DAY, "day": DAY, "week": 7 * DAY}
_MASSES = {"mg": 0.001, "g": 1, "kg": 1000}
_LENGTHS = {"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000}
_VOLUMES = {"ml": 1, "cl": 10, "dl": 100, "l": 1000}
_OTHER_UNITS = (
    "month|mo|year|yr|y|μg|ug|mcg|ng|lb|oz|t|ton|tonne|μm|um|nm|in|inch|inche|ft|feet|yd|mi|mile|gal|cc|ha|acre|sqft|"
    "sq ft|sqm|m2|m3|cm2|cm3|km2|ft2|°|°c|°f|‰|\"|'|mph|kph|kmh|kmpl|mpg|rpm|bpm|mmhg|pa|hpa|kpa|bar|psi|w|kw|kwh|mw|"
    "mwh|hp|bhp|v|mv|mah|hz|khz|mhz|ghz|kb|mb|gb|tb|db|cal|kcal|kj|ppm|ppb|mol|mmol|μmol|iu|px|lakh|crore"
)
_KNOWN_UNITS = {*_TIMES, *_MASSES, *_LENGTHS, *_VOLUMES, *MAGNITUDES, *_OTHER_UNITS.split("|")}
_MANY_VALUES = 10  # with fewer distinct numbers, `<30` or `2 weeks` is more likely the name of a category
_MAX_WORDS = 10  # distinct cells such as `refused` that a column of measures may hold besides
_MAX_UNITS = 12
ENOUGH_MEASURES = 4 * _MAX_WORDS + 1  # distinct ones, to outweigh any words beside them


class _Measure(NamedTuple):
    is_limit: bool
    amount: str  # with its currency and signs
    digits: str
    unit: str  # empty if there is none
    spaced: bool  # whether a space stands before the unit


@dataclass(frozen=True)
class Units:
    """How a column's measures become numbers."""

    factors: tuple[tuple[str, float], ...] = (("", 1),)  # what a number with each unit is multiplied by
    clock_seconds: int | None = None  # what the last digit of `13:05` counts
    mixed: tuple[str, ...] = ()  # units that cannot be converted into each other

    def read(self, cell: str, decimal_comma: bool | None) -> str | None:
        """The number's canonical text, or None if the cell is no measure of this column."""
        text = canonical_name(cell)
        if self.clock_seconds and (clock := _SHORT_CLOCK.fullmatch(text)):
            return number_text((60 * int(clock[1]) + int(clock[2])) * self.clock_seconds)
        measure, factors = _split(text), dict(self.factors)
        if not measure or measure.unit not in factors:
            return None
        number = canonical_text(measure.amount, decimal_comma=decimal_comma)
        return number_text(float(number) * factors[measure.unit]) if NUMBER.fullmatch(number) else None


def is_unit(text: str) -> bool:
    """Whether canonical text is a unit by itself, such as `kg`, `%`, `EUR` or anything in brackets."""
    if re.fullmatch(rf"[(\[].*[)\]]|%|{CURRENCY_AFTER}", text):
        return True
    return text in _KNOWN_UNITS or text.removesuffix("s") in _KNOWN_UNITS or _is_rate(text)


def bare_numbers(cells: Iterable[str]) -> list[str]:
    """The digits of the cells that are measures or amounts, without what stands around them."""
    return [measure.digits for cell in cells if (measure := _split(canonical_name(cell)))]


def find_units(cells: Iterable[str]) -> Units | None:
    """None unless a column's cells are measures or amounts, apart from a few words."""
    units: set[str] = set()
    words: set[str] = set()
    exact: set[str] = set()  # some of the distinct measures that are no limits
    has_limits = has_durations = has_attached_unit = has_decimals = False
    longest_clock = -1  # the greatest number before the colon
    for text in map(canonical_name, cells):
        if clock := _SHORT_CLOCK.fullmatch(text):
            longest_clock = max(longest_clock, int(clock[1]))
        elif measure := _split(text):
            units.add(measure.unit)
            has_limits |= measure.is_limit
            has_attached_unit |= not measure.spaced
            has_decimals |= "." in measure.digits
            if measure.is_limit:
                continue
        elif parse_duration(text) is not None:
            has_durations = True
        else:
            if text not in BLANK_WORDS and canonical_text(text) != MISSING:
                words.add(text)
            if len(words) > _MAX_WORDS:
                return None
            continue
        if len(units) > _MAX_UNITS:
            return None
        if len(exact) < ENOUGH_MEASURES:
            exact.add(text)

    many = len(exact) >= _MANY_VALUES
    if not exact or len(exact) < 4 * len(words) or (has_limits and not many):
        return None
    if longest_clock >= 0:
        return None if units else Units(clock_seconds=1 if longest_clock > 24 else MINUTE)
    if has_durations:
        return Units(tuple((unit, _TIMES[unit]) for unit in sorted(units & _TIMES.keys())))
    # Any word is a unit if it follows every number, except in codes such as 12a.
    if len(units) == 1 and not words and (has_decimals or not has_attached_unit):
        return Units(((units.pop(), 1),)) if units != {"k"} else _convert(units, many)
    return _convert(units, many)


def _convert(units: set[str], many: bool) -> Units | None:
    """For a column with these units, where the empty one stands for bare numbers."""
    known = sorted(unit for unit in units if unit in _KNOWN_UNITS or _is_rate(unit))
    if units == {""}:
        return Units()
    if not known or (len(units - {""}) > 1 and not many):
        return None
    if "k" in known and MAGNITUDES.keys() >= set(known):
        return Units((("", 1), *((unit, MAGNITUDES[unit]) for unit in known))) if many else None
    if len(known) == 1:
        if "" in units and (not many or len(known[0]) == 1):  # 6b beside 6 is a label
            return None
        return Units((("", 1), (known[0], 1)))
    for sizes in _LENGTHS, _MASSES, _VOLUMES, _TIMES:
        if sizes.keys() >= set(known) and "" not in units:
            smallest = min(sizes[unit] for unit in known)
            return Units(tuple((unit, sizes[unit] / smallest) for unit in known))
    return Units(mixed=tuple(known)) if len(known) == len(units - {""}) else None


def _is_rate(unit: str) -> bool:
    """Such as mg/dl, km/h, or /hr after an amount."""
    above, slash, below = unit.partition("/")
    return bool(slash) and (above or below) in _KNOWN_UNITS


def _split(text: str) -> _Measure | None:
    match = _MEASURE.fullmatch(text)
    if not match:
        return None
    unit = (match["unit"] or "").rstrip(".")
    if len(unit) > 2:
        unit = unit.removesuffix("s")
    return _Measure(bool(match["limit"]), match["amount"], match["digits"], unit, bool(match["gap"]))
