"""Numbers as a spreadsheet shows them: grouped, with a decimal comma, a currency or a percent sign.

All text here is in lower case, with single spaces.
"""

import re

_SYMBOL = r"[$¢£¤¥֏৳฿៛\u20a0-\u20c0]"  # the range is Unicode's block of currency symbols
# Codes of ISO 4217, without those that are common words or abbreviations, such as ALL, PEN and TOP, and local names.
_CODES = (
    "aed|ars|aud|bdt|bgn|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|ghs|hkd|hrk|huf|idr|ils|inr|isk|jpy|kes|krw|kwd|"
    "kzt|lkr|mxn|myr|ngn|nok|npr|nzd|php|pkr|pln|qar|rmb|ron|rsd|rub|sar|sek|sgd|thb|twd|tzs|uah|ugx|usd|vnd|xaf|xof|"
    "zar|kr|rs|rp|zł|kč|lei|ksh|\u0440\u0443\u0431|грн|лв|円|元|원"
)
_MARKED_SYMBOL = rf"(?:r|us|u\.s\.|c|ca|a|au|nz|hk|s|sg|nt|mx|rd|cn|jp)?{_SYMBOL}"  # as in R$ and US$
# A code needs a gap after it, or cents to follow: rs123 names a gene variant, and R 1 a room.
_WITH_CENTS = rf"(?:{_CODES}|r |rm ?|s?fr\.? ?|tk\.? ?|s/\.? ?)(?=[\d.,' ]+[.,]\d\d\)?$)"
CURRENCY_BEFORE = rf"(?:{_MARKED_SYMBOL} ?|(?:{_CODES})(?:\. ?| )|{_WITH_CENTS})"
CURRENCY_AFTER = rf"(?:{_MARKED_SYMBOL}|(?:{_CODES})\.?)"
MAGNITUDES = {"k": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
DIGITS = r"(?:\d(?:[\d.,'\u2019 ]*[\d.])?|[.,]\d+)"

_AMOUNT = re.compile(
    rf"(?P<before>[(+-]{{0,2}}(?P<currency>{CURRENCY_BEFORE})?[( -]{{0,2}})"
    rf"(?P<digits>{DIGITS})(?P<exponent>e[+-]?\d+)?"
    rf"(?(currency)(?: ?(?P<magnitude>{'|'.join(MAGNITUDES)}))?)"
    rf"(?P<after>(?:[.,]-|-?\)?) ?(?:%|{CURRENCY_AFTER})?\)?)",
    re.ASCII,
)
_ACCOUNTING_ZERO = re.compile(rf"{CURRENCY_BEFORE}-|- ?{_SYMBOL}")
_GROUPED_BY_THREE = r"[1-9]\d{0,2}(?:[,'\u2019 ]\d{3})+"
_GROUPED_IN_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_POINT_STYLE = re.compile(rf"(?:{_GROUPED_BY_THREE}|{_GROUPED_IN_LAKHS}|\d*)(?:\.\d*)?")
_COMMA_STYLE = re.compile(r"(?:[1-9]\d{0,2}(?:[.'\u2019 ]\d{3})+|\d*)(?:,\d+)?")


def parse_amount(text: str, decimal_comma: bool | None) -> float | None:
    """None if the text is no number, or if it has two readings and `decimal_comma` does not choose one."""
    match = _AMOUNT.fullmatch(text)
    if not match:
        return 0.0 if _ACCOUNTING_ZERO.fullmatch(text) else None
    digits = _plain_digits(match["digits"], decimal_comma)
    marks = match["before"] + re.sub("^[.,]-", "", match["after"])  # 12,- is twelve without cents
    if not digits or marks.count("(") != marks.count(")") or marks.count("-") > 1:
        return None
    number = float(digits + (match["exponent"] or "")) * MAGNITUDES.get(match["magnitude"], 1)
    if "(" in marks or "-" in marks:
        number = -number
    return number / 100 if "%" in marks else number


def _plain_digits(digits: str, decimal_comma: bool | None) -> str | None:
    """Without grouping, and with a decimal point."""
    as_point = re.sub("[,'\u2019 ]", "", digits) if _POINT_STYLE.fullmatch(digits) else None
    as_comma = re.sub("[.'\u2019 ]", "", digits).replace(",", ".") if _COMMA_STYLE.fullmatch(digits) else None
    if as_point and as_comma and decimal_comma is None and "," in digits:
        return None
    return (as_comma or as_point) if decimal_comma else (as_point or as_comma)
