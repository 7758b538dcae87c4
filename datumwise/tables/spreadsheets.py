"""Excel and OpenDocument workbooks."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from datumwise.errors import DatumwiseError, one_line

from .delimited import parse_delimited
from .source import Source

_BLOCK = 1 << 14  # rows
_NOTES = 20  # rows. A sheet of no more, or of one column, is taken for notes beside a larger one.


def read_workbook(source: Source) -> Iterator[pd.DataFrame]:
    """A sheet goes the way of a CSV file, so that titles, units and empty rows are passed over by the same rules."""
    try:
        rows = _choose_sheet(CalamineWorkbook.from_filelike(source.stream), source.sheet).to_python()
    except (CalamineError, OSError) as error:
        raise DatumwiseError(f"the file is not a workbook, or is damaged or locked: {one_line(error)}") from error
    return parse_delimited((_as_csv(rows[start : start + _BLOCK]) for start in range(0, len(rows), _BLOCK)), ",")


def _as_csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([f"{cell:.0f}" if _is_whole(cell) else cell for cell in row] for row in rows)
    return text.getvalue()


def _is_whole(cell: object) -> bool:
    """Every number comes as a float, a year in the header too."""
    return isinstance(cell, float) and cell.is_integer()


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        by_name = {str(number): name for number, name in enumerate(names, start=1)} | {
            name.casefold(): name for name in names
        }
        if str(wanted).casefold() not in by_name:
            raise DatumwiseError(f"the workbook has no sheet {wanted!r}: choose from {', '.join(names)}")
        return workbook.get_sheet_by_name(by_name[str(wanted).casefold()], load_merged_cells=False)
    shown = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
    filled = [
        sheet
        for name in names
        if name in shown and (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height
    ]
    filled = [sheet for sheet in filled if sheet.height > _NOTES and sheet.width > 1] or filled
    if len(filled) > 1:
        raise DatumwiseError(
            f"choose one of the workbook's sheets with --sheet: {', '.join(sheet.name for sheet in filled)}"
        )
    if not filled:
        raise DatumwiseError("the workbook is empty")
    return filled[0]
