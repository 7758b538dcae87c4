"""What a test hands back, and the words that findings share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from datumwise.tables import Input

from .fields import Field
from .parts import Parts

NO_ROWS = np.empty(0, np.int64)
_PLOTTED_ROWS, _NAMED_COLUMNS = 300, 4


@dataclass(frozen=True)
class Match:
    """Rows that have equal cells in these columns."""

    rows: list[int]
    columns: list[str]


@dataclass(frozen=True)
class Bars:
    """Shares or figures by label, for the rows in question and for what they are compared with."""

    title: str
    labels: list[str]
    own: list[float]
    others: list[float]
    others_name: str = "other rows"
    extent: tuple[str, str] | None = None  # the ends of the axis, where the labels are ranges


@dataclass(frozen=True)
class Scatter:
    """[points, 2] for the rows in question and for the others."""

    x: str
    y: str
    own: np.ndarray
    others: np.ndarray


@dataclass(frozen=True)
class Finding:
    """A fact about a table. `rows` is empty where a whole column is meant."""

    text: str
    innocent: str
    columns: list[str]
    rows: np.ndarray = field(default_factory=NO_ROWS.copy)
    matches: list[Match] = field(default_factory=list)
    plot: Bars | Scatter | None = None
    groups: list[int] = field(default_factory=list)  # that it counts against, where its rows lie in several
    is_seen_in_rows: bool = False  # whether a few of its rows show it, and not only all of them together


@dataclass(frozen=True)
class Leads:
    """The strength of each thing that a test looked at. Only those that pass its threshold are put into words."""

    check: str  # what the user is told was found
    test: str  # whose threshold applies; it ends in `.part` if the strengths are by part
    strengths: np.ndarray
    describe: Callable[[int], Finding]

    @property
    def by_part(self) -> bool:
        return self.test.endswith(".part")


@dataclass(frozen=True)
class Sheet:
    """All that a test may read."""

    given: Input
    fields: list[Field]
    parts: Parts
    by: int | None = None  # the place of the column that gives the groups

    @property
    def n_rows(self) -> int:
        return self.given.table.n_rows

    @cached_property
    def group_names(self) -> list[str]:
        if self.by is None:
            return []
        first_rows = np.unique(self.parts.group_of_row, return_index=True)[1][: self.parts.n_groups]
        return [name.strip() for name in self.given.cells(self.by, first_rows)]

    @cached_property
    def is_named(self) -> np.ndarray:
        """By part. Rows whose group was not recorded tend to differ from the others for that very reason."""
        named = np.ones(len(self.parts), bool)
        named[: len(self.group_names)] = [bool(name) for name in self.group_names]
        return named

    def where(self, part: int, rows: np.ndarray) -> str:
        """Such as `site D`, or `lines 40 to 99`."""
        if self.by is None or part >= self.parts.n_groups:
            return self.span(rows)
        return f"{self.given.table.columns[self.by].label} {self.group_names[part] or '(blank)'}"

    def span(self, rows: np.ndarray) -> str:
        return f"{self.given.unit}s {self._number(rows[0])} to {self._number(rows[-1])}"

    def name_rows(self, rows: Sequence[int]) -> str:
        return f"{self.given.unit}{'s' * (len(rows) > 1)} {enumerate_words(list(map(self._number, rows)))}"

    def _number(self, row: int) -> str:
        """The line or sheet row, where the table has these."""
        return f"{row if self.given.lines is None else self.given.lines[row]:,}"

    def cell(self, field: Field, row: int) -> str:
        return self.given.cells(field.place, np.array([row]))[0].strip()[:60]

    def mask(self, rows: np.ndarray) -> np.ndarray:
        inside = np.zeros(self.n_rows, bool)
        inside[rows] = True
        return inside


def nothing(check: str) -> Leads:
    """From a test that looked, and has no lead at all."""
    return Leads(check, check, np.empty(0), list[Finding]().__getitem__)


def enumerate_words(words: Sequence[str]) -> str:
    """`a, b and c`, or the first few and the number of the others."""
    if len(words) > _NAMED_COLUMNS + 1:
        return f"{', '.join(words[:_NAMED_COLUMNS])} and {len(words) - _NAMED_COLUMNS:,} more"
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def name_columns(labels: Sequence[str]) -> str:
    return enumerate_words([f"`{label}`" for label in dict.fromkeys(labels)])


def percent(share: float) -> str:
    """With a decimal near 0 and 1, so that a few rows never round to none or all."""
    if 0 < share < 0.0005 or 0.9995 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.03 else f"{share:.0%}"


def figure(number: float) -> str:
    """Four significant digits, without an exponent."""
    return (
        f"{number:,.0f}" if abs(number) >= 1000 else np.format_float_positional(number, 4, fractional=False, trim="-")
    )


def scatter(x_label: str, y_label: str, x: np.ndarray, y: np.ndarray, inside: np.ndarray) -> Scatter:
    known = np.isfinite(x) & np.isfinite(y)
    own, others = (spaced(np.flatnonzero(known & side), _PLOTTED_ROWS) for side in (inside, ~inside))
    return Scatter(x_label, y_label, np.column_stack([x[own], y[own]]), np.column_stack([x[others], y[others]]))


def histogram(title: str, x: np.ndarray, inside: np.ndarray) -> Bars:
    """The share of the rows in question, and of the others, in ten ranges of a column."""
    own, others = x[inside & np.isfinite(x)], x[~inside & np.isfinite(x)]
    ends = np.concatenate([np.quantile(side, [0.01, 0.99]) for side in (own, others) if len(side)])
    edges = np.histogram_bin_edges(ends, 10)
    shares = [np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / max(1, len(side)) for side in (own, others)]
    return ranges(f"Share of rows by `{title}`", edges, shares[0], shares[1])


def ranges(title: str, edges: np.ndarray, own: np.ndarray, others: np.ndarray, others_name: str = "other rows") -> Bars:
    labels = [f"{figure(low)} to {figure(high)}" for low, high in pairwise(edges)]
    return Bars(title, labels, own.tolist(), others.tolist(), others_name, (figure(edges[0]), figure(edges[-1])))


def spaced(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the rows, evenly spread."""
    return rows if len(rows) <= limit else rows[np.arange(limit) * len(rows) // limit]
