"""The rules between a sample's columns that hold or almost hold. Statistics and findings both read them from here."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import Cells
from .margin import N_CLASSES
from .numerics import standardise, z_scores

N_PARTNERS = 2
NO_ORDER, LESS, GREATER, EQUAL = ORDERS = range(4)  # of two cells; the first is for those that are no numbers
SPACES = ("rank", "value", "log")
CURVE_REACH = 3  # rows on each side

# A combination is rare if chance would give it at least this many rows, and it has under this share of those.
_RARE_EXPECTED, _RARE_SHARE = 8, 0.12
_MAX_EXACT = 6  # columns per table for which an exact linear rule is sought
_REWEIGHTINGS = 8
_RIDGE = 1e-11


class Dependencies:
    """For each column, the other columns whose value comes closest to fixing its own.

    Attributes:
        agreeing: [columns, columns], the ordered pairs of rows that are equal in both columns.
        ranking: [columns, columns], each column's partners, the closest first.
        partners, strengths: [N_PARTNERS, columns]. A strength is 0 by chance, and near 1 for a rule.
    """

    def __init__(self, sample: Cells) -> None:
        self.n, width = sample.code.shape
        codes = sample.code.T.astype(np.int32)
        agreeing = np.diag(sample.count.sum(0)).astype(float)
        for j in range(width - 1):
            keys = np.sort(codes[j] * self.n + codes[j + 1 :], axis=1)
            starts = np.maximum.accumulate((np.diff(keys, prepend=-1) != 0) * np.arange(self.n, dtype=np.int32), axis=1)
            agreeing[j, j + 1 :] = agreeing[j + 1 :, j] = 2 * (np.arange(self.n) - starts).sum(1)
        self.agreeing, pairs = agreeing, agreeing.diagonal()
        by_chance = pairs[:, None] / (self.n * self.n)
        strength = (agreeing - by_chance * pairs) / ((pairs + 20) * (1 - by_chance))  # [column, partner]
        np.fill_diagonal(strength, -1)
        self.strength = strength
        self.ranking = np.argsort(-strength, axis=1, kind="stable")
        self.partners = self.ranking[:, np.arange(N_PARTNERS) % width].T
        self.strengths = np.take_along_axis(strength, self.partners.T, axis=1).T
        self._pairs = [pd.Series(self._keys(sample, each).ravel()).value_counts(sort=False) for each in self.partners]

    def count_pairs(self, cells: Cells, which: int) -> np.ndarray:
        """[rows, columns]: the sample's other rows that have both a cell's value and that of its row's partner cell."""
        keys, known = self._keys(cells, self.partners[which]), self._pairs[which]
        return np.append(known, 0)[known.index.get_indexer(keys.ravel())].reshape(keys.shape) - cells.member

    def _keys(self, cells: Cells, partners: np.ndarray) -> np.ndarray:
        codes = cells.code.astype(np.int64) + 1
        return (np.arange(len(partners)) << 32) + (codes << 16) + codes[:, partners]


class Contingency(NamedTuple):
    """The rows with each combination, and those that chance would give: [columns, columns, combinations]"""

    seen: np.ndarray
    expected: np.ndarray

    @property
    def holes(self) -> np.ndarray:
        """The combinations that never occur, although chance would bring them about."""
        return (self.expected >= _RARE_EXPECTED) & (self.seen == 0)

    @property
    def leaks(self) -> np.ndarray:
        """Those that occur, but hardly."""
        return (self.expected >= _RARE_EXPECTED) & (self.seen > 0) & (self.seen < _RARE_SHARE * self.expected)


