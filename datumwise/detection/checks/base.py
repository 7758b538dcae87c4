"""What a check looks at, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tokenization_datumwise.canonical import MISSING
from tokenization_datumwise.column import Column
from tokenization_datumwise.table_profile import Profile


class Bar(NamedTuple):
    label: str
    value: float
    marked: bool = False


@dataclass(frozen=True)
class Finding:
    text: str
    innocent: str  # how a real table comes to look like this
    plot: list[Bar]  # counts of rows
    kind: Literal["formatting", "distribution"] = "distribution"
    rows: np.ndarray | None = None  # those of the profile's sample that show it; None where it is about all together
    others: frozenset[int] = frozenset()  # the places of the other columns in a rule


class Subject:
    """One column of a profile's sample, with each row as often as it was drawn."""

    def __init__(self, profile: Profile, place: int) -> None:
        self.profile, self.place = profile, place
        self.rows = np.repeat(np.arange(profile.sample.n_rows), profile.weights)
        self.column = profile.sample.columns[place].take(self.rows)
        self.name = name_of(self.column)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Ascending; none unless the column is mostly numbers."""
        numbers = np.sort(self.column.numbers[self.column.codes])
        numbers = numbers[np.abs(numbers) < 1e100]
        filled = (self.column.values != MISSING)[self.column.codes].sum()
        return numbers if len(numbers) > max(20, filled / 2) else numbers[:0]

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct numbers and their counts."""
        return np.unique(self.numbers, return_counts=True)

    @cached_property
    def counts(self) -> np.ndarray:
        """Of each value. A gap is none."""
        return np.bincount(self.column.codes)[self.column.values != MISSING]

    def where(self, has: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The sample's rows whose number has this property."""
        column = self.profile.sample.columns[self.place]
        return np.flatnonzero((has(column.numbers) & np.isfinite(column.numbers))[column.codes])

    def overview(self) -> list[Bar]:
        """A histogram of many numbers, or else the commonest values."""
        if len(self.tally[0]) <= 8:
            counts = np.bincount(self.column.codes)
            return [
                Bar(quote(self.column.values[code]), int(counts[code]))
                for code in np.argsort(-counts, kind="stable")[:8]
            ]
        counts, edges = np.histogram(self.numbers - self.numbers[0], min(16, len(self.tally[0])))
        edges += self.numbers[0]
        return [
            Bar(f"{low:.4g} to {high:.4g}", count)
            for low, high, count in zip(edges, edges[1:], counts.tolist(), strict=False)
        ]


def name_of(column: Column) -> str:
    return f"`{column.label}`"


def quote(value: str) -> str:
    return "empty" if value == MISSING else f'"{value[:40]}{"…" * (len(value) > 40)}"'
