"""Writing tables as CSV or Parquet."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from datumwise.errors import DatumwiseError
from datumwise.files import atomic

_FORMATS = {".csv": None, ".csv.gz": {"method": "gzip", "compresslevel": 3, "mtime": 0}, ".parquet": None}
_FORMULA = re.compile(r"\s*(=.|[@+-].*[(|!=]|[@+-]\$?[a-z]+\$?\d)", re.IGNORECASE | re.DOTALL)


def check_format(path: Path) -> str:
    suffix = next((suffix for suffix in _FORMATS if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise DatumwiseError(f"cannot write {path}: its name must end in {', '.join(_FORMATS)}")
    return suffix


def write_frame(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write a table, or its parts, atomically, in the format that the name ends in. In a CSV file, text that a
    spreadsheet would run as a formula gets a leading apostrophe."""
    suffix, frames = check_format(path), iter([table] if isinstance(table, pd.DataFrame) else table)
    first = next(frames)
    if suffix == ".parquet" and first.columns.has_duplicates:
        raise DatumwiseError(f"cannot write {path}: Parquet allows no repeated column names")
    try:
        with atomic(path) as partial:
            if suffix == ".parquet":
                with parquet.ParquetWriter(partial, pa.Schema.from_pandas(first, preserve_index=False)) as writer:
                    for frame in chain([first], frames):
                        writer.write_table(pa.Table.from_pandas(frame, writer.schema, preserve_index=False))
                return
            for frame in chain([first], frames):
                # Only the characters that end a line make the writer quote a cell.
                ending = "\r\n" if any("\r" in text for text in _texts(frame)) else "\n"
                options = {"lineterminator": ending, "compression": _FORMATS[suffix], "header": frame is first}
                _defuse(frame).to_csv(partial, mode="a", index=False, **options)
    except OSError as error:
        raise DatumwiseError(f"cannot write {path}: {error.strerror or error}") from error


def _texts(frame: pd.DataFrame) -> Iterator[str]:
    """The names and the distinct cells that are text."""
    columns = [cells.astype(object).drop_duplicates() for _, cells in frame.items() if cells.dtype.kind in "OU"]
    return (cell for cell in chain(frame.columns, *columns) if isinstance(cell, str))


def _defuse(frame: pd.DataFrame) -> pd.DataFrame:
    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    frame = frame.rename(columns=as_text)
    for place, (_, cells) in enumerate(frame.items()):
        if any(map(_FORMULA.match, _texts(cells.to_frame()))):
            frame.isetitem(place, cells.astype(object).map(as_text))
    return frame
