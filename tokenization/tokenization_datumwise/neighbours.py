"""A row among the rows most like it.

Real rows that share a rare value tend to be related in other ways too, where a resampling generator repeats values in
unrelated rows. Interpolated rows lie on lines between others, and jittered ones lie unusually close to one.
"""

import numpy as np

from .cells import Cells
from .margins import N_CLASSES, Features

N_NEAREST = 8
_STRANGERS = 16  # rows picked by chance, whose overlap is the usual one
_IN_A_BYTE = 8  # rarities, each of which is at most 30
_BLOCK = 128  # rows, so that their comparisons with the whole context stay in the cache


class Neighbours:
    def __init__(self, context: Cells) -> None:
        self.context, self.codes = context, np.ascontiguousarray(context.code.T)
        self.n = len(context)
        self.text = np.flatnonzero(np.isnan(context.x).mean(0) > 0.5)
        points = self._points(context)
        self.used = np.flatnonzero(points.any(0))
        # With a last coordinate of 1, a point's product with this is its squared distances, less its own square.
        self.targets = np.vstack([-2 * points[:, self.used].T, np.square(points).sum(1)])
        self.centre = self.targets.mean(1)
        self.order = np.argsort(self.codes, axis=1, kind="stable").T  # rows grouped by value, for each column
        self.positions = np.argsort(self.order, axis=0)
        self.starts = np.column_stack([np.bincount(codes + 1, minlength=self.n + 1).cumsum() for codes in self.codes])
        self.own = self._search(context)

    def _points(self, cells: Cells) -> np.ndarray:
        classes = np.eye(N_CLASSES)[cells.coarse[:, self.text]].reshape(len(cells), -1)
        return np.hstack([12**0.5 * (cells.rank - 0.5), classes], dtype=np.float32)

    def _sharers(self, cells: Cells) -> np.ndarray:
        """[rows, columns]: another context row with the same value, where there is one."""
        start = np.take_along_axis(self.starts, np.maximum(cells.code, 0), axis=0)
        choice = cells.draw[:, None] % np.maximum(cells.count, 1)
        itself = cells.member * (self.positions[cells.place] - start <= choice) * (cells.count > 0)
        return np.take_along_axis(self.order, start + choice + itself, axis=0)

    def _search(self, cells: Cells) -> Features:
        points = self._points(cells)
        squares = np.square(points).sum(1, keepdims=True)
        points = np.hstack([points[:, self.used], np.ones_like(squares)])
        rarity = np.rint(4 * np.log((self.n + 1) / (cells.count + 1))).astype(np.uint8)
        probes = np.hstack([self._sharers(cells), (cells.draw[:, None] // self.n + np.arange(_STRANGERS)) % self.n])
        blocks = [
            self._search_block(cells[rows], points[rows], rarity[rows], probes[rows])
            for rows in (slice(start, start + _BLOCK) for start in range(0, len(cells), _BLOCK))
        ]
        nearest, near, probed, distances, overlaps = map(np.concatenate, zip(*blocks, strict=True))
        distances, strangers = (distances + squares).clip(0, 1e4), overlaps[:, -_STRANGERS:].mean(1, keepdims=True)
        return {
            "mean_distance": points @ self.centre + squares[:, 0],
            "rarity": rarity.sum(1, dtype=float),
            "nearest": nearest,
            "distances": (near + squares).clip(min=0),
            "twin": probed[:, 0],
            "twin_overlap": overlaps[:, 0],
            "twin_distance": distances[:, 0],
            "sharer_distance": distances[:, 1:-_STRANGERS],
            "sharer_overlap": overlaps[:, 1:-_STRANGERS] - rarity - strangers,
        }

    def _search_block(
        self, cells: Cells, points: np.ndarray, rarity: np.ndarray, probes: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The nearest context rows and their distances. Then the twin and the probes, with distances and overlaps."""
        distances = points @ self.targets
        overlaps = np.zeros(distances.shape, np.int16)  # the summed rarity of the values that two rows share
        shared = np.flatnonzero(cells.count.any(0))
        for start in range(0, len(shared), _IN_A_BYTE):
            some = np.zeros(distances.shape, np.uint8)
            for j in shared[start : start + _IN_A_BYTE]:
                equal = (cells.code[:, j, None] == self.codes[j]).view(np.uint8)
                some += np.multiply(equal, rarity[:, j, None], out=equal)
            overlaps += some
        rows, members = np.arange(len(cells)), np.flatnonzero(cells.place >= 0)
        distances[members, cells.place[members]], overlaps[members, cells.place[members]] = np.inf, 0
        probes = np.column_stack([overlaps.argmax(1), probes])
        probed = probes, distances[rows[:, None], probes], overlaps[rows[:, None], probes]

        nearest, near = np.empty((len(rows), N_NEAREST), np.int64), np.empty((len(rows), N_NEAREST), np.float32)
        for k in range(N_NEAREST):  # faster than a partition, and it settles ties alike on every processor
            nearest[:, k] = found = distances.argmin(1)
            near[:, k], distances[rows, found] = distances[rows, found], np.inf
        return nearest, near, *probed

    def features(self, cells: Cells) -> tuple[Features, np.ndarray]:
        """The features, of which a row's are [rows, 1], and each row's nearest context rows."""
        found = self.own if cells is self.context else self._search(cells)
        context, nearest, scale = self.context, found["nearest"], found["mean_distance"][:, None] + 1e-6
        distances = np.log(found["distances"] / scale + 1e-4)
        own_distances = np.log(self.own["distances"][:, [0, -1]] / (self.own["mean_distance"][:, None] + 1e-6) + 1e-4)
        offsets = context.rank[nearest.T] - cells.rank  # [nearest, rows, columns]
        lengths = np.linalg.norm(offsets[:4], axis=2) + 1e-9
        cosines = (offsets[0] * offsets[1:4]).sum(2) / (lengths[0] * lengths[1:])
        same_as_twin = context.code[found["twin"]] == cells.code
        shared, number = cells.count > 0, ~np.isnan(cells.x)
        relatedness = shared * np.log(found["sharer_distance"] / scale + 0.01)
        rows = {
            "distance_first": distances[:, 0],
            "distance_last": distances[:, -1],
            "distance_first_to_second": distances[:, 0] - distances[:, 1],
            "distance_to_neighbours_first": distances[:, 0] - own_distances[nearest, 0].mean(1),
            "distance_to_neighbours_last": distances[:, -1] - own_distances[nearest, 1].mean(1),
            "mutual_neighbours": (found["distances"] <= self.own["distances"][nearest, -1] + 1e-4).mean(1),
            "remoteness": np.log(scale[:, 0] / (self.own["mean_distance"].mean() + 1e-6)),
            "on_a_line": np.log(1.001 - np.abs(cosines).max(0)),
            "between_neighbours": cosines.min(0),
            "twin_overlap": np.log1p(found["twin_overlap"] / 4),
            "twin_overlap_share": found["twin_overlap"] / (found["rarity"] + 1),
            "twin_cells": same_as_twin.mean(1),
            "twin_distance": np.log(found["twin_distance"] / scale[:, 0] + 1e-3),
        }
        features = {
            "same_as_twin": same_as_twin,
            "same_as_neighbours": (context.code[nearest.T] == cells.code).mean(0),
            "from_nearest": number * np.log(np.abs(offsets[0]) + 1 / self.n),
            "from_neighbours": number * np.log(np.abs(offsets.mean(0)) + 0.01),
            "neighbours_spread": number * np.log(np.abs(offsets).mean(0) + 0.01),
            "sharer_distance": relatedness,
            "sharer_overlap": shared * np.arcsinh(found["sharer_overlap"] / 16),
            "rare_sharer_distance": relatedness * (cells.count <= 2),
        }
        return features | {name: each[:, None] for name, each in rows.items()}, nearest
