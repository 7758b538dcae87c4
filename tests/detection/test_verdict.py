import numpy as np
import pytest

from datumwise.detection.result import Share
from datumwise.detection.verdict import estimate_share, p_value, share_quantile


def test_the_p_value_is_conformal_at_the_nearest_size():
    calibration = {"100": [5.0] * 19, "2000": list(range(19))}
    assert [p_value(logit, 10**6, calibration) for logit in (99, 18, -1)] == [0.05, 0.1, 1]
    assert p_value(4, 120, calibration) == 1


def test_the_share_interval():
    logits = np.where(np.arange(21) == 10, 0, -np.inf)
    assert [share_quantile(logits, level) for level in (0.1, 0.5, 0.9)] == pytest.approx([0.48, 0.5, 0.52])
    assert estimate_share(logits, [0.1, 0.9], accused=False) == Share(0, 0, 0.52)
