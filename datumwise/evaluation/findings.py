"""How common each finding about a column is among real tables, and how well findings point to a planted fault."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from datumwise.detection.checks import CHECKS, Subject, examine
from datumwise.detection.flow import detect
from datumwise.detection.verdict import why_inconclusive
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table_profile import profile_table

from .forgeries import Site
from .thresholds import Sample

Rng = np.random.Generator

_PART = 0.3  # of a column's cells, that a partial fault touches


def measure_shares(samples: Iterable[Sample]) -> pd.Series:
    """For each check, the share of sources with a table in which it finds something, counting one more that does."""
    lines = []
    for sample in samples:
        profile = profile_table(choose_columns(sample.given.table))
        if not why_inconclusive(profile):
            found = {name for place in range(len(profile.labels)) for name in examine(Subject(profile, place))}
            lines.append({"source": sample.source} | {check.__name__: check.__name__ in found for check in CHECKS})
    by_source = pd.DataFrame(lines).groupby("source").mean()
    return ((1 + by_source.sum()) / (1 + len(by_source))).round(3)


def _some(x: np.ndarray, rng: Rng) -> np.ndarray:
    return rng.random(len(x)) < _PART


def _noise(x: np.ndarray, rng: Rng) -> np.ndarray:
    return rng.normal(0, np.nanstd(x) / 4, len(x))


# name -> new numbers from the old, and the factor by which they are then written more finely than the column was
FAULTS: dict[str, tuple[Callable[[np.ndarray, Rng], np.ndarray], float]] = {
    "stray decimals": (lambda x, rng: x + _some(x, rng) * _noise(x, rng), 1e4),
    "uniform draws": (lambda x, rng: rng.uniform(np.nanmin(x), np.nanmax(x), len(x)), 1),
    "normal draws": (lambda x, rng: rng.normal(np.nanmean(x), np.nanstd(x), len(x)), 1),
    "clipped": (lambda x, rng: np.minimum(x + _noise(x, rng), np.nanquantile(x, 0.85)), 1),
    "rounded noise": (lambda x, rng: x + _some(x, rng) * _noise(x, rng), 1),
}


def plant_faults(frames: Iterable[pd.DataFrame], model: str | Path | None = None) -> pd.DataFrame:
    """By fault: the share of tables in which its column comes first in the evidence, is listed, and is flagged."""
    lines = []
    for seed, frame in enumerate(frames):
        left_out = detect(frame, model=model).ignored_columns
        for fault, (change, finer) in FAULTS.items():
            site = Site(frame, np.arange(len(frame)), seed)
            for name in [name for name in site.some_measures(len(site.measures)) if name not in left_out][:1]:
                site.write(name, change(site.measures[name], site.rng), site.step(name) / finer)
                result = detect(site.frame, model=model)
                listed = [each["column"] for each in result.evidence]
                figures = {"first": listed[:1] == [name], "listed": name in listed}
                lines.append({"fault": fault, **figures, "flagged": result.verdict == "synthetic"})
    by_fault = pd.DataFrame(lines).groupby("fault", sort=False)
    return by_fault.mean().assign(tables=by_fault.size())
