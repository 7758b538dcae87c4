"""Which columns are scored. Keys and prose say nothing about how the other values were made."""

import re
from dataclasses import replace

import numpy as np

from .canonical import MISSING
from .table import Column, Table

KEYS = SAVED_INDEX, ROW_NUMBER, IDENTIFIER = "saved index", "row number", "identifier"
FREE_TEXT = "free text"

_MIN_ROWS = 20  # with fewer, any column may be all distinct by chance
_INDEX_NAME = re.compile(r"|unnamed: ?\d+(\.\d+)?|index|level_0|__index_level_\d+__|row[ ._]?names?|\.\.\.1")
_ID_NAME = re.compile(r"(.*[^a-z])?(id|uuid|guid)|id[^a-z].*")
_ID_LIKE_NAME = re.compile(r".*(?<!a|o|u)(?<!ac|gr|al|ol|um|ip|[^a-z]b)id|(.*[^a-z])?(key|no|nr|number)\.?")


def choose_columns(table: Table) -> Table:
    """The table's usable columns in a fixed order, and the reason for each one that is left out."""
    reasons = {column.label: reason for column in table.columns if (reason := _reason_to_ignore(column))}
    kept = sorted((column for column in table.columns if column.label not in reasons), key=_sort_key)
    return replace(table, columns=kept, ignored=table.ignored | reasons)


def _sort_key(column: Column) -> tuple[int, str]:
    """By content, so that a column's place and name do not matter, nor do empty rows."""
    return int((column.hashes * (column.values != MISSING))[column.codes].sum()), column.name


def _reason_to_ignore(column: Column) -> str | None:
    if column.kind == "empty":
        return "empty"
    if column.convention.ambiguity:
        return column.convention.ambiguity
    present = column.values != MISSING
    n_cells, n_distinct = int(present[column.codes].sum()), int(present.sum())
    numbers = column.numbers[present]
    whole = column.kind == "number" and bool((numbers % 1 == 0).all())
    countable = whole or column.kind == "text"
    nearly_unique = n_cells >= _MIN_ROWS and n_distinct >= 0.9 * n_cells

    if _INDEX_NAME.fullmatch(column.name) and countable and n_distinct >= 0.45 * n_cells:  # stacked frames repeat it
        return SAVED_INDEX
    if whole and n_distinct == n_cells >= _MIN_ROWS and np.ptp(numbers) < 1.1 * n_cells:
        return ROW_NUMBER
    if _ID_NAME.fullmatch(column.name) and (n_distinct >= _MIN_ROWS or n_distinct == n_cells):
        return IDENTIFIER
    if _ID_LIKE_NAME.fullmatch(column.name) and countable and nearly_unique:
        return IDENTIFIER
    if column.kind == "text" and np.isnan(numbers).mean() > 0.5 and n_distinct >= max(_MIN_ROWS, 0.5 * n_cells):
        if np.mean([text.count(" ") for text in column.values]) >= 3:
            return FREE_TEXT
        if nearly_unique:
            return IDENTIFIER
    return None
