"""Rules between columns that hold or almost hold, and whether a cell keeps them."""

import numpy as np
import pandas as pd

from .cells import Cells, standardise
from .margins import N_CLASSES, Features

_N_PARTNERS = 2
_MAX_EXACT = 6  # columns per table for which an exact linear rule is sought


class Dependencies:
    """For each column, the other columns whose value comes closest to fixing its own."""

    def __init__(self, context: Cells) -> None:
        self.n, width = context.code.shape
        codes = context.code.T.astype(np.int32)
        agreeing = np.diag(context.count.sum(0)).astype(float)  # pairs of rows that are equal in both columns
        for j in range(width - 1):
            keys = np.sort(codes[j] * self.n + codes[j + 1 :], axis=1)
            starts = np.maximum.accumulate((np.diff(keys, prepend=-1) != 0) * np.arange(self.n, dtype=np.int32), axis=1)
            agreeing[j, j + 1 :] = agreeing[j + 1 :, j] = 2 * (np.arange(self.n) - starts).sum(1)
        self.agreeing, pairs = agreeing, agreeing.diagonal()
        chance = pairs[:, None] / (self.n * self.n)
        strength = (agreeing - chance * pairs) / ((pairs + 20) * (1 - chance))  # [column, partner]
        np.fill_diagonal(strength, -1)
        self.ranking = np.argsort(-strength, axis=1, kind="stable")
        self.partners = self.ranking[:, np.arange(_N_PARTNERS) % width].T
        self.strengths = np.take_along_axis(strength, self.partners.T, axis=1).T
        self.pairs = [pd.Series(self._keys(context, each).ravel()).value_counts(sort=False) for each in self.partners]

    def _keys(self, cells: Cells, partners: np.ndarray) -> np.ndarray:
        codes = cells.code.astype(np.int64) + 1
        return (np.arange(len(partners)) << 32) + (codes << 16) + codes[:, partners]

    def features(self, cells: Cells) -> Features:
        features: Features = {}
        for i, (partners, strength, known) in enumerate(zip(self.partners, self.strengths, self.pairs, strict=True)):
            keys = self._keys(cells, partners)
            both = np.append(known, 0)[known.index.get_indexer(keys.ravel())].reshape(keys.shape) - cells.member
            peers, share = cells.count[:, partners], cells.count / self.n
            features |= {
                f"partner_{i}_strength": np.broadcast_to(strength, keys.shape),
                f"partner_{i}_peers": np.log1p(peers),
                f"partner_{i}_agreement": (both + share) / (peers + 1),
                f"partner_{i}_lift": np.log((both + 0.3) / (peers * share + 0.3)),
                f"partner_{i}_breach": (both == 0) * np.log1p(peers * np.maximum(strength, 0)),
            }
        return features


