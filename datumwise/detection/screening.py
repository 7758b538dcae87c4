"""`datumwise.screen`: many tables, each with a result or a cause, ranked, and with false discoveries controlled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError, EmptyTableError, ModelError, SeveralTablesError, cause_of
from datumwise.tables.catalogue import Entry, list_entries
from datumwise.tables.formats import check_format_name
from modeling_datumwise.workers import count_workers, in_workers

from .flow import Request, examine, read_reference
from .processes import Processes
from .progress import OnProgress, progress_bar, silent
from .result import Detection, table_name

Status = Literal["synthetic", "irregular", "no_evidence", "inconclusive", "empty", "unreadable"]
STATUSES: tuple[Status, ...] = ("synthetic", "irregular", "no_evidence", "inconclusive", "empty", "unreadable")
_LARGE_BYTES = 1 << 22  # from this size on, a file has enough rows to keep all cores busy by itself
_COLUMNS = {
    "file": object,
    "sheet": object,
    "status": object,
    "verdict": object,
    "score": float,
    "p_value": float,
    "q_value": float,
    "synthetic_share": float,
    "n_irregularities": "Int64",
    "n_suspect_groups": "Int64",
    "n_rows": "Int64",
    "n_columns": "Int64",
    "note": object,
    "error": object,
    "result": object,
}


@dataclass(frozen=True)
class Failure:
    """A table without a result."""

    file: str
    cause: str
    sheet: str | None = None
    is_empty: bool = False  # a sheet without rows, which is no fault

    @property
    def name(self) -> str:
        return table_name(self.file, self.sheet)

    def to_dict(self) -> dict[str, str]:
        return {"file": self.file, **({} if self.sheet is None else {"sheet": self.sheet}), "error": self.cause}


Outcome = Detection | Failure


def screen(
    tables: Any,
    *,
    all_sheets: bool = False,
    model: str | Path | None = None,
    alpha: float | None = None,
    by: str | None = None,
    ignore: str | Sequence[str] = (),
    reference: Any = None,
    sheet: str | int | None = None,
    reference_sheet: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    bf16: bool | None = None,
) -> pd.DataFrame:
    """`detect` on many tables. The frame has a row for each, the most suspect first; docs/screening.md has its columns.

    Args:
        tables: a folder or a file, a list of anything that `detect` takes and of folders, or a dict of those by name.
        all_sheets: take every sheet of a workbook, and every table of a database.

    The other arguments are those of `detect`, and hold for every table. A table that cannot be read raises nothing: its
    row has the cause in `error`.
    """
    request = Request(model=model, alpha=alpha, by=by, ignore=ignore, bf16=bf16)
    check_reading(all_sheets, sheet, format)
    if reference is not None:
        request = replace(request, real=read_reference(reference, encoding=encoding, sheet=reference_sheet))
    entries = list_entries(tables, all_sheets=all_sheets, format=format, encoding=encoding)
    return as_frame(screen_entries(entries, request, {"sheet": sheet, "format": format, "encoding": encoding}))


def check_reading(all_sheets: bool, sheet: str | int | None, format: str | None) -> None:
    check_format_name(format)
    if all_sheets and sheet is not None:
        raise DatumwiseError("choose one sheet or all sheets, not both")


def screen_entries(
    entries: Sequence[Entry],
    request: Request,
    reading: dict[str, Any],
    processes: Processes | None = None,
    on_progress: OnProgress | None = None,
) -> list[Outcome]:
    """Each entry's outcome, in their order, with its q-value. `reading` holds the options of `read_input`.

    Files too large for one of the launcher's processes come first, by all together, and then the others, each by one.
    """
    processes = processes or Processes()
    with progress_bar(hidden=bool(on_progress or processes.rank)) as bar:
        on_progress = on_progress or bar
        if processes.size == 1:
            return with_q_values(_screen_here(entries, request, reading, on_progress))
        names = [(each.file, each.sheet, len(each.paths), each.refusal) for each in entries]
        lists, sizes = zip(*processes.gather((names, [each.n_bytes for each in entries])), strict=True)
        if any(each != names for each in lists):
            raise DatumwiseError("the machines found different files: give each the same paths and folders")
        ranks = processes.assign(sizes[0])
        shared, own = ([place for place, each in enumerate(ranks) if each == rank] for rank in (None, processes.rank))
        outcomes = {place: _attempt(entries[place], request, reading, processes, on_progress) for place in shared}
        found = _screen_here([entries[place] for place in own], request, reading, on_progress)
    for each in processes.gather(dict(zip(own, found, strict=True))):
        outcomes |= each
    return with_q_values([outcomes[place] for place in range(len(entries))])


def _screen_here(
    entries: Sequence[Entry], request: Request, reading: dict[str, Any], on_progress: OnProgress
) -> list[Outcome]:
    """Small tables go to one worker each. Large ones take turns, and the workers share their rows."""
    small = [place for place, each in enumerate(entries) if _is_small(each)]
    workers = count_workers() if len(small) > 1 and count_workers() > 1 else 0
    outcomes: dict[int, Outcome] = {}
    if workers:
        on_cpu = replace(request, on_cpu=True)
        _ = on_cpu.detector  # loaded once, for all workers to inherit
        work = partial(_attempt, request=on_cpu, reading=reading, processes=Processes(), on_progress=silent)
        with in_workers(work, [entries[place] for place in small], workers) as found:
            for place, outcome in zip(small, found, strict=True):
                outcomes[place] = outcome
                on_progress(len(outcomes) / len(entries))
    for place, entry in enumerate(entries):
        if place not in outcomes:
            own_progress = partial(_within, on_progress, len(outcomes), len(entries))
            outcomes[place] = _attempt(entry, request, reading, Processes(), own_progress)
            own_progress(1)
    return [outcomes[place] for place in range(len(entries))]


def _is_small(entry: Entry) -> bool:
    if isinstance(entry.source, Path):
        return entry.n_bytes < _LARGE_BYTES and all(path.is_file() for path in entry.paths)
    # Polars' threads do not survive a fork, and a reader that a worker drains would be full for its owner.
    return isinstance(entry.source, pd.DataFrame) and 8 * entry.source.size < _LARGE_BYTES


def _within(on_progress: OnProgress, n_done: int, n_tables: int, share: float) -> None:
    on_progress((n_done + share) / n_tables)


def _attempt(
    entry: Entry, request: Request, reading: dict[str, Any], processes: Processes, on_progress: OnProgress
) -> Outcome:
    """The processes share the reading of a dataset. Each reads any other file, and they go on if they agree."""
    is_shared = processes.size > 1 and isinstance(entry.source, Path) and entry.source.is_dir()
    try:
        given, failure = entry.read(**reading, spread=processes.spread if is_shared else None), None
    except Exception as error:  # whatever one file does, the others keep their results
        is_empty = isinstance(error, EmptyTableError) and entry.sheet is not None
        advice = "; or screen each with --all-sheets" if isinstance(error, SeveralTablesError) else ""
        given, failure = None, Failure(entry.file, cause_of(error) + advice, entry.sheet, is_empty)
    failures, hashes = zip(*processes.gather((failure, given and given.sha256)), strict=True)
    if given is None or any(failures) or len(set(hashes)) > 1:
        return next(filter(None, failures), Failure(entry.file, "its copies on the machines differ", entry.sheet))
    try:
        return replace(examine(given, request, processes, on_progress), sheet=entry.sheet)
    except ModelError:
        raise
    except Exception as error:
        if processes.size > 1 and not isinstance(error, DatumwiseError):
            raise  # the other processes would wait for this one's rows
        return Failure(entry.file, cause_of(error), entry.sheet)


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment (1995).

    It holds for p-values that share their calibration tables, as these are positively dependent (Bates et al., 2023).
    """
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted


