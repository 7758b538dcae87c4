"""What a mixture reveals about itself.

Where real and generated rows are mixed, the signs of a generator fall in the same rows across columns. Their weighted
sum, a row's oddness, is a first guess at which rows are generated.
"""

import numpy as np

from .cells import Cells
from .margin import N_CLASSES
from .numerics import standardise
from .registry import Family, Features

# The cell statistics that make up oddness, and the direction in which each points towards a generator.
SIGNS = {
    "heap": -1,
    "roundness": -1,
    "lattice_1": -1,
    "simplicity": -1,
    "value_residual": 1,
    "log_residual": 1,
    "partner_0_lift": -1,
    "sharer_overlap": -1,
}
_OWN_COLUMN = 4  # the first signs read one column alone; the others are correlated across columns even in real tables
_ROUNDS = 3


class Oddness:
    """The weight of each sign in each column, fitted on the sample by its agreement with the other columns."""

    def __init__(self, sample: Cells, features: Features) -> None:
        self._mean, self._scale = standardise(_stack_signs(features))
        z = self.standardised(features)
        self.weights = np.ones(z.shape[1:]) * (np.arange(len(SIGNS)) < _OWN_COLUMN)
        for _ in range(_ROUNDS):
            elsewhere = self.elsewhere(z)
            self.agreement = np.einsum("njs,nj->js", z, elsewhere * standardise(elsewhere)[1]) / len(z)
            self.weights = np.maximum(self.agreement - 1 / len(z) ** 0.5, 0) + 1e-4
        self.weights *= standardise(self.of_rows(z)[:, None])[1]

        self.rows, elsewhere = self.of_rows(z), self.elsewhere(z)
        self.value_sums = _sums(sample.code + 1, elsewhere, len(z) + 1)
        self.class_sums = _sums(sample.coarse, elsewhere, N_CLASSES)
        self.class_counts = _sums(sample.coarse, np.ones_like(elsewhere), N_CLASSES)

    def standardised(self, features: Features) -> np.ndarray:
        """[rows, columns, signs]"""
        return (_stack_signs(features) - self._mean) * self._scale

    def of_rows(self, z: np.ndarray) -> np.ndarray:
        return np.einsum("njs,js->n", z, self.weights)

    def elsewhere(self, z: np.ndarray) -> np.ndarray:
        """[rows, columns]: a row's oddness in all other columns."""
        by_column = np.einsum("njs,js->nj", z, self.weights)
        return by_column.sum(1, keepdims=True) - by_column


def _stack_signs(features: Features) -> np.ndarray:
    return np.stack([sign * features[name] for name, sign in SIGNS.items()], 2)


def _sums(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    return np.column_stack([np.bincount(*each, size) for each in zip(groups.T, values.T, strict=True)])


class OddnessReading:
    def __init__(self, oddness: Oddness, cells: Cells, features: Features, nearest: np.ndarray) -> None:
        self.oddness, self.cells, self.nearest = oddness, cells, nearest
        self.z = oddness.standardised(features)
        self.elsewhere = oddness.elsewhere(self.z)
        self.own = cells.member * self.elsewhere  # what the row itself added to the sample's sums


ODDNESS: Family[OddnessReading] = Family(
    "The company that a cell keeps",
    "cell",
    "In a mixture, the signs of a generator fall in the same rows across columns. A row's oddness sums them up.",
)


@ODDNESS.statistic
def odd_row(row: OddnessReading) -> np.ndarray:
    """The row's oddness, in deviations (asinh)."""
    return np.arcsinh(row.oddness.of_rows(row.z))[:, None]


@ODDNESS.statistic
def odd_elsewhere(row: OddnessReading) -> np.ndarray:
    """The row's oddness in the other columns (asinh)."""
    return np.arcsinh(row.elsewhere)


@ODDNESS.statistic
def odd_sharers(row: OddnessReading) -> np.ndarray:
    """The mean of that among the other rows with the cell's value."""
    return (np.take_along_axis(row.oddness.value_sums, row.cells.code + 1, axis=0) - row.own) / (row.cells.count + 1)


@ODDNESS.statistic
def odd_class(row: OddnessReading) -> np.ndarray:
    """The mean of that among the other rows with the cell's class."""
    sums = np.take_along_axis(row.oddness.class_sums, row.cells.coarse, axis=0) - row.own
    return sums / (np.take_along_axis(row.oddness.class_counts, row.cells.coarse, axis=0) + 10)


@ODDNESS.statistic
def odd_neighbours(row: OddnessReading) -> np.ndarray:
    """The mean oddness of the row's neighbours."""
    return row.oddness.rows[row.nearest].mean(1, keepdims=True)


AGREEMENT: Family[Oddness] = Family(
    "Signs that agree across columns", "column", "In a table that is all real or all generated, they hardly do."
)


@AGREEMENT.for_each("{}_agreement", SIGNS)
def agreement(oddness: Oddness, sign: str) -> np.ndarray:
    """The correlation of that sign of a generator in this column with the rows' oddness in the others."""
    return oddness.agreement[:, list(SIGNS).index(sign)]
