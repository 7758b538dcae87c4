"""Sizes beyond which a file is more likely broken than large."""

from datumwise.errors import DatumwiseError
from tokenization_datumwise.table import Table

MAX_COLUMNS = 25_000  # Excel stops at 16,384, and a table of all human genes has about 20,000
MAX_CELL = 64_000_000  # characters; Excel stops at 32,767


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise DatumwiseError(f"the table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}")


def check_cells(table: Table) -> Table:
    for column in table.columns:
        if (longest := max(map(len, column.values))) > MAX_CELL:
            raise DatumwiseError(f"a cell of {column.label} has {longest:,} characters; the limit is {MAX_CELL:,}")
    return table
