"""The plain tests' findings, as a detection reports them and as its page shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datumwise.forensics.finding import Bars, Finding, Sheet
from datumwise.forensics.inspection import Raised, inspect
from datumwise.tables import Input

from .result import Exhibit, Irregularity, Match, ShownRow

_SETS, _ROWS_IN_SET, _ROWS = 4, 3, 6  # that the page shows of one irregularity
_COLUMNS, _CHARACTERS = 40, 200


@dataclass(frozen=True)
class PlainResults:
    irregularities: list[Irregularity]
    exhibits: list[Exhibit]
    clean_checks: list[str]
    group_of_row: np.ndarray  # the number of groups for a row in none
    group_names: list[str]
    group_p_values: np.ndarray
    group_reasons: dict[int, list[str]]

    @cached_property
    def copied_rows(self) -> np.ndarray:
        rows = [row for each in self.irregularities if each["check"] == "near_duplicates" for row in each["rows"]]
        return np.unique(np.array(rows, int))


def find_irregularities(given: Input, by: int | None, ignore: Sequence[str]) -> PlainResults:
    """The rarest among real tables comes first."""
    inspection = inspect(given, by, ignore)
    sheet, raised = inspection.sheet, sorted(inspection.raised, key=lambda each: each.p_value)
    reasons: dict[int, list[str]] = {}
    for each in raised:
        for group in each.groups:
            reasons.setdefault(group, []).append(each.finding.text)
    return PlainResults(
        irregularities=[_irregularity(sheet, each) for each in raised],
        exhibits=[_exhibit(sheet, each) for each in raised],
        clean_checks=[check for check, is_clean in inspection.is_clean.items() if is_clean],
        group_of_row=sheet.parts.group_of_row,
        group_names=sheet.group_names,
        group_p_values=inspection.group_p_values,
        group_reasons=reasons,
    )


def _irregularity(sheet: Sheet, raised: Raised) -> Irregularity:
    finding = raised.finding
    return Irregularity(
        check=raised.check,
        finding=finding.text,
        p_value=float(f"{raised.p_value:.2g}"),
        rows=finding.rows.tolist(),
        columns=finding.columns,
        innocent_explanation=finding.innocent,
        groups=[sheet.group_names[group] for group in raised.groups],
        matches=[Match(rows=match.rows, columns=match.columns) for match in finding.matches],
    )


def _exhibit(sheet: Sheet, raised: Raised) -> Exhibit:
    finding, plot = raised.finding, raised.finding.plot
    if plot is None and raised.groups:
        inside, found = np.isin(sheet.parts.group_of_row, raised.groups), sheet.mask(finding.rows)
        plot = Bars("Share of rows", ["in this finding"], [found[inside].mean()], [found[~inside].mean()])
    columns = sheet.given.table.columns
    places = sorted(
        sorted(range(len(columns)), key=lambda place: columns[place].label not in finding.columns)[:_COLUMNS]
    )
    labels = [columns[place].label for place in places]
    shown = []
    for rows in _sets_of_rows(finding):
        cells = np.array([sheet.given.cells(place, rows) for place in places], object).T
        marks = np.tile(np.isin(labels, finding.columns), (len(rows), 1)) & (cells != "")
        if finding.matches:
            marks &= _equal_to_another(sheet, rows, places, across_columns=raised.check == "pasted_run")
        for number, row in enumerate(rows.tolist()):
            texts = [cell[:_CHARACTERS] for cell in cells[number]]
            shown.append(ShownRow(row, texts, marks[number].tolist(), is_first=number == 0))
    return Exhibit(plot, labels, shown)


def _sets_of_rows(finding: Finding) -> list[np.ndarray]:
    if finding.matches:
        n_sets = _ROWS if len(finding.matches[0].rows) == 2 else _SETS
        return [np.array(match.rows[:_ROWS_IN_SET]) for match in finding.matches[:n_sets]]
    return [finding.rows[:_ROWS]] if len(finding.rows) and finding.is_seen_in_rows else []


def _equal_to_another(sheet: Sheet, rows: np.ndarray, places: list[int], across_columns: bool) -> np.ndarray:
    """[rows, columns]: whether another of the rows has the cell's value, in that column or else in any."""
    columns = sheet.given.table.take(rows).columns
    values = np.array([columns[place].values[columns[place].codes] for place in places]).T
    others = [np.delete(values, row, axis=0) for row in range(len(rows))]
    if across_columns:
        return np.array([np.isin(own, rest) for own, rest in zip(values, others, strict=True)])
    return np.array([(own == rest).any(0) for own, rest in zip(values, others, strict=True)])
