"""From a file, standard input or an in-memory table to canonical text."""

import hashlib
import io
import lzma
import os
import sys
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from datumwise.errors import DatumwiseError, one_line
from datumwise.tokenization.table import Table, as_frame

from .delimited import parse_delimited
from .formats import COMPRESSIONS, FORMATS, STDIN, find_format
from .limits import check_cells, check_width
from .records import parse_json, parse_parquet
from .spreadsheets import parse_workbook


@dataclass(frozen=True)
class Input:
    """A table's cells as they were given. Those of a CSV file or a spreadsheet are all text."""

    frame: pd.DataFrame
    file: str | None = None
    sha256: str | None = None

    @cached_property
    def table(self) -> Table:
        table = Table.of(self.frame)
        check_cells(table)
        return table


def read_input(
    source: Any, *, encoding: str | None = None, sheet: str | int | None = None, format: str | None = None
) -> Input:
    """`source` is a path, `-` for standard input, or a table. `format` overrides what a file's name says."""
    if isinstance(source, Input):
        return source
    if isinstance(source, str | os.PathLike):
        content = _read_bytes(source)
        frame = _parse(content, Path(source), encoding, sheet, format)
        result = Input(frame, os.fspath(source), hashlib.sha256(content).hexdigest())
    else:
        result = Input(as_frame(source))
    if result.frame.empty:
        raise DatumwiseError(
            "the table has a header but no rows" if len(result.frame.columns) else "the table is empty"
        )
    check_width(len(result.frame.columns))
    return result


def read_frame(source: Any, **options: Any) -> pd.DataFrame:
    return read_input(source, **options).frame


def read_table(source: Any, **options: Any) -> Table:
    return read_input(source, **options).table


def as_written(cell: object) -> str:
    """A cell of a frame as text, with nothing for a missing one."""
    return "" if pd.isna(cell) is True else str(cell)  # a list gives an array


def _read_bytes(source: str | os.PathLike) -> bytes:
    try:
        return sys.stdin.buffer.read() if source == STDIN else Path(source).read_bytes()
    except OSError as error:
        raise DatumwiseError(error.strerror) from error


def _parse(
    content: bytes, path: Path, encoding: str | None, sheet: str | int | None, format: str | None
) -> pd.DataFrame:
    if format not in (None, *FORMATS):
        raise DatumwiseError(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    if not content:
        raise DatumwiseError("the file is empty")
    if path.suffix.lower() in COMPRESSIONS:
        content, path = _unpack(content, path)
    format = format or find_format(path) or "csv"
    if format == "excel":
        return parse_workbook(content, sheet)
    if format == "parquet":
        return parse_parquet(content)
    return (parse_json if format == "json" else parse_delimited)(_decode(content, encoding))


def _unpack(content: bytes, path: Path) -> tuple[bytes, Path]:
    """The bytes and the name of the file inside."""
    codec = COMPRESSIONS[path.suffix.lower()]
    try:
        if codec == "zip":
            archive = zipfile.ZipFile(io.BytesIO(content))
            names = [
                name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")
            ]
            if len(names) != 1:
                raise DatumwiseError(f"the archive holds {len(names)} files: unpack it, and give the folder")
            return archive.read(names[0]), Path(names[0])
        unpacked = lzma.decompress(content) if codec == "xz" else pa.input_stream(pa.py_buffer(content), codec).read()
        return unpacked, path.with_suffix("")
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise DatumwiseError(f"the compressed file is damaged or locked: {one_line(error)}") from error


def _decode(content: bytes, encoding: str | None) -> str:
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError as error:
        raise DatumwiseError(f"unknown encoding {encoding!r}") from error
    except UnicodeError as error:
        raise DatumwiseError(
            f"the file is not {encoding or 'UTF-8'} text: name its --encoding, or if it is binary, its --format"
        ) from error
    if "\0" in text:
        raise DatumwiseError("the file is binary, which needs --format, or text in UTF-16, which needs --encoding")
    return text.removeprefix("\ufeff")
