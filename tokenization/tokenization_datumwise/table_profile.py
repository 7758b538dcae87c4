"""A table's profile: the statistics against which each of its rows is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .cells import Cells
from .margin import Margin
from .neighbours import N_NEAREST, Neighbours
from .registry import Features, Level, declared_names
from .relations import Relations
from .stats_dependence import describe_dependence
from .stats_histogram import describe_histogram
from .stats_mixture import AGREEMENT, ODDNESS, Oddness, OddnessReading
from .stats_neighbours import NEIGHBOURS, Neighbourhood
from .stats_rules import RULES, STRICTNESS, RuleReading, Strictness
from .stats_sample import REPEATS, SIZE, Draws
from .stats_shape import describe_shape
from .stats_values import read_column
from .table import AnyTable, Table

MAX_ROWS = 2000
MAX_COLUMNS = 64
MIN_DISTINCT_ROWS = N_NEAREST + 2
SUMMARIES = {"mean": np.mean, "spread": np.std}  # of each cell statistic over the sample, which are column statistics
_MAX_SIZE = 30  # of a cell statistic
_PAIRS_AT_A_TIME = 1 << 21  # of cells in one row


def statistic_names(level: Level) -> list[str]:
    """Every statistic that a profile gives."""
    if level == "cell":
        return declared_names("cell")
    return declared_names("column") + [f"{summary}_{name}" for summary in SUMMARIES for name in declared_names("cell")]


class Profile:
    """Statistics of a bounded sample of a table.

    The sample is chosen by a hash of each row's content and occurrence number, so it ignores the order of rows, and its
    statistics mean the same for 2,000 rows as for 2 million. Repeated rows enter once, with a weight. Columns that are
    constant in it, or beyond `MAX_COLUMNS`, are left out.

    Attributes:
        sample: the distinct sampled rows.
        labels: of its columns.
        weights: how often each was drawn.
        column_features: a value per column, by name. Empty where the table is too small to have statistics, and then
            the attributes below are not set.
        margins, cells, relations: what the statistics were computed from.
    """

    def __init__(self, table: AnyTable) -> None:
        surplus = {column.label: f"beyond the limit of {MAX_COLUMNS} columns" for column in table.columns[MAX_COLUMNS:]}
        sample, self.weights = _draw(table.select([column.label for column in table.columns[:MAX_COLUMNS]]))
        constant = {column.label: "constant" for column in sample.columns if len(column.values) < 2}
        varying = [column for column in sample.columns if column.label not in constant]
        self.sample = replace(sample, columns=varying, ignored=sample.ignored | surplus | constant)
        self.labels = [column.label for column in varying]
        self.column_features: Features = {}
        if varying and sample.n_rows >= MIN_DISTINCT_ROWS:
            with np.errstate(all="ignore"):
                self._fit()
                self.column_features = self._describe_columns()

    def select(self, data: Any) -> Table:
        """Some rows of the table, read by its conventions, with the profile's columns in the profile's order."""
        rows = Table.of(data, {column.label: column.convention for column in self.sample.columns})
        try:
            return rows.select(self.labels)
        except KeyError as error:
            raise ValueError(f"these rows are not from the profile's table: they lack the column {error}") from None

    def cell_features(self, rows: Table, names: Sequence[str]) -> np.ndarray:
        """[rows, columns, features] for rows from `select`. A row's features depend on no other row that is passed."""
        places = self._find(rows)
        result = np.empty((len(names), rows.n_rows, len(rows.columns)), np.float32)
        outside, members = np.flatnonzero(places < 0), np.flatnonzero(places >= 0)
        for layer, name in zip(result, names, strict=True):
            layer[members] = self._sample_features[name][places[members]]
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
        by_column = [describe_histogram(margin) | describe_shape(margin) for margin in self.margins]
        found = {name: np.array([each[name] for each in by_column]) for name in by_column[0]}
        found |= STRICTNESS.compute(Strictness(self.relations, self.cells)) | describe_dependence(self.cells)
        found |= AGREEMENT.compute(self._oddness) | SIZE.compute(self.cells)
        by_cell = np.array(list(self._sample_features.values()))
        for summary, reduce in SUMMARIES.items():
            found.update(zip((f"{summary}_{name}" for name in self._sample_features), reduce(by_cell, 1), strict=True))
        stacked = np.nan_to_num(np.column_stack(np.broadcast_arrays(*found.values())), posinf=0, neginf=0)
        return dict(zip(found, stacked.astype(np.float32).T, strict=True))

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


def draw_rows(table: AnyTable, limit: int) -> np.ndarray:
    """The numbers of at most `limit` rows that are not empty. Content decides both the choice and the order."""
    rows = np.argsort(table.row_hashes())
    rows = rows[~table.blank_rows()[rows]]
    if len(rows) <= limit:
        return rows
    hashes = table.row_hashes()[rows]
    hashes += (np.arange(len(rows)) - np.searchsorted(hashes, hashes)).view(np.uint64)  # each row's occurrence number
    return rows[np.sort(np.argpartition(pd.util.hash_array(hashes), limit)[:limit])]


def _draw(table: AnyTable) -> tuple[Table, np.ndarray]:
    drawn = table.take(draw_rows(table, MAX_ROWS))
    _, first, weights = np.unique(drawn.row_hashes(), return_index=True, return_counts=True)
    return drawn.take(first), weights


def _bounded(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    values[~np.isfinite(values)] = 0
    return values.clip(-_MAX_SIZE, _MAX_SIZE, out=values)
