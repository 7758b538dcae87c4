"""Reading many plain numbers at once. It only saves time: what is not plain is left to `canonical_text`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .canonical import number_text

_DIGIT, _POINT, _SIGN, _EXPONENT, _OTHER = 0, 1, 2, 4, 8
_KINDS = np.full(256, _OTHER, np.uint8)
for _characters, _kind in (b"0123456789\n", _DIGIT), (b".", _POINT), (b"+-", _SIGN), (b"e", _EXPONENT):
    _KINDS[list(_characters)] = _kind
_LEAST_TEXTS = 32  # with fewer, setting up the arrays takes longer than reading each
_MAX_DIGITS, _FLOAT32_DIGITS = 15, 9  # as in `number_text`


class Numerals(NamedTuple):
    """For each of some texts."""

    numbers: np.ndarray  # NaN unless it is a plain number: it starts with a digit or minus and ends with a digit
    is_canonical: np.ndarray  # whether `number_text` is sure to write that number as it stands

    @property
    def is_plain(self) -> np.ndarray:
        return ~np.isnan(self.numbers)


def as_objects(texts: Iterable[str]) -> np.ndarray:
    return texts if isinstance(texts, np.ndarray) else np.fromiter(texts, object)


def read_numerals(texts: np.ndarray) -> Numerals:
    none = Numerals(np.full(len(texts), np.nan), np.zeros(len(texts), bool))
    if len(texts) < _LEAST_TEXTS:
        return none
    letters = np.frombuffer("\n".join([*texts.tolist(), ""]).encode("ascii", "replace"), np.uint8)
    ends = np.flatnonzero(letters == ord("\n"))
    if len(ends) != len(texts):  # a text has several lines
        return none
    starts = np.concatenate([[0], ends[:-1] + 1])
    kinds = np.bitwise_or.reduceat(_KINDS.take(letters), starts)
    is_negative = letters[starts] == ord("-")
    first, second = (letters.take(starts + is_negative + step, mode="clip") for step in (0, 1))
    last = letters[ends - 1]
    is_padded = (first == ord("0")) & _is_digit(second)  # 00501 is a code
    is_plain = (kinds < _OTHER) & _is_digit(first) & _is_digit(last) & ~is_padded
    numbers = none.numbers.copy()
    try:
        numbers[is_plain] = texts[is_plain].astype(float)
    except ValueError:  # such as dates
        return none

    has_point = kinds & _POINT > 0
    n_digits, size = ends - starts - is_negative - has_point, np.abs(numbers)
    with np.errstate(all="ignore"):
        may_be_widened = (n_digits > _FLOAT32_DIGITS) & (np.abs(size.astype(np.float32) - size) <= 2e-14 * size)
    is_short = is_plain & (kinds & _EXPONENT == 0) & (n_digits <= _MAX_DIGITS) & ~(has_point & (last == ord("0")))
    is_zero = (size == 0) & (ends - starts == 1)
    return Numerals(numbers, is_short & ~(has_point & may_be_widened) & ((size >= 1e-9) | is_zero))


def canonical_numbers(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The texts with the plain numbers in their canonical spelling, and the places of the others."""
    found, texts = read_numerals(texts), texts.copy()
    respelt = found.is_plain & ~found.is_canonical
    texts[respelt] = list(map(number_text, found.numbers[respelt].tolist()))
    return texts, np.flatnonzero(~found.is_plain)


def _is_digit(letters: np.ndarray) -> np.ndarray:
    return (letters >= ord("0")) & (letters <= ord("9"))
