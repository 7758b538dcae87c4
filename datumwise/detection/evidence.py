"""From the model's weights for columns and cells to findings that a person can check."""

import numpy as np

from tokenization_datumwise.table import Table
from tokenization_datumwise.table_profile import Profile

from .checks import Bar, Subject, describe, examine
from .result import Evidence

_EXAMINED, _MAX_COLUMNS, _MAX_FINDINGS, _MAX_CELLS = 8, 5, 2, 3
_LEAST_WEIGHT = 0.2  # of the heaviest column's


def gather_evidence(
    profile: Profile, weights: np.ndarray, rows: Table, cell_weights: np.ndarray
) -> tuple[list[Evidence], list[list[Bar]]]:
    """The findings on the heaviest columns, and their plots. `cell_weights` are those of the most suspect `rows`."""
    heavy = [
        place
        for place in np.argsort(-weights, kind="stable")[:_EXAMINED]
        if weights[place] > max(0, _LEAST_WEIGHT * weights.max())
    ]
    subjects = {place: Subject(profile, place) for place in heavy}
    with np.errstate(all="ignore"):
        found = {place: examine(subject)[:_MAX_FINDINGS] for place, subject in subjects.items()}
    evidence, plots = [], []
    # What a person can check counts for more than what only the model sees.
    for place in sorted(heavy, key=lambda place: -weights[place] * (1 + len(found[place])))[:_MAX_COLUMNS]:
        column, own = rows.columns[place], cell_weights[:, place]
        heaviest = [row for row in np.argsort(-own, kind="stable") if own[row] > 0]
        cells = list(dict.fromkeys(column.values[column.codes[row]][:80] for row in heaviest))[:_MAX_CELLS]
        for finding in found[place] or [describe(subjects[place])]:
            evidence.append(
                Evidence(
                    column=column.label,
                    finding=finding.text,
                    kind=finding.kind,
                    innocent_explanation=finding.innocent,
                    weight=round(float(weights[place] / weights.clip(0).sum()), 2),
                    cells=cells,
                )
            )
            plots.append(finding.plot)
    return evidence, plots
