"""Each group's standing: what the plain tests found in it, and how the model scores its rows."""

from collections.abc import Sequence

import numpy as np

from datumwise.forensics.finding import Bars, ranges
from datumwise.forensics.thresholds import FALSE_ALARMS

from .irregularities import PlainResults
from .places import GROUP_LEVEL, find_groups
from .result import Group

_BINS = 10


def judge_groups(
    plain: PlainResults, scores: np.ndarray, spread: Sequence[float] | None
) -> tuple[list[Group], dict[str, Bars]]:
    """The groups, the most suspect first, and a plot for each one whose scores are suspect."""
    n_groups, known = len(plain.group_names), np.isfinite(scores)
    by_scores = find_groups(scores, plain.group_of_row, n_groups, spread) if spread else np.ones(n_groups)
    # Each test's p-value is weighted by its part in the false alarms, as in a weighted Bonferroni correction.
    p_values = np.minimum(plain.group_p_values, by_scores * FALSE_ALARMS / GROUP_LEVEL)
    sizes = np.bincount(plain.group_of_row)
    n_scored, totals = (np.bincount(plain.group_of_row, each) for each in (known, np.nan_to_num(scores)))
    groups, plots = [], {}
    for number in np.lexsort((-totals[:n_groups] / sizes[:n_groups], p_values)).tolist():
        name, reasons = plain.group_names[number], list(plain.group_reasons.get(number, []))
        if by_scores[number] <= GROUP_LEVEL:
            own, others = (scores[known & ((plain.group_of_row == number) == inside)] for inside in (True, False))
            reasons.append(
                f"The model scores its rows {own.mean():.2f} on average, and the others {others.mean():.2f}."
            )
            plots[name] = _plot(own, others)
        groups.append(
            Group(
                group=name,
                n_rows=int(sizes[number]),
                score=round(float(totals[number] / n_scored[number]), 3) if n_scored[number] else None,
                p_value=float(f"{p_values[number]:.3g}"),
                suspect=bool(reasons),
                reasons=reasons,
            )
        )
    return groups, plots


def _plot(own: np.ndarray, others: np.ndarray) -> Bars:
    edges = np.linspace(0, 1, _BINS + 1)
    own, others = (np.histogram(side, edges)[0] / len(side) for side in (own, others))
    return ranges("Share of rows by score", edges, own, others)
