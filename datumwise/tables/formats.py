"""The file formats. Each has a module that reads it, imported when such a file is read.

To add a format, write a function from a `Source` to the table's parts as DataFrames, and list it in `FORMATS`.
If the format has lines, make them the frames' index, and say so in the source's log.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from datumwise.errors import DatumwiseError

if TYPE_CHECKING:
    import pandas as pd

    from .source import Source


@dataclass(frozen=True)
class Format:
    reader: str  # as module:function
    suffixes: tuple[str, ...]
    is_text: bool = False  # text is read from start to end; the readers of other formats jump about in the file
    signatures: tuple[bytes, ...] = ()  # how such a file starts
    has_sheets: bool = False  # whether one file may hold several tables

    def load_reader(self) -> Callable[[Source], Iterator[pd.DataFrame]]:
        module, _, function = self.reader.partition(":")
        return getattr(import_module(f".{module}", __package__), function)


FORMATS = {
    "csv": Format("delimited:read_delimited", (".csv", ".tsv", ".tab", ".psv"), is_text=True),
    "excel": Format("spreadsheets:read_workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), has_sheets=True),
    "parquet": Format("parquet:read_parquet", (".parquet", ".pq"), signatures=(b"PAR1",)),
    "json": Format("records:read_json", (".jsonl", ".ndjson", ".json"), is_text=True, has_sheets=True),
    "arrow": Format("arrow:read_arrow", (".feather", ".arrow", ".arrows", ".ipc"), signatures=(b"ARROW1",)),
    "stata": Format("statistical:read_stata", (".dta",), signatures=(b"<stata_dta>",)),
    "spss": Format("statistical:read_spss", (".sav", ".zsav", ".por"), signatures=(b"$FL2", b"$FL3")),
    "sas": Format("statistical:read_sas", (".sas7bdat", ".xpt"), signatures=(b"HEADER RECORD*******",)),
    "r": Format("r_data:read_r", (".rds", ".rda", ".rdata"), has_sheets=True),
    "sqlite": Format(
        "sqlite:read_sqlite", (".sqlite", ".sqlite3"), signatures=(b"SQLite format 3\0",), has_sheets=True
    ),
}
DATASET = "dataset"  # a folder of Parquet files that make one table
FORMAT_NAMES = (*FORMATS, DATASET)
COMPRESSIONS = (".gz", ".bz2", ".zst", ".xz", ".zip")
STDIN = "-"


def check_format_name(format: str | None) -> None:
    if format not in (None, *FORMAT_NAMES):
        raise DatumwiseError(f"unknown format {format!r}: choose from {', '.join(FORMAT_NAMES)}")


def find_format(path: Path) -> str | None:
    """The format that a file's name says."""
    suffix = unpacked_name(path).suffix.lower()
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)


def format_by_signature(start: bytes) -> str | None:
    return next((name for name, format in FORMATS.items() if start.startswith(format.signatures)), None)


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
