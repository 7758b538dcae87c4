"""From a path or an in-memory table to canonical text."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from datumwise.errors import DatumwiseError
from datumwise.tokenization.table import Table, as_frame

from .delimited import parse_delimited

MAX_COLUMNS = 10_000


def read_frame(source: Any, *, encoding: str | None = None) -> pd.DataFrame:
    """A table's cells as they were given. Those of a file are all text."""
    if isinstance(source, str | os.PathLike):
        frame = parse_delimited(_read_text(Path(source), encoding))
    else:
        frame = as_frame(source)
    if frame.empty:
        raise DatumwiseError("the table has a header but no rows" if len(frame.columns) else "the table is empty")
    if len(frame.columns) > MAX_COLUMNS:
        raise DatumwiseError(f"the table has {len(frame.columns):,} columns; the limit is {MAX_COLUMNS:,}")
    return frame


def read_table(source: Any, *, encoding: str | None = None) -> Table:
    return Table.of(read_frame(source, encoding=encoding))


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        with path.open("rb") as file:
            content = file.read()
        if codec := {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower()):
            content = pa.input_stream(pa.py_buffer(content), compression=codec).read()
        text = content.decode(encoding or "utf-8")
    except OSError as error:
        raise DatumwiseError(error.strerror or f"the compressed file is damaged: {error}") from error
    except LookupError as error:
        raise DatumwiseError(f"unknown encoding {encoding!r}") from error
    except UnicodeError as error:
        raise DatumwiseError(
            f"the file is not {encoding or 'UTF-8'} text; if it is a CSV file, name its encoding with --encoding"
        ) from error
    if "\0" in text:
        raise DatumwiseError("the file is binary, or text in UTF-16, which needs --encoding")
    return text.removeprefix("\ufeff")
