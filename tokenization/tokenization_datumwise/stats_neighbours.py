"""A row among the rows most like it. Statistics of the whole row are [rows, 1]."""

import numpy as np

from .cells import Cells
from .neighbours import Neighbours, Relatives
from .registry import Family

ENDS = {"first": 0, "last": -1}  # of the eight nearest rows


class Neighbourhood:
    def __init__(self, neighbours: Neighbours, cells: Cells) -> None:
        self.cells, self.sample, self.own = cells, neighbours.sample, neighbours.own
        self.found = found = neighbours.find(cells)
        self.number, self.shared = ~np.isnan(cells.x), cells.count > 0
        self.scale = found.mean_distance[:, None] + 1e-6
        self.distances = _log_distances(found)
        self.offsets = self.sample.rank[found.nearest.T] - cells.rank  # [nearest, rows, columns]
        lengths = np.linalg.norm(self.offsets[:4], axis=2) + 1e-9
        # [3, rows]: of the angles between the way to the nearest row and those to the next three
        self.cosines = (self.offsets[0] * self.offsets[1:4]).sum(2) / (lengths[0] * lengths[1:])
        self.same_as_match = self.sample.code[found.match] == cells.code
        self.sharer_distance = self.shared * np.log(found.sharer_distance / self.scale + 0.01)


def _log_distances(found: Relatives) -> np.ndarray:
    return np.log(found.distances / (found.mean_distance[:, None] + 1e-6) + 1e-4)


NEIGHBOURS: Family[Neighbourhood] = Family(
    "A row among its neighbours",
    "cell",
    "Resampling repeats rare values in unrelated rows, interpolated rows lie on lines between others, and jittered "
    "ones lie close to one. A row's neighbours are the eight nearest, and its match shares its rarest values.",
)


@NEIGHBOURS.for_each("distance_{}", ENDS)
def distance(row: Neighbourhood, end: str) -> np.ndarray:
    """The distance to the first or last neighbour, over the mean distance to all rows (log)."""
    return row.distances[:, ENDS[end], None]


@NEIGHBOURS.statistic
def distance_first_to_second(row: Neighbourhood) -> np.ndarray:
    """The distance to the first neighbour, over that to the second (log)."""
    return row.distances[:, :1] - row.distances[:, 1:2]


@NEIGHBOURS.for_each("distance_to_neighbours_{}", ENDS)
def distance_to_neighbours(row: Neighbourhood, end: str) -> np.ndarray:
    """The distance to the first or last neighbour, over the same for the neighbours themselves (log)."""
    theirs = _log_distances(row.own)[:, ENDS[end]]
    return row.distances[:, ENDS[end], None] - theirs[row.found.nearest].mean(1, keepdims=True)


@NEIGHBOURS.statistic
def mutual_neighbours(row: Neighbourhood) -> np.ndarray:
    """The share of its neighbours that would count the row among theirs."""
    return (row.found.distances <= row.own.distances[row.found.nearest, -1] + 1e-4).mean(1, keepdims=True)


@NEIGHBOURS.statistic
def remoteness(row: Neighbourhood) -> np.ndarray:
    """The mean distance to all rows, over that of an average row (log)."""
    return np.log(row.scale / (row.own.mean_distance.mean() + 1e-6))


@NEIGHBOURS.statistic
def on_a_line(row: Neighbourhood) -> np.ndarray:
    """How far the row is from lying on a line with its first neighbour and one of the next three (log)."""
    return np.log(1.001 - np.abs(row.cosines).max(0))[:, None]


@NEIGHBOURS.statistic
def between_neighbours(row: Neighbourhood) -> np.ndarray:
    """The cosine of the widest angle between those neighbours: -1 for a row right between two."""
    return row.cosines.min(0)[:, None]


@NEIGHBOURS.statistic
def match_overlap(row: Neighbourhood) -> np.ndarray:
    """The summed rarity of the values that the row shares with its match (log)."""
    return np.log1p(row.found.match_overlap / 4)[:, None]


@NEIGHBOURS.statistic
def match_overlap_share(row: Neighbourhood) -> np.ndarray:
    """That sum, over the one for all the row's values."""
    return (row.found.match_overlap / (row.found.rarity + 1))[:, None]


@NEIGHBOURS.statistic
def match_cells(row: Neighbourhood) -> np.ndarray:
    """The share of the row's cells that equal its match's."""
    return row.same_as_match.mean(1, keepdims=True)


@NEIGHBOURS.statistic
def match_distance(row: Neighbourhood) -> np.ndarray:
    """The distance to the match, over the mean distance to all rows (log)."""
    return np.log(row.found.match_distance[:, None] / row.scale + 1e-3)


@NEIGHBOURS.statistic
def same_as_match(row: Neighbourhood) -> np.ndarray:
    """Whether the cell equals the match's."""
    return row.same_as_match


@NEIGHBOURS.statistic
def same_as_neighbours(row: Neighbourhood) -> np.ndarray:
    """The share of neighbours whose cell it equals."""
    return (row.sample.code[row.found.nearest.T] == row.cells.code).mean(0)


@NEIGHBOURS.statistic
def from_nearest(row: Neighbourhood) -> np.ndarray:
    """The number's difference in rank from the first neighbour's (log)."""
    return row.number * np.log(np.abs(row.offsets[0]) + 1 / len(row.sample))


@NEIGHBOURS.statistic
def from_neighbours(row: Neighbourhood) -> np.ndarray:
    """Its difference from the neighbours' mean rank (log)."""
    return row.number * np.log(np.abs(row.offsets.mean(0)) + 0.01)


@NEIGHBOURS.statistic
def neighbours_spread(row: Neighbourhood) -> np.ndarray:
    """Its mean difference in rank from each neighbour's (log)."""
    return row.number * np.log(np.abs(row.offsets).mean(0) + 0.01)


@NEIGHBOURS.statistic
def sharer_distance(row: Neighbourhood) -> np.ndarray:
    """The distance to a random row with the cell's value, over the mean distance to all rows (log)."""
    return row.sharer_distance


@NEIGHBOURS.statistic
def rare_sharer_distance(row: Neighbourhood) -> np.ndarray:
    """The same, if at most two other rows have the value."""
    return row.sharer_distance * (row.cells.count <= 2)


@NEIGHBOURS.statistic
def sharer_overlap(row: Neighbourhood) -> np.ndarray:
    """How much more the row shares with that one in the other columns than with any random row (asinh)."""
    return row.shared * np.arcsinh(row.found.sharer_overlap / 16)
