"""What a base model is told of each value: its size, and its place in its column."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .canonical import MISSING
from .column import Column
from .sampling import draw_rows, in_stable_order
from .table import AnyTable, Table

MAX_ROWS = 2000
MAX_CLASSES = 32
NO_CLASS = -100  # the label that PyTorch's losses skip
MAX_Z = 8

_DAY = 86_400  # seconds
_YEAR = 365.2425 * _DAY
_CYCLES = np.array([_DAY, 7 * _DAY, _YEAR])
_OCTAVES = 2.0 ** np.arange(-1, 5)  # radians for each e-fold rise of a number

NUM_OWN_FEATURES = 8 + 2 * len(_OCTAVES) + 2 * len(_CYCLES)
NUM_PLACE_FEATURES = 6
NUM_COLUMN_FEATURES = 8
NUM_VALUE_FEATURES = NUM_OWN_FEATURES + NUM_PLACE_FEATURES + NUM_COLUMN_FEATURES


def own_features(column: Column) -> np.ndarray:
    """[values, NUM_OWN_FEATURES]: what each value says by itself. A date's size is that of its year."""
    is_quantity = np.isfinite(column.quantities)
    is_date = is_quantity & np.isnan(column.numbers)
    quantities = np.where(is_quantity, column.quantities, 0)
    x = np.where(is_date, 1970 + quantities / _YEAR, quantities)
    size = np.log(np.abs(x).clip(1e-9, 1e15))
    angles = np.hstack([size[:, None] * _OCTAVES, 2 * np.pi * (quantities[:, None] / _CYCLES % 1)])
    in_use = np.hstack([np.tile((x != 0)[:, None], len(_OCTAVES)), np.tile(is_date[:, None], len(_CYCLES))])
    kinds = [is_quantity, is_date, column.values == MISSING, is_quantity & (x == 0), x % 1 != 0]
    sizes = [np.sign(x), np.arcsinh(x.clip(-1e15, 1e15)) / 4, size * (x != 0) / 4]
    return np.column_stack([*kinds, *sizes, np.sin(angles) * in_use, np.cos(angles) * in_use]).astype(np.float32)


def datum_keys(names: Any, column: Column) -> np.ndarray:
    """31 bits for each value, of its name and its text. The numbers of a column share those of the name alone."""
    of_name = pd.util.hash_array(np.array(names, object, ndmin=1), categorize=False)
    keys = pd.util.hash_array(of_name + column.hashes * ~np.isfinite(column.quantities))
    return (keys >> np.uint64(33)).astype(np.int64)


def normal_score(ranks: np.ndarray) -> np.ndarray:
    """The logistic approximation of the normal quantile function."""
    return np.log(ranks / (1 - ranks)) / 1.7


