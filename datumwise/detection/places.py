"""Where in a table the rows that the model suspects are: in which stretches of the file, and in which groups.

Both compare some rows' mean log odds with that of the others. Real sites and periods differ too, by an amount that does
not shrink with their size. A test against pure chance would therefore accuse any large one, and this one allows for it.
That amount is the checkpoint's `group_spread`: the scale of real differences in log odds, and their degrees of freedom.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logit, stdtr

from datumwise.errors import DatumwiseError
from datumwise.forensics.parts import MIN_ROWS

from .result import Stretch

GROUP_LEVEL = 0.01  # the p-value at which row scores make a group suspect
_LEVELS = (GROUP_LEVEL, 0.05)
_FREEDOM = 6.0
_SCALES = np.geomspace(0.05, 20, 121)  # that are tried, in steps of 5%
_SITES = (4, 10)  # into which a real table is cut
_BINS, _MAX_STRETCHES = 200, 5
_MAX_ODDS = 16  # in log odds; a probability in fp32 tells no more apart
_REACH = 1 << 20  # rows by which an end may move from the grid


def fit_group_spread(row_logits: Iterable[np.ndarray]) -> list[float]:
    """A checkpoint's `group_spread`, from the row logits of real tables that it was not trained on, in file order.

    Each table is cut into sites that follow each other. The scale is the smallest at which, for each of `_LEVELS`
    and `_SITES`, no larger a share of the tables has a site with such a p-value.
    """
    least = defaultdict(list)  # by number of sites, for each table and scale: the least p-value of a site
    for logits in row_logits:
        odds = np.clip(logits[np.isfinite(logits)], -_MAX_ODDS, _MAX_ODDS)
        for n_sites in _SITES:
            if len(odds) >= n_sites * MIN_ROWS:
                sites = np.arange(len(odds)) * n_sites // len(odds)
                p_values = _p_value(np.bincount(sites, odds), np.bincount(sites), odds, _SCALES[:, None], _FREEDOM)
                least[n_sites].append(p_values.min(1) * n_sites)
    if not least:
        raise DatumwiseError(f"calibrating groups needs a real table of {min(_SITES) * MIN_ROWS} rows")
    holds = [(np.array(each) <= level).mean(0) <= level for each in least.values() for level in _LEVELS]
    return [round(float(_SCALES[np.all(holds, axis=0)].min(initial=_SCALES[-1])), 3), _FREEDOM]


def find_groups(scores: np.ndarray, groups: np.ndarray, n_groups: int, spread: Sequence[float]) -> np.ndarray:
    """Each group's p-value, allowing for their number. `groups` are by row, with `n_groups` for a row in none."""
    known = np.isfinite(scores)
    odds = _log_odds(scores[known])
    sizes, totals = (np.bincount(groups[known], each, n_groups)[:n_groups] for each in (None, odds))
    tested = (sizes >= MIN_ROWS) & (sizes <= len(odds) - MIN_ROWS)
    p_values = np.ones(n_groups)
    if tested.any():
        p_values[tested] = np.minimum(1, _p_value(totals[tested], sizes[tested], odds, *spread) * tested.sum())
    return p_values


def find_stretches(scores: np.ndarray, alpha: float, spread: Sequence[float]) -> list[Stretch]:
    """The best stretch is tested, set aside, and the next one sought among the rest."""
    odds = _log_odds(scores)
    stretches: list[Stretch] = []
    rest = np.flatnonzero(np.isfinite(odds))
    while len(rest) >= 4 * MIN_ROWS and len(stretches) < _MAX_STRETCHES:
        start, end = _best_stretch(odds[rest])
        # A stretch of this length could have stood in about this many separate places.
        n_places = len(rest) / (end - start)
        if _p_value(odds[rest[start:end]].sum(), end - start, odds[rest], *spread) * n_places > alpha / 2:
            break
        for rows in np.split(rest[start:end], np.flatnonzero(np.diff(rest[start:end]) > MIN_ROWS) + 1):
            stretches.append(
                Stretch(first_row=int(rows[0]), last_row=int(rows[-1]), score=round(float(scores[rows].mean()), 3))
            )
        rest = np.delete(rest, slice(start, end))
    return sorted(stretches, key=lambda stretch: stretch["first_row"])


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores).clip(-_MAX_ODDS, _MAX_ODDS)


def _p_value(
    totals: np.ndarray, sizes: np.ndarray | int, odds: np.ndarray, scale: np.ndarray | float, freedom: float
) -> np.ndarray:
    """The probability that real groups of these sizes stand so far above the other rows."""
    others = len(odds) - sizes
    difference = totals / sizes - (odds.sum() - totals) / others
    within = np.maximum(odds.var() - difference**2 * sizes * others / len(odds) ** 2, 0)
    return stdtr(freedom, -difference / np.sqrt(scale**2 + within * (1 / sizes + 1 / others)))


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
