"""Random tables for a table model to learn from: any size, any synthetic share, any track, any harmless variation.

Whatever is done to a mixture is done whatever its label, or the model would learn the treatment.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from datumwise.generators import make_generator
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table import Table

from .folder import REAL, copied_rows, family, read_corpus_file, stack
from .tracks import TRACKS, disguise
from .variations import vary

Rng = np.random.Generator

MADE_UP, SCRIPT = "made_up", "script"  # stand for the generator of a file that someone made up, and of the fabricator's

_TRACK_ODDS = (0.4, 0.42, 0.18)
_SHARE_ODDS = (0.33, 0.27, 0.13, 0.27)  # clean, wholly generated, lightly mixed, mixed
_SIZE_ODDS = (0.17, 0.33, 0.5)  # 2,000 rows, 1,000, and fewer
_MIN_ROWS = 40
_IN_A_REGION = 0.2
_MAX_COPIED = 0.3  # a file with more copied rows is no fair example of anything
# Each variation's share of the mixtures. The others have none.
_VARIATION_ODDS = {
    "randomised_columns": 0.1,
    "randomised_design": 0.025,
    "one_column_changed": 0.07,
    "derived_columns": 0.04,
    "imputed": 0.035,
    "top_coded": 0.03,
    "sorted_and_cut": 0.03,
    "rescaled": 0.03,
    "label_encoded": 0.03,
    "rounded": 0.025,
    "merged_sites": 0.02,
    "long_floats": 0.02,
    "joined": 0.01,
    "duplicated": 0.01,
}


@dataclass(frozen=True)
class Mixture:
    table: Table
    labels: np.ndarray
    generators: list[str]  # their families
    track: str = "raw"
    variation: str | None = None


class Source(ABC):
    """Something to draw mixtures from. `weight` says how many it deserves, against others."""

    weight = 1.0

    def draw(self, rng: Rng) -> Mixture | None:
        """None where this draw gives no fair example."""
        size = int(rng.choice([2000, 1000, _MIN_ROWS * (1000 / _MIN_ROWS) ** rng.random() ** 0.7], p=_SIZE_ODDS))
        mixture = self._draw(size, rng)
        place = np.searchsorted(np.cumsum(list(_VARIATION_ODDS.values())), rng.random())
        if mixture is None or not mixture.table.columns or place == len(_VARIATION_ODDS):
            return mixture
        variation = list(_VARIATION_ODDS)[place]
        table, rows = vary(mixture.table, variation, rng)
        return replace(mixture, table=table, labels=mixture.labels[rows], variation=variation)

    @abstractmethod
    def _draw(self, size: int, rng: Rng) -> Mixture | None: ...


class Scripts(Source):
    """Tables that the fabricator makes up, each by a new script."""

    def _draw(self, size: int, rng: Rng) -> Mixture:
        frame = make_generator("fabricator", seed=int(rng.integers(2**31))).sample(size * int(rng.choice([1, 1, 3])))
        table = choose_columns(Table.of(frame.iloc[rng.permutation(len(frame))[:size]]))
        return Mixture(table, np.ones(size, int), [SCRIPT])


class MadeUpFile(Source):
    def __init__(self, path: Path) -> None:
        self.table = choose_columns(read_corpus_file(path))

    def _draw(self, size: int, rng: Rng) -> Mixture:
        table = _narrow(self.table, _choose_columns(self.table, rng)).take(rng.permutation(self.table.n_rows)[:size])
        return Mixture(table, np.ones(table.n_rows, int), [MADE_UP])


class Mixer(Source):
    """One real table of a corpus and its twins. `weights` are the families' odds, 1 where not given."""

    def __init__(self, files: Mapping[str, Path], weights: Mapping[str, float]) -> None:
        self.real = choose_columns(read_corpus_file(files[REAL]))
        wanted = {name: path for name, path in files.items() if name != REAL and weights.get(family(name), 1)}
        twins = {name: read_corpus_file(path, self.real) for name, path in wanted.items() if self.real.columns}
        self.twins = {name: twin for name, twin in twins.items() if copied_rows(twin, self.real).mean() <= _MAX_COPIED}
        self.odds = np.array([weights.get(family(name), 1) for name in self.twins], float)
        # Without twins, it would be all clean bags, which teach that tables like this one are real.
        self.weight = self.odds.sum()

    def _draw(self, size: int, rng: Rng) -> Mixture | None:
        share = rng.choice([0, 1, rng.uniform(0.03, 0.25), rng.uniform(0.25, 0.98)], p=_SHARE_ODDS)
        track = str(rng.choice(TRACKS, p=_TRACK_ODDS))
        count = min(len(self.twins), 1 if share == 1 or rng.random() < 0.7 else int(rng.integers(2, 5)))
        names = rng.choice(list(self.twins), count, replace=False, p=self.odds / self.weight).tolist() if share else []
        columns = _choose_columns(self.real, rng)
        in_region = self._region(size, rng) if size < self.real.n_rows and rng.random() < _IN_A_REGION else None

        def draw_rows(table: Table) -> np.ndarray:
            return rng.permutation(table.n_rows if in_region is None else np.flatnonzero(in_region.holds(table)))

        real, real_rows = _narrow(self.real, columns), draw_rows(self.real)
        size, parts = min(size, len(real_rows)), []
        for name in names:
            rows = draw_rows(self.twins[name])[: max(1, round(size * share / len(names)))]
            if not len(rows):
                return None
            generated = disguise(_narrow(self.twins[name], columns).take(rows), real, track)
            copied = copied_rows(generated, real)
            if copied.mean() > _MAX_COPIED:
                return None
            parts.append(generated.take(np.flatnonzero(~copied)))
        n_generated = sum(part.n_rows for part in parts)
        n_real = max(1, size - n_generated) if share < 1 else 0
        if n_real:
            parts.append(real.take(real_rows[:n_real]))
        return Mixture(stack(parts), np.repeat([1, 0], [n_generated, n_real]), sorted(set(map(family, names))), track)

    def _region(self, size: int, rng: Rng) -> Region:
        """People often hand over a stretch of a file. That is a range of the column that orders it most."""
        ranks = [np.argsort(np.argsort(column.quantities, kind="stable"))[column.codes] for column in self.real.columns]
        place = int(np.argmin([np.abs(np.diff(each)).mean() / each.std() if np.ptp(each) else 9 for each in ranks]))
        start = rng.integers(self.real.n_rows - size + 1)
        column = self.real.columns[place].take(np.arange(start, start + size))
        return Region(place, column.values, column.quantities[np.isfinite(column.quantities)])


@dataclass(frozen=True)
class Region:
    """The rows whose cell in one column has one of these values, or lies between these numbers."""

    place: int
    values: np.ndarray
    numbers: np.ndarray

    def holds(self, table: Table) -> np.ndarray:
        column, x = table.columns[self.place], table.columns[self.place].quantities
        between = (x >= self.numbers.min(initial=np.inf)) & (x <= self.numbers.max(initial=-np.inf))
        return (between | pd.Index(column.values).isin(self.values))[column.codes]


def _choose_columns(table: Table, rng: Rng) -> np.ndarray:
    width = len(table.columns)
    kept = width if rng.random() < 0.6 else max(4, round(width * rng.uniform(0.4, 1)))
    return rng.permutation(width)[: min(kept, 64 if rng.random() < 0.2 else 24)]


def _narrow(table: Table, columns: np.ndarray) -> Table:
    return replace(table, columns=[table.columns[j] for j in columns])
