"""Where in a table the suspect rows are: in which stretches of the file, and in which groups.

Both compare some rows' mean log odds with that of the others. Real sites and periods differ too, by an amount that does
not shrink with their size. A test against pure chance would therefore accuse any large one, and this one allows for it.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logit, stdtr

from .result import Group, Stretch

MIN_ROWS = 10
_REAL_SPREAD, _FREEDOM = 0.5, 6  # of real groups' differences, in log odds, and the weight of their tails
_BINS, _MAX_STRETCHES = 200, 5
_REACH = 1 << 20  # rows by which an end may move from the grid


def find_groups(
    scores: np.ndarray, keys: np.ndarray, spell: Callable[[np.ndarray], list[str]], alpha: float
) -> list[Group]:
    """Each key that enough rows have, the most suspect first. `spell` gives the names of some rows' groups."""
    rows = np.flatnonzero(np.isfinite(scores))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    starts = np.flatnonzero(np.concatenate([[True], np.diff(keys[rows]) != 0]))
    sizes = np.diff(starts, append=len(rows))
    tested = np.flatnonzero((sizes >= MIN_ROWS) & (sizes <= len(rows) - MIN_ROWS))
    odds, sizes = _log_odds(scores[rows]), sizes[tested]
    unadjusted = _p_value(np.add.reduceat(odds, starts)[tested], sizes, odds)
    means, names = np.add.reduceat(scores[rows], starts)[tested] / sizes, spell(rows[starts[tested]])
    p_values = np.minimum(1, unadjusted * len(tested))
    return [
        Group(
            group=names[i].strip(),
            n_rows=int(sizes[i]),
            score=round(float(means[i]), 3),
            p_value=float(f"{p_values[i]:.3g}"),
            suspect=bool(p_values[i] <= alpha),
        )
        for i in np.argsort(unadjusted, kind="stable")
    ]


def find_stretches(scores: np.ndarray, alpha: float) -> list[Stretch]:
    """The best stretch is tested, set aside, and the next one sought among the rest."""
    odds = _log_odds(scores)
    stretches: list[Stretch] = []
    rest = np.flatnonzero(np.isfinite(odds))
    while len(rest) >= 4 * MIN_ROWS and len(stretches) < _MAX_STRETCHES:
        start, end = _best_stretch(odds[rest])
        # A stretch of this length could have stood in about this many separate places.
        if _p_value(odds[rest[start:end]].sum(), end - start, odds[rest]) * len(rest) / (end - start) > alpha / 2:
            break
        for rows in np.split(rest[start:end], np.flatnonzero(np.diff(rest[start:end]) > MIN_ROWS) + 1):
            stretches.append(
                Stretch(first_row=int(rows[0]), last_row=int(rows[-1]), score=round(float(scores[rows].mean()), 3))
            )
        rest = np.delete(rest, slice(start, end))
    return sorted(stretches, key=lambda stretch: stretch["first_row"])


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores).clip(-12, 12)


def _p_value(totals: np.ndarray, sizes: np.ndarray | int, odds: np.ndarray) -> np.ndarray:
    """The probability that real groups of these sizes stand so far above the other rows."""
    others = len(odds) - sizes
    difference = totals / sizes - (odds.sum() - totals) / others
    within = np.maximum(odds.var() - difference**2 * sizes * others / len(odds) ** 2, 0)
    return stdtr(_FREEDOM, -difference / np.sqrt(_REAL_SPREAD**2 + within * (1 / sizes + 1 / others)))


def _best_stretch(odds: np.ndarray) -> tuple[int, int]:
    """Its ends are sought on a coarse grid, and then row by row."""
    n, sums = len(odds), np.concatenate([[0], (odds - odds.mean()).cumsum()])

    def best(starts: np.ndarray, ends: np.ndarray) -> tuple[int, int]:
        sizes = ends - starts[:, None]
        valid = (sizes >= MIN_ROWS) & (sizes <= n - MIN_ROWS)
        gains = np.where(
            valid, (sums[ends] - sums[starts, None]) / np.sqrt(np.where(valid, sizes * (n - sizes), 1)), -np.inf
        )
        i, j = np.unravel_index(gains.argmax(), gains.shape)
        return int(starts[i]), int(ends[j])

    grid = np.linspace(0, n, min(n, _BINS) + 1).astype(int)
    start, end = best(grid, grid)
    start, _ = best(np.arange(max(0, start - _REACH), min(end, start + _REACH)), np.array([end]))
    return best(np.array([start]), np.arange(max(start, end - _REACH), min(n, end + _REACH) + 1))
