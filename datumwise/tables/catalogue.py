"""From the paths, folders and tables that a user gives to a list with one entry for each table."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from datumwise.errors import DatumwiseError, cause_of

from .folders import dataset_files, list_tables
from .formats import STDIN
from .hub import fetch, is_hub_path
from .reading import Input, list_sheets, read_input


@dataclass(frozen=True)
class Entry:
    """A table that has not been read yet."""

    file: str  # what the user calls it
    source: Any  # a local path, or a table in memory
    sheet: str | None = None  # where all the sheets of its file are taken
    paths: list[Path] = field(default_factory=list)  # the files that hold it
    refusal: str | None = None  # why it can't be read, where that is known already

    @property
    def n_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.paths if os.path.isfile(path))  # noqa: PTH113

    def read(self, *, sheet: str | int | None = None, **options: Any) -> Input:
        if self.refusal:
            raise DatumwiseError(self.refusal)
        given = read_input(self.source, sheet=sheet if self.sheet is None else self.sheet, **options)
        return replace(given, file=self.file)


def list_entries(
    tables: Any, *, all_sheets: bool = False, format: str | None = None, encoding: str | None = None
) -> list[Entry]:
    """A path that cannot be looked into gets an entry too, with the cause."""
    entries = []
    for name, source in _named(tables):
        if not isinstance(source, str | os.PathLike):
            entries.append(Entry(name, source))
            continue
        try:
            entries += _files(name, os.fspath(source), format)
        except (DatumwiseError, OSError) as error:
            entries.append(Entry(name, source, refusal=cause_of(error)))
    return [each for entry in entries for each in _sheets(entry, format, encoding)] if all_sheets else entries


def _named(tables: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(tables, Mapping):
        return [(str(name), table) for name, table in tables.items()]
    is_one = isinstance(tables, str | os.PathLike) or hasattr(tables, "shape") or hasattr(tables, "collect_schema")
    return [
        (os.fspath(each) if isinstance(each, str | os.PathLike) else f"table {number}", each)
        for number, each in enumerate([tables] if is_one else tables, start=1)
    ]


def _files(name: str, source: str, format: str | None) -> Iterator[Entry]:
    if source == STDIN:
        yield Entry(name, source)
        return
    path = fetch(source) if is_hub_path(source) else Path(source)
    if not path.is_dir() or dataset_files(path, format):
        yield Entry(name, path, paths=dataset_files(path, format) or [path])
        return
    for file in list_tables(path):
        inner = file.relative_to(path)
        shown = f"{name.rstrip('/')}/{inner.as_posix()}" if is_hub_path(name) else str(name / inner)
        yield Entry(shown, file, paths=dataset_files(file, format) or [file])


def _sheets(entry: Entry, format: str | None, encoding: str | None) -> list[Entry]:
    """A pipe can be read only once, so it is not looked into."""
    if entry.refusal or entry.paths != [entry.source] or not os.path.isfile(entry.source):  # noqa: PTH113
        return [entry]
    try:
        sheets = list_sheets(entry.source, format=format, encoding=encoding)
    except (DatumwiseError, OSError) as error:
        return [replace(entry, refusal=cause_of(error))]
    return [replace(entry, sheet=sheet) for sheet in sheets] or [entry]
