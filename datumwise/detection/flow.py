"""`datumwise.detect`: read, prepare, score, judge, explain."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from datumwise.errors import DatumwiseError
from datumwise.tables import Input, read_input
from modeling_datumwise.workers import aside, one_blas_thread
from tokenization_datumwise.canonical import canonical_name
from tokenization_datumwise.table import AnyTable

from .calibration import DEFAULT_ALPHA
from .pairing import Pair, pair_up
from .processes import Processes
from .progress import OnProgress, progress_bar
from .result import Comparison, Details, Detection
from .verdict import check_alpha, choose_alpha, judge

if TYPE_CHECKING:
    from .detector import Detector

DEFAULT_MODEL = "datumwise-table"
IGNORED, GROUPING = "ignored on request", "used for grouping"  # reasons for leaving a column out
_LISTED_COLUMNS = 30
_CELLS_WORTH_A_WORKER = 1 << 18  # a fork costs about what the plain tests do on half as many


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of each table. `detect` describes the options."""

    model: str | Path | None = None
    alpha: float | None = None
    by: str | None = None
    ignore: str | Sequence[str] = ()
    real: Input | None = None  # the reference
    bf16: bool | None = None
    on_cpu: bool = False  # even where there is an accelerator

    def __post_init__(self) -> None:
        check_alpha(self.alpha)

    @cached_property
    def detector(self) -> Detector:
        from .detector import load_detector  # only now, so that bad input is refused before PyTorch loads

        return load_detector(self.model or DEFAULT_MODEL, self.bf16, on_cpu=self.on_cpu)


def detect(
    table: Any,
    *,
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
) -> Detection:
    """Score a table and each of its rows.

    Args:
        table: the path of a file or a Parquet dataset, here or on the Hub, `-` for standard input, a pandas or Polars
            frame, an Arrow table, a dataset or a list of dicts.
        model: a bundled name, a checkpoint folder or a Hub repo id.
        alpha: the share of real tables that may be accused. By default it is 0.01, or 0.05 for a checkpoint
            that was calibrated on too few tables for that.
        by: a column whose values, such as sites or batches, are each tested against the others. It is not scored.
        ignore: a column, or several, to leave out.
        reference: a real table of the same kind to compare with, in any form that `table` can have.
        sheet: of a workbook, or the table of a file that has several, by name or counting from 1.
        reference_sheet: the same for the reference.
        format: such as `csv`, `excel` or `parquet`, where the table's file name does not say.
        encoding: of files that are not UTF-8.
        bf16: by default, used where the hardware has it.

    Raises:
        DatumwiseError: if a table or the model cannot be read.
    """
    request = Request(model=model, alpha=alpha, by=by, ignore=ignore, bf16=bf16)
    given = read_input(table, encoding=encoding, sheet=sheet, format=format)
    if reference is not None:
        request = replace(request, real=read_reference(reference, encoding=encoding, sheet=reference_sheet))
    return examine(given, request)


