"""How a column's numbers are written."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .column import Column

N_PLACE_CLASSES = 32  # one for cells that are no number, and one for each place of a last digit from -20 to 10
MAX_DIGITS = 24
_CONTINUED_FRACTION_TERMS = 10


class Digits:
    """The digits of a column's distinct values. All arrays but `x` are 0 where a value is zero or no number."""

    def __init__(self, column: Column) -> None:
        self.x = column.quantities.clip(-1e100, 1e100)
        self.written = np.isfinite(column.numbers) & (np.abs(column.numbers) > 1e-100)
        size = np.where(self.written, np.abs(self.x), 1)
        texts = np.where(self.written, column.values, "").astype(f"U{MAX_DIGITS}")
        mantissas = np.strings.partition(texts, "e")[0] if len(texts) else texts
        trimmed = np.strings.strip(mantissas, "-0.")
        self.significant = np.strings.str_len(trimmed) - (np.strings.find(trimmed, ".") >= 0)
        self.magnitude = np.floor(np.log10(size) + 1e-15)
        self.last_place = np.where(self.written, self.magnitude - self.significant + 1, 0)  # -2 for 0.45, 2 for 1200
        self.last_digit = np.where(self.written, np.rint(size / 10**self.last_place) % 10, 0).astype(int)
        self.place_class = np.where(self.written, self.last_place.clip(-20, 10) + 21, 0).astype(int)

    def saved_by_fraction(self) -> np.ndarray:
        """How many digits a value's simplest fraction saves: about 0 for a random one, 4 for 0.0909091."""
        saved = np.zeros(len(self.x))
        chosen = np.flatnonzero(self.written & (self.last_place <= -3))
        if not len(chosen):
            return saved
        tolerance, target = 0.6 * 10 ** self.last_place[chosen], np.abs(self.x[chosen]) % 1
        rest, before, denominator = target, np.zeros(len(chosen)), np.ones(len(chosen))
        for _ in range(_CONTINUED_FRACTION_TERMS):
            going = np.abs(target * denominator - np.rint(target * denominator)) > tolerance * denominator
            inverse = 1 / np.maximum(rest, 1e-12)
            rest = inverse % 1
            before, denominator = denominator, np.where(going, np.floor(inverse) * denominator + before, denominator)
        saved[chosen] = (-np.log10(denominator**2 * tolerance)).clip(0, 6)
        return saved
