"""Copying some of a file's rows into a new file of the same format, without changing them.

Each copier takes the open file, a `Choice` and the stream to write to.
"""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import ipc, parquet

from datumwise.errors import DatumwiseError

from .arrow import arrow_batches
from .parquet import parquet_batches, partition_keys
from .source import PassedOver, Source
from .spreadsheets import sheet_rows

_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")
_CONTROL = re.compile("[\0-\b\v\f\r\x0e-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")  # what a workbook's XML writes as _xHHHH_


@dataclass(frozen=True)
class Choice:
    """Which rows to copy.

    Attributes:
        rows: for each row of the table, whether it is copied.
        lines: the line on which each row starts, if the format has lines.
        with_notes: whether the lines that were passed over are copied too. What precedes the first row always is.
    """

    rows: np.ndarray
    lines: np.ndarray | None
    passed_over: Sequence[PassedOver]
    with_notes: bool

    def by_line(self) -> Iterator[bool]:
        """Whether each line is copied, from the first on and without end. A row may take up several."""
        assert self.lines is not None
        notes = np.setdiff1d([line for run in self.passed_over for line in (run["first"], run["last"])], self.lines)
        notes = notes[notes > self.lines[0]]
        starts = np.concatenate([[1], self.lines, notes]).astype(np.int64)
        copied = np.concatenate([[True], self.rows, np.full(len(notes), self.with_notes)])
        order = np.argsort(starts, kind="stable")
        yield from map(bool, np.repeat(copied[order][:-1], np.diff(starts[order])))
        while True:
            yield bool(copied[order[-1]])


def copy_lines(source: Source, choice: Choice, output: IO[bytes], newline: str = "") -> None:
    """Byte for byte. `newline` is as for `open`."""
    encoding = _transparent_encoding(source)
    lines = io.TextIOWrapper(source.stream, encoding, newline=newline)
    for line, is_copied in zip(lines, choice.by_line(), strict=False):
        if is_copied:
            output.write(line.encode(encoding))
    lines.detach()


def copy_json(source: Source, choice: Choice, output: IO[bytes]) -> None:
    """An object on each line, or an array of objects."""
    if choice.lines is not None:
        copy_lines(source, choice, output, newline="\n")
        return
    encoding = _exact_encoding(source)
    text, decoder = source.stream.read().decode(encoding), json.JSONDecoder(parse_int=str)
    opening = re.match(r"\ufeff?\s*\[\s*(?=\{)", text)
    if not opening:
        raise DatumwiseError("JSON in this shape can't be copied row by row: end the output's name in .csv or .parquet")
    items, separator, start, end = [], ",", opening.end(), 0
    for number, is_copied in enumerate(choice.rows):
        separator = text[end:start] if number else separator
        end = decoder.raw_decode(text, start)[1]
        if is_copied:
            items.append(text[start:end])
        start = _BETWEEN_ITEMS.match(text, end).end()  # type: ignore[union-attr]
    output.write((opening[0] + separator.join(items) + text[end:]).encode(encoding))


def _exact_encoding(source: Source) -> str:
    """The file's encoding, in the form that reads a byte order mark as a character and adds none."""
    name = codecs.lookup(source.encoding or "utf-8").name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    return f"{name}-be" if source.starts_with("\ufeff".encode(f"{name}-be")) else f"{name}-le"


def _transparent_encoding(source: Source) -> str:
    """Latin-1 hands every byte through, and serves wherever lines end as in ASCII."""
    encoding = _exact_encoding(source)
    return "latin-1" if "\r\n".encode(encoding) == b"\r\n" else encoding


def copy_parquet(source: Source, choice: Choice, output: IO[bytes]) -> None:
    with parquet_batches(source.stream) as (schema, batches):
        _write_batches(parquet.ParquetWriter(output, schema), batches, choice)


def copy_arrow(source: Source, choice: Choice, output: IO[bytes]) -> None:
    is_file = source.starts_with((b"FEA1", b"ARROW1"))
    schema, batches = arrow_batches(source)
    _write_batches((ipc.new_file if is_file else ipc.new_stream)(output, schema), batches, choice)


def copy_dataset(folder: Path, files: Sequence[Path], choice: Choice, output: IO[bytes]) -> None:
    """Into one Parquet file, in which the keys of the folders are columns of text."""
    schemas = []
    for file in files:
        with parquet_batches(file) as (own, _):
            keys = [(key, pa.string()) for key in partition_keys(file.relative_to(folder)) if key not in own.names]
            schemas.append(pa.schema([*own, *keys], own.metadata))
    schema = pa.unify_schemas(schemas, promote_options="permissive")

    def batches() -> Iterator[pa.RecordBatch]:
        for file in files:
            keys = partition_keys(file.relative_to(folder))
            with parquet_batches(file) as (own, found):
                for batch in found:
                    cells = {key: pa.repeat(pa.scalar(value, pa.string()), len(batch)) for key, value in keys.items()}
                    cells |= dict(zip(own.names, batch.columns, strict=True))
                    yield pa.record_batch([cells[each.name].cast(each.type) for each in schema], schema)

    _write_batches(parquet.ParquetWriter(output, schema), batches(), choice)


def _write_batches(writer: Any, batches: Iterable[pa.RecordBatch], choice: Choice) -> None:
    start = 0
    with writer:
        for batch in batches:
            if (chosen := choice.rows[start : start + len(batch)]).any():
                writer.write_batch(batch.filter(chosen))
            start += len(batch)


def copy_sheet(source: Source, choice: Choice, output: IO[bytes]) -> None:
    """Into an `.xlsx` workbook of one sheet. Each cell keeps its value and its type."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    name, rows = sheet_rows(source)
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(re.sub(r"[\\*?:/\[\]]", " ", name)[:31])  # as Excel allows

    def cell_of(value: Any) -> Any:
        """Left to itself, openpyxl would round to 16 digits, and take text that starts with = for a formula."""
        if isinstance(value, float):
            text, kind = repr(value).removesuffix(".0"), "n"
        elif isinstance(value, str) and value:
            text, kind = _CONTROL.sub(lambda found: f"_x{ord(found[0]):04X}_", value), "s"
        else:
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = kind
        return cell

    for number, is_copied in zip(range(max(rows) + 1), choice.by_line(), strict=False):
        if is_copied:
            sheet.append(list(map(cell_of, rows.get(number, []))))
    workbook.save(output)


COPIERS: dict[str, Callable[[Source, Choice, IO[bytes]], None]] = {
    "csv": copy_lines,
    "json": copy_json,
    "parquet": copy_parquet,
    "arrow": copy_arrow,
    "excel": copy_sheet,
}
