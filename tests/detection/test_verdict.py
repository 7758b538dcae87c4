from types import SimpleNamespace

import numpy as np
import pytest

from datumwise.detection.calibration import Calibration
from datumwise.detection.result import Share
from datumwise.detection.stages import TableScores
from datumwise.detection.verdict import choose_alpha, estimate_share, name_origin, share_quantile, verdict_logit

HALF = np.where(np.arange(21) == 10, 0, -np.inf)


def test_the_p_value_is_conformal_at_the_nearest_size():
    calibration = Calibration({"100": [5.0] * 19, "2000": list(range(19))})
    assert [calibration.p_value(logit, 10**6, "related") for logit in (99, 18, -1)] == [0.05, 0.1, 1]
    assert calibration.p_value(4, 120, "unrelated") == 1


def test_a_table_is_compared_with_its_own_stratum():
    calibration = Calibration({"40": [0.0] * 300, "related/600": [0.0] * 199, "unrelated/600": [3.0] * 99})
    assert [calibration.p_value(2, 500, stratum) for stratum in ("related", "unrelated")] == [0.005, 1]
    assert (calibration.sizes, calibration.n_tables) == ([40, 600], 300)


@pytest.mark.parametrize(("n_tables", "alpha"), [(5, 0.05), (98, 0.05), (99, 0.01)])
def test_the_default_alpha_is_one_that_every_list_supports(n_tables, alpha):
    config = SimpleNamespace(calibration_scores={"40": [0.0] * 500, "1000": [0.0] * n_tables})
    assert (choose_alpha(None, config), choose_alpha(0.2, config)) == (alpha, 0.2)


def test_the_share_interval():
    assert [share_quantile(HALF, level) for level in (0.1, 0.5, 0.9)] == pytest.approx([0.48, 0.5, 0.52])
    assert estimate_share(HALF, [0.1, 0.9], accused=False) == Share(0, 0, 0.52)


def test_the_share_agrees_with_the_rows_and_never_rules_out_a_few():
    assert estimate_share(HALF, [0.1, 0.9], accused=True, mean_score=0.2) == Share(0.2, 0.2, 0.52)
    assert estimate_share(np.roll(HALF, -10), [0.1, 0.9], accused=False).high > 0


def test_a_family_is_named_only_where_it_is_clear():
    origins = ["fabricated", "resampling", "neural"]
    assert name_origin(np.log([0.05, 0.9, 0.05]), origins) == ({"fabricated": 0.05, "generated": 0.95}, "resampling")
    assert name_origin(np.log([0.1, 0.5, 0.4]), origins)[1] is None
    assert name_origin(np.log([0.9, 0.05, 0.05]), origins) == ({"fabricated": 0.9, "generated": 0.1}, None)


@pytest.mark.parametrize(("slope", "factor", "odds"), [(1, 1, 1.5), (1, 3, 1.375 + 3 / 8), (1 / 3, 1, 1.375 + 1 / 2)])
def test_the_score_weighs_fabricated_tables(slope, factor, odds):
    shares = np.full(21, 1e-12)
    shares[[0, 10, 20]] = 0.4, 0.4, 0.2
    table = TableScores(np.log(shares), np.log([0.25, 0.75]), 100, "related")
    config = SimpleNamespace(fabricated_slope=slope, fabricated_weight=np.log(factor))
    assert verdict_logit(table, config) == pytest.approx(np.log(odds), abs=1e-9)
