"""From the model's outputs to a score, a p-value, a share and an origin."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from datumwise.errors import DatumwiseError
from tokenization_datumwise.table_profile import Profile

from .calibration import DEFAULT_ALPHA, Calibration
from .result import Detection, Origin, Share
from .stages import Prepared, Scores, TableScores

FABRICATED = "fabricated"  # the first of a checkpoint's `origins`; the others are families of generators
MIN_COLUMNS = 3
# By the profile's version: the fewest rows, and distinct rows, on which a checkpoint was trained and calibrated.
MIN_ROWS = {1: (100, 50), 2: (40, 30)}

_LEAST_HIGH = 0.025  # the upper edge of the smallest share that the model tells from none
_SURE_OF_FAMILY = 0.8  # the probability from which a generator's family is named


def check_alpha(alpha: float | None) -> None:
    if alpha is not None and not 0 < alpha < 1:
        raise DatumwiseError(f"alpha must lie between 0 and 1, not {alpha}")


def choose_alpha(alpha: float | None, config: Any) -> float:
    """The user's, or else the strictest usual level that the checkpoint's calibration supports."""
    if alpha is not None:
        return alpha
    return Calibration(config.calibration_scores).default_alpha if config.calibration_scores else DEFAULT_ALPHA


def judge(result: Detection, prepared: Prepared, scores: Scores, config: Any) -> Detection:
    """`result` with its score, p-value, verdict, share and origin, or with a note on why it has none."""
    if prepared.profile is None:
        score = round(float(np.mean(scores.rows[prepared.filled])), 6) if prepared.table.columns else None
        return replace(result, score=score, note="a row model gives no verdict; the score is the mean over rows")
    if (table := scores.table) is None:
        return replace(result, note=why_inconclusive(prepared.profile))
    logit = verdict_logit(table, config)
    result = replace(result, score=round(float(np.exp(-np.logaddexp(0, -logit))), 8))
    if not config.calibration_scores:
        return replace(result, note="this checkpoint was not calibrated on real tables, so it gives no verdict")

    calibration = Calibration(config.calibration_scores)
    p, least = (calibration.p_value(each, table.n_rows, table.stratum) for each in (logit, np.inf))
    accused = p <= result.alpha
    mean_score = float(np.mean(scores.rows[prepared.filled])) if config.origins else None
    share = estimate_share(table.share_logits, config.share_levels, accused=accused, mean_score=mean_score)
    result = replace(
        result,
        p_value=p,
        stratum=table.stratum if calibration.has_strata(table.n_rows) else None,
        synthetic_share=share,
    )
    if result.alpha < p == least:
        return replace(result, note=f"no calibration table scored as high, but they allow no p-value below {least:.4f}")
    if not accused:
        return replace(result, verdict="no_evidence")
    if table.origin_logits is not None:
        origin, family = name_origin(table.origin_logits, config.origins)
        result = replace(result, origin=origin, generator_family=family)
    return replace(result, verdict="synthetic")


def why_inconclusive(profile: Profile) -> str | None:
    min_rows, min_distinct = MIN_ROWS[profile.version]
    if profile.n_rows < min_rows:
        return f"a verdict needs {min_rows} rows"
    if len(profile.sample.columns) < MIN_COLUMNS:
        return f"a verdict needs {MIN_COLUMNS} usable columns"
    if profile.sample.n_rows < min_distinct:
        return f"a verdict needs {min_distinct} distinct rows"
    return None


def table_logit(share_logits: np.ndarray) -> np.ndarray:
    """The log odds that some rows are synthetic."""
    return np.logaddexp.reduce(share_logits[..., 1:], axis=-1) - share_logits[..., 0]


def verdict_logit(table: TableScores, config: Any) -> float:
    """`table_logit`, with the odds of a wholly fabricated table corrected as the checkpoint says."""
    if table.origin_logits is None:
        return float(table_logit(table.share_logits))
    *mixed, whole = table.share_logits[1:] - table.share_logits[0]
    fabricated, *generated = whole + table.origin_logits - np.logaddexp.reduce(table.origin_logits)
    corrected = config.fabricated_slope * fabricated + config.fabricated_weight
    return float(np.logaddexp.reduce([*mixed, *generated, corrected]))


def share_quantile(share_logits: np.ndarray, level: float) -> np.ndarray:
    """A quantile of the predicted share. The first class is exactly 0, and the others spread over their twentieth."""
    steps = share_logits.shape[-1] - 1
    edges = np.concatenate([[0, 0], (np.arange(1, steps) + 0.5) / steps, [1]])
    probabilities = _softmax(share_logits)
    below = probabilities.cumsum(-1) - probabilities
    return (((level - below) / (probabilities + 1e-300)).clip(0, 1) * np.diff(edges)).sum(-1)


def estimate_share(
    share_logits: np.ndarray, levels: Sequence[float], *, accused: bool, mean_score: float | None = None
) -> Share:
    """An estimate or lower bound above 0 is an accusation, so it needs the verdict behind it.

    Where row scores are calibrated, their mean is the estimate, so that the share agrees with the rows shown.
    """
    low, median, high = (float(share_quantile(share_logits, level)) for level in (levels[0], 0.5, levels[1]))
    high = 1.0 if high > 1 - _LEAST_HIGH else max(high, _LEAST_HIGH)  # "all" can't be told from "nearly all"
    if not accused:
        return Share(0.0, 0.0, round(high, 3))
    estimate = median if mean_score is None else mean_score
    return Share(round(estimate, 3), round(min(low, estimate), 3), round(max(high, estimate), 3))


def name_origin(origin_logits: np.ndarray, origins: Sequence[str]) -> tuple[Origin, str | None]:
    """The odds of a table's being fabricated or generated, and the generator's family if that is clear."""
    probabilities = _softmax(origin_logits)
    fabricated, best = round(float(probabilities[0]), 3), int(probabilities.argmax())
    family = origins[best] if best and probabilities[best] >= _SURE_OF_FAMILY else None
    return Origin(fabricated=fabricated, generated=round(1 - fabricated, 3)), family


def _softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
