"""Rows as the statistics across columns see them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cells:
    """Rows read against a profile's sample. All but the first two are [rows, columns]."""

    place: np.ndarray  # the row's position in the sample, or -1
    seed: np.ndarray  # a hash of the row, which stands in for a random number
    code: np.ndarray  # the value's position among the sample column's values, or -1
    count: np.ndarray  # the other sample rows that have the value
    x: np.ndarray  # the number or date, or NaN
    rank: np.ndarray  # its quantile in the sample column, or a half
    coarse: np.ndarray  # its class, below `margin.N_CLASSES`

    @property
    def member(self) -> np.ndarray:
        """[rows, 1]: 1 where the row is in the sample, and so must be taken out of its counts."""
        return (self.place >= 0)[:, None].astype(np.int32)

    def __len__(self) -> int:
        return len(self.place)

    def __getitem__(self, rows: slice) -> Cells:
        return Cells(*(array[rows] for array in vars(self).values()))