class Combinations:
    """How often each pair of coarse classes occurs in two columns, and each order of two numbers.

    Attributes:
        classes: a combination is `N_CLASSES` times the first column's class, plus the second's.
        orders: for `LESS`, `GREATER` and `EQUAL`.
        chi_square, freedom: [columns, columns], Pearson's test of independence on the classes.
    """

    def __init__(self, sample: Cells) -> None:
        n, width = sample.code.shape
        self._offsets = N_CLASSES * np.arange(width)
        one_hot = np.zeros((n, N_CLASSES * width), np.float32)
        np.put_along_axis(one_hot, sample.coarse + self._offsets, 1, axis=1)
        together = one_hot.T @ one_hot
        sizes = together.diagonal()
        others = np.kron(1 - np.eye(width, dtype=np.float32), np.ones((N_CLASSES, N_CLASSES), np.float32))
        lifts = [_lift(together - member, np.outer(*[(sizes - member).clip(0)] * 2) / n) for member in (0, 1)]
        self._class_lifts = others * np.stack(lifts)

        def by_pair(matrix: np.ndarray) -> np.ndarray:
            return matrix.reshape(width, N_CLASSES, width, N_CLASSES).swapaxes(1, 2).reshape(width, width, -1)

        self.classes = seen, expected = Contingency(by_pair(together), by_pair(np.outer(sizes, sizes) / n))
        self.chi_square = ((seen - expected) ** 2 / (expected + 1e-9)).sum(2)
        self.n_classes = (sizes > 0).reshape(width, -1).sum(1)
        self.freedom = np.outer(self.n_classes - 1, self.n_classes - 1)

        x = sample.x.T.copy()
        own, shuffled = _order(x[:, None], x), _order(x[:, None], np.roll(x, 1, axis=1))
        seen, expected = (np.stack([_count(each == order) for order in ORDERS], 2) for each in (own, shuffled))
        self.orders = Contingency(seen[..., LESS:], expected[..., LESS:])
        others = (1 - np.eye(width))[:, :, None] * (np.array(ORDERS) != NO_ORDER)
        self._order_lifts = np.stack([others * _lift(seen - member, expected) for member in (0, 1)]).astype(np.float32)

    def class_lifts(self, cells: Cells) -> np.ndarray:
        """[columns, columns, rows]: how much commoner than chance each pair of a row's classes is, in logs.

        Rows come last, so that reductions over columns vectorise.
        """
        classes, size = (cells.coarse + self._offsets).T.copy(), N_CLASSES * len(self._offsets)
        return self._class_lifts.take(((cells.member.T * size + classes) * size)[:, None] + classes)

    def order_lifts(self, cells: Cells) -> np.ndarray:
        """The same for the order of each pair of a row's numbers."""
        width, x = len(self._offsets), cells.x.T.copy()
        lifts = np.zeros((width, width, len(cells)), np.float32)
        for j in np.flatnonzero(~np.isnan(x).all(1)):
            pairs = len(ORDERS) * width * j + np.arange(width)[:, None] * len(ORDERS)
            orders = _order(x[j], x) + pairs
            orders += cells.member.T * self._order_lifts[0].size
            self._order_lifts.take(orders, out=lifts[j], mode="clip")
        return lifts


