"""Parquet files, and folders of them that make one table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from datumwise.errors import DatumwiseError, one_line
from tokenization_datumwise.frames import frame_of_arrow

from .limits import check_width
from .source import Source, Spread

_BATCH_CELLS, _BUFFER_BYTES = 1 << 18, 1 << 24
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(source: Source) -> Iterator[pd.DataFrame]:
    return parse_parquet(source.stream)


def parse_parquet(stream: IO[bytes] | Path, row_groups: list[int] | None = None) -> Iterator[pd.DataFrame]:
    """A stored index is a column like any other, as it would be in a CSV file."""
    try:
        with parquet_batches(stream, row_groups) as (schema, batches):
            yield frame_of_arrow(schema.empty_table())
            for batch in batches:
                batch.validate(full=True)  # or text that is not UTF-8 would fail much later
                yield frame_of_arrow(batch)
    except (OSError, pa.ArrowException) as error:
        raise DatumwiseError(f"the file is not Parquet, or is cut off: {one_line(error)}") from error


@contextmanager
def parquet_batches(
    stream: IO[bytes] | Path, row_groups: list[int] | None = None
) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    width = max(1, len(parquet.read_schema(stream)))
    check_width(width)
    with parquet.ParquetFile(
        stream,
        pre_buffer=False,
        buffer_size=_BUFFER_BYTES // width,
        coerce_int96_timestamp_unit="us",  # in nanoseconds, the years before 1677 and after 2262 wrap around
    ) as file:
        yield file.schema_arrow, file.iter_batches(max(64, _BATCH_CELLS // width), row_groups, use_threads=False)


def partition_keys(inner: Path) -> dict[str, str | None]:
    """From the folders named `key=value` in a file's path within its dataset."""
    pairs = [map(unquote, part.split("=", 1)) for part in inner.parts[:-1] if "=" in part]
    return {key: None if value == _NO_VALUE else value for key, value in pairs}


def parse_dataset(folder: Path, files: Sequence[Path], spread: Spread | None = None) -> Iterator[pd.DataFrame]:
    """The files one after the other. With `spread`, each process reads some row groups, and passes them on."""
    if spread is None:
        frames = chain.from_iterable(_parse_part(folder, file) for file in files)
    else:
        counts = zip(files, spread(_count_row_groups, files), strict=True)
        pieces = [(file, [group] if count else None) for file, count in counts for group in range(count or 1)]
        frames = chain.from_iterable(spread(lambda piece: list(_parse_part(folder, *piece)), pieces))
    names = None
    for inner, frame in frames:
        names = frame.columns if names is None else names
        if odd := names.symmetric_difference(frame.columns).tolist():
            raise DatumwiseError(f"{inner}: the dataset's files differ in the column {odd[0]}")
        yield frame if names.equals(frame.columns) else frame[names]


def _count_row_groups(file: Path) -> int:
    """0 for a damaged file, whose cause comes when it is read."""
    try:
        return parquet.read_metadata(file).num_row_groups
    except OSError, pa.ArrowException:
        return 0


def _parse_part(folder: Path, file: Path, row_groups: list[int] | None = None) -> Iterator[tuple[Path, pd.DataFrame]]:
    """With the file's path in the dataset. A folder named `key=value` gives its rows that cell."""
    inner = file.relative_to(folder)
    keys = partition_keys(inner)
    try:
        for frame in parse_parquet(file, row_groups):
            for key in [key for key in keys if key not in frame]:
                frame[key] = keys[key]
            yield inner, frame
    except DatumwiseError as error:
        raise DatumwiseError(f"{inner}: {error}") from error
