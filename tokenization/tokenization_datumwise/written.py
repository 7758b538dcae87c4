"""A table's cells as they were written, with the questions that tell its records from its other rows."""

import re
from collections.abc import Sequence

import numpy as np

from .canonical import BLANK_WORDS, DATE, MISSING, NUMBER, canonical_text
from .column import Column

_SAMPLED_ROWS = 48  # spread over the table, to tell what a column holds
_MIN_VALUES = 3
_ONLY_FIGURES = re.compile(r"[\W\d]*\d[\W\d]*")  # such as <0.01, or a date whose order is open


def is_value(text: str) -> bool:
    """Whether canonical text is a number or a date."""
    return bool(NUMBER.fullmatch(text) or DATE.fullmatch(text) or _ONLY_FIGURES.fullmatch(text))


def is_blank(text: str) -> bool:
    return text == MISSING or text in BLANK_WORDS


def mostly_values(texts: Sequence[str]) -> bool:
    """Whether these canonical cells come from a column of numbers or dates."""
    filled = [text for text in texts if not is_blank(text)]
    n_values = sum(map(is_value, filled))
    return n_values >= _MIN_VALUES and 3 * n_values > 2 * len(filled)


class Written:
    """Columns are given by their place. What is found out about one is kept, as most questions concern only a few."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.n_rows = columns, len(columns[0].codes)
        self._samples: dict[int, list[str]] = {}
        self._holds_values: dict[int, bool] = {}
        self._numbers: dict[int, np.ndarray] = {}

    def row(self, row: int) -> dict[int, str]:
        """The canonical text of the row's cells that are not blank, by column."""
        texts = (canonical_text(self.cell(row, place)) for place in range(len(self.columns)))
        return {place: text for place, text in enumerate(texts) if not is_blank(text)}

    def cell(self, row: int, place: int) -> str:
        return self.columns[place].values[self.columns[place].codes[row]]

    def holds_values(self, place: int) -> bool:
        if place not in self._holds_values:
            self._holds_values[place] = mostly_values(self.sample(place))
        return self._holds_values[place]

    def holds_categories(self, place: int) -> bool:
        filled = [text for text in self.sample(place) if not is_blank(text)]
        return not self.holds_values(place) and 0 < 3 * len(set(filled)) <= len(filled)

    def sample(self, place: int) -> list[str]:
        if place not in self._samples:
            rows = np.linspace(0, self.n_rows - 1, min(self.n_rows, _SAMPLED_ROWS)).astype(int)
            self._samples[place] = [canonical_text(self.cell(row, place)) for row in rows]
        return self._samples[place]

    def count(self, row: int, place: int) -> int:
        """The rows that have this row's cell."""
        codes = self.columns[place].codes
        return int(np.count_nonzero(codes == codes[row]))

    def is_new(self, row: int, place: int, above: np.ndarray) -> bool:
        """Whether none of the rows `above` has this row's cell."""
        codes = self.columns[place].codes
        return not (codes[above] == codes[row]).any()

    def numbers(self, place: int, rows: np.ndarray) -> np.ndarray:
        """The numbers among these rows' cells."""
        if place not in self._numbers:
            column = self.columns[place]
            column = column.respell([canonical_text(cell) for cell in column.values])
            self._numbers[place] = column.numbers[column.codes]
        numbers = self._numbers[place][rows]
        return numbers[np.isfinite(numbers)]

    def is_filled(self, place: int) -> np.ndarray:
        """[rows]"""
        return (self.columns[place].values != MISSING)[self.columns[place].codes]

    def count_filled(self, limit: int) -> np.ndarray:
        """[rows]: the filled cells in each, exact below `limit`."""
        counts = np.zeros(self.n_rows, np.int32)
        for place in range(len(self.columns)):
            if counts.min() < limit:
                counts += self.is_filled(place)
        return counts
