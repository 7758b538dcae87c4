"""The search for a row's relatives in a profile's sample."""

from typing import NamedTuple

import numpy as np

from .cells import Cells
from .margin import N_CLASSES

N_NEAREST = 8
_STRANGERS = 16  # rows picked at random, whose overlap is the usual one
_IN_A_BYTE = 8  # rarities, each of which is at most 30
_LISTED_ROWS = 16  # a value with no more is rare
_BLOCK = 128  # rows, so that their comparisons with the whole sample stay in the cache
_UNIFORM_SCALE = 12**0.5  # gives ranks a variance of 1


class Relatives(NamedTuple):
    """Distances are squared, over ranks and one-hot classes. Two rows' overlap is the summed rarity of the values that
    they share. A row's match is the sample row that overlaps it most, and a cell's sharer is one with its value."""

    mean_distance: np.ndarray  # [rows], to the sample's rows
    rarity: np.ndarray  # [rows], the overlap with an equal row
    nearest: np.ndarray  # [rows, N_NEAREST]
    distances: np.ndarray
    match: np.ndarray  # [rows]
    match_overlap: np.ndarray
    match_distance: np.ndarray
    sharer_distance: np.ndarray  # [rows, columns]
    sharer_overlap: np.ndarray  # in the other columns, less that with a stranger


class _Holders:
    """Which of the sample's rows hold each value: as a row of flags for a common value, and as a list for a rare one.

    Args:
        order, starts: [rows, columns], the rows grouped by value, and where each value's group starts.
    """

    def __init__(self, sample: Cells, order: np.ndarray, starts: np.ndarray) -> None:
        self._n, width = order.shape
        self._starts, self._order = starts + self._n * np.arange(width), order.T.ravel()
        self._sizes = np.diff(starts, axis=0, append=starts[-1:])  # the last row serves unseen values, with 0
        values, columns = np.nonzero(self._sizes > _LISTED_ROWS)
        self._slots = np.zeros(self._sizes.shape, np.intp)
        self._slots[values, columns] = 1 + np.arange(len(values))
        self._flags = np.vstack([np.zeros(self._n, bool), sample.code.T[columns] == values[:, None]]).view(np.uint8)

    def overlaps(self, cells: Cells, rarity: np.ndarray) -> np.ndarray:
        """[rows, sample rows]: the summed rarity of the values that each pair shares."""
        where = cells.code, np.arange(cells.code.shape[1])
        slots, overlaps = self._slots[where], np.zeros((len(cells), self._n), np.int16)
        with_common = np.flatnonzero(slots.any(0))
        for start in range(0, len(with_common), _IN_A_BYTE):
            some = with_common[start : start + _IN_A_BYTE]
            overlaps += np.einsum("jrn,rj->rn", self._flags[slots.T[some]], rarity[:, some])

        rows, _ = rare = np.nonzero((slots == 0) & (cells.count > 0))
        sizes, starts = self._sizes[where][rare], self._starts[where][rare]
        holders = self._order[np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())]
        gains = np.repeat(rarity[rare].astype(np.int16), sizes)
        np.add.at(overlaps.reshape(-1), np.repeat(rows * self._n, sizes) + holders, gains)
        return overlaps


class Neighbours:
    def __init__(self, sample: Cells) -> None:
        self.sample, self.n = sample, len(sample)
        self._codes = np.ascontiguousarray(sample.code.T)
        self._text = np.flatnonzero(np.isnan(sample.x).mean(0) > 0.5)
        points = self._points(sample)
        self._used = np.flatnonzero(points.any(0))
        # With a last coordinate of 1, a point's product with this is its squared distances, less its own square.
        self._targets = np.vstack([-2 * points[:, self._used].T, np.square(points).sum(1)])
        self._centre = self._targets.mean(1)
        self._order = np.argsort(self._codes, axis=1, kind="stable").T  # rows grouped by value, for each column
        self._positions = np.argsort(self._order, axis=0)
        self._starts = np.column_stack([np.bincount(codes + 1, minlength=self.n + 1).cumsum() for codes in self._codes])
        self._holders = _Holders(sample, self._order, self._starts)
        self.own = self._search(sample)

    def find(self, cells: Cells) -> Relatives:
        return self.own if cells is self.sample else self._search(cells)

    def _points(self, cells: Cells) -> np.ndarray:
        classes = np.eye(N_CLASSES)[cells.coarse[:, self._text]].reshape(len(cells), -1)
        return np.hstack([_UNIFORM_SCALE * (cells.rank - 0.5), classes], dtype=np.float32)

    def _sharers(self, cells: Cells) -> np.ndarray:
        """[rows, columns]: another sample row with the same value, where there is one."""
        start = np.take_along_axis(self._starts, np.maximum(cells.code, 0), axis=0)
        choice = cells.seed[:, None] % np.maximum(cells.count, 1)
        itself = cells.member * (self._positions[cells.place] - start <= choice) * (cells.count > 0)
        return np.take_along_axis(self._order, start + choice + itself, axis=0)

    def _search(self, cells: Cells) -> Relatives:
        points = self._points(cells)
        squares = np.square(points).sum(1, keepdims=True)
        points = np.hstack([points[:, self._used], np.ones_like(squares)])
        rarity = np.rint(4 * np.log((self.n + 1) / (cells.count + 1))).astype(np.uint8)
        probes = np.hstack([self._sharers(cells), (cells.seed[:, None] // self.n + np.arange(_STRANGERS)) % self.n])
        blocks = [
            self._search_block(cells[rows], points[rows], rarity[rows], probes[rows])
            for rows in (slice(start, start + _BLOCK) for start in range(0, len(cells), _BLOCK))
        ]
        nearest, near, probed, distances, overlaps = map(np.concatenate, zip(*blocks, strict=True))
        distances, strangers = (distances + squares).clip(0, 1e4), overlaps[:, -_STRANGERS:].mean(1, keepdims=True)
        return Relatives(
            mean_distance=points @ self._centre + squares[:, 0],
            rarity=rarity.sum(1, dtype=float),
            nearest=nearest,
            distances=(near + squares).clip(min=0),
            match=probed[:, 0],
            match_overlap=overlaps[:, 0],
            match_distance=distances[:, 0],
            sharer_distance=distances[:, 1:-_STRANGERS],
            sharer_overlap=overlaps[:, 1:-_STRANGERS] - rarity - strangers,
        )

    def _search_block(
        self, cells: Cells, points: np.ndarray, rarity: np.ndarray, probes: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The nearest sample rows and their distances. Then the match and the probes, with distances and overlaps."""
        distances = points @ self._targets
        overlaps = self._holders.overlaps(cells, rarity)
        rows, members = np.arange(len(cells)), np.flatnonzero(cells.place >= 0)
        distances[members, cells.place[members]], overlaps[members, cells.place[members]] = np.inf, -1
        probes = np.column_stack([overlaps.argmax(1), probes])
        probed = probes, distances[rows[:, None], probes], overlaps[rows[:, None], probes].clip(0)

        nearest, near = np.empty((len(rows), N_NEAREST), np.int64), np.empty((len(rows), N_NEAREST), np.float32)
        for k in range(N_NEAREST):  # faster than a partition, and it settles ties alike on every processor
            nearest[:, k] = found = distances.argmin(1)
            near[:, k], distances[rows, found] = distances[rows, found], np.inf
        return nearest, near, *probed
