"""`datumwise detect`: many files, their results on the terminal, and their row scores and report in one file each."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from datumwise.detection.flow import Request, read_reference
from datumwise.detection.processes import join_processes
from datumwise.detection.result import Detection
from datumwise.detection.screening import Outcome, check_reading, ranked, screen_entries, status_of
from datumwise.errors import DatumwiseError, printable
from datumwise.files import check_output
from datumwise.report.page import check_report, write_report
from datumwise.report.ranking import format_table, tally
from datumwise.report.scores import write_scores
from datumwise.report.summary import summarise
from datumwise.tables import check_format
from datumwise.tables.catalogue import Entry, list_entries
from datumwise.tables.formats import STDIN

# For each choice of --fail-on, the statuses that fail. The lower bar includes the higher.
_FAILING = {None: (), "synthetic": ("synthetic",), "irregular": ("synthetic", "irregular")}


def detect_files(
    paths: Sequence[str],
    *,
    as_json: bool,
    details: bool,
    fail_on: str | None,
    rows: Path | None,
    report: Path | None,
    reference: str | None,
    reference_sheet: str | None,
    all_sheets: bool,
    encoding: str | None,
    sheet: str | None,
    format: str | None,
    **options: Any,
) -> int:
    """Returns the exit status. A file that cannot be read is reported, and the others are still scored."""
    request = Request(**options)
    check_reading(all_sheets, sheet, format)
    entries = list_entries(paths, all_sheets=all_sheets, format=format, encoding=encoding)
    with join_processes() as processes:
        if processes.size > 1 and STDIN in (*paths, reference):
            raise DatumwiseError("several processes cannot share standard input: give a file")
        if processes.rank == 0:
            _check_outputs(rows, report, [*paths, reference], entries)
        if reference:
            request = replace(request, real=read_reference(reference, encoding=encoding, sheet=reference_sheet))
        reading = {"sheet": sheet, "format": format, "encoding": encoding}
        outcomes = screen_entries(entries, request, reading, processes)
        if processes.rank:
            return 0
        _print(outcomes, as_json, details)
        _write(outcomes, rows, report)
    statuses = set(map(status_of, outcomes))
    return 2 if "unreadable" in statuses else int(not statuses.isdisjoint(_FAILING[fail_on]))


def _check_outputs(rows: Path | None, report: Path | None, names: Sequence[str | None], entries: list[Entry]) -> None:
    inputs: list[str | Path] = [path for entry in entries for path in entry.paths]
    inputs += ["/dev/stdin" if name == STDIN else name for name in names if name]
    if rows:
        check_format(rows)
        check_output(rows, inputs)
    if report:
        check_report(report, inputs)


def _print(outcomes: list[Outcome], as_json: bool, details: bool) -> None:
    """JSON comes in the order given. One table gets its details, and several get a ranked table."""
    for each in outcomes:
        if not isinstance(each, Detection) and not each.is_empty:
            print(printable(f"datumwise: {each.name}: {each.cause}"), file=sys.stderr)
    if as_json:
        for each in outcomes:
            print(json.dumps(each.to_dict()))
    elif details or len(outcomes) == 1:
        for each in ranked(outcomes):
            if isinstance(each, Detection):
                print(summarise(each), end="\n\n" if len(outcomes) > 1 else "\n")
    if len(outcomes) > 1 or status_of(outcomes[0]) == "empty":
        if not as_json:
            print(format_table(outcomes), end="\n\n")
        print(tally(outcomes), file=sys.stderr if as_json else sys.stdout)
    sys.stdout.flush()


def _write(outcomes: list[Outcome], rows: Path | None, report: Path | None) -> None:
    results = [each for each in outcomes if isinstance(each, Detection)]
    if rows and results:
        write_scores(results, rows)
    if report and results:
        write_report(outcomes, report)
        print(printable(f"Wrote {report}, which contains rows of the data"), file=sys.stderr)
