"""A corpus folder as a `datasets` dataset of labelled rows."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from datasets import Dataset, DatasetDict
from datasets.fingerprint import generate_random_fingerprint
from tqdm.auto import tqdm

from datumwise.errors import DatumwiseError
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table import Table

from .folder import REAL, copied_rows, list_corpus, read_corpus_file
from .folds import split_tables
from .tracks import disguise


def load_corpus(
    *folders: str | Path, tracks: Sequence[str] = ("raw",), rows_per_table: int | None = None, seed: int = 0
) -> Dataset:
    """Rows with the fields `table`, `track`, `generator`, `label` (1 for synthetic), `names` and `values`.

    In each table and track, half the rows are real and the rest come in equal parts from its generators. Generated rows
    that copy a real row are no synthetic examples and are dropped first.
    """
    parts = []
    tables = [table for folder in folders for table in list_corpus(folder).items()]
    if repeated := [name for name, count in Counter(name for name, _ in tables).items() if count > 1]:
        raise DatumwiseError(f"the table {repeated[0]} is in more than one corpus folder")
    for name, files in tqdm(tables, desc="Reading the corpus", unit="table", disable=None):
        real = choose_columns(read_corpus_file(files[REAL]))
        if not real.columns:
            continue
        generated = {generator: read_corpus_file(path, real) for generator, path in files.items() if generator != REAL}
        for track in tracks:
            rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
            disguised = {generator: disguise(table, real, track) for generator, table in generated.items()}
            for generator, table in _balance(real, disguised, rows_per_table, rng).items():
                parts.append(
                    _records(table, table=name, track=track, generator=generator, label=int(generator != REAL))
                )
    if not parts:
        raise DatumwiseError("the corpus holds no generated rows beside its real tables")
    return _dataset(pa.concat_tables(parts))


def split_corpus(
    corpus: Dataset, fold: int | None, *, siblings: Sequence[Sequence[str]] = (), validation_share: float = 0.2
) -> DatasetDict:
    """The rows of the tables that `split_tables` gives each part."""
    tables = _table_of_each_row(corpus)
    parts = split_tables(tables.unique(), fold, siblings=siblings, validation_share=validation_share)
    rows = {part: np.flatnonzero(tables.isin(names)) for part, names in parts.items() if names}
    return DatasetDict({part: take_rows(corpus, chosen) for part, chosen in rows.items()})


def take_rows(corpus: Dataset, rows: np.ndarray) -> Dataset:
    """A copy, where `Dataset.select` would leave an index that every later read pays for."""
    return _dataset(corpus.with_format("arrow")[:].take(rows))


def with_features(corpus: Dataset, features: np.ndarray) -> Dataset:
    """With [rows, width] as the field `features`."""
    column = pa.FixedSizeListArray.from_arrays(features.astype(np.float32).ravel(), features.shape[1])
    return _dataset(corpus.with_format("arrow")[:].replace_schema_metadata().append_column("features", column))


def _table_of_each_row(corpus: Dataset) -> pd.Series:
    return corpus.select_columns("table").with_format("arrow")[:]["table"].to_pandas()


def table_names(corpus: Dataset) -> list[str]:
    return sorted(_table_of_each_row(corpus).unique())


def _dataset(records: pa.Table) -> Dataset:
    return Dataset(records, fingerprint=generate_random_fingerprint())  # hashing would serialise every row


def _balance(real: Table, generated: dict[str, Table], limit: int | None, rng: np.random.Generator) -> dict[str, Table]:
    fresh = {generator: np.flatnonzero(~copied_rows(table, real)) for generator, table in generated.items()}
    # A generator that mostly copies would shrink every other one's part to its own few new rows.
    fresh = {generator: rows for generator, rows in fresh.items() if 10 * len(rows) >= generated[generator].n_rows}
    if not fresh:
        return {}
    half = min(real.n_rows, limit // 2) if limit else real.n_rows
    each = min(half // len(fresh), *map(len, fresh.values()))
    if not each:
        return {}
    chosen = rng.permutation(real.n_rows)[: each * len(fresh)]  # first, so that every track has the same real rows
    parts = {generator: generated[generator].take(rng.permutation(rows)[:each]) for generator, rows in fresh.items()}
    return {REAL: real.take(chosen), **parts}


def _records(rows: Table, /, **constants: str | int) -> pa.Table:
    width = len(rows.columns)
    offsets = pa.array(np.arange(rows.n_rows + 1) * width, pa.int32())
    names = pa.array([column.name for column in rows.columns]).take(np.tile(np.arange(width), rows.n_rows))
    values = pa.array(rows.to_frame().to_numpy().ravel(), pa.string())
    fields = {key: pa.repeat(value, rows.n_rows) for key, value in constants.items()}
    lists = {"names": pa.ListArray.from_arrays(offsets, names), "values": pa.ListArray.from_arrays(offsets, values)}
    return pa.table(fields | lists)
