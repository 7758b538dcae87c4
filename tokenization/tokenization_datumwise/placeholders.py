"""Numbers that stand for a gap: no-data codes, and constants with which gaps were filled."""

import re

import numpy as np

from .column import Column

NO_DATA, IMPUTED = "a no-data code", "a constant that filled gaps"

_MIN_VALUES = 5  # other distinct numbers, against which one can stand out
_MAX_CODES = 3  # at each end, as in 997, 998 and 999
_CODE = re.compile(r"-?(9+[5-9]|8{2,}|7{2,})(\.9+)?|-[1-9]|-10{2,}|-32768|32767|65535|-?[\d.]+e\+\d+")
_FAR = 20  # times the range of the other numbers, from which any repeated number is taken for a code
_LEAST_FILLED = 0.02  # of the cells
_HEAP = 4  # times the count of any number near it


def find_placeholders(column: Column) -> dict[str, str]:
    """value -> what it is taken for"""
    order = np.argsort(column.numbers)[: np.isfinite(column.numbers).sum()]
    if len(order) <= _MIN_VALUES:
        return {}
    counts = np.bincount(column.codes, minlength=len(column.values))[order]
    numbers, texts = column.numbers[order].clip(-1e100, 1e100), column.values[order]
    low = _count_codes(numbers, texts, counts)
    high = len(order) - _count_codes(numbers[low:][::-1], texts[low:][::-1], counts[low:][::-1])
    found = dict.fromkeys([*texts[:low], *texts[high:]], NO_DATA)
    fill = _find_fill(numbers[low:high], texts[low:high], counts[low:high])
    return found if fill is None else found | {fill: IMPUTED}


def _count_codes(numbers: np.ndarray, texts: np.ndarray, counts: np.ndarray) -> int:
    """How many of the first values are codes. They lie apart from the rest, or are negative where nothing else is."""
    for n_codes in range(min(_MAX_CODES, len(numbers) - _MIN_VALUES), 0, -1):
        codes, rest = numbers[:n_codes], numbers[n_codes:]
        apart = abs(rest[0] - codes[-1]) / (abs(rest[-1 - _MAX_CODES * (len(rest) > 20)] - rest[0]) or 1)
        looks_like_codes = all(map(_CODE.fullmatch, texts[:n_codes]))
        only_negatives = codes.max() < 0 <= rest.min() and (apart > 1 or counts[:n_codes].sum() > counts[n_codes])
        if looks_like_codes and (apart > 1 or only_negatives):
            return n_codes
        if apart > _FAR and counts[:n_codes].min() > 2 and codes.all():
            return n_codes
    return 0


def _find_fill(numbers: np.ndarray, texts: np.ndarray, counts: np.ndarray) -> str | None:
    """A heap at the mean or the median of the other cells. One that has more decimals than they do needs few cells."""
    for place in np.argsort(-counts, kind="stable")[:12]:
        count, value = counts[place], numbers[place]
        if count < 3 or not value or place in (0, len(numbers) - 1):
            continue
        near = np.delete(counts[max(0, place - 10) : place + 11], min(place, 10))
        beside = texts[place - 1], texts[place + 1]
        if count <= _HEAP * near.max() + 1 and _decimals(texts[place]) <= 1 + max(map(_decimals, beside)):
            continue  # it is neither a heap nor longer than the others
        others = np.repeat(np.delete(numbers, place), np.delete(counts, place))
        # The fill may have been computed before some of its cells were lost. That moves it by about this many
        # deviations.
        error = count**0.5 / len(others)
        at_mean = abs(value - others.mean()) < (4 * error + 0.01) * others.std() + 0.5 * 10.0 ** -_decimals(
            texts[place]
        )
        at_median = abs((others < value).mean() - 0.5) < 1.5 * error + near.max() / len(others)
        if (at_mean or at_median) and count > max(_HEAP * near.max() + 1, _LEAST_FILLED * len(others)):
            return texts[place]
        if at_mean and _decimals(texts[place]) > 1 + max(map(_decimals, np.delete(texts, place))):
            return texts[place]
    return None


def _decimals(text: str) -> int:
    return len(text.partition(".")[2])