def _order(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One of `ORDERS` for each pair."""
    return (left <= right).view(np.int8) * np.int8(LESS) + (left >= right).view(np.int8) * np.int8(GREATER)


def _count(flags: np.ndarray) -> np.ndarray:
    """Along the last axis, eight at a time."""
    return np.bitwise_count(np.packbits(flags, axis=-1)).sum(-1, dtype=np.int64)


def _lift(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log((np.maximum(seen, 0) + 0.5) / (expected + 0.5))


class LinearFit(NamedTuple):
    """Each column against all others. The residuals are `standardised columns @ weights + intercepts`."""

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray  # [columns, fitted column], with 1 on the diagonal
    intercepts: np.ndarray
    tight: np.ndarray  # the lower quartile of the residuals' log sizes
    loose: np.ndarray  # the upper quartile


class Regressions:
    """Each number against a linear function of the others: of their ranks, their values and their logarithms.

    The fits use every row of the sample, a cell's own too. Where one is close, it is repeated with weights on the rows
    that fit best. That finds a sum or a product which holds exactly in the real rows of a mixture.
    """

    def __init__(self, sample: Cells) -> None:
        from_median = np.abs(sample.rank - 0.5 + 9 * np.isnan(sample.x))
        self._medians = np.nan_to_num(np.take_along_axis(sample.x, from_median.argmin(0)[None], 0))
        self._positive = ~(sample.x < 0).any(0) & ((sample.x == 0).mean(0) < 0.05)
        self.fits = {space: _fit(matrix, robust=space != "rank") for space, matrix in self._spaces(sample).items()}

    def log_residuals(self, cells: Cells) -> dict[str, np.ndarray]:
        """space -> [rows, columns], in deviations of the column; 0 for a column without numbers."""
        found = {}
        for space, matrix in self._spaces(cells).items():
            fit = self.fits[space]
            residuals = (matrix - fit.mean) * fit.scale @ fit.weights + fit.intercepts
            found[space] = np.log(np.abs(residuals).clip(max=50) + 1e-5) * (fit.scale > 0)
        return found

    def _spaces(self, cells: Cells) -> dict[str, np.ndarray]:
        values = np.where(np.isnan(cells.x), self._medians, cells.x)
        logs = np.log(np.where(values > 0, values, np.maximum(self._medians, 1e-9)))
        logits = np.log(cells.rank / (1 - cells.rank))
        return {"rank": logits, "value": values, "log": np.where(self._positive, logs, values)}


def _fit(matrix: np.ndarray, *, robust: bool) -> LinearFit:
    mean, scale = standardise(matrix)
    z = np.column_stack([(matrix - mean) * scale, np.ones(len(matrix))])
    precision = np.linalg.inv(z.T @ z / len(z) + _RIDGE * np.eye(z.shape[1]))
    weights = (precision / precision.diagonal())[:, :-1]  # z @ weights are the residuals
    if robust:
        spread = (z @ weights).std(0) + (scale == 0)
        for j in np.argsort(spread, kind="stable")[:_MAX_EXACT]:
            if 1e-5 < spread[j] < 0.5:
                _reweight(z, weights, j)
    sizes = np.sort(np.abs(z @ weights), axis=0)
    tight, loose = np.log(sizes[[len(z) // 4, len(z) * 3 // 4]] + 1e-5)
    return LinearFit(mean, scale, weights[:-1], weights[-1], tight, loose)


def _reweight(z: np.ndarray, weights: np.ndarray, column: int) -> None:
    """Refit one column in place by iteratively reweighted least squares, which closes in on the rows that fit best."""
    identity = np.eye(z.shape[1])
    for _ in range(_REWEIGHTINGS):
        residuals = np.abs(z @ weights[:, column])
        trust = 1 / (residuals + np.partition(residuals, len(z) // 5)[len(z) // 5] + 1e-7) ** 2
        solved = np.linalg.solve((z.T * trust) @ z / trust.sum() + _RIDGE * identity, identity[column])
        weights[:, column] = solved / solved[column]


class Curves:
    """Each column's ranks, in the order of the column that correlates with it most, on any curve."""

    def __init__(self, sample: Cells) -> None:
        self.n, z = len(sample), z_scores(sample.rank)
        closeness = np.abs(z.T @ z / self.n) * (1 - np.eye(z.shape[1]))
        self.partners, self.closeness = closeness.argmax(1), closeness.max(1)
        order = np.argsort(sample.rank[:, self.partners], axis=0, kind="stable")
        self._positions = np.argsort(order, axis=0)
        self._along = np.take_along_axis(sample.rank[:, self.partners], order, axis=0).T.copy()
        ranks = np.take_along_axis(sample.rank, order, axis=0)
        self._ranks = np.pad(ranks.T.copy(), [(0, 0), (CURVE_REACH,) * 2], constant_values=2)  # far from any rank

    def distances(self, cells: Cells) -> np.ndarray:
        """[2 * CURVE_REACH, rows, columns]: how far a cell's rank is from those of the sample's rows next to it."""
        at = self._positions[cells.place]
        if not cells.member.all():
            for j, (along, ranks) in enumerate(zip(self._along, cells.rank[:, self.partners].T, strict=True)):
                distinct, codes = np.unique(ranks, return_inverse=True)  # a search for ascending keys is far faster
                first, end = (np.searchsorted(along, distinct, side)[codes] for side in ("left", "right"))
                at[:, j] = np.where(cells.place < 0, first + cells.seed % (end - first + 1), at[:, j])
        at += CURVE_REACH + self._ranks.shape[1] * np.arange(at.shape[1])
        around = [at - 1 - k for k in range(CURVE_REACH)] + [at + k + cells.member for k in range(CURVE_REACH)]
        return np.abs(self._ranks.take(around) - cells.rank)


class Relations:
    def __init__(self, sample: Cells) -> None:
        self.dependencies, self.combinations = Dependencies(sample), Combinations(sample)
        self.regressions, self.curves = Regressions(sample), Curves(sample)
