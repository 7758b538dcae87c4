"""Rows that are no records: further rows of the header, the header again, notes, and summaries under the data.

A single such row among hundreds can flip a verdict. Where there is doubt, a row is a record.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .canonical import MISSING, canonical_name, canonical_text
from .column import Column
from .footers import NOTE, find_footer
from .units import is_unit
from .written import Written, is_value

HEADER, UNITS, REPEATED_HEADER, REORDERED_HEADER = "header", "units", "repeated header", "header in another order"

_MAX_HEADER_ROWS = 4  # under the first
_FEW_VALUES = 1000  # so few are quickly brought into canonical form
_UNNAMED = re.compile(r"unnamed: \d+|")  # pandas names a column that has no name
_SURVEY_HEADING = re.compile(r'\{"importid":.*|(?:open-ended )?response')  # of Qualtrics and SurveyMonkey


def find_non_records(
    columns: Sequence[Column], numbers: np.ndarray | None = None, *, starts: bool = True, ends: bool = True
) -> dict[int, str]:
    """What each row is that is no record, by its position.

    Args:
        columns: as they were written.
        numbers: each row's line, where empty lines have been left out.
        starts, ends: whether the table starts, and ends, with these rows.
    """
    if not columns or len(columns[0].codes) < 2:
        return {}
    table = Written(columns)
    n_filled = table.count_filled(2)
    found = _repeated_headers(table)
    filled = np.flatnonzero(n_filled)
    sections = np.split(filled, np.searchsorted(filled, sorted(found)))  # one for each file that went into the table
    numbers = np.arange(table.n_rows) if numbers is None else numbers
    for count, rows in enumerate(sections):
        if count or starts:
            found |= _under_header(table, rows[1:] if count else rows, n_files=len(sections))
        if count < len(sections) - 1 or ends:
            found |= find_footer(table, np.array([row for row in rows if row not in found]) if found else rows, numbers)
    return dict(sorted((_notes_among_records(table, np.flatnonzero(n_filled == 1)) | found).items()))


def full_names(columns: Sequence[Column], names: Sequence[object], found: dict[int, str]) -> list[str]:
    """The columns' names, given what was found among the table's first rows."""
    merged = ["" if _UNNAMED.fullmatch(canonical_name(name)) else str(name) for name in names]
    for row, kind in found.items():
        if kind != HEADER:
            break
        merged = merge_names(merged, [column.values[column.codes[row]] for column in columns])
    return [new or str(name) for new, name in zip(merged, names, strict=True)]


def merge_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """The names from two rows of a header. A group's name is kept only where the lower name alone would repeat."""
    upper, lower = [name.strip() for name in upper], [name.strip() for name in lower]
    above, below = Counter(upper), Counter(lower)
    if all(name and above[name] == 1 for name, under in zip(upper, lower, strict=True) if under):
        return upper  # the lower row only describes the columns
    names, group = [], ""
    for name, under in zip(upper, lower, strict=True):
        group = name or group
        names.append(f"{group} {under}".strip() if under and below[under] > 1 else under or name)
    return names


def _under_header(table: Written, rows: np.ndarray, n_files: int) -> dict[int, str]:
    found = {}
    for row in rows[:-1][:_MAX_HEADER_ROWS].tolist():
        kind = _heading_kind(table, row, n_files)
        if not kind:
            break
        found[row] = kind
    return found


def _heading_kind(table: Written, row: int, n_files: int) -> str | None:
    """A heading has words where numbers belong, and nothing that a record has."""
    cells = table.row(row)
    written = "".join(table.cell(row, place) for place in range(len(table.columns)))
    if "-" in written and not written.strip("-: "):  # dashes for no unit, or a rule under the header
        return UNITS
    if any(is_value(text) and table.holds_values(place) for place, text in cells.items()):
        return None
    if any(table.count(row, place) > n_files for place in cells):
        return None
    if sum(bool(_SURVEY_HEADING.fullmatch(text)) for text in cells.values()) > 1:
        return HEADER
    words = [text for place, text in cells.items() if table.holds_values(place)]
    if not words or any(text[0].isdigit() and not is_unit(text) for text in words):
        return None
    if all(map(is_unit, words)):
        return UNITS
    n_categories = sum(map(table.holds_categories, cells))
    is_unnamed = any(_UNNAMED.fullmatch(table.columns[place].name) for place in cells if table.holds_values(place))
    if len(set(words)) > 1 or len(cells) == 1 < len(table.columns) or n_categories > 1 or is_unnamed:
        return UNITS if any(map(is_unit, words)) and not is_unnamed else HEADER
    return None


def _repeated_headers(table: Written) -> dict[int, str]:
    names = [MISSING if _UNNAMED.fullmatch(column.name) else column.name for column in table.columns]
    named = [place for place, name in enumerate(names) if name and not is_value(name)]
    if not named:
        return {}
    # The rows worth a look are found in a single column.
    place = min(named, key=lambda each: len(table.columns[each].values))
    column, known = table.columns[place], set(names) - {MISSING}
    if len(column.values) <= _FEW_VALUES:
        is_name = np.array([_as_name(cell) in known for cell in column.values])
    else:
        is_name = np.isin(column.values, np.array([column.label, column.name], object))
    rows = np.flatnonzero(is_name[column.codes])
    if 2 * len(rows) > table.n_rows:
        return {}
    for other in named[:3]:
        cells = table.columns[other].take(rows)
        rows = rows[np.array([_as_name(cell) in known for cell in cells.values], bool)[cells.codes]]

    found = {}
    for row in rows.tolist():
        cells_of_row = [_as_name(table.cell(row, each)) for each in range(len(names))]
        if sorted(cells_of_row) == sorted(names):
            found[row] = REPEATED_HEADER if cells_of_row == names else REORDERED_HEADER
    if not found or any(map(table.holds_values, named)):
        return found
    # In a table of text, records may hold the columns' names by chance. Then other rows hold them too.
    first = next(iter(found))
    is_telling = len(named) > 2 or (len(named) == 2 and all(map(table.holds_categories, named)))
    return found if is_telling and all(table.count(first, each) <= len(found) for each in named) else {}


def _as_name(cell: str) -> str:
    return canonical_name(cell).strip('"')  # a byte-order mark before a quote keeps the parser from removing it


def _notes_among_records(table: Written, rows: np.ndarray) -> dict[int, str]:
    """Of the rows with a single cell: comments, and headings in a column of numbers."""
    found: dict[int, str] = {}
    for place, column in enumerate(table.columns if len(rows) and len(table.columns) > 2 else ()):
        cells = column.take(rows)
        for code, text in enumerate(map(canonical_name, cells.values)):
            is_phrase = " " in text and text[0].isalpha() and not any(map(str.isdigit, text.split()[0]))
            if text.startswith("# ") or (
                is_phrase and table.holds_values(place) and not is_value(canonical_text(text))
            ):
                found |= dict.fromkeys(rows[cells.codes == code].tolist(), NOTE)
    return found
