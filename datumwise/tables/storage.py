"""A table too long for memory, kept in a temporary file that has no name and so cannot be left behind."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from datumwise.errors import DatumwiseError
from tokenization_datumwise.canonical import MISSING
from tokenization_datumwise.column import Column, Digest
from tokenization_datumwise.conventions import Convention, settle
from tokenization_datumwise.table import AnyTable, Table

from .limits import check_cells
from .source import Spread


class Scratch:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, content: bytes) -> int:
        """Returns the offset."""
        offset, rest = self._file.seek(0, 2), memoryview(content)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise DatumwiseError(
                f"a long table needs room in {tempfile.gettempdir()}, or in another TMPDIR: {error.strerror}"
            ) from error
        return offset

    def read(self, offset: int, size: int) -> bytes:
        if hasattr(os, "pread"):  # forked processes share a file's position, which this does not use
            return os.pread(self._file.fileno(), size, offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class DiskList(Sequence):
    """A list whose items lie in a scratch file."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._places: list[tuple[int, int, int]] = []

    def append(self, item: object) -> None:
        content = pickle.dumps(item, 5)
        packed = pa.compress(content, "lz4", asbytes=True)
        self._places.append((self._scratch.write(packed), len(packed), len(content)))

    def __getitem__(self, number: Any) -> Any:
        offset, size, full_size = self._places[number]
        return pickle.loads(pa.decompress(self._scratch.read(offset, size), full_size, "lz4"))

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True, eq=False)
class StoredColumn:
    label: str
    name: str
    convention: Convention
    place: int  # in a line
    parts: DiskList
    quantities: DiskList  # for each part, by code

    def digests(self) -> Iterable[Digest]:
        return self.parts

    def cell_hashes(self) -> np.ndarray:
        return np.concatenate([digest.hashes[digest.codes] for digest in self.parts])

    def cell_quantities(self) -> np.ndarray:
        return np.concatenate([each[digest.codes] for digest, each in zip(self.parts, self.quantities, strict=True)])


@dataclass(frozen=True, eq=False)
class StoredTable(AnyTable[StoredColumn]):
    """Each row is a line of cells between tabs, which canonical text never holds, so that any row can be fetched."""

    scratch: Scratch = field(kw_only=True)
    offsets: np.ndarray = field(kw_only=True)  # [rows + 1]

    def take(self, rows: np.ndarray) -> Table:
        starts, places = self.offsets[rows], [column.place for column in self.columns]
        lines = map(self.scratch.read, starts.tolist(), (self.offsets[rows + 1] - starts).tolist(), strict=True)
        split = (line.decode().split("\t") for line in lines)
        cells = np.array([each[place] for each in split for place in places], object).reshape(len(rows), len(places))
        columns = []
        for column, texts in zip(self.columns, cells.T, strict=True):
            codes, values = pd.factorize(texts)
            columns.append(Column(column.label, column.name, values, codes, column.convention).respell(values.tolist()))
        return Table(columns, len(rows), self.ignored)


def store(tables: Iterable[Table], spread: Spread) -> tuple[list[DiskList], StoredTable]:
    """Each column's parts as they were written, and the canonical table. A table may add columns to those before."""
    scratch, headings = Scratch(), []
    written: list[DiskList] = []
    lengths: list[int] = []
    for part in tables:
        for _ in part.columns[len(written) :]:
            written.append(DiskList(scratch))
            for length in lengths:
                written[-1].append(Column("", "", np.array([MISSING], object), np.zeros(length, np.int8)))
        for parts, column in zip(written, part.columns, strict=True):
            parts.append(replace(column, codes=_narrow(column)))
        headings = [(column.label, column.name) for column in part.columns]
        lengths.append(part.n_rows)

    conventions = settle([partial(_values, parts) for parts in written], spread)
    columns = [
        StoredColumn(*heading, convention, place, DiskList(scratch), DiskList(scratch))
        for place, (heading, convention) in enumerate(zip(headings, conventions, strict=True))
    ]

    def convert(number: int) -> tuple[list[tuple[Digest, np.ndarray]], bytes, np.ndarray]:
        """A part's canonical text: each column's digest and quantities, the lines, and their sizes."""
        read = [parts[number].read(each) for parts, each in zip(written, conventions, strict=True)]
        check_cells(Table(read, lengths[number]))
        digests = [(column.digests()[0]._replace(codes=_narrow(column)), column.quantities) for column in read]
        rows = zip(*(column.values[column.codes].tolist() for column in read), strict=True)
        encoded = ["\t".join(row).encode() for row in rows]
        return digests, b"".join(encoded), np.fromiter(map(len, encoded), np.int32, len(encoded))

    lines, sizes = Scratch(), [np.zeros(1, np.int64)]
    for digests, text, line_sizes in spread(convert, range(len(lengths))):
        for stored, (digest, quantities) in zip(columns, digests, strict=True):
            stored.parts.append(digest)
            stored.quantities.append(quantities)
        lines.write(text)
        sizes.append(line_sizes)
    return written, StoredTable(columns, sum(lengths), scratch=lines, offsets=np.concatenate(sizes).cumsum())


def _values(parts: Iterable[Column]) -> Iterator[np.ndarray]:
    return (part.values for part in parts)


def _narrow(column: Column) -> np.ndarray:
    return column.codes.astype(np.min_scalar_type(len(column.values)))
