"""`datumwise.detect`."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from datumwise.errors import DatumwiseError
from datumwise.tables import Input, as_written, read_input
from datumwise.tokenization.canonical import canonical_name
from datumwise.tokenization.profile import Profile
from datumwise.tokenization.table import Table

from .evidence import gather_evidence
from .places import find_groups, find_stretches
from .result import Details, Detection, SuspectRow
from .verdict import check_alpha, judge, why_inconclusive

if TYPE_CHECKING:
    from datumwise.modeling_datumwise import DatumwiseForSequenceClassification
    from datumwise.tokenization.tokenization_datumwise import DatumwiseTokenizer

DEFAULT_MODEL = "datumwise-table"
_SUSPECT_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS = 20, 64, 200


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
        table: a file's path, `-` for standard input, a pandas or Polars frame, an Arrow table, a dataset or a
            list of dicts.
        model: a bundled name, a checkpoint folder or a Hub repo id.
        alpha: the share of real tables that may be accused.
        by: a column whose values, such as sites or batches, are each tested against the others.
        reference: a real table of the same kind to compare with, in any form that `table` can have.
        sheet: of a workbook, by name or counting from 1. `reference_sheet` is the reference's.
        format: `csv`, `excel`, `parquet` or `json`, where the table's file name does not say.
        encoding: of files that are not UTF-8.
        bf16: by default, used where the hardware has it.

    Raises:
        DatumwiseError: if a table or the model cannot be read.
    """
    check_alpha(alpha)
    given = read_input(table, encoding=encoding, sheet=sheet, format=format)
    cells = given.table
    place = None if by is None else _find_column(cells, by)
    comparison = None
    if reference is not None:
        from .reference import compare

        real = read_reference(reference, encoding=encoding, sheet=reference_sheet)
        comparison = compare(cells, real.table, real.file, alpha)
    result = _score(given, model or DEFAULT_MODEL, alpha, bf16)
    scores = np.where(cells.blank_rows(), np.nan, result.row_scores)
    if place is not None:  # a model that is not calibrated for tables is not for groups either
        groups = find_groups(scores, cells.columns[place], given.frame.iloc[:, place], alpha) if result.p_value else []
        result = replace(result, groups=groups)
    return replace(
        result,
        reference=comparison,
        stretches=find_stretches(scores, alpha) if result.verdict == "synthetic" else [],
        details=replace(result.details, sha256=given.sha256, alpha=alpha, by=by),
    )


def read_reference(reference: Any, **options: Any) -> Input:
    try:
        return read_input(reference, **options)
    except DatumwiseError as error:
        cause = str(error).replace("--sheet", "--reference-sheet")
        raise DatumwiseError(f"cannot read the reference: {cause}") from error


def _find_column(table: Table, name: str) -> int:
    for found in (
        [place for place, column in enumerate(table.columns) if column.label == name],
        [place for place, column in enumerate(table.columns) if column.name == canonical_name(name)],
    ):
        if len(found) == 1:
            return found[0]
    labels = ", ".join(column.label for column in table.columns[:30])
    raise DatumwiseError(f"cannot group by {name!r}: choose from {labels}{' …' * (len(table.columns) > 30)}")


def _score(given: Input, model: str | Path, alpha: float, bf16: bool | None) -> Detection:
    # Imported after reading, so that a bad file is refused before PyTorch loads.
    from datumwise.scoring import score_rows, score_table

    from .occlusion import cell_weights, column_weights

    cells = given.table
    classifier, tokenizer = load_detector(model)
    prepared = tokenizer.prepare(cells)
    context = Profile(prepared) if tokenizer.cell_features else None
    scored = context.sample if context else prepared
    with tqdm(
        desc="Scoring", total=cells.n_rows, unit="row", unit_scale=True, leave=False, disable=None, delay=1
    ) as bar:
        scores = score_rows(classifier, tokenizer, prepared, context=context, bf16=bf16, on_progress=bar.update)
    filled = ~cells.blank_rows()
    suspects = _most_suspect(np.where(filled, scores, np.nan), prepared)
    result = Detection(
        file=given.file,
        n_rows=int(filled.sum()),
        n_columns=len(scored.columns),
        model=str(model),
        ignored_columns=scored.ignored,
        row_scores=scores,
        details=Details(suspect_rows=_suspect_rows(given, scored, suspects, scores)),
    )
    if context is None:
        score = round(float(np.mean(scores[filled])), 6) if prepared.columns else None
        return replace(result, score=score, note="a row model gives no verdict; the score is the mean over rows")
    if reason := why_inconclusive(context):
        return replace(result, note=reason)

    share_logits, sample_scores = score_table(classifier, tokenizer, context, bf16=bf16)
    rows = context.select(prepared.take(suspects))
    by_cell = cell_weights(classifier, tokenizer, context, rows, bf16)
    evidence, plots = gather_evidence(
        context, column_weights(classifier, tokenizer, context, sample_scores, bf16), rows, by_cell
    )
    labels = [column.label for column in rows.columns]
    weighed = [
        replace(row, weights=dict(zip(labels, weights.tolist(), strict=True)))
        for row, weights in zip(result.details.suspect_rows, by_cell, strict=True)
    ]
    result = replace(result, evidence=evidence, details=Details(suspect_rows=weighed, plots=plots))
    return judge(result, share_logits, scored.n_rows, classifier.config, alpha)


def _most_suspect(scores: np.ndarray, table: Table) -> np.ndarray:
    """The numbers of the distinct rows that score highest, in an order that their content decides."""
    rows = np.flatnonzero(scores >= np.min(pd.Series(scores).drop_duplicates().nlargest(_SUSPECT_ROWS)))
    rows = rows[np.unique(table.take(rows).row_hashes(), return_index=True)[1]]
    return rows[np.argsort(-scores[rows], kind="stable")[:_SUSPECT_ROWS]]


def _suspect_rows(given: Input, scored: Table, rows: np.ndarray, scores: np.ndarray) -> list[SuspectRow]:
    """With the columns that were scored, and as many others as there is room for."""
    labels = [column.label for column in given.table.columns]
    wanted = {column.label for column in scored.columns}
    places = sorted(sorted(range(len(labels)), key=lambda place: labels[place] not in wanted)[:_SHOWN_COLUMNS])

    def cells(row: int) -> dict[str, str]:
        return {labels[place]: as_written(given.frame.iat[row, place])[:_SHOWN_CHARACTERS] for place in places}

    return [SuspectRow(row, float(scores[row]), cells(row), {}) for row in rows.tolist()]


def load_detector(name: str | Path) -> "tuple[DatumwiseForSequenceClassification, DatumwiseTokenizer]":
    """The checkpoint on the best device, kept in memory until its files change."""
    from datumwise.checkpoints import locate

    folder = locate(name).resolve()
    return _load(folder, tuple(sorted((path.name, path.stat().st_mtime_ns) for path in folder.iterdir())))


@lru_cache(maxsize=2)
def _load(folder: Path, _version: object) -> "tuple[DatumwiseForSequenceClassification, DatumwiseTokenizer]":
    from datumwise.checkpoints import load_checkpoint
    from datumwise.hardware import best_device

    classifier, tokenizer = load_checkpoint(folder)
    return classifier.to(best_device()), tokenizer
