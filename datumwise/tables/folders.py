"""Which files in a folder hold tables, and which folders are one table."""

import re
from pathlib import Path

from datumwise.errors import DatumwiseError

from .formats import DATASET, FORMATS, find_format

DATASET_MARKS = ("_SUCCESS", "_metadata", "_common_metadata")
# As Spark, Arrow and Dask, pandas, DuckDB and Hugging Face name the files of one table.
_PART_NAME = re.compile(r"(part)[-._]\d.*|()[0-9a-f]{32}-\d+|(data)_\d+|(.*)-\d{5}-of-\d{5}.*")
# Folders whose logs say which Parquet files still count, by what marks them.
_LOGGED_TABLES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def list_tables(folder: Path, *, nested: bool = True) -> list[Path]:
    """The table files and datasets in a folder, without hidden ones and Excel's lock files."""
    if paths := _tables(folder, nested):
        return paths
    raise DatumwiseError(f"the folder {folder} holds no CSV, Excel, Parquet, JSON or other table file")


def _tables(folder: Path, nested: bool) -> list[Path]:
    paths = []
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$"))):
        if path.is_file():
            if find_format(path) or path.suffix.lower() == ".zip":
                paths.append(path)
        elif nested and path.is_dir() and not path.is_symlink():
            paths += [path] if dataset_files(path) else _tables(path, nested)
    return paths


def dataset_files(folder: Path, format: str | None = None) -> list[Path]:
    """The Parquet files that make a folder one table, or none if it is no such folder."""
    if not folder.is_dir():
        return []
    inner = sorted((path.relative_to(folder) for path in folder.glob("**/*") if path.is_file()), key=Path.as_posix)
    tables = [path for path in inner if find_format(path) and not any(part[0] in "._" for part in path.parts)]
    files = [path for path in tables if path.suffix.lower() in FORMATS["parquet"].suffixes]
    if format == DATASET and not files:
        raise DatumwiseError("the folder holds no Parquet file")
    names = [_PART_NAME.fullmatch(path.stem) for path in files]
    nested = [part for path in files for part in path.parts[:-1]]
    declared = (
        format == DATASET or find_format(folder) == "parquet" or any(str(path) in DATASET_MARKS for path in inner)
    )
    evident = (
        files == tables
        and all("=" in part for part in nested)
        and (
            all(len(path.parts) > 1 for path in files)
            or (all(names) and len({each and each.groups() for each in names}) == 1)
        )
    )
    return [folder / path for path in files] if declared or evident or _logged_kind(folder) else []


def check_plain_dataset(folder: Path) -> None:
    if kind := _logged_kind(folder):
        raise DatumwiseError(
            f"the folder is a table of {kind}, whose files also hold deleted rows: export it as plain Parquet"
        )


def _logged_kind(folder: Path) -> str | None:
    return next((kind for mark, kind in _LOGGED_TABLES.items() if any(folder.glob(mark))), None)
