"""A table's profile: the statistics against which each of its rows is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .cells import Cells
from .column import BLANK_HASH
from .edits import Edits, find_edits
from .margin import Margin
from .neighbours import N_NEAREST, Neighbours
from .numerics import fixed_uniform, keyed_uniform
from .registry import Features, Level, declared_names
from .relations import Relations
from .sampling import draw_rows, in_stable_order, is_constant
from .stats_dependence import NormalScores, Residuals, describe_dependence
from .stats_histogram import describe_histogram
from .stats_independence import INDEPENDENCE, Independence
from .stats_mixture import AGREEMENT, ODDNESS, Oddness, OddnessReading
from .stats_neighbours import NEIGHBOURS, Neighbourhood
from .stats_rules import RULES, STRICTNESS, RuleReading, Strictness
from .stats_sample import REPEATS, SIZE, Draws
from .stats_shape import Spread, describe_shape
from .stats_textbook import describe_textbook
from .stats_values import read_column
from .table import AnyTable, Table

VERSION = 2
MAX_ROWS = 2000
MAX_COLUMNS = 64
PART_ROWS, MAX_PARTS = 1000, 4
_SEARCHED_COLUMNS = 2 * MAX_COLUMNS  # for edits, since undoing those leaves fewer
MIN_DISTINCT_ROWS = N_NEAREST + 2
SUMMARIES: dict[str, Any] = {
    "mean": np.mean,
    "spread": np.std,
}  # of each cell statistic over the sample, which are column statistics
_MAX_SIZE = 30  # of a cell statistic
_PAIRS_AT_A_TIME = 1 << 21  # of cells in one row


def statistic_names(level: Level) -> list[str]:
    """Every statistic that a profile gives."""
    if level == "cell":
        return declared_names("cell")
    return declared_names("column") + [f"{summary}_{name}" for summary in SUMMARIES for name in declared_names("cell")]


def profile_table(table: AnyTable, version: int = VERSION) -> Profile:
    """The profile of a table from `choose_columns`.

    Args:
        version: 1 takes the table as it is. 2 first undoes its edits, and draws its sample and its random numbers so
            that a row more or less changes little. A checkpoint's tokenizer names the one that it was trained with.
    """
    filled = ~table.blank_rows()
    n_rows = int(filled.sum())
    table = _set_aside(table, [each.label for each in table.columns if is_constant(each, filled)], "constant")
    if version == 1:
        table = _at_most(table, MAX_COLUMNS)
        rows = draw_rows(table, MAX_ROWS)
        return Profile(table.take(rows), rows, Edits(), version, n_rows)
    table = _at_most(in_stable_order(table), _SEARCHED_COLUMNS)
    edits = find_edits(table)
    table = table.select(edits.sources(table))
    rows = draw_rows(table, MAX_PARTS * PART_ROWS, most_repeats=1 if edits.joined else table.n_rows)
    return Profile(_at_most(in_stable_order(edits.undo(table.take(rows))), MAX_COLUMNS), rows, edits, version, n_rows)


def _set_aside[SomeTable: AnyTable](table: SomeTable, labels: Sequence[str], reason: str) -> SomeTable:
    if not labels:
        return table
    columns = [column for column in table.columns if column.label not in labels]
    return replace(table, columns=columns, ignored=table.ignored | dict.fromkeys(labels, reason))


def _at_most[SomeTable: AnyTable](table: SomeTable, n_columns: int) -> SomeTable:
    surplus = [column.label for column in table.columns[n_columns:]]
    return _set_aside(table, surplus, f"beyond the limit of {MAX_COLUMNS} columns")


class Profile:
    """Statistics of a bounded sample of a table, so they mean the same for 2,000 rows as for 2 million.

    Args:
        drawn: rows in a random order, with `edits` undone. The first `MAX_ROWS` make the sample.
        rows: their numbers in the table.
        n_rows: of the whole table, without the empty ones.

    Attributes:
        sample: the distinct sampled rows, without the columns that are constant in them.
        sample_rows: their numbers in the table.
        labels: of its columns.
        source_labels: of the table's columns from which those are read.
        weights: how often each row was drawn.
        column_features: a value per column, by name. Empty where the table is too small to have statistics, and then
            the attributes below are not set.
        margins, cells, relations: what the statistics were computed from.
    """

    def __init__(self, drawn: Table, rows: np.ndarray, edits: Edits, version: int, n_rows: int) -> None:
        self._drawn, self.edits, self.version, self.n_rows = drawn, edits, version, n_rows
        _, first, self.weights = np.unique(drawn.row_hashes()[:MAX_ROWS], return_index=True, return_counts=True)
        sample, self._rows, self.sample_rows = drawn.take(first), rows, rows[first]
        self.sample = _set_aside(sample, [each.label for each in sample.columns if len(each.values) < 2], "constant")
        self.labels = [column.label for column in self.sample.columns]
        members = {group.label: group.members for group in edits.groups}
        self.source_labels = [source for label in self.labels for source in members.get(label, [label])]
        self.column_features: Features = {}
        if self.labels and sample.n_rows >= MIN_DISTINCT_ROWS:
            with np.errstate(all="ignore"):
                self._fit()
                self.column_features = self._describe_columns()

    def parts(self, size: int, most: int = MAX_PARTS) -> list[Profile]:
        """This profile if it has at most `size` distinct rows, or else up to `most` of that size, which overlap as
        little as the table allows. A verdict rests on these, as it needs real tables of the same size to compare
        with."""
        if self.sample.n_rows <= size:
            return [self]
        places, distinct = pd.factorize(self._drawn.row_hashes())  # in the order of the draw
        n_distinct = min(len(distinct), most * size)
        starts = np.linspace(0, n_distinct - size, -(-n_distinct // size)).astype(int)
        parts = (np.flatnonzero((places >= start) & (places < start + size)) for start in starts)
        return [
            Profile(self._drawn.take(rows), self._rows[rows], self.edits, self.version, self.n_rows) for rows in parts
        ]

    def select(self, data: Any) -> Table:
        """Some rows of the table, read by its conventions and without its edits, in the profile's columns."""
        rows = Table.of(data, {column.label: column.convention for column in self.sample.columns})
        try:
            if [column.label for column in rows.columns] != self.labels:
                rows = rows.select(self.source_labels)
            return self.edits.undo(rows).select(self.labels)
        except KeyError as error:
            raise ValueError(f"these rows are not from the profile's table: they lack the column {error}") from None

    def cell_features(self, rows: Table, names: Sequence[str]) -> np.ndarray:
        """[rows, columns, features] for rows from `select`. A row's features depend on no other row that is passed."""
        places = self._find(rows)
        result = np.empty((len(names), rows.n_rows, len(rows.columns)), np.float32)
        outside, members = np.flatnonzero(places < 0), np.flatnonzero(places >= 0)
        is_sample = np.array_equal(places, np.arange(self.sample.n_rows))
        targets, sources = (slice(None),) * 2 if is_sample else (members, places[members])
        for layer, name in zip(result, names, strict=True):
            layer[targets] = self._sample_features[name][sources]
        for block in np.array_split(outside, 1 + len(outside) * len(rows.columns) ** 2 // _PAIRS_AT_A_TIME):
            if len(block):
                with np.errstate(all="ignore"):
                    cells, features = self._read_columns(rows.take(block), places[block])
                    nearest = self._add_relations(cells, features)
                    features |= ODDNESS.compute(OddnessReading(self._oddness, cells, features, nearest))
                for layer, name in zip(result, names, strict=True):
                    layer[block] = _bounded(features[name])
        return np.moveaxis(result, 0, 2)

    def _fit(self) -> None:
        self._places = pd.Index(self.sample.row_hashes())
        self.margins = [Margin(column) for column in self.sample.columns]
        self.cells, features = self._read_columns(self.sample, self._find(self.sample))
        self.relations, self._neighbours = Relations(self.cells), Neighbours(self.cells)
        nearest = self._add_relations(self.cells, features)
        self._oddness = Oddness(self.cells, features)
        features |= ODDNESS.compute(OddnessReading(self._oddness, self.cells, features, nearest))
        shape = self.cells.code.shape
        self._sample_features = {name: np.broadcast_to(_bounded(each), shape) for name, each in features.items()}

    def _describe_columns(self) -> Features:
        by_column = list(map(self._describe_margin, self.margins))
        found = {name: np.array([each[name] for each in by_column]) for name in by_column[0]}
        scores = NormalScores(self.cells, self._noise_by_cell())
        residuals = Residuals(scores.z)
        gaps = np.array([column.cell_hashes() == BLANK_HASH for column in self.sample.columns]).T
        found |= STRICTNESS.compute(Strictness(self.relations, self.cells)) | describe_dependence(scores, residuals)
        found |= INDEPENDENCE.compute(Independence(scores, residuals, self.relations, gaps))
        found |= AGREEMENT.compute(self._oddness) | SIZE.compute(self.cells)
        by_cell = np.array([each.T for each in self._sample_features.values()])  # [statistics, columns, rows]
        for summary, reduce in SUMMARIES.items():
            found.update(zip((f"{summary}_{name}" for name in self._sample_features), reduce(by_cell, 2), strict=True))
        stacked = np.nan_to_num(np.column_stack(np.broadcast_arrays(*found.values())), posinf=0, neginf=0)
        return dict(zip(found, stacked.astype(np.float32).T, strict=True))

    def _describe_margin(self, margin: Margin) -> dict[str, float]:
        has_shape = len(np.unique(margin.sorted)) >= Spread.MIN_VALUES
        spread = Spread(margin, self._noise_by_number(margin)) if has_shape else None
        return describe_histogram(margin) | describe_shape(margin, spread) | describe_textbook(margin, spread)

    def _noise_by_cell(self) -> np.ndarray:
        """[rows, columns], uniform"""
        if self.version == 1:
            return fixed_uniform(*self.cells.code.shape)
        return keyed_uniform(self.cells.seed[:, None] * MAX_COLUMNS + np.arange(len(self.labels)))

    def _noise_by_number(self, margin: Margin) -> np.ndarray:
        """Uniform, for each of a column's ascending numbers."""
        if self.version == 1:
            return fixed_uniform(len(margin.cells))
        occurrence = np.arange(len(margin.cells)) - np.repeat(margin.totals[:-1], margin.sorted_counts)
        return keyed_uniform(margin.cells.view(np.int64) + occurrence)

    def _find(self, rows: Table) -> np.ndarray:
        """Each row's place in the sample, or -1. The first call builds the index, and so must precede any thread's."""
        return self._places.get_indexer(rows.row_hashes())

    def _read_columns(self, rows: Table, places: np.ndarray) -> tuple[Cells, Features]:
        """The rows as `Cells`, and the statistics that read one column at a time."""
        read = [read_column(*pair, places >= 0) for pair in zip(self.margins, rows.columns, strict=True)]
        fields, features = (
            {key: np.array([each[key] for each in part]).T for key in part[0]} for part in zip(*read, strict=True)
        )
        return Cells(place=places, seed=(rows.row_hashes() >> np.uint64(20)).astype(np.int64), **fields), features

    def _add_relations(self, cells: Cells, features: Features) -> np.ndarray:
        """Add the statistics across columns and rows, and return each row's nearest sample rows."""
        features |= REPEATS.compute(Draws(cells, self.weights)) | RULES.compute(RuleReading(self.relations, cells))
        neighbourhood = Neighbourhood(self._neighbours, cells)
        features |= NEIGHBOURS.compute(neighbourhood)
        return neighbourhood.found.nearest


def _bounded(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    values[~np.isfinite(values)] = 0
    return values.clip(-_MAX_SIZE, _MAX_SIZE, out=values)
