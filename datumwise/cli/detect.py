"""`datumwise detect`: many files, their results on the terminal, and their row scores and report in one file each."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datumwise.detection.flow import examine, read_reference
from datumwise.detection.processes import Processes, join_processes
from datumwise.detection.result import Detection
from datumwise.detection.verdict import check_alpha
from datumwise.errors import DatumwiseError, ModelError, one_line, printable
from datumwise.files import check_output
from datumwise.report.page import check_report, write_report
from datumwise.report.summary import count_alarms, summarise
from datumwise.tables import Input, check_format, list_tables, read_input, write_frame
from datumwise.tables.folders import dataset_files
from datumwise.tables.formats import STDIN

_WRITTEN_ROWS = 1 << 19  # at a time


def detect_files(
    paths: Sequence[str],
    *,
    as_json: bool,
    rows: Path | None,
    report: Path | None,
    reference: str | None,
    reference_sheet: str | None,
    alpha: float | None,
    encoding: str | None,
    sheet: str | None,
    format: str | None,
    **options: Any,
) -> int:
    """Returns the exit status. A file that cannot be read is reported, and the others are still scored."""
    check_alpha(alpha)
    refusals: dict[str, str] = {}
    parts = _expand(paths, format, refusals)
    files = [file for file, _ in parts]
    with join_processes() as processes:
        if processes.size > 1 and STDIN in (*files, reference):
            raise DatumwiseError("several processes cannot share standard input: give a file")
        if processes.rank == 0:
            _check_outputs(rows, report, [*files, reference], [path for _, each in parts for path in each])
        real = read_reference(reference, encoding=encoding, sheet=reference_sheet) if reference else None
        read = partial(_read, refusals=refusals, encoding=encoding, sheet=sheet, format=format)
        attempt = partial(_attempt, read=read, score=partial(examine, real=real, alpha=alpha, **options))
        if processes.size == 1:
            outcomes: Any = (attempt(file, processes) for file in files)
        else:
            sizes = [sum(path.stat().st_size for path in each if path.is_file()) for _, each in parts]
            outcomes = _across_processes(files, sizes, processes, attempt)
        return 0 if processes.rank else _publish(zip(files, outcomes, strict=True), as_json, rows, report)


def _expand(paths: Sequence[str], format: str | None, refusals: dict[str, str]) -> list[tuple[str, list[Path]]]:
    """Each table with its files. A path that cannot be looked into has none, and gets its cause in `refusals`."""
    tables = []
    for path in paths:
        try:
            holds_tables = path != STDIN and Path(path).is_dir() and not dataset_files(Path(path), format)
            for file in map(str, list_tables(Path(path))) if holds_tables else [path]:
                tables.append((file, dataset_files(Path(file), format) or [Path(file)]))
        except (DatumwiseError, OSError) as error:
            tables.append((path, []))
            refusals[path] = _cause(error)
    return tables


def _read(file: str, refusals: dict[str, str], **options: Any) -> Input:
    if file in refusals:
        raise DatumwiseError(refusals[file])
    return read_input(file, **options)


def _cause(error: Exception) -> str:
    if isinstance(error, DatumwiseError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"unexpected {type(error).__name__}: {one_line(error)[:200]}"


def _check_outputs(rows: Path | None, report: Path | None, names: Sequence[str | None], parts: list[Path]) -> None:
    inputs: list[str | Path] = [*parts, *("/dev/stdin" if name == STDIN else name for name in names if name)]
    if rows:
        check_format(rows)
        check_output(rows, inputs)
    if report:
        check_report(report, inputs)


def _attempt(
    file: str, processes: Processes, read: Callable[[str], Input], score: Callable[..., Detection]
) -> Detection | str:
    """The result, or the cause. All processes read the file, and go on only if they found the same."""
    try:
        given, cause = read(file), None
    except Exception as error:  # whatever one file does, the others keep their results
        given, cause = None, _cause(error)
    causes, hashes = zip(*processes.gather((cause, given and given.sha256)), strict=True)
    if any(causes) or len(set(hashes)) > 1:
        return next(filter(None, causes), "its copies on the machines differ")
    try:
        return score(given, processes=processes)
    except ModelError:
        raise
    except Exception as error:
        if processes.size > 1 and not isinstance(error, DatumwiseError):
            raise  # the other processes would wait for this one's rows
        return _cause(error)


def _across_processes(
    files: list[str], sizes: list[int], processes: Processes, attempt: Callable[[str, Processes], Detection | str]
) -> list[Detection | str]:
    """Large files first, by all processes together, and then the others, each by one."""
    lists, sizes_by_rank = zip(*processes.gather((files, sizes)), strict=True)
    if any(each != files for each in lists):
        raise DatumwiseError("the machines found different files: give each the same paths and folders")
    ranks = processes.assign(sizes_by_rank[0])
    outcomes = {place: attempt(files[place], processes) for place, rank in enumerate(ranks) if rank is None}
    for found in processes.gather(
        {place: attempt(files[place], Processes()) for place, rank in enumerate(ranks) if rank == processes.rank}
    ):
        outcomes |= found
    return [outcomes[place] for place in range(len(files))]


def _publish(
    outcomes: Iterator[tuple[str, Detection | str]], as_json: bool, rows: Path | None, report: Path | None
) -> int:
    results: list[Detection] = []
    errors: dict[str, str] = {}
    for file, outcome in outcomes:
        if isinstance(outcome, str):
            errors[file] = outcome
            print(printable(f"datumwise: {file}: {outcome}"), file=sys.stderr)
            if as_json:
                print(json.dumps({"file": file, "error": outcome}), flush=True)
        else:
            results.append(outcome)
            print(json.dumps(outcome.to_dict()) if as_json else summarise(outcome), flush=True)
    if alarms := count_alarms(results):
        print(alarms, file=sys.stderr if as_json else sys.stdout)
    if rows and results:
        write_frame(_row_scores(results), rows)
    if report and results:
        write_report(results, report, errors=errors)
        print(printable(f"Wrote {report}, which contains rows of the data"), file=sys.stderr)
    return 2 if errors else 0


def _row_scores(results: list[Detection]) -> Iterator[pd.DataFrame]:
    for result in results:
        for start in range(0, len(result.row_scores), _WRITTEN_ROWS):
            scores = result.row_scores[start : start + _WRITTEN_ROWS].astype(np.float32)
            rows = start + np.arange(len(scores))
            lines = pd.NA if result.row_lines is None else result.row_lines[rows]
            file = str(result.file).encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
            yield pd.DataFrame({"file": file, "row": rows, "score": scores, "line": lines}).astype({"line": "Int64"})
