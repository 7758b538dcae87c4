"""Statistics of the sample itself: its size, and how often each of its rows was drawn."""

from typing import NamedTuple

import numpy as np

from .cells import Cells
from .registry import Family


class Draws(NamedTuple):
    cells: Cells
    weights: np.ndarray  # how often each of the sample's rows was drawn


REPEATS: Family[Draws] = Family("Repeated rows", "cell", "Few generators write a whole row twice.")


@REPEATS.statistic
def repeats(draws: Draws) -> np.ndarray:
    """How often the row is in the sample (log). It is 0 where most rows repeat, as a repeat says nothing there."""
    telling = (draws.cells.place >= 0) & (np.median(draws.weights) == 1)
    return np.log(np.where(telling, draws.weights[draws.cells.place], 1))[:, None].clip(max=2)


SIZE: Family[Cells] = Family("The table's size", "column", "Most other statistics are read in its light.")


@SIZE.statistic
def rows(sample: Cells) -> float:
    """The number of distinct rows in the sample (log)."""
    return np.log(len(sample))


@SIZE.statistic
def columns(sample: Cells) -> float:
    """The number of scored columns (log)."""
    return np.log(sample.code.shape[1])
