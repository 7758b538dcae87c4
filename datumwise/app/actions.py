"""What the page does with its files, in the code that the command runs. Nothing here knows Gradio."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from datumwise.detection.flow import Request, read_reference
from datumwise.detection.progress import OnProgress
from datumwise.detection.result import Detection
from datumwise.detection.screening import Failure, screen_entries
from datumwise.errors import DatumwiseError, SeveralTablesError, cause_of
from datumwise.report.page import write_report
from datumwise.report.scores import write_scores
from datumwise.tables.catalogue import Entry, list_entries
from datumwise.tables.reading import list_columns, list_sheets

MAIN_SHEET, ALL_SHEETS = "", "*"  # Excel allows neither as a name
REPORT, SCORES = "report.html", "scores.csv"
_LOOKED_INTO = 20  # tables whose columns are offered


@dataclass(frozen=True)
class Form:
    """What the user has filled in."""

    files: Sequence[str]
    encoding: str | None = None
    sheet: str = MAIN_SHEET
    by: str | None = None
    ignore: Sequence[str] = ()
    reference: str | None = None
    reference_sheet: str = MAIN_SHEET

    @property
    def reading(self) -> dict[str, str | None]:
        return {"encoding": self.encoding, "sheet": None if self.sheet in (MAIN_SHEET, ALL_SHEETS) else self.sheet}

    def entries(self) -> list[Entry]:
        """Named as they were on the user's computer."""
        named: dict[str, str] = {}
        for number, file in enumerate(self.files, start=1):
            name = Path(file).name
            named[f"{name} (file {number})" if name in named else name] = file
        return list_entries(named, all_sheets=self.sheet == ALL_SHEETS, encoding=self.encoding)


def sheet_choices(files: Sequence[str], encoding: str | None) -> list[tuple[str, str]]:
    """Labels and values, the default first. There are none where there is nothing to choose."""
    names: list[str] = []
    for file in files:
        with suppress(DatumwiseError):  # its cause is shown with the columns
            if len(found := list_sheets(file, encoding=encoding)) > 1:
                names = found
    if not names:
        return []
    if len(files) > 1:
        return [("All sheets", ALL_SHEETS)]
    choices = [("All sheets", ALL_SHEETS), *((name, name) for name in names)]
    try:
        list_columns(files[0], encoding=encoding)
    except SeveralTablesError:
        return choices
    except DatumwiseError:
        pass
    return [("The main table", MAIN_SHEET), *choices]


def column_choices(form: Form) -> tuple[list[str], list[str]]:
    """The tables' columns, and a line for each table that cannot be read."""
    columns: dict[str, None] = {}
    problems = []
    for entry in form.entries()[:_LOOKED_INTO]:
        try:
            if entry.refusal:
                raise DatumwiseError(entry.refusal)
            sheet = entry.sheet or form.reading["sheet"]
            columns |= dict.fromkeys(list_columns(entry.source, sheet=sheet, encoding=form.encoding))
        except Exception as error:  # as in a run, one file's fault costs the others nothing
            if entry.sheet is None:
                problems.append(problem(Failure(entry.file, cause_of(error))))
    return list(columns), problems


def check(form: Form, request: Request, folder: Path, on_progress: OnProgress) -> list[str]:
    """Write `REPORT` and `SCORES` in the folder if any table has a result. Returns a line for each that has none."""
    if not form.files:
        raise DatumwiseError("add a table first")
    request = replace(request, by=form.by, ignore=form.ignore)
    if form.reference:
        real = read_reference(form.reference, encoding=form.encoding, sheet=form.reference_sheet or None)
        request = replace(request, real=replace(real, file=Path(form.reference).name))
    outcomes = screen_entries(form.entries(), request, form.reading, on_progress=on_progress)
    if results := [each for each in outcomes if isinstance(each, Detection)]:
        write_report(outcomes, folder / REPORT)
        write_scores(results, folder / SCORES)
    return [problem(each) for each in outcomes if isinstance(each, Failure) and not (each.is_empty and results)]


def problem(failure: Failure) -> str:
    """Without the dashes of the command's options, whose names the page's fields have too."""
    return f"{failure.name}: {re.sub(r' --(?=encoding|sheet|format)', ' ', failure.cause)}"
