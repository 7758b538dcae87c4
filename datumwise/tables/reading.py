"""From a file, standard input or an in-memory table to canonical text."""

import hashlib
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError, one_line
from datumwise.files import file_hash
from modeling_datumwise.workers import map_in_workers
from tokenization_datumwise.column import Column
from tokenization_datumwise.frames import as_frame
from tokenization_datumwise.table import AnyTable, Table

from .folders import check_plain_dataset, dataset_files
from .formats import DATASET, FORMATS, STDIN, check_format_name, find_format, format_by_signature
from .hub import fetch, is_hub_path
from .limits import check_cells
from .parquet import parse_dataset
from .parts import in_parts, join, with_last_marked
from .sieve import Sieve
from .source import LIST_TABLES, SIGNATURE_BYTES, Log, PassedOver, Source, Spread, TableList, Unit
from .storage import store
from .streams import copy_of, open_file, unpacked

_PART_CELLS = 1 << 20
_PARTS_IN_MEMORY = 3
_TOP_ROWS = 1000  # enough to tell further rows of a header from records


@dataclass(frozen=True)
class Input:
    """A table in canonical text, and each of its columns as it was written, in one or more parts.

    Attributes:
        lines: each row's line or sheet row, as `unit` says. None where the format has neither.
        index: of a DataFrame.
    """

    table: AnyTable
    written: Sequence[Sequence[Column]]
    file: str | None = None
    sha256: str | None = None
    unit: Unit = "row"
    lines: np.ndarray | None = None
    index: pd.Index | None = None
    passed_over: list[PassedOver] = field(default_factory=list)

    def cells(self, place: int, rows: np.ndarray) -> list[str]:
        """Some cells of a column in their own spelling, with nothing for a missing one."""
        cells, start = np.empty(len(rows), object), 0
        for part in self.written[place]:
            inside = (rows >= start) & (rows < start + len(part.codes))
            cells[inside] = part.values[part.codes[rows[inside] - start]]
            start += len(part.codes)
        return cells.tolist()


def read_input(source: Any, *, spread: Spread | None = None, **options: Any) -> Input:
    """A table for scoring. A long file stays on disk.

    With `spread`, several processes that all make this call each read and convert their own part of a Parquet dataset.
    """
    if isinstance(source, Input):
        return source
    table: AnyTable
    written: Sequence[Sequence[Column]]
    with _open(source, log := Log(), spread=spread, **options) as (frames, sha256):
        sieve, first = Sieve(log), list(islice(frames, _PARTS_IN_MEMORY + 1))
        if len(first) > _PARTS_IN_MEMORY:
            parts = with_last_marked(chain((first.pop(0) for _ in range(len(first))), frames))
            written, table = store((sieve.table(*each) for each in parts), spread or map_in_workers)
        else:
            whole = sieve.table(join(first))
            first.clear()
            written, table = [[column] for column in whole.columns], check_cells(whole.read())
    file, index = sha256 and os.fspath(source), source.index if isinstance(source, pd.DataFrame) else None
    return Input(table, written, file, sha256, log.unit, sieve.lines, index, log.runs())


