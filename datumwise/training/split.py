"""A table model's sources, each on one side: training, validation, test or calibration."""

from collections import Counter
from pathlib import Path

import pandas as pd

from datumwise.corpus.folder import REAL, csv_files, list_corpus, read_corpus_file, read_sources
from datumwise.corpus.folds import shuffled, split_tables, table_sources
from datumwise.corpus.mixtures import MADE_UP, SCRIPT
from datumwise.detection.verdict import why_inconclusive
from datumwise.errors import DatumwiseError
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table_profile import profile_table

from .bags import Order
from .recipe import Recipe

_SCRIPTS_IN_AN_ORDER = 50


class Split:
    """
    Attributes:
        tables: the names in each part.
        groups: name -> its group, which is never on two sides.
        calibration: the real tables behind the p-value, one from each of their groups. These groups serve nothing else.
    """

    def __init__(self, recipe: Recipe) -> None:
        corpus, self._options = recipe.corpus, recipe.bags
        self._folders = [list_corpus(folder) for folder in corpus.folders]
        self._sources = [read_sources(folder) for folder in corpus.folders]
        named = pd.concat(self._sources).group.dropna().to_dict()
        self.groups = table_sources({name for folder in self._folders for name in folder}, corpus.siblings, named)
        self.calibration = self._hold_out()
        held_out = {self.groups[name] for name in self.calibration}
        free = [name for name, group in self.groups.items() if group not in held_out]
        self.tables = split_tables(free, corpus.fold, groups=self.groups, validation_share=corpus.validation_share)

        self._made_up: dict[str, Path] = {}
        if corpus.fabricated:
            if not Path(corpus.fabricated).expanduser().is_dir():
                raise DatumwiseError(f"the folder of made-up tables {corpus.fabricated} does not exist")
            self._made_up = csv_files(Path(corpus.fabricated).expanduser())
            named = read_sources(corpus.fabricated).group.dropna().to_dict()
            self.groups |= {name: named.get(name, name) for name in self._made_up}
            parts = split_tables(
                self._made_up, corpus.fold, groups=self.groups, validation_share=corpus.validation_share
            )
            self.tables = {part: names + parts[part] for part, names in self.tables.items()}
        self.tables["calibration"] = sorted(self.calibration)

        n_orders = -(-self._options.scripts // _SCRIPTS_IN_AN_ORDER)
        self._scripts = {"train": n_orders, "validation": round(n_orders * corpus.validation_share), "test": 0}

    def orders(self, part: str) -> list[Order]:
        options, orders = self._options, []
        for folder, sources in zip(self._folders, self._sources, strict=True):
            weights = sources.weight.dropna()
            for name in filter(folder.__contains__, self.tables[part]):
                orders.append(Order(name, folder[name], options.per_generator * float(weights.get(name, 1))))
        sizes = Counter(self.groups[name] for name in self._made_up)
        for name in filter(self._made_up.__contains__, self.tables[part]):
            count = options.per_fabricated / sizes[self.groups[name]] ** 0.5
            orders.append(Order(name, {MADE_UP: self._made_up[name]}, count))
        return orders + [Order(f"{SCRIPT} {part} {i}", {}, _SCRIPTS_IN_AN_ORDER) for i in range(self._scripts[part])]

    def _hold_out(self) -> dict[str, Path]:
        """`calibration_tables[i]` tables of folder i. No group of a folder that gives none is taken."""
        counts = self._options.calibration_tables
        if len(counts) > len(self._folders):
            raise DatumwiseError("bags.calibration_tables has more counts than there are corpus folders")
        counts = counts + [0] * (len(self._folders) - len(counts))
        pairs = list(zip(self._folders, counts, strict=True))
        taken = {self.groups[name] for folder, count in pairs if not count for name in folder}
        held_out: dict[str, Path] = {}
        for folder, count in pairs:
            goal, members = len(held_out) + count, {}
            for name in sorted(folder, key=lambda name: folder[name][REAL].stat().st_size):
                members[self.groups[name]] = name  # each group's largest table
            for group in shuffled(members.keys() - taken)[::-1]:  # the splits start from the other end
                if len(held_out) < goal and is_usable(folder[members[group]][REAL]):
                    held_out[members[group]] = folder[members[group]][REAL]
                    taken.add(group)
            if len(held_out) < goal:
                raise DatumwiseError(
                    f"bags.calibration_tables asks for {count} tables, and the folder has too few usable ones"
                )
        return held_out


def is_usable(path: Path) -> bool:
    return not why_inconclusive(profile_table(choose_columns(read_corpus_file(path))))