class Combinations:
    """Pairs of coarse classes, and orders of two numbers, that are rarer or commoner than chance."""

    def __init__(self, context: Cells) -> None:
        self.n, width = context.code.shape
        self.offsets = N_CLASSES * np.arange(width)
        one_hot = np.zeros((self.n, N_CLASSES * width), np.float32)
        np.put_along_axis(one_hot, context.coarse + self.offsets, 1, axis=1)
        self.together = together = one_hot.T @ one_hot
        sizes = together.diagonal()
        others = np.kron(1 - np.eye(width, dtype=np.float32), np.ones((N_CLASSES, N_CLASSES), np.float32))
        lifts = [_lift(together - member, np.outer(*[(sizes - member).clip(0)] * 2) / self.n) for member in (0, 1)]
        self.class_lifts = others * np.stack(lifts)

        order, by_chance = self._order(context.x, context.x), self._order(context.x, np.roll(context.x, 1, axis=0))
        seen, expected = (np.stack([(each == case).sum(0) for case in range(4)], 2) for each in (order, by_chance))
        self.orders, self.chance_orders = seen, expected
        others = (1 - np.eye(width))[:, :, None] * [0, 1, 1, 1]
        self.order_lifts = np.stack([others * _lift(seen - member, expected) for member in (0, 1)]).astype(np.float32)

    @staticmethod
    def _order(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """[rows, columns, columns]: 1 for less, 2 for greater, 3 for equal and 0 where either is no number."""
        return (left[:, :, None] <= right[:, None]).view(np.int8) + 2 * (left[:, :, None] >= right[:, None]).view(
            np.int8
        )

    def features(self, cells: Cells) -> Features:
        width, member = len(self.offsets), cells.member.T[:, None]  # rows last, so that reductions vectorise
        classes = (cells.coarse + self.offsets).T
        size = N_CLASSES * width
        lifts = self.class_lifts.take(member * size * size + classes[:, None] * size + classes)
        pairs = 4 * np.arange(width * width).reshape(width, width, 1)
        orders = self.order_lifts.take(
            member * 4 * width * width + pairs + self._order(cells.x, cells.x).transpose(1, 2, 0)
        )
        return {
            "rarest_combination": lifts.min(1).T,
            "usual_combination": lifts.sum(1).T / width**0.5,
            "rarest_order": orders.min(1).T,
            "commonest_order": orders.max(1).T,
        }


def _lift(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log((np.maximum(seen, 0) + 0.5) / (expected + 0.5))


class Regressions:
    """Each number against a linear function of the others: of their ranks, their values and their logarithms.

    Where the fit is close, it is repeated with weights on the rows that fit best. That finds a sum or a product which
    holds exactly in the real rows of a mixture.
    """

    def __init__(self, context: Cells) -> None:
        self.middle = np.take_along_axis(
            context.x, np.abs(context.rank - 0.5 + 9 * np.isnan(context.x)).argmin(0)[None], 0
        )
        self.positive = ~(context.x < 0).any(0) & ((context.x == 0).mean(0) < 0.05)
        self.fits = {name: self._fit(matrix, exact=name != "rank") for name, matrix in self._spaces(context).items()}

    def _spaces(self, cells: Cells) -> dict[str, np.ndarray]:
        middle = np.nan_to_num(self.middle)
        values = np.where(np.isnan(cells.x), middle, cells.x)
        logs = np.log(np.where(values > 0, values, np.maximum(middle, 1e-9)))
        return {
            "rank": np.log(cells.rank / (1 - cells.rank)),
            "value": values,
            "log": np.where(self.positive, logs, values),
        }

    @staticmethod
    def _fit(matrix: np.ndarray, *, exact: bool) -> tuple[np.ndarray, ...]:
        mean, scale = standardise(matrix)
        z = np.column_stack([(matrix - mean) * scale, np.ones(len(matrix))])
        ridge = 1e-11 * np.eye(z.shape[1])
        precision = np.linalg.inv(z.T @ z / len(z) + ridge)
        weights = (precision / precision.diagonal())[:, :-1]  # z @ weights are the residuals
        spread = (z @ weights).std(0) + (scale == 0)
        for j in np.argsort(spread, kind="stable")[: _MAX_EXACT * exact]:
            for _ in range(8 * (1e-5 < spread[j] < 0.5)):
                residuals = np.abs(z @ weights[:, j])
                trust = 1 / (residuals + np.partition(residuals, len(z) // 5)[len(z) // 5] + 1e-7) ** 2
                solved = np.linalg.solve((z.T * trust) @ z / trust.sum() + ridge, np.arange(len(ridge)) == j)
                weights[:, j] = solved / solved[j]
        sizes = np.sort(np.abs(z @ weights), axis=0)
        return mean, scale, weights, np.log(sizes[[len(z) // 4, len(z) * 3 // 4]] + 1e-5)

    def features(self, cells: Cells) -> Features:
        features = {}
        for name, matrix in self._spaces(cells).items():
            mean, scale, weights, (tight, loose) = self.fits[name]
            size = np.log(np.abs((matrix - mean) * scale @ weights[:-1] + weights[-1]).clip(max=50) + 1e-5) * (
                scale > 0
            )
            features[f"{name}_residual"] = size
            features[f"{name}_residual_to_usual"] = (size - (loose if name == "rank" else tight)) * (scale > 0)
        return features


class Curves:
    """Each number against those of the rows next to it in the order of its closest relative, on any curve."""

    def __init__(self, context: Cells) -> None:
        self.n = len(context)
        mean, scale = standardise(context.rank)
        z = (context.rank - mean) * scale
        closeness = np.abs(z.T @ z / self.n) * (1 - np.eye(len(mean)))
        self.partners, self.closeness = closeness.argmax(1), closeness.max(1)
        order = np.argsort(context.rank[:, self.partners], axis=0, kind="stable")
        self.positions = np.argsort(order, axis=0)
        self.along = np.take_along_axis(context.rank[:, self.partners], order, axis=0)
        self.ranks = np.pad(np.take_along_axis(context.rank, order, axis=0), [(3, 3), (0, 0)], constant_values=2)

    def features(self, cells: Cells) -> Features:
        sought = cells.rank[:, self.partners]
        first, end = (
            np.column_stack(
                [np.searchsorted(along, each, side) for along, each in zip(self.along.T, sought.T, strict=True)]
            )
            for side in ("left", "right")
        )
        at = first + cells.draw[:, None] % (end - first + 1)
        at = np.where(cells.member, self.positions[cells.place], at) + 3
        around = [at - k for k in (1, 2, 3)] + [at + k + cells.member for k in (0, 1, 2)]
        apart = np.abs(np.stack([np.take_along_axis(self.ranks, each, axis=0) for each in around]) - cells.rank)
        number = ~np.isnan(cells.x)
        return {
            "curve_closeness": np.broadcast_to(-np.log(1.0001 - self.closeness), sought.shape),
            "curve_nearest": number * np.log(apart.min(0) + 1 / self.n),
            "curve_usual": number * np.log(apart.clip(max=1) + 1 / self.n).mean(0),
        }
