"""Random tables for a table model to learn from: any size, any synthetic share, any track, any harmless variation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table import Table

from .folder import REAL, copied_rows, family, read_corpus_file, stack
from .tracks import TRACKS, disguise
from .variations import VARIATIONS, vary

_TRACK_ODDS = (0.4, 0.42, 0.18)
_SHARE_ODDS = (0.3, 0.26, 0.14, 0.3)  # clean, wholly generated, lightly mixed, mixed
_VARIED = 0.4
_LOOK_GENERATED = ("imputed", "top_coded", "sorted_and_cut")  # the variations that are hardest to excuse come oftener
_MAX_COPIED = 0.3  # a file with more copied rows is no fair example of anything


@dataclass(frozen=True)
class Mixture:
    table: Table
    labels: np.ndarray
    generators: list[str]  # their families
    track: str
    variation: str | None


class Mixer:
    """Draws mixtures from one table of a corpus. `weights` are the families' odds, 1 where not given."""

    def __init__(self, files: Mapping[str, Path], weights: Mapping[str, float]) -> None:
        self.real = choose_columns(read_corpus_file(files[REAL]))
        self.generated = {name: read_corpus_file(path, self.real) for name, path in files.items() if name != REAL}
        self.generated = {
            name: table
            for name, table in self.generated.items()
            if weights.get(family(name), 1) and copied_rows(table, self.real).mean() <= _MAX_COPIED
        }
        self.odds = np.array([weights.get(family(name), 1) for name in self.generated], float)

    def draw(self, rng: np.random.Generator) -> Mixture | None:
        """None where this draw gives no fair example."""
        if not self.generated:
            return None  # clean bags alone would teach that tables like this one are real
        size = min(self.real.n_rows, int(rng.choice([2000, 1000, 100 * 20 ** rng.random()], p=[0.25, 0.1, 0.65])))
        share = rng.choice([0, 1, rng.uniform(0.03, 0.25), rng.uniform(0.25, 0.98)], p=_SHARE_ODDS)
        track = str(rng.choice(TRACKS, p=_TRACK_ODDS))
        count = min(len(self.generated), 1 if rng.random() < 0.7 else int(rng.integers(2, 5)))
        names = (
            rng.choice(list(self.generated), count, replace=False, p=self.odds / self.odds.sum()).tolist()
            if share
            else []
        )
        columns = self._choose_columns(rng)

        real = _narrow(self.real, columns)
        parts = []
        for name in names:
            rows = rng.permutation(self.generated[name].n_rows)[: max(1, round(size * share / len(names)))]
            generated = disguise(_narrow(self.generated[name], columns).take(rows), real, track)
            copied = copied_rows(generated, real)
            if copied.mean() > _MAX_COPIED:
                return None
            parts.append(generated.take(np.flatnonzero(~copied)))
        n_generated = sum(part.n_rows for part in parts)
        if n_real := max(1, size - n_generated) * (share < 1):
            start = rng.integers(real.n_rows - n_real + 1)  # people often hand over a stretch of a file
            stretch = not share and rng.random() < 0.3
            parts.append(
                real.take(np.arange(start, start + n_real) if stretch else rng.permutation(real.n_rows)[:n_real])
            )
        table, labels = stack(parts), np.repeat([1, 0], [n_generated, n_real])

        variation = str(rng.choice(VARIATIONS + _LOOK_GENERATED)) if rng.random() < _VARIED else None
        if variation:
            table, rows = vary(table, variation, rng)
            labels = labels[rows]
        return Mixture(table, labels, sorted(set(map(family, names))), track, variation)

    def _choose_columns(self, rng: np.random.Generator) -> np.ndarray:
        width = len(self.real.columns)
        kept = width if rng.random() < 0.6 else max(4, round(width * rng.uniform(0.4, 1)))
        return rng.permutation(width)[: min(kept, 64 if rng.random() < 0.3 else 24)]


def _narrow(table: Table, columns: np.ndarray) -> Table:
    return replace(table, columns=[table.columns[j] for j in columns])
