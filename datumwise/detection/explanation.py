"""The last stage of `detect`: which rows, columns and groups a result rests on. It never changes the verdict."""

from dataclasses import replace

import numpy as np

from datumwise.tables import Input

from .detector import Detector
from .evidence import gather_evidence
from .groups import judge_groups
from .irregularities import PlainResults
from .occlusion import cell_weights, column_weights
from .places import find_stretches
from .result import Detection
from .stages import Prepared, Scores
from .suspects import most_suspect, show_rows

_MOST = 0.5  # below this synthetic share, whole columns tell about the real rows


def explain(
    result: Detection, given: Input, prepared: Prepared, scores: Scores, detector: Detector, plain: PlainResults
) -> Detection:
    row_scores, alpha = np.where(prepared.filled, scores.rows, np.nan), result.alpha
    suspects = most_suspect(row_scores, prepared.table)
    details = replace(result.details, suspect_rows=show_rows(given, prepared.scored, suspects, row_scores))

    profile, share = prepared.profile, result.synthetic_share
    if profile is not None and scores.table is not None:
        sample_scores = scores.rows[profile.sample_rows]
        is_partial = result.verdict == "synthetic" and share is not None and share.estimate < _MOST
        weights = column_weights(detector, profile, sample_scores)
        evidence, illustrations = gather_evidence(profile, weights, sample_scores if is_partial else None)
        result, details = replace(result, evidence=evidence), replace(details, illustrations=illustrations)

    # A model that gives the table no p-value is not calibrated for its parts either.
    spread = detector.classifier.config.group_spread if result.p_value else None
    if result.verdict == "synthetic" and spread:
        stretches = find_stretches(row_scores, alpha, spread)
        for stretch in stretches:
            stretch["first_line"] = result.line_of(stretch["first_row"])
            stretch["last_line"] = result.line_of(stretch["last_row"])
        result = replace(result, stretches=stretches)

    if result.details.by is not None:
        groups, score_plots = judge_groups(plain, row_scores, spread)
        result, details = replace(result, groups=groups), replace(details, score_plots=score_plots)
    details = replace(details, exhibits=plain.exhibits, clean_checks=plain.clean_checks)
    result = replace(result, irregularities=plain.irregularities, details=details)

    if profile is not None and scores.table is not None and result.shows_scores:
        by_cell = cell_weights(detector, profile, profile.select(prepared.table.take(suspects)))
        weighed = [
            replace(row, weights=dict(zip(profile.labels, weights.tolist(), strict=True)))
            for row, weights in zip(details.suspect_rows, by_cell, strict=True)
        ]
        result = replace(result, details=replace(details, suspect_rows=weighed))
    return result
