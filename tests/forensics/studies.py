"""Small tables without a fault, and the plain tests run on a table."""

import numpy as np
import pandas as pd

from datumwise.detection.irregularities import find_irregularities
from datumwise.tables import read_input

MEASURES = ["age", "height", "weight", "hip", "glucose", "pressure"]
QUESTIONS = [f"q{number}" for number in range(1, 13)]
SITE_D = np.arange(150, 200)


def trial(n_rows=400, seed=0):
    """Eight sites that follow each other."""
    rng = np.random.default_rng(seed)
    sex, age = rng.integers(2, size=n_rows), rng.integers(20, 80, n_rows)
    height = rng.normal(163 + 13 * sex, 7)
    weight = rng.lognormal(3.25, 0.17, n_rows) * (height / 100) ** 2
    return pd.DataFrame(
        {
            "id": 1001 + np.arange(n_rows),
            "site": np.array(list("ABCDEFGH"))[np.arange(n_rows) * 8 // n_rows],
            "sex": np.array(["F", "M"])[sex],
            "age": age,
            "height": height.round(1),
            "weight": weight.round(1),
            "hip": rng.normal(55 + 0.65 * weight, 3.5).round(1),
            "glucose": rng.lognormal(1.2 + 0.005 * weight, 0.12).round(2),
            "pressure": rng.normal(95 + 0.6 * age, 11).round().astype(int),
            "smoker": rng.random(n_rows) < 0.25,
        }
    )


def survey(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(n_rows, 3)).repeat(4, axis=1)
    answers = (3 + traits + rng.normal(0, 0.8, traits.shape)).round().clip(1, 5).astype(int)
    return pd.concat(
        [trial(n_rows, seed)[["id", "site", "sex", "age"]], pd.DataFrame(answers, columns=QUESTIONS)], axis=1
    )


def ledger(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    ordered = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n_rows), unit="D")
    return trial(n_rows, seed)[["id", "site"]].assign(
        account=rng.zipf(1.6, n_rows) % 17,
        amount=rng.lognormal(5.5, 1.4, n_rows).round(2),
        order_date=ordered,
        ship_date=ordered + pd.to_timedelta(rng.poisson(6, n_rows), unit="D"),
    )


def inspected(frame, by=None):
    place = None if by is None else list(frame).index(by)
    return find_irregularities(read_input(frame), place, [])


def found(frame, check, by=None):
    """The one irregularity of this check."""
    everything = inspected(frame, by).irregularities
    matching = [each for each in everything if each["check"] == check]
    assert len(matching) == 1, everything
    return matching[0]
