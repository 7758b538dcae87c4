"""`datumwise.detect`: read, prepare, score, judge, explain."""

from pathlib import Path
from typing import Any

import numpy as np

from datumwise.errors import DatumwiseError
from datumwise.tables import Input, read_input
from tokenization_datumwise.canonical import canonical_name
from tokenization_datumwise.table import AnyTable

from .processes import Processes
from .result import Details, Detection
from .verdict import check_alpha, judge

DEFAULT_MODEL = "datumwise-table"


def detect(
    table: Any,
    *,
    model: str | Path | None = None,
    alpha: float = 0.05,
    by: str | None = None,
    reference: Any = None,
    sheet: str | int | None = None,
    reference_sheet: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    bf16: bool | None = None,
) -> Detection:
    """Score a table and each of its rows.

    Args:
        table: the path of a file or a Parquet dataset, `-` for standard input, a pandas or Polars frame, an
            Arrow table, a dataset or a list of dicts.
        model: a bundled name, a checkpoint folder or a Hub repo id.
        alpha: the share of real tables that may be accused.
        by: a column whose values, such as sites or batches, are each tested against the others.
        reference: a real table of the same kind to compare with, in any form that `table` can have.
        sheet: of a workbook, by name or counting from 1. `reference_sheet` is the reference's.
        format: `csv`, `excel`, `parquet`, `dataset` or `json`, where the table's file name does not say.
        encoding: of files that are not UTF-8.
        bf16: by default, used where the hardware has it.

    Raises:
        DatumwiseError: if a table or the model cannot be read.
    """
    check_alpha(alpha)
    given = read_input(table, encoding=encoding, sheet=sheet, format=format)
    real = None if reference is None else read_reference(reference, encoding=encoding, sheet=reference_sheet)
    return examine(given, real=real, model=model, alpha=alpha, by=by, bf16=bf16, processes=Processes())


def examine(
    given: Input,
    *,
    real: Input | None,
    model: str | Path | None,
    alpha: float,
    by: str | None,
    bf16: bool | None,
    processes: Processes,
) -> Detection:
    """`detect` on tables that have been read. Each of the processes scores some of the rows."""
    group_column = None if by is None else _find_column(given.table, by)
    comparison = None
    if real is not None:
        from .reference import compare

        comparison = compare(given.table, real.table, real.file, alpha)

    # Imported only now, so that bad input is refused before PyTorch loads.
    from .detector import load_detector
    from .explanation import explain

    model = model or DEFAULT_MODEL
    detector = load_detector(model, bf16)
    prepared = detector.prepare(given.table)
    scores = detector.score(prepared, processes)
    result = Detection(
        file=given.file,
        n_rows=int(np.count_nonzero(prepared.filled)),
        n_columns=len(prepared.scored.columns),
        model=str(model),
        ignored_columns=prepared.scored.ignored,
        reference=comparison,
        row_scores=scores.rows,
        details=Details(sha256=given.sha256, alpha=alpha, by=by),
    )
    result = judge(result, prepared, scores, detector.classifier.config)
    return explain(result, given, prepared, scores, detector, group_column)


def read_reference(reference: Any, **options: Any) -> Input:
    try:
        return read_input(reference, **options)
    except DatumwiseError as error:
        cause = str(error).replace("--sheet", "--reference-sheet")
        raise DatumwiseError(f"cannot read the reference: {cause}") from error


def _find_column(table: AnyTable, name: str) -> int:
    for found in (
        [place for place, column in enumerate(table.columns) if column.label == name],
        [place for place, column in enumerate(table.columns) if column.name == canonical_name(name)],
    ):
        if len(found) == 1:
            return found[0]
    labels = ", ".join(column.label for column in table.columns[:30])
    raise DatumwiseError(f"cannot group by {name!r}: choose from {labels}{' …' * (len(table.columns) > 30)}")
