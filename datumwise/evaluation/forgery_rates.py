"""How often the plain tests find a forged site, beside two tests that reviewers use now."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.stats import chisquare

from datumwise.forensics.inspection import inspect
from datumwise.tables import read_input

from .forgeries import FORGERIES, Site, measures_of
from .thresholds import N_SITES, sites

NONE = "none"
MIN_ROWS, MAX_ROWS, MIN_COLUMNS, MIN_MEASURES = 300, 600, 7, 3
_MATCH, _MATCHED = 0.85, 0.05  # Kuriakose and Robbins: over 5% of respondents share over 85% of their answers
_ALPHA = 0.05


def usable(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The first rows of the tables that are large enough to forge a site in, as text."""
    for frame in frames:
        frame = frame.head(MAX_ROWS).astype("string").fillna("").astype(object).reset_index(drop=True)
        is_large = len(frame) >= MIN_ROWS and frame.shape[1] >= MIN_COLUMNS
        if is_large and frame.columns.is_unique and len(measures_of(frame)) >= MIN_MEASURES:
            yield frame


def plain_tests(site: Site) -> set[int]:
    """The sites that a finding counts against or mostly lies in, and -1 for a finding about none."""
    of_row = sites(len(site.frame))
    inspection = inspect(read_input(site.frame.assign(_site=of_row)), site.frame.shape[1])
    named: set[int] = set()
    for raised in inspection.raised:
        counts = np.bincount(of_row[raised.finding.rows], minlength=N_SITES)
        own = {int(inspection.sheet.group_names[group]) for group in raised.groups}
        named |= own or {int(counts.argmax()) if 2 * counts.max() > counts.sum() else -1}
    return named


def percentmatch(site: Site) -> set[int]:
    codes = np.array([pd.factorize(site.frame[name])[0] for name in site.columns])
    shares = sum(column[:, None] == column for column in codes) / len(codes)
    matched = (shares - np.eye(len(site.frame))).max(1) > _MATCH
    by_site = pd.Series(matched).groupby(sites(len(matched))).mean()
    return set(by_site.index[by_site > _MATCHED])


def last_digit_test(site: Site) -> set[int]:
    """A chi-square test of each site's last digits, pooled over the measures, with Bonferroni's correction."""
    counts = np.zeros((N_SITES, 10))
    for name in site.measures:
        units = np.rint(pd.to_numeric(site.frame[name], errors="coerce").to_numpy(float) / site.step(name))
        known = np.isfinite(units) & (np.abs(units) >= 10)
        np.add.at(counts, (sites(len(units))[known], (np.abs(units[known]) % 10).astype(int)), 1)
    return set(np.flatnonzero(chisquare(counts + 1e-9, axis=1).pvalue < _ALPHA / N_SITES).tolist())


METHODS: dict[str, Callable[[Site], set[int]]] = {
    "plain tests": plain_tests,
    "percentmatch": percentmatch,
    "last digits": last_digit_test,
}


def forgery_rates(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """By forgery and method: the share of tables whose forged site is named, and in which no other site is.

    For `NONE`, the first figure is the share of tables in which anything is raised.
    """
    lines = []
    for seed, frame in enumerate(frames):
        forged = seed % N_SITES
        for kind, forge in {NONE: None, **FORGERIES}.items():
            site = Site(frame, np.flatnonzero(sites(len(frame)) == forged), seed)
            if forge:
                forge(site)
            for method, test in METHODS.items():
                named = test(site)
                is_named, is_alone = (forged in named, named - {-1} == {forged}) if forge else (bool(named), np.nan)
                lines.append({"forgery": kind, "method": method, "named": is_named, "alone": float(is_alone)})
    return pd.DataFrame(lines).pivot_table(["named", "alone"], "forgery", "method", sort=False)
