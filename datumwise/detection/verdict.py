"""From the table head's logits to a score, a p-value and a share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from datumwise.errors import DatumwiseError
from tokenization_datumwise.table_profile import Profile

from .result import Detection, Share
from .stages import Prepared, Scores

SIZES = (100, 200, 500, 1000, 2000)  # scores shift with the number of rows, so calibration tables are cut to each
MIN_ROWS, MIN_DISTINCT_ROWS, MIN_COLUMNS = 100, 50, 3


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise DatumwiseError(f"alpha must lie between 0 and 1, not {alpha}")


def judge(result: Detection, prepared: Prepared, scores: Scores, config: Any) -> Detection:
    """`result` with its score, p-value, verdict and share, or with a note on why it has none."""
    if prepared.profile is None:
        score = round(float(np.mean(scores.rows[prepared.filled])), 6) if prepared.table.columns else None
        return replace(result, score=score, note="a row model gives no verdict; the score is the mean over rows")
    if scores.share_logits is None:
        return replace(result, note=why_inconclusive(prepared.profile))
    logit, alpha = float(table_logit(scores.share_logits)), result.details.alpha
    result = replace(result, score=round(float(np.exp(-np.logaddexp(0, -logit))), 8))
    if not config.calibration_scores:
        return replace(result, note="this checkpoint was not calibrated on real tables, so it gives no verdict")
    n_distinct = prepared.scored.n_rows  # repeated rows add nothing
    p = p_value(logit, n_distinct, config.calibration_scores)
    least = p_value(np.inf, n_distinct, config.calibration_scores)
    share = estimate_share(scores.share_logits, config.share_levels, accused=p <= alpha)
    result = replace(result, p_value=p, synthetic_share=share)
    if alpha < p == least:
        return replace(result, note=f"no calibration table scored as high, but they allow no p-value below {least:.4f}")
    return replace(result, verdict="synthetic" if p <= alpha else "no_evidence")


def why_inconclusive(profile: Profile) -> str | None:
    if profile.weights.sum() < MIN_ROWS:
        return f"a verdict needs {MIN_ROWS} rows"
    if len(profile.sample.columns) < MIN_COLUMNS:
        return f"a verdict needs {MIN_COLUMNS} usable columns"
    if profile.sample.n_rows < MIN_DISTINCT_ROWS:
        return f"a verdict needs {MIN_DISTINCT_ROWS} distinct rows"
    return None


def table_logit(share_logits: np.ndarray) -> np.ndarray:
    """The log odds that some rows are synthetic."""
    return np.logaddexp.reduce(share_logits[..., 1:], axis=-1) - share_logits[..., 0]


def p_value(logit: float, n_rows: int, calibration: Mapping[str, Sequence[float]]) -> float:
    """The share of real tables, counting this one, that score as high at about this size."""
    scores = np.array(calibration[min(calibration, key=lambda size: abs(np.log(int(size) / n_rows)))])
    return float((1 + (scores >= logit).sum()) / (1 + len(scores)))


def share_quantile(share_logits: np.ndarray, level: float) -> np.ndarray:
    """A quantile of the predicted share. The first class is exactly 0, and the others spread over their twentieth."""
    steps = share_logits.shape[-1] - 1
    edges = np.concatenate([[0, 0], (np.arange(1, steps) + 0.5) / steps, [1]])
    probabilities = np.exp(share_logits - np.logaddexp.reduce(share_logits, axis=-1, keepdims=True))
    below = probabilities.cumsum(-1) - probabilities
    return (((level - below) / (probabilities + 1e-300)).clip(0, 1) * np.diff(edges)).sum(-1)


def estimate_share(share_logits: np.ndarray, levels: Sequence[float], *, accused: bool) -> Share:
    """An estimate or lower bound above 0 is an accusation, so it needs the verdict behind it."""
    low, estimate, high = (
        round(float(share_quantile(share_logits, level)), 3) for level in (levels[0], 0.5, levels[1])
    )
    # Next to the top, "all" cannot be told from "nearly all".
    high = 1.0 if high > 0.975 else high
    return Share(estimate, low, high) if accused else Share(0.0, 0.0, high)