class ColumnProfile:
    """One column of the sample, and the classes among which the masked head chooses its values.

    Attributes:
        ordered: whether most values are numbers or dates. Its classes are then quantile bins, or else its most
            common values and one class for all the others.
        class_shares, class_scores: for each class, its share of the cells, and the normal score of its middle.
        class_rows: for each class, the sample row whose value stands for it.
    """

    def __init__(self, column: Column) -> None:
        self.column, self.n_rows = column, len(column.codes)
        self.counts = np.bincount(column.codes, minlength=len(column.values))
        self._places = {value: place for place, value in enumerate(column.values)}
        cells = column.quantities[column.codes]
        self.sorted = np.sort(cells[np.isfinite(cells)].clip(-1e100, 1e100))
        n_missing = self.counts[column.values == MISSING].sum()
        self.ordered = 2 * len(self.sorted) > self.n_rows - n_missing
        self.mean = float(self.sorted.mean()) if len(self.sorted) else 0.0
        self.spread = float(self.sorted.std()) if len(self.sorted) else 0.0
        skew = np.mean(self.z(self.sorted) ** 3) if len(self.sorted) else 0.0
        shares = self.counts / self.n_rows
        variety = [np.log(len(shares)) / 4, len(shares) / self.n_rows, shares.max(), len(shares) == 2]
        self.features = np.array([1, self.ordered, np.arcsinh(skew), n_missing / self.n_rows, *variety], np.float32)
        if self.ordered:
            self._bin()
        else:
            self._rank_values()
        classes = self.sample_classes
        sizes = np.bincount(classes[classes >= 0])
        self.class_shares: np.ndarray = sizes / sizes.sum()
        self.class_scores = normal_score(self.class_shares.cumsum() - self.class_shares / 2) * self.ordered

    def _bin(self) -> None:
        values, counts = np.unique(self.sorted, return_counts=True)
        middles = (counts.cumsum() - counts / 2) / len(self.sorted)
        bins = np.arange(len(values)) if len(values) <= MAX_CLASSES else (MAX_CLASSES * middles).astype(int)
        starts = np.flatnonzero(np.diff(bins)) + 1
        self._edges = (values[starts - 1] + values[starts]) / 2
        ends = np.array([0, *counts.cumsum()[starts - 1], len(self.sorted)])
        cells = self.column.quantities[self.column.codes]
        rows = np.flatnonzero(np.isfinite(cells))
        self.class_rows = rows[np.argsort(cells[rows], kind="stable")][(ends[:-1] + ends[1:]) // 2]

    def _rank_values(self) -> None:
        order = np.argsort(-self.counts, kind="stable")
        order = order[self.column.values[order] != MISSING]
        self._classes = np.full(len(self.counts) + 1, min(MAX_CLASSES, len(order)) - 1)  # the last for a new value
        self._classes[order[:MAX_CLASSES]] = np.arange(len(order[:MAX_CLASSES]))
        if len(order) <= MAX_CLASSES:
            self._classes[-1] = NO_CLASS
        self.class_rows = np.unique(self.column.codes, return_index=True)[1][order[:MAX_CLASSES]]

    @cached_property
    def sample_classes(self) -> np.ndarray:
        return self.classes(self.column)[self.column.codes]

    def classes(self, column: Column) -> np.ndarray:
        """The class of each value, or `NO_CLASS`."""
        if self.ordered:
            return np.where(np.isfinite(column.quantities), self._edges.searchsorted(column.quantities), NO_CLASS)
        return np.where(column.values == MISSING, NO_CLASS, self._classes[self._find(column)])

    def z(self, quantities: np.ndarray) -> np.ndarray:
        return (quantities.clip(-1e100, 1e100) - self.mean) / (self.spread or 1)

    def standard_scores(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """Each value's z-score and its rank between 0 and 1. Text has the middle of both."""
        is_quantity = np.isfinite(column.quantities)
        x = np.where(is_quantity, column.quantities, self.mean)
        below = (self.sorted.searchsorted(x, "left") + self.sorted.searchsorted(x, "right")) / 2
        return self.z(x).clip(-MAX_Z, MAX_Z), np.where(is_quantity, (below + 0.5) / (len(self.sorted) + 1), 0.5)

    def place_features(self, column: Column) -> np.ndarray:
        """[values, NUM_PLACE_FEATURES + NUM_COLUMN_FEATURES]"""
        z, ranks = self.standard_scores(column)
        shares = np.append(self.counts, 1)[self._find(column)] / self.n_rows
        place = [z, np.tanh(z), normal_score(ranks), 12**0.5 * (ranks - 0.5), 2 * np.sqrt(shares), np.log(shares) / 4]
        return np.column_stack([*place, np.tile(self.features, (len(z), 1))]).astype(np.float32)

    def surprise_within_class(self, column: Column) -> np.ndarray:
        """Nats for each value beyond those of its class: for a rare text, or a number far from the column's bulk."""
        rarest = np.log(self.n_rows + 1)
        classes = self.classes(column)
        if self.ordered:
            low, high = np.quantile(self.sorted, [0.01, 0.99])
            x = np.nan_to_num(column.quantities).clip(-1e100, 1e100)
            beyond = np.abs(x - x.clip(low, high)) / ((high - low) / 4 or self.spread or 1)
            return np.where(classes < 0, rarest, 2 * np.log(np.hypot(1, beyond)))  # Cauchy's tail
        in_class = np.append(self.class_shares, 0)[classes.clip(min=-1)] * np.count_nonzero(self.sample_classes >= 0)
        own = np.append(self.counts, 1)[self._find(column)]
        return np.where(classes < 0, rarest, np.log((in_class / own).clip(min=1)))

    def _find(self, column: Column) -> np.ndarray:
        """Each value's place among the sample's, or -1."""
        return np.array([self._places.get(value, -1) for value in column.values], np.int64)


class ValueProfile:
    """The columns of a bounded sample of a table, as a base model's tokenizer takes them for its `context`.

    Attributes:
        sample: the sampled rows, with every column.
        sample_rows: their numbers in the table.
        columns: by label.
    """

    def __init__(self, table: AnyTable) -> None:
        self.sample_rows = draw_rows(in_stable_order(table), MAX_ROWS)
        if not len(self.sample_rows):
            raise ValueError("the table has no values to be profiled")
        self.sample = table.take(self.sample_rows)
        self.columns = {column.label: ColumnProfile(column) for column in self.sample.columns}

    def select(self, data: Any) -> Table:
        """Some rows of the table, in some or all of its columns, read by its conventions."""
        rows = Table.of(data, {column.label: column.convention for column in self.sample.columns})
        if unknown := [column.label for column in rows.columns if column.label not in self.columns]:
            raise ValueError(f"these rows are not from the profile's table, which lacks the column {unknown[0]!r}")
        return rows
