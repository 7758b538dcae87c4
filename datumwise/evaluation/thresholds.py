"""Set the thresholds of the plain tests on real tables, and measure their false alarms on other real tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from datumwise.corpus.folder import SOURCES, read_sources
from datumwise.corpus.folds import shuffled, table_sources
from datumwise.corpus.sources import RealTable, find_tables
from datumwise.errors import DatumwiseError
from datumwise.forensics.battery import all_leads, read_sheet
from datumwise.forensics.finding import Sheet
from datumwise.forensics.parts import MIN_ROWS, Parts
from datumwise.forensics.thresholds import LIMITS, SHORT, Thresholds, size_of
from datumwise.tables import Input, read_input

MAX_ROWS = 2000
N_SITES = 10
_SHORT_CUTS = (15, 30, 60, SHORT)
_N_FOLDS = 10
_MAX_GROUPS = 30
_EXACT_RANKS = 20  # the strongest real tables are stored one by one, and the others at wider and wider steps


@dataclass(frozen=True)
class Sample:
    name: str
    source: str
    given: Input


def read_samples(folders: Iterable[str], *, with_cuts: bool = True) -> Iterator[Sample]:
    """The first rows of each real table, and a short cut of it. Of two tables with one name, the first is taken."""
    tables: dict[str, RealTable] = {}
    groups: dict[str, str] = {}
    for folder in folders:
        tables = find_tables(folder) | tables
        groups |= read_sources(folder).group.dropna().to_dict()
    sources = table_sources(tables) | groups
    for number, name in enumerate(sorted(tables.keys() - {Path(SOURCES).stem})):
        frame = tables[name].load()
        if len(frame) > SHORT:
            yield Sample(name, sources[name], read_input(frame.head(MAX_ROWS)))
        if with_cuts:
            yield Sample(name, sources[name], read_input(frame.head(_SHORT_CUTS[number % len(_SHORT_CUTS)])))


def sites(n_rows: int) -> np.ndarray:
    """Sites that follow each other in the file, and so differ as much as its stretches do."""
    return np.arange(n_rows) * N_SITES // n_rows


def measure_strengths(samples: Iterable[Sample]) -> pd.DataFrame:
    """Each table's greatest strength in each test, whether it is split into sites or by a category of its own."""
    lines = []
    for sample in samples:
        strengths = dict.fromkeys(LIMITS, 0.0)
        for sheet in _sheets(sample.given):
            for leads in all_leads(sheet):
                strengths[leads.test] = float(leads.strengths.max(initial=strengths[leads.test]))
        table = sample.given.table
        shape = {"size": size_of(table.n_rows), "n_rows": table.n_rows, "n_columns": len(table.columns)}
        lines.append({"name": sample.name, "source": sample.source, **shape, **strengths})
    return pd.DataFrame(lines)


def fit_thresholds(strengths: pd.DataFrame) -> Thresholds:
    """From tables of one size."""
    votes, tails = _votes(strengths), {}
    ranks = np.union1d(np.arange(_EXACT_RANKS), np.geomspace(_EXACT_RANKS, 1e6, 50).astype(int))
    for test, limit in LIMITS.items():
        values = np.ceil(strengths[test].to_numpy() * 100) / 100
        order = np.argsort(-values, kind="stable")
        stronger = votes[order].cumsum() - votes[order]
        # The first strength under the floor is kept too, to count those above it.
        n_above = min(int(np.count_nonzero(values > limit.floor)), len(values) - 1)
        kept = [*ranks[ranks < n_above], n_above]
        tails[test] = [(float(values[order[rank]]), round(float(stronger[rank]), 2)) for rank in kept]
    return Thresholds(strengths["size"].iloc[0], len(strengths), strengths["source"].nunique(), tails)


def false_alarms(strengths: pd.DataFrame) -> pd.DataFrame:
    """For each table and test: whether it passes thresholds that were set without that table's source."""
    sources = shuffled(strengths["source"].unique())
    if len(sources) < _N_FOLDS:
        raise DatumwiseError(f"thresholds need tables from at least {_N_FOLDS} sources, not {len(sources)}")
    folds = strengths["source"].map({source: number % _N_FOLDS for number, source in enumerate(sources)})
    alarms = pd.DataFrame(False, strengths.index, list(LIMITS))
    for fold in range(_N_FOLDS):
        thresholds, held = fit_thresholds(strengths[folds != fold]), folds == fold
        for test in LIMITS:
            p_values = thresholds.p_values(test, strengths.loc[held, test].to_numpy())
            alarms.loc[held, test] = p_values <= thresholds.level(test)
    return alarms


def summarise(strengths: pd.DataFrame) -> dict[str, pd.DataFrame]:
    by_test, by_kind = {}, {}
    for size, part in strengths.groupby("size"):
        alarms, votes = false_alarms(part), _votes(part)
        by_test[size] = alarms.apply(np.average, weights=votes)
        for kind, chosen in {size: part["n_rows"] > 0, f"{size}, 7 columns or more": part["n_columns"] >= 7}.items():
            if chosen.any():
                raised = np.average(alarms[chosen].any(axis=1), weights=votes[chosen])
                by_kind[kind] = {"tables": chosen.sum(), "sources": part["source"][chosen].nunique(), "raised": raised}
    return {"False alarms by test": pd.DataFrame(by_test), "False alarms of all tests": pd.DataFrame(by_kind).T}


def _sheets(given: Input) -> Iterator[Sheet]:
    sheet = read_sheet(given)
    yield replace(sheet, parts=Parts(sheet.n_rows, sites(sheet.n_rows)))
    categories = [
        field
        for field in sheet.fields
        if field.kind == "text" and 3 <= field.n_distinct <= min(_MAX_GROUPS, sheet.n_rows / MIN_ROWS)
    ]
    if categories:
        yield read_sheet(given, categories[0].place)


def _votes(strengths: pd.DataFrame) -> np.ndarray:
    return 1 / strengths.groupby("source")["source"].transform("size").to_numpy()
