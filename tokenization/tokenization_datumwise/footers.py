"""The rows under a table's records: totals, averages and footnotes.

A label alone proves nothing, as Max is a name and SD a state. So a row must also be unlike a record, or hold the very
figures that its label promises.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import numpy as np

from .canonical import NUMBER, significant_digits
from .written import Written, is_value

SUMMARY, NOTE = "summary", "note"
NOTE_MARK = re.compile(r"[*†‡©§]|#(?!\w)|```|\(\d+ rows|(?:foot)?notes?\b.{0,3}:|(?:data )?sources? ?:|n\.b\.", re.I)

TOTALS = frozenset(case(word) for word in ("total", "sum") for case in (str.lower, str.upper, str.title))

_MAX_ROWS = 60  # of a footer
_SENTENCE_WORDS = 5
# The digits that must agree with a statistic to rule out chance: beside `Mean`, beside `Max`, and without a label.
_PLAIN_DIGITS, _LABELLED_DIGITS, _UNLABELLED_DIGITS = 2, 3, 5
_TOTAL = r"(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計"
_MEAN = r"averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio|平均"
_DEVIATION = r"st(?:andar)?d?\.? ?dev(?:iation)?"
_STATISTICS: list[tuple[str, Callable]] = [
    (_TOTAL, np.sum),
    (rf"{_MEAN}|m|m[eé]dia", np.mean),
    (r"median|50%", np.median),
    (rf"{_DEVIATION}|s\.?d|std", partial(np.std, ddof=1)),
    (rf"{_DEVIATION}|s\.?d|std", np.std),
    (r"sem?|st(?:andar)?d\.? ?err(?:or)?", lambda numbers: np.std(numbers, ddof=1) / np.sqrt(len(numbers))),
    (r"var(?:iance)?", partial(np.var, ddof=1)),
    (r"min(?:imum)?", np.min),
    (r"max(?:imum)?", np.max),
    (r"range", np.ptp),
    (r"n|count|totals?", len),
]
_OTHER_LABELS = r"mode|cv|iqr|q[13]|[27]5%|skew(?:ness)?|kurtosis"
_LABEL = re.compile(
    rf"(?:overall |column )?(?P<word>{'|'.join(words for words, _ in _STATISTICS)}|{_OTHER_LABELS})(?!\w).{{0,30}}"
)
_PLAIN_LABEL = re.compile(rf"(?:{_TOTAL}|{_MEAN}|{_DEVIATION}|median|variance|minimum|maximum)[.:]?")


def find_footer(table: Written, rows: np.ndarray, numbers: np.ndarray) -> dict[int, str]:
    """What each row is that follows the last record.

    Args:
        rows: those that are not empty, from the header on.
        numbers: each row's line or position, whose gaps show where empty lines were.
    """
    possible: dict[int, str] = {}
    for row in rows[:0:-1][:_MAX_ROWS].tolist():
        kind = _possible_kind(table, row)
        if not kind:
            break
        possible = {row: kind} | possible
    for row, kind in list(possible.items()):
        above = rows[rows < row]
        if kind == SUMMARY and _is_summary(table, row, above):
            break
        if _is_note(table, row, above, numbers):
            possible[row] = NOTE
            break
        del possible[row]
    return possible


def _possible_kind(table: Written, row: int) -> str | None:
    cells = table.row(row)
    words = [text for text in cells.values() if not is_value(text)]
    is_marked = bool(words and NOTE_MARK.match(words[0]))
    if not is_marked and len(words) <= 1 < len(cells) and (_label(cells) is not None or _lacks_a_label(table, cells)):
        return SUMMARY
    if len(cells) <= 1 or (words and 2 * len(cells) <= len(table.columns) + 1 and not is_value(cells[min(cells)])):
        return NOTE
    return None


def _label(cells: dict[int, str]) -> int | None:
    """The place of the cell that names a statistic. In canonical text, the quartiles 25% and 75% are numbers."""
    words = [place for place, text in cells.items() if not is_value(text)]
    if not words and cells[min(cells)] in ("0.25", "0.5", "0.75"):
        return min(cells)
    return next((place for place in words if _LABEL.fullmatch(cells[place])), None)


def _lacks_a_label(table: Written, cells: dict[int, str]) -> bool:
    """Whether a row of figures has a gap, or an unknown word in place of a number."""
    words = [place for place, text in cells.items() if not is_value(text)]
    return table.holds_values(words[0]) if words else len(cells) < len(table.columns)


def _is_summary(table: Written, row: int, above: np.ndarray) -> bool:
    cells = table.row(row)
    label = _label(cells)
    figures = {place: text for place, text in cells.items() if place != label and NUMBER.fullmatch(text)}
    has_odd_gap = any(
        table.is_new(row, place, above) and table.is_filled(place)[above].all()
        for place in range(len(table.columns))
        if place not in cells
    )
    if label is None or is_value(cells[label]):
        is_odd = has_odd_gap or not all(map(is_value, cells.values()))
        return is_odd and any(_is_unlabelled(table, figures, above, each) for each in (np.sum, np.mean))
    if not table.is_new(row, label, above):
        return False

    text, word = cells[label], _LABEL.sub(r"\g<word>", cells[label])
    is_plain = bool(_PLAIN_LABEL.fullmatch(text))
    if is_plain and has_odd_gap:
        return True
    if table.holds_values(label) and (is_plain or (text == word and len(word) > 1)):  # M may stand for missing
        return True
    for words, statistic in _STATISTICS:
        if re.fullmatch(words, word):
            matches = [each for place, each in figures.items() if _agrees(each, table.numbers(place, above), statistic)]
            if 3 * len(matches) >= 2 * len(figures) and _count_digits(matches) >= (
                _PLAIN_DIGITS if is_plain else _LABELLED_DIGITS
            ):
                return True
    # A total may be out of date, or cover more rows than are at hand.
    is_total = is_plain and bool(re.fullmatch(_TOTAL, word))
    return is_total and any(float(each) > table.numbers(place, above).max(initial=0) for place, each in figures.items())


def _is_unlabelled(table: Written, figures: dict[int, str], above: np.ndarray, statistic: Callable) -> bool:
    """Whether all figures are this statistic. One that records have too, such as an imputed mean, proves nothing."""
    if not all(_agrees(text, table.numbers(place, above), statistic) for place, text in figures.items()):
        return False
    new = [text for place, text in figures.items() if float(text) not in table.numbers(place, above)]
    return _count_digits(new) >= _UNLABELLED_DIGITS


def _agrees(figure: str, numbers: np.ndarray, statistic: Callable) -> bool:
    """Whether a figure is this statistic of the numbers, as far as it is written out."""
    rounding = 0.5 * 10.0 ** min(0, int(Decimal(figure).as_tuple().exponent))
    with np.errstate(all="ignore"):
        return len(numbers) > 1 and abs(float(figure) - statistic(numbers)) <= rounding + 1e-9 * abs(float(figure))


def _count_digits(figures: list[str]) -> int:
    return sum(map(significant_digits, figures))


def _is_note(table: Written, row: int, above: np.ndarray, numbers: np.ndarray) -> bool:
    cells = table.row(row)
    if not cells or len(table.columns) < 2:
        return False
    place = min(cells)
    text, codes = cells[place], table.columns[place].codes
    if not table.is_new(row, place, above) and not is_value(text):
        return False
    if NOTE_MARK.match(text) and sum(bool(NOTE_MARK.match(each)) for each in table.sample(place)[:-1]) < 2:
        return True
    if not is_value(text) and " " in text and table.holds_values(place) and not text[0].isdigit():
        return len(cells) == 1 or len(text.split()) > 2
    if len(cells) > 1 or (table.count_filled(2)[above] < 2).any():  # records, too, may have a single cell
        return False
    if len(text.split()) >= _SENTENCE_WORDS and len(text) > max(map(len, table.columns[place].values[codes[above]])):
        return True
    breaks = sum(table.cell(above[-1], each).count("\n") for each in range(len(table.columns)))
    is_apart = numbers[row] - numbers[above[-1]] > 1 + breaks
    return bool(is_apart and np.median(np.diff(numbers[above], append=numbers[row])) == 1)