def examine(
    given: Input, request: Request, processes: Processes | None = None, on_progress: OnProgress | None = None
) -> Detection:
    """`detect` on a table that has been read. Each of the processes scores some of the rows."""
    by, ignore, real, alpha = request.by, request.ignore, request.real, request.alpha
    group_column = None if by is None else _find_column(given.table, by, "group by")
    ignore = [ignore] if isinstance(ignore, str) else ignore or []
    reasons = {_find_column(given.table, name, "ignore"): IGNORED for name in ignore}
    if group_column is not None:
        reasons[group_column] = GROUPING
    table = _leave_out(given.table, reasons)
    pair = None if real is None else pair_up(table, _leave_out_too(real.table, given.table, reasons))
    from .irregularities import find_irregularities

    # What needs no model is done beside it. A worker pays for a long table, and while PyTorch is still to be imported.
    is_starting = "torch" not in sys.modules
    is_worth_it = is_starting or table.n_rows * len(table.columns) >= _CELLS_WORTH_A_WORKER
    left_out = [given.table.columns[place].label for place in reasons]
    if pair and not is_starting:
        import_module(".reference", __package__)  # once, and not again in each worker
    with (
        one_blas_thread(),
        aside(partial(find_irregularities, given, group_column, left_out), is_worth_it=is_worth_it) as plain_tests,
        aside(partial(_compare, pair, request), is_worth_it=pair is not None) as comparing,
    ):
        detector = request.detector
        prepared = detector.prepare(table)
        with progress_bar(hidden=bool(on_progress)) as bar:
            score = partial(detector.score, processes=processes or Processes(), on_progress=on_progress or bar)
            scores, plain = score(prepared), plain_tests()
            if scores.table and _set_the_standard(plain.copied_rows, scores.rows):
                scores = score(prepared := detector.without(prepared, plain.copied_rows))
        comparison = comparing()
    from .explanation import explain

    result = Detection(
        file=given.file,
        n_rows=int(np.count_nonzero(prepared.filled)),
        n_columns=len(prepared.scored.columns),
        model=str(request.model or DEFAULT_MODEL),
        alpha=choose_alpha(alpha, detector.classifier.config),
        ignored_columns=prepared.scored.ignored,
        undone_edits=prepared.profile.edits.describe() if prepared.profile else [],
        passed_over=given.passed_over,
        reference=comparison,
        row_scores=scores.rows,
        row_lines=given.lines,
        row_index=given.index,
        row_is_record=prepared.filled,
        details=Details(sha256=given.sha256, by=by, unit=given.unit),
    )
    result = judge(result, prepared, scores, detector.classifier.config)
    result = replace(result, q_value=result.p_value)  # until it is screened among others
    return explain(result, given, prepared, scores, detector, plain)


def _set_the_standard(copies: np.ndarray, scores: np.ndarray) -> bool:
    """Whether a few copied rows pass for the real ones. Rows that belong together look real to the model, so beside
    copies, honest rows can look generated."""
    return 0 < len(copies) < len(scores) / 2 and scores[copies].mean() < np.delete(scores, copies).mean()


def _compare(pair: Pair | None, request: Request) -> Comparison | None:
    if pair is None or request.real is None:
        return None
    from .reference import compare

    return compare(pair, request.real.file, request.alpha or DEFAULT_ALPHA)


def read_reference(reference: Any, **options: Any) -> Input:
    try:
        return read_input(reference, **options)
    except DatumwiseError as error:
        cause = str(error).replace("--sheet", "--reference-sheet")
        raise DatumwiseError(f"cannot read the reference: {cause}") from error


def _leave_out(table: AnyTable, reasons: Mapping[int, str]) -> AnyTable:
    """The table without the columns at these places."""
    ignored = {table.columns[place].label: reason for place, reason in reasons.items()}
    columns = [column for place, column in enumerate(table.columns) if place not in reasons]
    return replace(table, columns=columns, ignored=table.ignored | ignored) if reasons else table


def _leave_out_too(other: AnyTable, table: AnyTable, reasons: Mapping[int, str]) -> AnyTable:
    """`other` without the columns that are named like those of `table` at these places."""
    by_name = {table.columns[place].name: reason for place, reason in reasons.items()}
    return _leave_out(other, {i: by_name[each.name] for i, each in enumerate(other.columns) if each.name in by_name})


def _find_column(table: AnyTable, name: str, purpose: str) -> int:
    for found in (
        [place for place, column in enumerate(table.columns) if column.label == name],
        [place for place, column in enumerate(table.columns) if column.name == canonical_name(name)],
    ):
        if len(found) == 1:
            return found[0]
    labels = [column.label for column in table.columns]
    listed = labels if len(labels) <= _LISTED_COLUMNS else [*labels[:_LISTED_COLUMNS], "…"]
    raise DatumwiseError(f"cannot {purpose} {name!r}: choose from {', '.join(listed)}")
