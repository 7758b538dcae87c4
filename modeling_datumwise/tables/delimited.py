"""CSV and its relatives, as people save them: any common delimiter, titles above the header, empty rows."""

import csv
import io
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from datumwise.errors import DatumwiseError
from datumwise.tokenization.canonical import MISSING, NUMBER, canonical_text
from datumwise.tokenization.conventions import BLANK_WORDS

from .limits import check_width

_DELIMITERS = [",", ";", "\t", "|"]
_TOTALS = ("total", "totals", "grand total", "sum")
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 1 << 17  # the csv module's limit on one field


def parse_delimited(text: str, delimiter: str | None = None) -> pd.DataFrame:
    """All cells as text. No row is dropped unless it is empty, stands above the header, or gives units or totals."""
    lines = list(islice(io.StringIO(text[: 64 * _SAMPLE_CHARACTERS], newline=""), _SAMPLE_LINES))
    if not text or text.isspace():
        raise DatumwiseError("the file is empty")
    if not delimiter and text[:100].lstrip().startswith(('{"', "[{", "[\n", "{\n", "<?xml", "<!DOCTYPE", "<html")):
        raise DatumwiseError("the file holds JSON, which needs --format json, or markup")
    lines = [line[:_SAMPLE_CHARACTERS] for line in lines]
    delimiter = delimiter or _find_delimiter(lines)
    names, skipped = _find_header(lines, delimiter)
    check_width(len(names))
    body = text[sum(map(len, lines[:skipped])) :]
    if not body or body.isspace():
        return pd.DataFrame(columns=names)

    cells = _parse_body(body, delimiter, len(names), skipped)
    blank = np.ones(len(cells), bool)
    for column in cells.columns:
        if blank.any():
            blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    cells = cells.filter(~blank) if blank.any() else cells
    cells = cells[: len(cells) - _ends_in_totals(cells)]
    return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(names, axis=1)


def _ends_in_totals(cells: pa.Table) -> bool:
    """Whether the last row holds only numbers and a word such as `Total`, which is no value of its column."""
    last = {key: canonical_text(cells[key][-1].as_py()) for key in cells.column_names if len(cells) > 1}
    words = [key for key, text in last.items() if text != MISSING and not NUMBER.fullmatch(text)]
    if len(words) != 1 or last[words[0]].rstrip(":") not in _TOTALS:
        return False
    return pc.index(cells[words[0]], cells[words[0]][-1]).as_py() == len(cells) - 1


def _find_delimiter(lines: list[str]) -> str:
    if lines[0].lower().startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5:  # Excel's hint
        return lines[0][4]
    # A table's delimiter stands on most lines, and usually leaves just one candidate.
    filled = [line for line in lines if line.strip()]
    candidates = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in filled) > len(filled)]
    if len(candidates) > 1:
        dialect = Detector().detect("".join(lines)[:_SAMPLE_CHARACTERS], delimiters=candidates)
        if dialect is None or not dialect.delimiter:
            raise DatumwiseError(f"cannot tell which of {candidates} separates the columns")
        return dialect.delimiter
    if candidates:
        return candidates[0]
    return next((mark for mark in _DELIMITERS if filled and mark in filled[0]), ",")


def _find_header(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The column names, and the number of lines before the first row of data."""
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        records = [(fields, reader.line_num) for fields in reader if any(map(str.strip, fields))]
    except csv.Error as error:
        raise DatumwiseError(f"the first lines are not a table: {error}") from error
    if not records:
        raise DatumwiseError("the file holds only empty rows")
    width = max(Counter(len(fields) for fields, _ in records).items(), key=lambda item: item[::-1])[0]
    filled = [sum(bool(cell.strip()) for cell in fields) for fields, _ in records]
    usual = np.median(filled)
    # Titles and notes fill a cell or two, whether or not a spreadsheet padded them to the table's width.
    place = next(i for i, count in enumerate(filled) if count >= usual or count > max(1, usual / 2))
    if place == 0 and len(records[0][0]) == width == 2 and not records[0][0][0].strip():
        return records[0]
    (names, end), rows = records[place], [fields for fields, _ in records[place + 1 :] if len(fields) == width]
    if len(names) == width - 1 and len(rows) > 1:  # a delimiter ends each row, or R left its row names unnamed
        names = ["", *names] if any(row[-1].strip() for row in rows) else [*names, ""]
    if _is_data(_over_numbers(names, rows)):
        return [f"column {i + 1}" for i in range(len(names))], records[place - 1][1] if place else 0
    units = _over_numbers(rows[0], rows[1:]) if len(rows) > 5 and rows[0] is records[place + 1][0] else []
    return names, records[place + 1][1] if _is_units(units) else end


def _over_numbers(row: list[str], below: list[list[str]]) -> list[str]:
    """The row's cells in those columns that are numeric in the rows below it."""
    return [
        canonical_text(cell)
        for cell, *cells in zip(row, *below[:10], strict=False)
        if cells and all(NUMBER.fullmatch(canonical_text(each)) for each in cells)
    ]


def _is_units(cells: list[str]) -> bool:
    """Whether a line under the header has words, such as `kg` and `cm`, wherever numbers belong."""
    words = set(cells) - BLANK_WORDS - {MISSING}
    return sum(cell in words for cell in cells) > 1 and not any(word[0].isdigit() or word[0] in "<>-" for word in words)


def _is_data(numeric: list[str]) -> bool:
    """Whether a first line has numbers wherever numbers belong, and these are no run of years or positions."""
    numeric = numeric[1:] if numeric[:1] == [""] else numeric
    if not numeric or not all(map(NUMBER.fullmatch, numeric)):
        return False
    steps = np.diff(np.array(numeric, float))
    return not (len(steps) and ((steps == 1).all() or (len(steps) > 3 and ((steps > 0).all() or (steps < 0).all()))))


def _parse_body(body: str, delimiter: str, width: int, skipped: int) -> pa.Table:
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    keys = list(map(str, range(width)))
    content = body.encode()
    try:
        cells = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=keys, block_size=min(len(content) + 1, 1 << 26), use_threads=False),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise DatumwiseError("a quote is never closed, or one row is longer than 64 MB") from error
        row = ragged[0]
        raise DatumwiseError(
            f"row {row.number + skipped} has {row.actual_columns} fields where the header has {width}: "
            f"the file is ragged or cut off at {row.text[:40]!r}"
        ) from error
    if len(cells) and "\n" in cells[keys[-1]][-1].as_py() and not body.rstrip().endswith('"'):
        raise DatumwiseError(f"a quote opened in data row {len(cells)} is never closed")
    return cells
