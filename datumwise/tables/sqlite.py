"""A table of an SQLite database, which is opened for reading only."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

from datumwise.errors import DatumwiseError
from tokenization_datumwise.frames import frame_of

from .grid import BATCH_CELLS
from .source import NOTES_ROWS, Source, choose_table

# Not views or virtual tables, whose queries may never end or need an extension.
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'"


def read_sqlite(source: Source) -> Iterator[pd.DataFrame]:
    with source.on_disk() as path, closing(_connect(path)) as database:
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise DatumwiseError("the database is cut off")  # SQLite would fill its last page with zeros
        if source.encoding:
            database.text_factory = lambda text: text.decode(source.encoding or "utf-8")
        shapes = {}
        for (name,) in database.execute(_TABLES).fetchall():
            cursor = _select(database, name)
            shapes[name] = len(cursor.fetchmany(NOTES_ROWS + 1)), len(cursor.description)
        cursor = _select(database, choose_table(shapes, source.sheet, "database"))
        names = [column[0] for column in cursor.description]
        yield frame_of(names, [[] for _ in names])
        while rows := cursor.fetchmany(1 + BATCH_CELLS // len(names)):
            yield frame_of(names, list(map(list, zip(*rows, strict=True))))


def _connect(path: Path) -> sqlite3.Connection:
    """Rows may still wait in a log beside the file. Without one, `immutable` keeps SQLite from making files there."""
    path = path.resolve()
    has_log = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    return sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)


def _select(database: sqlite3.Connection, table: str) -> sqlite3.Cursor:
    quoted = table.replace('"', '""')
    return database.execute(f'SELECT * FROM "{quoted}"')
