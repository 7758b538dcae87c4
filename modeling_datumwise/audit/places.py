"""Where in a table the suspect rows are: in which stretches of the file, and in which groups.

Both compare some rows' mean log odds with that of the others. Real sites and periods differ too, by an amount that does
not shrink with their size. A test against pure chance would therefore accuse any large one, and this one allows for it.
"""

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr

from datumwise.tables import as_written
from datumwise.tokenization.table import Column

from .result import Group, Stretch

MIN_ROWS = 10
_REAL_SPREAD, _FREEDOM = 0.5, 6  # of real groups' differences, in log odds, and the weight of their tails
_BINS, _MAX_STRETCHES = 200, 5


def find_groups(scores: np.ndarray, column: Column, cells: pd.Series, alpha: float) -> list[Group]:
    """Each value of the column that has enough rows, the most suspect first. `cells` give the values' own spelling."""
    odds = _log_odds(scores)
    groups = pd.DataFrame({"odds": odds, "score": scores, "row": np.arange(len(scores))}).groupby(column.codes)
    tested = groups.agg(n_rows=("odds", "count"), total=("odds", "sum"), score=("score", "mean"), row=("row", "first"))
    tested = tested[(tested.n_rows >= MIN_ROWS) & (tested.n_rows <= np.isfinite(odds).sum() - MIN_ROWS)]
    chances = _chance(tested.total.to_numpy(), tested.n_rows.to_numpy(), odds[np.isfinite(odds)])
    tested = tested.assign(chance=chances, p_value=np.minimum(1, chances * len(tested))).sort_values(
        "chance", kind="stable"
    )
    return [
        Group(
            group=as_written(cells.iloc[row]).strip(),
            n_rows=int(n_rows),
            score=round(score, 3),
            p_value=float(f"{p_value:.3g}"),
            suspect=bool(p_value <= alpha),
        )
        for row, n_rows, score, p_value in tested[["row", "n_rows", "score", "p_value"]].itertuples(index=False)
    ]


def find_stretches(scores: np.ndarray, alpha: float) -> list[Stretch]:
    """The best stretch is tested, set aside, and the next one sought among the rest."""
    odds = _log_odds(scores)
    stretches: list[Stretch] = []
    rest = np.flatnonzero(np.isfinite(odds))
    while len(rest) >= 4 * MIN_ROWS and len(stretches) < _MAX_STRETCHES:
        start, end = _best_stretch(odds[rest])
        # A stretch of this length could have stood in about this many separate places.
        if _chance(odds[rest[start:end]].sum(), end - start, odds[rest]) * len(rest) / (end - start) > alpha / 2:
            break
        for rows in np.split(rest[start:end], np.flatnonzero(np.diff(rest[start:end]) > MIN_ROWS) + 1):
            stretches.append(
                Stretch(first_row=int(rows[0]), last_row=int(rows[-1]), score=round(float(scores[rows].mean()), 3))
            )
        rest = np.delete(rest, slice(start, end))
    return sorted(stretches, key=lambda stretch: stretch["first_row"])


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores).clip(-12, 12)


def _chance(totals: np.ndarray, sizes: np.ndarray | int, odds: np.ndarray) -> np.ndarray:
    """That real groups of these sizes stand so far above the other rows."""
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
    start, _ = best(np.arange(end), np.array([end]))
    return best(np.array([start]), np.arange(start, n + 1))
