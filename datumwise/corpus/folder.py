"""A corpus on disk: `<table>/real.csv[.gz]` beside one `<table>/<generator>.csv[.gz]` per generator."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError, one_line
from datumwise.files import file_hash
from datumwise.tables import read_table
from tokenization_datumwise.column import Column
from tokenization_datumwise.table import AnyTable, Table

REAL = "real"
SOURCES = "SOURCES.tsv"
_SUFFIXES = (".csv.gz", ".csv")


def csv_files(folder: Path) -> dict[str, Path]:
    """A folder's CSV files by their names without the extension."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        suffix = next((suffix for suffix in _SUFFIXES if path.name.lower().endswith(suffix)), None)
        if suffix and not path.name.startswith(".") and files.setdefault(path.name[: -len(suffix)], path) != path:
            raise DatumwiseError(f"{path} and {files[path.name[: -len(suffix)]].name} have one name: keep one")
    return files


def list_corpus(folder: str | Path) -> dict[str, dict[str, Path]]:
    """table -> `real` or a generator -> file"""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise DatumwiseError(f"the corpus folder {folder} does not exist")
    tables = {path.name: csv_files(path) for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] != "."}
    for name, files in tables.items():
        if files and REAL not in files:
            raise DatumwiseError(f"{folder / name} has no real.csv or real.csv.gz")
    if not any(tables.values()):
        raise DatumwiseError(f"{folder} holds no <table>/real.csv")
    return {name: files for name, files in tables.items() if files}


def read_sources(folder: str | Path) -> pd.DataFrame:
    """`group` and `weight` by table name, from the folder's `SOURCES.tsv`. Each may be missing."""
    path = Path(folder).expanduser() / SOURCES
    try:
        sources = pd.read_csv(path, sep="\t", dtype=str) if path.exists() else pd.DataFrame()
        sources = sources.reindex(columns=["name", "group", "weight"]).dropna(subset="name").drop_duplicates("name")
        return sources.astype({"weight": float}).set_index("name")
    except ValueError as error:
        raise DatumwiseError(f"cannot read {path}: {one_line(error)}") from error


def family(generator: str) -> str:
    """`cart-2` is a second file from `cart`."""
    return re.sub(r"-\d+$", "", generator)


def fingerprint(folder: str | Path) -> dict[str, str | int]:
    """What a checkpoint cites to name the corpus it was trained on."""
    corpus = list_corpus(folder)
    lines = [f"{table}/{name} {file_hash(path)}\n" for table, files in corpus.items() for name, path in files.items()]
    return {"tables": len(corpus), "files": len(lines), "sha256": hashlib.sha256("".join(lines).encode()).hexdigest()}


def read_corpus_file(path: Path, like: Table | None = None) -> Table:
    """A file's table. With `like`, it has just that table's columns, in its order."""
    try:
        table = read_table(path)
    except DatumwiseError as error:
        raise DatumwiseError(f"{path}: {error}") from error
    if like is None:
        return table
    columns = {column.label: column for column in table.columns}
    if lacking := [column.label for column in like.columns if column.label not in columns]:
        raise DatumwiseError(f"{path} lacks columns of its real table: {', '.join(lacking)}")
    return Table([columns[column.label] for column in like.columns], table.n_rows)


def stack(tables: list[Table]) -> Table:
    """The rows of tables that have the same columns, one table after the other."""
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        values = np.concatenate([part.values for part in parts])
        offsets = np.cumsum([0] + [len(part.values) for part in parts[:-1]])
        codes = np.concatenate([part.codes + offset for part, offset in zip(parts, offsets, strict=True)])
        columns.append(Column(parts[0].label, parts[0].name, values, codes).respell(values.tolist()))
    return Table(columns, sum(table.n_rows for table in tables))


def copied_rows(synthetic: AnyTable, real: AnyTable) -> np.ndarray:
    """Which synthetic rows equal a real one in every cell."""
    return np.isin(synthetic.row_hashes(), real.row_hashes())
