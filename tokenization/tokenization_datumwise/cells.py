"""Rows as the statistics across columns see them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cells:
    """Rows read against a context. All but the first two are [rows, columns]."""

    place: np.ndarray  # the row's position in the context, or -1
    draw: np.ndarray  # a number that follows from the row's content and stands in for chance
    code: np.ndarray  # the value's position among the context column's values, or -1
    count: np.ndarray  # the other context rows that have the value
    x: np.ndarray  # the number or date, or NaN
    rank: np.ndarray  # its quantile in the context column, or a half
    coarse: np.ndarray  # its class, below `margins.N_CLASSES`

    @property
    def member(self) -> np.ndarray:
        """[rows, 1]: 1 where the row is in the context, and so must be taken out of its counts."""
        return (self.place >= 0)[:, None].astype(np.int32)

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, rows: slice) -> "Cells":
        return Cells(*(array[rows] for array in vars(self).values()))


def standardise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and the factor that gives it unit variance; 0 for a constant one."""
    deviation = matrix.std(0)
    return matrix.mean(0), np.divide(
        1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-9 * np.abs(matrix).max(0)
    )
