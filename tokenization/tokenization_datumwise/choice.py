"""Which columns are scored. Keys and prose say nothing about how the other values were made."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from .column import BLANK_HASH, AnyColumn
from .table import AnyTable

KEYS = SAVED_INDEX, ROW_NUMBER, IDENTIFIER = "saved index", "row number", "identifier"
FREE_TEXT = "free text"

_MIN_ROWS = 20  # with fewer, any column may be all distinct by chance
_INDEX_NAME = re.compile(r"|unnamed: ?\d+(\.\d+)?|index|level_0|__index_level_\d+__|row[ ._]?names?|\.\.\.1")
_ID_NAME = re.compile(r"(.*[^a-z])?(id|uuid|guid)|id[^a-z].*")
_ID_LIKE_NAME = re.compile(r".*(?<!a|o|u)(?<!ac|gr|al|ol|um|ip|[^a-z]b)id|(.*[^a-z])?(key|no|nr|number)\.?")


class Census:
    """What a whole column amounts to. Missing cells count nowhere.

    Attributes:
        checksum: follows from the content, whatever the order of rows.
        whole_range: the least and the greatest value, if all are whole numbers.
        words: the mean in a distinct value; 0 unless most of those are text.
    """

    def __init__(self, column: AnyColumn) -> None:
        self.n_cells = self.checksum = 0
        kinds, ranges, hashes, words = set(), [], [], []
        for digest in column.digests():
            present = digest.hashes != BLANK_HASH
            counts = np.bincount(digest.codes, minlength=len(present)).astype(np.uint64) * present
            self.n_cells += int(counts.sum())
            self.checksum = (self.checksum + int((digest.hashes * counts).sum())) % 2**64
            kinds.add(digest.kind)
            ranges += [digest.whole_range] * (digest.kind != "empty")
            hashes.append(digest.hashes[present])
            words.append(digest.words[present])
        kinds = kinds - {"empty"} or {"empty"}
        self.kind = kinds.pop() if len(kinds) == 1 else "text"
        self.whole_range: tuple[float, float] | None = None
        if ranges and all(ranges):
            self.whole_range = np.array(ranges).min(), np.array(ranges).max()
        distinct = np.concatenate(words)
        if len(hashes) > 1:  # the values of one run are distinct already
            distinct = distinct[~pd.Index(np.concatenate(hashes)).duplicated()]
        self.n_distinct = len(distinct)
        self.words = distinct.clip(min=1).mean() if 2 * np.count_nonzero(distinct) > len(distinct) else 0


def choose_columns[SomeTable: AnyTable](table: SomeTable) -> SomeTable:
    """The table's usable columns, and the reason for each one that is left out.

    Their order goes by content, so that a column's place and name do not matter, nor do empty rows.
    """
    kept: list[tuple[int, str, int, AnyColumn]] = []
    reasons = {}
    for column in table.columns:
        census = Census(column)
        if reason := reason_to_ignore(column, census):
            reasons[column.label] = reason
        else:
            kept.append((census.checksum, column.name, len(kept), column))
    return replace(table, columns=[column for *_, column in sorted(kept)], ignored=table.ignored | reasons)


def reason_to_ignore(column: AnyColumn, census: Census) -> str | None:
    if census.kind == "empty":
        return "empty"
    if column.convention.ambiguity:
        return column.convention.ambiguity
    n_cells, n_distinct, whole = census.n_cells, census.n_distinct, census.whole_range
    countable = whole or census.kind == "text"
    nearly_unique = n_cells >= _MIN_ROWS and n_distinct >= 0.9 * n_cells

    if _INDEX_NAME.fullmatch(column.name) and countable and n_distinct >= 0.45 * n_cells:  # stacked frames repeat it
        return SAVED_INDEX
    if whole and n_distinct == n_cells >= _MIN_ROWS and np.ptp(whole) < 1.1 * n_cells:
        return ROW_NUMBER
    if _ID_NAME.fullmatch(column.name) and (n_distinct >= _MIN_ROWS or n_distinct == n_cells):
        return IDENTIFIER
    if _ID_LIKE_NAME.fullmatch(column.name) and countable and nearly_unique:
        return IDENTIFIER
    if census.kind == "text" and census.words and n_distinct >= max(_MIN_ROWS, 0.5 * n_cells):
        if census.words >= 4:
            return FREE_TEXT
        if nearly_unique:
            return IDENTIFIER
    return None
