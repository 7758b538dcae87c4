"""CSV and its relatives, as people save them: any common delimiter, titles above the header, empty rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from datumwise.errors import DatumwiseError, one_line
from tokenization_datumwise.canonical import BLANK_WORDS, MISSING, NUMBER, canonical_text

from .limits import MAX_CELL, check_width
from .source import Source
from .streams import text_blocks

_DELIMITERS = [",", ";", "\t", "|"]
_TOTALS = ("total", "totals", "grand total", "sum")
_TOTALS_AS_WRITTEN = pa.array(
    [case(word) + end for word in _TOTALS for case in (str.lower, str.upper, str.title) for end in ("", ":")]
)
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 1 << 17


def read_delimited(source: Source) -> Iterator[pd.DataFrame]:
    return parse_delimited(text_blocks(source.stream, source.encoding))


def parse_delimited(blocks: Iterator[str], delimiter: str | None = None) -> Iterator[pd.DataFrame]:
    """All cells as text. No row is dropped unless it is empty, stands above the header, or gives units or totals."""
    text = next(blocks, "")
    lines = list(islice(io.StringIO(text, newline=""), _SAMPLE_LINES))
    if not text or text.isspace():
        raise DatumwiseError("the file is empty")
    if not delimiter and text[:100].lstrip().startswith(('{"', "[{", "[\n", "{\n", "<?xml", "<!DOCTYPE", "<html")):
        raise DatumwiseError("the file holds JSON, which needs --format json, or markup")
    delimiter = delimiter or _find_delimiter(lines)
    names, skipped = _find_header(lines, delimiter)
    check_width(len(names))

    def as_frame(cells: pa.Table) -> pd.DataFrame:
        return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(names, axis=1)

    body = _parse_body(chain([text[sum(map(len, lines[:skipped])) :]], blocks), delimiter, len(names), skipped)
    last, with_totals = None, set()  # the columns in which a word such as `Total` is a value
    for cells in filter(len, map(_without_blank_rows, body)):
        if last is not None:
            with_totals |= {key for key in last.column_names if pc.any(pc.is_in(last[key], _TOTALS_AS_WRITTEN)).as_py()}
            yield as_frame(last)
        last, alone = cells, last is None and len(cells) == 1
    if last is None:
        yield pd.DataFrame(columns=names)
    else:
        yield as_frame(last[: len(last) - (not alone and _ends_in_totals(last, with_totals))])


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    blank = np.ones(len(cells), bool)
    for column in cells.columns:
        if blank.any():
            blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    return cells.filter(~blank) if blank.any() else cells


def _ends_in_totals(cells: pa.Table, with_totals: set[str]) -> bool:
    """Whether the last row holds only numbers and a word such as `Total`, which is no value of its column."""
    last = {key: canonical_text(cells[key][-1].as_py()) for key in cells.column_names}
    words = [key for key, text in last.items() if text != MISSING and not NUMBER.fullmatch(text)]
    if len(words) != 1 or last[words[0]].rstrip(":") not in _TOTALS or words[0] in with_totals:
        return False
    return pc.index(cells[words[0]], cells[words[0]][-1]).as_py() == len(cells) - 1


def _find_delimiter(lines: list[str]) -> str:
    if lines[0].lower().startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5:  # Excel's hint
        return lines[0][4]
    # A table's delimiter stands on most lines, and usually leaves just one candidate.
    filled = [line for line in lines if line.strip()]
    candidates = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in filled) > len(filled)]
    if len(candidates) > 1:
        from clevercsv import Detector

        dialect = Detector().detect("".join(lines)[:_SAMPLE_CHARACTERS], delimiters=candidates)
        if dialect is None or not dialect.delimiter:
            raise DatumwiseError(f"cannot tell which of {candidates} separates the columns")
        return dialect.delimiter
    if candidates:
        return candidates[0]
    return next((mark for mark in _DELIMITERS if filled and mark in filled[0]), ",")


def _find_header(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The column names, and the number of lines before the first row of data."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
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


def _parse_body(blocks: Iterator[str], delimiter: str, width: int, rows_before: int) -> Iterator[pa.Table]:
    """A block may end inside a quoted cell. So each gets a mark that closes any quote and makes its row too long: the
    parser then hands over what there is of an unfinished row, which goes before the next block."""
    mark, keys = '\0"' + delimiter * width, list(map(str, range(width)))
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip():
            ragged.append(row)
        return "error" if ragged and not ragged[0].text.endswith(mark) else "skip"

    unfinished = ""
    for block in blocks:
        content = "".join([unfinished, block, "" if block.endswith(("\n", "\r")) else "\n", mark]).encode()
        ragged.clear()
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(column_names=keys, block_size=len(content) + 1, use_threads=False),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise DatumwiseError(f"the file is not a table: {one_line(error)[:200]}") from error
            row = ragged[0]
            raise DatumwiseError(
                f"row {rows_before + row.number} has {row.actual_columns} fields where the header has {width}: "
                f"the file is ragged or cut off at {row.text[:40]!r}"
            ) from error
        unfinished, rows_before = ragged[0].text.removesuffix(mark), rows_before + ragged[0].number - 1
        if len(unfinished) > MAX_CELL:
            break
        yield cells
    if unfinished:
        raise DatumwiseError(f"a quote opened in row {rows_before + 1} is never closed: the file is damaged or cut off")