def read_records(
    source: Any, *, sheet: str | int | None = None, format: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The records that `detect` scores, with the index of its `indexed_scores`.

    That is the line or sheet row where a file has these, a DataFrame's own index, and otherwise the position. Cells are
    as they were given. Those of a CSV file or a sheet are all text. The arguments are those of `detect`.
    """
    with _open(source, log := Log(), sheet=sheet, format=format, encoding=encoding) as (frames, _):
        frame = join(list(frames))
    if log.unit != "row":
        frame = frame.rename_axis("line")
    elif not isinstance(source, pd.DataFrame):
        frame = frame.reset_index(drop=True)
    return Sieve(log).frame(frame)


def read_frame(source: Any, **options: Any) -> pd.DataFrame:
    """Like `read_records`, with the rows numbered from 0."""
    return read_records(source, **options).reset_index(drop=True)


def read_table(source: Any, **options: Any) -> Table:
    """A whole table in memory."""
    with _open(source, log := Log(), **options) as (frames, _):
        frame = join(list(frames))
    return check_cells(Sieve(log).table(frame).read())


def list_sheets(path: str | Path, *, format: str | None = None, encoding: str | None = None) -> list[str]:
    """The names of a file's sheets or tables, hidden and empty ones included, if they have names."""
    with open_file(os.fspath(path)) as file, opened(file, Path(path), format) as (format, source):
        if FORMATS[format].has_sheets and os.path.getsize(path):  # noqa: PTH202
            try:
                reader = FORMATS[format].load_reader()
                next(_guarded(reader(replace(source, encoding=encoding, sheet=LIST_TABLES)), format), None)
            except TableList as found:
                return [name for name in found.names if name]
    return []


def list_columns(source: Any, **options: Any) -> list[str]:
    """The labels of a table's columns, from its first part."""
    with _open(source, log := Log(), **options) as (frames, _):
        first = next(frames)
        return [column.label for column in Sieve(log).table(first[:_TOP_ROWS], is_last=False).columns]


def content_hash(path: Path, format: str | None, spread: Spread = map) -> str:
    """The SHA-256 of a file, or that of the hashes of a dataset's files."""
    if files := dataset_files(path, format):
        return hashlib.sha256("".join(spread(file_hash, files)).encode()).hexdigest()
    return file_hash(path)


@contextmanager
def _open(
    source: Any,
    log: Log,
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    format: str | None = None,
    spread: Spread | None = None,
) -> Iterator[tuple[Iterator[pd.DataFrame], str | None]]:
    """The table's parts, and the hash of its file.

    `source` is a path here or on the Hub, `-` for standard input, or a table. `format` overrides a file's name.
    """
    check_format_name(format)
    if is_hub_path(source):
        source = fetch(source)
    if not isinstance(source, str | os.PathLike):
        yield in_parts([as_frame(source)], _PART_CELLS), None
    elif source != STDIN and (files := dataset_files(Path(source), format)):
        check_plain_dataset(Path(source))
        frames = _guarded(parse_dataset(Path(source), files, spread), "parquet")
        yield in_parts(frames, _PART_CELLS), content_hash(Path(source), format, spread or map)
    else:
        with open_file(os.fspath(source)) as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            if not file.read(1) and not file.tell():
                raise DatumwiseError("the file is empty")
            file.seek(0)
            with closing(_parse(file, Path(source), encoding, sheet, format, log)) as frames:
                yield in_parts(frames, _PART_CELLS), sha256


def _parse(
    file: IO[bytes], path: Path, encoding: str | None, sheet: str | int | None, format: str | None, log: Log
) -> Generator[pd.DataFrame]:
    with opened(file, path, format) as (format, source):
        reader = FORMATS[format].load_reader()
        yield from _guarded(reader(replace(source, encoding=encoding, sheet=sheet, log=log)), format)


@contextmanager
def opened(file: IO[bytes], path: Path, format: str | None) -> Iterator[tuple[str, Source]]:
    """A file's format, and its unpacked content."""
    with unpacked(file, path) as (stream, inner_path), ExitStack() as stack:
        format = format or find_format(inner_path)
        if not format and stream is file:
            format = format_by_signature(file.read(SIGNATURE_BYTES))
            file.seek(0)
        format = "parquet" if format == DATASET else format or "csv"  # a dataset may be one file
        on_disk = path if stream is file and str(path) != STDIN and path.is_file() else None
        if not FORMATS[format].is_text and stream is not file:
            stream = stack.enter_context(copy_of(stream))
        yield format, Source(stream, on_disk)


def _guarded(frames: Iterator[pd.DataFrame], format: str) -> Generator[pd.DataFrame]:
    """On a damaged file, a parser may raise anything."""
    try:
        yield from frames
    except DatumwiseError, GeneratorExit, KeyboardInterrupt, SystemExit:
        raise
    except MemoryError as error:
        raise DatumwiseError("the file does not fit in memory") from error
    except BaseException as error:  # a panic in a Rust library is no `Exception`
        cause = one_line(error)[:200] or type(error).__name__
        raise DatumwiseError(f"the file is damaged or cut off, or is not in the {format} format: {cause}") from error
