"""Rows of the data, laid out for a page. A wide table is cut into bands of columns that each fit A4."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from datumwise.detection.result import Detection, Exhibit

_BAND = 100  # characters across
_PADDING = 3  # characters between columns
LONG_CELL, LONG_NAME = 24, 14  # characters; longer ones wrap at this width
_DARKEST = 0.55


class Cell(NamedTuple):
    text: str
    shade: float  # from 0 to 1


@dataclass(frozen=True)
class Line:
    heads: list[str]  # repeated in every band
    cells: list[Cell]
    is_first: bool = False


@dataclass(frozen=True)
class Band:
    heads: list[str]
    columns: list[str]
    lines: list[Line]


def of_exhibit(result: Detection, exhibit: Exhibit) -> list[Band]:
    lines = [
        Line(
            _numbers(result, row.row),
            [Cell(text, 0.3 * mark) for text, mark in zip(row.cells, row.marks, strict=True)],
            row.is_first,
        )
        for row in exhibit.rows
    ]
    return _in_bands(_units(result), exhibit.columns, lines)


def of_suspect_rows(result: Detection) -> list[Band]:
    lines = []
    for row in result.details.suspect_rows:
        heaviest = max([1, *row.weights.values()])
        cells = [Cell(text, _DARKEST * max(0, row.weights.get(name, 0)) / heaviest) for name, text in row.cells.items()]
        lines.append(Line([*_numbers(result, row.row), f"{row.score:.2f}"], cells))
    return _in_bands([*_units(result), "Score"], list(result.details.suspect_rows[0].cells), lines)


def _units(result: Detection) -> list[str]:
    return ["Row"] if result.row_lines is None else [result.details.unit.capitalize(), "Row"]


def _numbers(result: Detection, row: int) -> list[str]:
    return [f"{number:,}" for number in (result.line_of(row), row) if number is not None]


def _in_bands(heads: list[str], columns: Sequence[str], lines: Sequence[Line]) -> list[Band]:
    if not lines:
        return []
    room = _BAND - sum(
        _PADDING + max(len(name), *(len(line.heads[i]) for line in lines)) for i, name in enumerate(heads)
    )
    bands: list[list[int]] = []
    used = room
    for place, name in enumerate(columns):
        longest = max(len(line.cells[place].text) for line in lines)
        width = _PADDING + max(min(len(name), LONG_NAME), min(longest, LONG_CELL))
        if used + width > room:
            bands.append([])
            used = 0
        bands[-1].append(place)
        used += width
    return [
        Band(
            heads,
            [columns[place] for place in band],
            [Line(line.heads, [line.cells[place] for place in band], line.is_first) for line in lines],
        )
        for band in bands
    ]