def with_q_values(outcomes: Sequence[Any]) -> list[Any]:
    """A result that was adjusted among more tables before keeps that q-value, so a selection is not flattered."""
    places = [place for place, each in enumerate(outcomes) if isinstance(each, Detection) and each.p_value is not None]
    adjusted = list(outcomes)
    for place, q in zip(places, q_values(np.array([outcomes[place].p_value for place in places])), strict=True):
        adjusted[place] = replace(outcomes[place], q_value=max(float(q), outcomes[place].q_value or 0))
    return adjusted


def status_of(outcome: Outcome) -> Status:
    """The most serious thing that was found."""
    if isinstance(outcome, Failure):
        return "empty" if outcome.is_empty else "unreadable"
    if outcome.verdict != "synthetic" and (outcome.irregularities or _suspect_groups(outcome)):
        return "irregular"
    return outcome.verdict


def ranked(outcomes: Sequence[Any]) -> list[Any]:
    """By status, and within it by the p-value that gave that status, and then by score."""

    def key(outcome: Outcome) -> tuple[int, float, float]:
        status = status_of(outcome)
        if isinstance(outcome, Failure):
            return STATUSES.index(status), 0, 0
        findings: list[Any] = [*outcome.irregularities, *_suspect_groups(outcome)]
        p_value = min(each["p_value"] for each in findings) if status == "irregular" else outcome.p_value
        return STATUSES.index(status), p_value or 0, -(outcome.score or 0)

    return sorted(outcomes, key=key)


def as_frame(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = []
    for each in ranked(outcomes):
        row = {"file": each.file, "sheet": each.sheet, "status": status_of(each)}
        if isinstance(each, Failure):
            rows.append(row | {"error": each.cause})
            continue
        row |= {name: getattr(each, name) for name in _COLUMNS if hasattr(each, name)}
        row["synthetic_share"] = each.synthetic_share and each.synthetic_share.estimate
        counts = {"n_irregularities": len(each.irregularities), "n_suspect_groups": len(_suspect_groups(each))}
        rows.append(row | counts | {"result": each})
    return pd.DataFrame(
        {name: pd.Series([row.get(name) for row in rows], dtype=dtype) for name, dtype in _COLUMNS.items()}
    )


def outcomes_of(frame: pd.DataFrame) -> list[Outcome]:
    """The reverse of `as_frame`."""
    return [row.result or Failure(row.file, row.error, row.sheet, row.status == "empty") for row in frame.itertuples()]


def _suspect_groups(result: Detection) -> list[Any]:
    return [group for group in result.groups or [] if group["suspect"]]
