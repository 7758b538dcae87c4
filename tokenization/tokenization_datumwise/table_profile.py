"""A table's profile: the context against which each of its rows is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .cells import Cells
from .couplings import describe_couplings
from .margins import Features, Margin
from .neighbours import N_NEAREST, Neighbours
from .oddness import Oddness
from .relations import Combinations, Curves, Dependencies, Regressions
from .shapes import describe_shape
from .table import AnyTable, Table

MAX_ROWS = 2000
MAX_COLUMNS = 64
MIN_DISTINCT_ROWS = N_NEAREST + 2


class Profile:
    """Statistics of a bounded sample of a table.

    The sample is chosen by a hash of each row's content and occurrence number, so it ignores the order of rows, and its
    statistics mean the same for 2,000 rows as for 2 million. Repeated rows enter once, with a weight. Columns that are
    constant in it, or beyond `MAX_COLUMNS`, are left out.

    Attributes:
        sample: the distinct sampled rows.
        labels: of its columns.
        weights: how often each was drawn.
        column_features: a value per column, by name. Empty where the table is too small to have statistics.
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

    def _fit(self) -> None:
        self._places = pd.Index(self.sample.row_hashes())
        self._margins = [Margin(column) for column in self.sample.columns]
        context, features = self._read(self.sample, self._find(self.sample))
        dependencies, combinations = Dependencies(context), Combinations(context)
        self.regressions = Regressions(context)
        self._relations = dependencies, combinations, self.regressions, Curves(context)
        self._neighbours = Neighbours(context)
        nearest = self._relate(context, features)
        self._oddness = Oddness(context, features)
        features |= self._oddness.features(context, features, nearest)
        self.cell_feature_names = list(features)
        self._sample_features = np.array(
            [np.broadcast_to(_tame(each), context.code.shape) for each in features.values()]
        )

        shapes = [margin.summary() | describe_shape(margin) for margin in self._margins]
        summary = {name: np.array([shape[name] for shape in shapes]) for name in shapes[0]} | self._oddness.summary()
        summary |= describe_couplings(context, dependencies, combinations)
        summary |= {"rows": np.log([len(context)]), "columns": np.log([len(shapes)])}
        for name, values in ("mean", self._sample_features.mean(1)), ("spread", self._sample_features.std(1)):
            summary |= {f"{name}_{feature}": each for feature, each in zip(features, values, strict=True)}
        stacked = np.nan_to_num(np.column_stack(np.broadcast_arrays(*summary.values())), posinf=0, neginf=0)
        self.column_features = dict(zip(summary, stacked.astype(np.float32).T, strict=True))

    def select(self, data: Any) -> Table:
        """Some rows of the table, read by its conventions, with the profile's columns in the profile's order."""
        rows = Table.of(data, {column.label: column.convention for column in self.sample.columns})
        try:
            return rows.select(self.labels)
        except KeyError as error:
            raise ValueError(f"these rows are not from the context's table: they lack the column {error}") from None

    def cell_features(self, rows: Table, names: Sequence[str]) -> np.ndarray:
        """[rows, columns, features] for rows from `select`. A row's features depend on no other row that is passed."""
        places = self._find(rows)
        result = np.empty((len(self.cell_feature_names), rows.n_rows, len(rows.columns)), np.float32)
        strangers, members = np.flatnonzero(places < 0), np.flatnonzero(places >= 0)
        result[:, members] = self._sample_features[:, places[members]]
        for block in np.array_split(strangers, 1 + len(strangers) * len(rows.columns) ** 2 // (1 << 21)):
            if len(block):
                with np.errstate(all="ignore"):
                    cells, features = self._read(rows.take(block), places[block])
                    nearest = self._relate(cells, features)
                    features |= self._oddness.features(cells, features, nearest)
                for layer, values in zip(result, features.values(), strict=True):
                    layer[block] = _tame(values)
        chosen = result if names == self.cell_feature_names else result[list(map(self.cell_feature_names.index, names))]
        return np.moveaxis(chosen, 0, 2)

    def _find(self, rows: Table) -> np.ndarray:
        """Each row's place in the sample, or -1. The first call builds the index, and so must precede any thread's."""
        return self._places.get_indexer(rows.row_hashes())

    def _read(self, rows: Table, places: np.ndarray) -> tuple[Cells, Features]:
        read = [margin.read(column, places >= 0) for margin, column in zip(self._margins, rows.columns, strict=True)]
        basis, features = (
            {key: np.array([each[key] for each in part]).T for key in part[0]} for part in zip(*read, strict=True)
        )
        telling = (places >= 0) & (np.median(self.weights) == 1)  # where most rows repeat, a repeat says nothing
        features["repeats"] = np.log(np.where(telling, self.weights[places], 1))[:, None].clip(max=2)
        return Cells(place=places, draw=(rows.row_hashes() >> np.uint64(20)).astype(np.int64), **basis), features

    def _relate(self, cells: Cells, features: Features) -> np.ndarray:
        """Add the features across columns and rows, and return each row's nearest context rows."""
        for relation in self._relations:
            features |= relation.features(cells)
        found, nearest = self._neighbours.features(cells)
        features |= found
        return nearest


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


def _tame(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    values[~np.isfinite(values)] = 0
    return values.clip(-30, 30, out=values)
