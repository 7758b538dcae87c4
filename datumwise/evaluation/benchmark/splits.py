"""The rows that each run trains, stops and is tested on. They depend on neither the detector nor the seed."""

from pathlib import Path

import numpy as np
from datasets import Dataset, DatasetDict

from datumwise.corpus.dataset import load_corpus, take_rows
from datumwise.corpus.folder import REAL, list_corpus
from datumwise.corpus.folds import N_FOLDS, split_tables
from datumwise.errors import DatumwiseError

from .plan import SHIFT, RowLimits, Run


class Splits:
    """One track of a corpus. Each table's rows are dealt into blocks: a row from each generator, and as many real ones.

    Any choice of blocks is therefore balanced, and a smaller budget takes the first blocks of a larger one.
    """

    def __init__(self, folder: Path, track: str, limits: RowLimits) -> None:
        self.limits, self.names = limits, list(list_corpus(folder))
        self.corpus = load_corpus(folder, tracks=[track], rows_per_table=limits.train)
        keys = self.corpus.select_columns(["table", "generator"]).to_pandas()
        generators = keys.groupby("table").generator.transform("nunique") - 1
        places = keys.groupby(["table", "generator"]).cumcount()
        self.tables = keys.table
        self.blocks = np.where(keys.generator == REAL, places // generators, places)
        self.before = 2 * generators.to_numpy() * self.blocks  # the rows of the table's earlier blocks

    def parts(self, run: Run) -> DatasetDict:
        train = self.limits.frozen if run.detector.section == "frozen" else None
        if run.protocol == SHIFT:
            limits = {"train": train, "validation": self.limits.validation, "test": self.limits.test}
            tables = split_tables(self.names, run.fold)
            rows = {part: self.tables.isin(tables[part]) & self._first(limit) for part, limit in limits.items()}
        else:
            turn = (self.blocks - run.fold) % N_FOLDS
            spared = (turn == 1) & (self.blocks // N_FOLDS % 2 == 0)
            validation = spared & self._first(self.limits.validation, 2 * N_FOLDS)
            rows = {
                "train": (turn > 0) & ~validation & self._first(train, N_FOLDS),
                "validation": validation,
                "test": (turn == 0) & self._first(self.limits.test, N_FOLDS),
            }
            rows = {part: chosen & (self.tables == run.table) for part, chosen in rows.items()} if run.table else rows
        if empty := [part for part, chosen in rows.items() if not chosen.any()]:
            raise DatumwiseError(
                f"{run.folder} has no {empty[0]} rows: its tables lack generated rows, or are too short"
            )
        return DatasetDict({part: take_rows(self.corpus, np.flatnonzero(chosen)) for part, chosen in rows.items()})

    def context(self, table: str) -> Dataset:
        """The half-and-half mixture in which a table-aware detector meets a table's test rows."""
        return take_rows(self.corpus, np.flatnonzero((self.tables == table) & self._first(self.limits.context)))

    def _first(self, limit: int | None, stride: int = 1) -> np.ndarray:
        """The blocks that hold `limit` rows, if only every `stride`th one is taken."""
        return self.before < (limit * stride if limit else np.inf)
