"""The last stage of `detect`: which rows, columns and groups a result rests on. It never changes the verdict."""

from dataclasses import replace
from functools import partial

import numpy as np

from datumwise.tables import Input

from .detector import Detector
from .evidence import gather_evidence
from .occlusion import cell_weights, column_weights
from .places import find_groups, find_stretches
from .result import Detection
from .stages import Prepared, Scores
from .suspects import most_suspect, show_rows


def explain(
    result: Detection, given: Input, prepared: Prepared, scores: Scores, detector: Detector, group_column: int | None
) -> Detection:
    row_scores, alpha = np.where(prepared.filled, scores.rows, np.nan), result.alpha
    suspects = most_suspect(row_scores, prepared.table)
    details = replace(result.details, suspect_rows=show_rows(given, prepared.scored, suspects, row_scores))

    if prepared.profile is not None and scores.sample_logits is not None:
        profile = prepared.profile
        rows = profile.select(prepared.table.take(suspects))
        by_cell = cell_weights(detector, profile, rows)
        by_column = column_weights(detector, profile, scores.sample_logits)
        evidence, plots = gather_evidence(profile, by_column, rows, by_cell)
        weighed = [
            replace(row, weights=dict(zip(profile.labels, weights.tolist(), strict=True)))
            for row, weights in zip(details.suspect_rows, by_cell, strict=True)
        ]
        result, details = replace(result, evidence=evidence), replace(details, suspect_rows=weighed, plots=plots)

    if result.verdict == "synthetic":
        stretches = find_stretches(row_scores, alpha)
        for stretch in stretches:
            stretch["first_line"] = result.line_of(stretch["first_row"])
            stretch["last_line"] = result.line_of(stretch["last_row"])
        result = replace(result, stretches=stretches)

    if group_column is not None:
        groups = []
        if result.p_value:  # a model that is not calibrated for tables is not for groups either
            keys = given.table.columns[group_column].cell_hashes()
            groups = find_groups(row_scores, keys, partial(given.cells, group_column), alpha)
        result = replace(result, groups=groups)
    return replace(result, details=details)
