"""Excel and OpenDocument workbooks."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from datumwise.errors import DatumwiseError, EmptyTableError, one_line

from .grid import no_rows, text_frame, text_table
from .header import SAMPLE_LINES, Record, find_header
from .sheet_xml import Merge, farthest_cell, open_document_merges
from .source import Log, Source, choose_table, find_named

STRAY_CELL = "stray cell beside the table"
_BLOCK = 1 << 14  # rows


def read_workbook(source: Source) -> Iterator[pd.DataFrame]:
    """All cells under the header as text, indexed by their row in the sheet. Empty rows are left out."""
    source.log.unit = "sheet row"
    records = _records(sheet_rows(source)[1], source.log)
    sample = list(islice(records, SAMPLE_LINES))
    header = find_header(sample)
    source.log.passed_over |= header.passed_over
    yield no_rows(header.names)
    body = (record for record in chain(sample, records) if record.line > header.last_line)
    while block := list(islice(body, _BLOCK)):
        lines = np.array([record.line for record in block])
        yield text_frame(text_table([record.fields for record in block]), header.names, lines)


def sheet_rows(source: Source) -> tuple[str, dict[int, list[Any]]]:
    """The sheet's name, and the values in its filled rows."""
    try:
        sheet, merges = _open_sheet(source)
    except (CalamineError, OSError) as error:
        if "Cell limit exceeded" in str(error):
            cell = farthest_cell(source.stream)
            where = f", at {cell}" if cell else ""
            raise DatumwiseError(f"a sheet spans too many cells: delete what lies far from its table{where}") from error
        raise DatumwiseError(f"the file is not a workbook, or is damaged or locked: {one_line(error)}") from error
    if not sheet.height:
        raise EmptyTableError("the sheet is empty")
    return sheet.name, _filled_rows(sheet, merges)


def _open_sheet(source: Source) -> tuple[CalamineSheet, list[Merge]]:
    workbook = CalamineWorkbook.from_filelike(source.stream)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]

    def load(name: str) -> tuple[CalamineSheet, list[Merge] | None]:
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            return workbook.get_sheet_by_name(name, load_merged_cells=False), None
        return sheet, sheet.merged_cell_ranges

    if source.sheet is not None:
        sheet, merges = load(find_named([each.name for each in sheets], source.sheet, "workbook", "sheet"))
    else:
        shown = {each.name: load(each.name) for each in sheets if each.visible == SheetVisibleEnum.Visible}
        shapes = {name: (each.height, each.width) for name, (each, _) in shown.items()}
        sheet, merges = shown[choose_table(shapes, None, "workbook", "sheet")]
    return sheet, open_document_merges(source.stream, sheet.name) if merges is None else merges


def _filled_rows(sheet: CalamineSheet, merges: list[Merge]) -> dict[int, list[Any]]:
    """The rows that hold something, by their number from 0. A cell that is merged down has its value in each row.

    One that is merged across is a title or the name of a group of columns, and keeps its value in the first column.
    """
    top, left = sheet.start or (0, 0)
    rows = {number: row for number, row in enumerate(sheet.to_python(), start=top) if row.count("") < len(row)}
    for (first, column), (last, _) in merges:
        if first in rows and 0 <= column - left < sheet.width:
            for number in range(first + 1, min(last + 1, top + sheet.height)):
                if number in rows:
                    rows[number][column - left] = rows[first][column - left]
    return rows


def _records(rows: dict[int, list[Any]], log: Log) -> Iterator[Record]:
    width = _table_width(rows)
    for number, row in rows.items():
        if any(cell != "" for cell in row[width:]):
            log.passed_over[number + 1] = STRAY_CELL
        yield Record(list(map(_text, row[:width])), number + 1, number + 1)


def _table_width(rows: dict[int, list[Any]]) -> int:
    """Without single cells that an empty column separates from the table."""
    counts: Counter[int] = Counter()
    for place, cells in enumerate(zip(*rows.values(), strict=True)):
        counts[place] = len(cells) - cells.count("")
    width = 1 + max((place for place, count in counts.items() if count > 1), default=len(counts) - 1)
    while counts[width]:
        width += 1
    return width


def _text(cell: object) -> str:
    """Every number comes as a float, a year in the header too."""
    return f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell)
