"""All the tests, and the sheet that they read."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from datumwise.tables import Input

from .amounts import amounts
from .contrasts import contrasts
from .dates import impossible_dates
from .duplicates import near_duplicates
from .extremes import narrow_values
from .fields import read_fields
from .finding import Leads, Sheet
from .invention import invented_values
from .last_digits import last_digits
from .offsets import uniform_offsets
from .parts import MIN_ROWS, Parts
from .pasting import pasted_runs
from .placeholders import placeholders
from .precision import excess_precision
from .shared_values import shared_values
from .straightlining import straight_lining

SEARCHES: list[Callable[[Sheet], Iterator[Leads]]] = [
    straight_lining,
    near_duplicates,
    pasted_runs,
    shared_values,
    placeholders,
    uniform_offsets,
    excess_precision,
    amounts,
    impossible_dates,
    last_digits,
    invented_values,
    narrow_values,
    contrasts,
]


def read_sheet(given: Input, by: int | None = None, ignore: Sequence[str] = ()) -> Sheet:
    """`by` is the place of the column that gives the groups, and `ignore` holds labels."""
    table, groups = given.table, None
    if by is not None:
        groups = np.unique(table.columns[by].cell_hashes(), return_inverse=True)[1]
        groups[table.blank_rows()] = -1
        ignore = [*ignore, table.columns[by].label]
    fields = read_fields(table, ignore) if table.n_rows >= MIN_ROWS else []
    return Sheet(given, fields, Parts(table.n_rows, groups), by)


def all_leads(sheet: Sheet) -> Iterator[Leads]:
    for search in SEARCHES:
        yield from search(sheet)
