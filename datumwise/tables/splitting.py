"""Parting a table into the rows to keep and the rows to remove, in memory or as two files."""

import bz2
import gzip
import lzma
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from datumwise.errors import DatumwiseError, one_line
from datumwise.files import atomic, check_output
from tokenization_datumwise.frames import as_frame

from .copying import COPIERS, Choice, copy_dataset
from .folders import dataset_files
from .formats import STDIN, find_format, unpacked_name
from .hub import fetch, is_hub_path
from .reading import Input, content_hash, opened, read_input, read_records
from .source import Source
from .streams import open_file
from .writing import check_format, write_frame

_PACKERS: dict[str, Any] = {
    ".gz": lambda file: gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb", preset=1),  # noqa: SIM115
    ".zst": lambda file: pa.CompressedOutputStream(file, "zstd"),
}


@dataclass(frozen=True)
class Original:
    """A table that can be read more than once: a local file or dataset, or a table in memory."""

    source: Any
    sheet: str | int | None = None
    format: str | None = None
    encoding: str | None = None

    def read(self) -> Input:
        return read_input(self.source, sheet=self.sheet, format=self.format, encoding=self.encoding)

    def check_outputs(self, kept: Path, removed: Path) -> None:
        """Refuse them before any work is spent."""
        inputs = [self.source, *self._files] if isinstance(self.source, Path) else []
        for output in kept, removed:
            check_output(output, inputs)
            if not self._can_copy(output):
                try:
                    check_format(output)
                except DatumwiseError as error:
                    own = self._own_format()
                    more = {"excel": ", .xlsx"}.get(own or "", ", or as the input's does" if own in COPIERS else "")
                    raise DatumwiseError(f"{error}{more}") from None
            if self._files and self.source.resolve() in output.resolve().parents:
                raise DatumwiseError(f"cannot write {output}: it would become a part of the input")
        if kept.resolve() == removed.resolve():
            raise DatumwiseError(f"cannot write the kept and the removed rows both to {kept}")

    def take(self, given: Input, rows: np.ndarray) -> Any:
        """The marked rows: of a table in memory in its own type, and of a file as `read_records` gives them."""
        if not isinstance(self.source, Path):
            return _take(self.source, rows)
        self._check_unchanged(given)
        records = read_records(self.source, sheet=self.sheet, format=self.format, encoding=self.encoding)
        return records[rows if given.lines is not None else rows[records.index]]

    def write(self, given: Input, is_removed: np.ndarray, kept: Path, removed: Path) -> None:
        """Both files, or neither."""
        try:
            with atomic(kept) as first, atomic(removed) as second:
                for output, name, rows in (first, kept, ~is_removed), (second, removed, is_removed):
                    draft = output.with_name(name.name)  # a link's target may have another ending
                    self._write(given, Choice(rows, given.lines, given.passed_over, output is first), draft)
                    draft.replace(output)
                self._check_unchanged(given)
        except OSError as error:
            raise DatumwiseError(f"cannot write {kept}: {error.strerror or error}") from error
        except pa.ArrowException as error:
            raise DatumwiseError(f"cannot write {kept}: {one_line(error)[:200]}") from error

    def _write(self, given: Input, choice: Choice, output: Path) -> None:
        if not self._can_copy(output):
            write_frame(as_frame(self.take(given, choice.rows)), output)
        elif files := self._files:
            with _packed(output) as stream:
                copy_dataset(self.source, files, choice, stream)
        else:
            with self._opened() as (format, source), _packed(output) as stream:
                COPIERS[format](source, choice, stream)

    @property
    def _files(self) -> list[Path]:
        return dataset_files(self.source, self.format) if isinstance(self.source, Path) else []

    @contextmanager
    def _opened(self) -> Iterator[tuple[str, Source]]:
        with open_file(str(self.source)) as file, opened(file, self.source, self.format) as (format, source):
            yield format, Source(source.stream, source.path, self.encoding, self.sheet)

    def _own_format(self) -> str | None:
        if not isinstance(self.source, Path):
            return None
        if self._files:
            return "parquet"
        with self._opened() as (format, _):
            return format

    def _can_copy(self, output: Path) -> bool:
        own = self._own_format()
        if own == "excel":
            return unpacked_name(output).suffix.lower() == ".xlsx"
        return own in COPIERS and find_format(output) in (own, None)

    def _check_unchanged(self, given: Input) -> None:
        if isinstance(self.source, Path) and content_hash(self.source, self.format) != given.sha256:
            raise DatumwiseError("the file changed while it was being cleaned")


def hold(source: Any, stack: ExitStack) -> Any:
    """`source` in a form that can be read again. What comes from a pipe is kept on disk until `stack` closes."""
    if is_hub_path(source):
        return fetch(source)
    if hasattr(source, "read_all"):
        return source.read_all()
    if hasattr(source, "collect"):  # a lazy frame of Polars need not give its rows in the same order twice
        return source.collect()
    if hasattr(source, "with_format") and not hasattr(source, "__len__") and not isinstance(source, Mapping):
        return as_frame(source)
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        return source
    path = Path(source)
    if source != STDIN and (path.is_file() or path.is_dir()):
        return path
    copy = Path(stack.enter_context(TemporaryDirectory()), f"input{''.join(path.suffixes)}")
    with open_file(str(source)) as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def beside(output: Path) -> Path:
    """`clean.csv.gz` -> `clean.removed.csv.gz`"""
    inner = unpacked_name(output)
    return output.with_name(f"{inner.stem}.removed{output.name[len(inner.stem) :]}")


def _take(table: Any, rows: np.ndarray) -> Any:
    places = np.flatnonzero(rows)
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[places]
    if isinstance(table, Mapping):
        return {name: _take(cells, rows) for name, cells in table.items()}
    if hasattr(table, "with_format"):
        return table.select(places)
    if hasattr(table, "filter"):  # Arrow and Polars
        return table.filter(rows)
    return table[rows] if hasattr(table, "shape") else [table[place] for place in places.tolist()]


@contextmanager
def _packed(path: Path) -> Iterator[IO[bytes]]:
    """A new file, compressed as its name says."""
    suffix = path.suffix.lower()
    with path.open("wb") as file, ExitStack() as stack:
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            yield stack.enter_context(archive.open(path.stem, "w", force_zip64=True))
        else:
            yield stack.enter_context(_PACKERS[suffix](file)) if suffix in _PACKERS else file
