import numpy as np
import pandas as pd
from forensics.studies import trial

from datumwise.evaluation import forgery_rates as rates
from datumwise.evaluation.findings import measure_shares
from datumwise.evaluation.forgeries import FORGERIES, Site
from datumwise.evaluation.thresholds import Sample, false_alarms, fit_thresholds, measure_strengths
from datumwise.forensics.thresholds import LIMITS
from datumwise.tables import read_input

(FRAME,) = rates.usable([trial().drop(columns="site"), trial(100)])


def test_each_forgery_changes_its_site_alone():
    for forge in FORGERIES.values():
        site = Site(FRAME, np.arange(40, 80), seed=0)
        forge(site)
        changed = np.flatnonzero((site.frame != FRAME).any(axis=1))
        assert 40 <= changed.min() < changed.max() < 80, forge.__name__


def test_the_methods_are_compared_on_the_same_forgeries(monkeypatch):
    monkeypatch.setattr(rates, "FORGERIES", {name: FORGERIES[name] for name in ("rows_copied", "columns_drawn_apart")})
    named = rates.forgery_rates([FRAME])["named"]
    assert named["plain tests"].to_dict() == {"none": 0, "rows_copied": 1, "columns_drawn_apart": 1}
    assert named["percentmatch"].to_dict() == {"none": 0, "rows_copied": 1, "columns_drawn_apart": 0}


def test_thresholds_hold_on_other_sources():
    strengths = pd.DataFrame(np.random.default_rng(0).exponential(20, (3000, len(LIMITS))), columns=list(LIMITS))
    strengths = strengths.assign(size="long", source=np.arange(3000).astype(str))
    promised = sum(limit.long for limit in LIMITS.values())
    assert 0.7 * promised < false_alarms(strengths).sum(axis=1).mean() < 1.2 * promised


def test_real_tables_set_what_is_usual():
    frames = {"plain": trial(200), "long digits": trial(200).assign(weight=lambda frame: frame.weight / 2.20462)}
    samples = [Sample(name, name, read_input(frame)) for name, frame in frames.items()]
    assert measure_shares(samples)[["long_digits", "stray_sign"]].tolist() == [0.667, 0.333]
    thresholds = fit_thresholds(measure_strengths(samples))
    assert thresholds.p_values("pasted_run", np.array([0, 1000])).tolist() == [1, 1 / 3]
