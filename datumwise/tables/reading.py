"""From a file, standard input or an in-memory table to canonical text."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError
from datumwise.files import file_hash
from tokenization_datumwise.column import Column
from tokenization_datumwise.frames import as_frame
from tokenization_datumwise.table import AnyTable, Table

from .folders import dataset_files
from .formats import FORMAT_NAMES, FORMATS, STDIN, find_format
from .limits import check_cells, check_width
from .parquet import parse_dataset
from .source import Source
from .storage import store
from .streams import copy_of, open_file, unpacked

_PART_CELLS, _CELL_BYTES = 1 << 20, 16  # a longer cell counts for more
_PARTS_IN_MEMORY = 3


@dataclass(frozen=True)
class Input:
    """A table in canonical text, and each of its columns as it was written, in one or more parts."""

    table: AnyTable
    written: Sequence[Sequence[Column]]
    file: str | None = None
    sha256: str | None = None

    def cells(self, place: int, rows: np.ndarray) -> list[str]:
        """Some cells of a column in their own spelling, with nothing for a missing one."""
        cells, start = np.empty(len(rows), object), 0
        for part in self.written[place]:
            inside = (rows >= start) & (rows < start + len(part.codes))
            cells[inside] = part.values[part.codes[rows[inside] - start]]
            start += len(part.codes)
        return cells.tolist()


def read_input(source: Any, **options: Any) -> Input:
    """Like `read_table`, except that a long file stays on disk."""
    if isinstance(source, Input):
        return source
    with _open(source, **options) as (frames, sha256):
        file, first = sha256 and os.fspath(source), list(islice(frames, _PARTS_IN_MEMORY + 1))
        if len(first) > _PARTS_IN_MEMORY:
            parts, stored = store(chain((first.pop(0) for _ in range(len(first))), frames))
            return Input(stored, parts, file, sha256)
    written = Table.as_written(_join(first))
    return Input(check_cells(written.read()), [[column] for column in written.columns], file, sha256)


def read_frame(source: Any, **options: Any) -> pd.DataFrame:
    """A whole table's cells as they were given. Those of a CSV file or a spreadsheet are all text."""
    with _open(source, **options) as (frames, _):
        return _join(list(frames))


def read_table(source: Any, **options: Any) -> Table:
    return check_cells(Table.of(read_frame(source, **options)))


@contextmanager
def _open(
    source: Any, *, encoding: str | None = None, sheet: str | int | None = None, format: str | None = None
) -> Iterator[tuple[Iterator[pd.DataFrame], str | None]]:
    """The table's parts, and the hash of its file.

    `source` is a path, `-` for standard input, or a table. `format` overrides what a file's name says.
    """
    if format not in (None, *FORMAT_NAMES):
        raise DatumwiseError(f"unknown format {format!r}: choose from {', '.join(FORMAT_NAMES)}")
    if not isinstance(source, str | os.PathLike):
        yield _in_parts([as_frame(source)]), None
    elif source != STDIN and (files := dataset_files(Path(source), format)):
        hashes = "".join(map(file_hash, files))
        yield _in_parts(parse_dataset(Path(source), files)), hashlib.sha256(hashes.encode()).hexdigest()
    else:
        with open_file(os.fspath(source)) as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            if not file.read(1) and not file.tell():
                raise DatumwiseError("the file is empty")
            file.seek(0)
            with closing(_parse(file, Path(source), encoding, sheet, format)) as frames:
                yield _in_parts(frames), sha256


def _parse(file: IO[bytes], path: Path, encoding: str | None, sheet: str | int | None, format: str | None) -> Any:
    with unpacked(file, path) as (stream, path), ExitStack() as stack:
        found = FORMATS.get(format or find_format(path) or "csv", FORMATS["parquet"])  # a dataset may be one file
        if not found.is_text and stream is not file:
            stream = stack.enter_context(copy_of(stream))
        yield from found.load_reader()(Source(stream, encoding, sheet))


def _in_parts(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Small frames joined into parts of about a million cells."""
    waiting: list[pd.DataFrame] = []
    size, n_rows, width = 0, 0, 0
    for frame in frames:
        check_width(width := len(frame.columns))
        if size >= _PART_CELLS:
            yield _join(waiting)
            waiting, size = [], 0
        if len(frame):
            waiting.append(frame)
            size, n_rows = size + max(frame.size, _bytes(frame) // _CELL_BYTES), n_rows + len(frame)
    if not n_rows or not width:
        raise DatumwiseError("the table has a header but no rows" if width else "the table is empty")
    if waiting:
        yield _join(waiting)


def _bytes(frame: pd.DataFrame) -> int:
    """Estimated from a few rows."""
    step = 1 + len(frame) // 64
    return step * sum(len(cell) for cell in frame.iloc[::step].to_numpy(object).flat if isinstance(cell, str))


def _join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
