"""`datumwise.detect`."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm.auto import tqdm

from datumwise.errors import DatumwiseError
from datumwise.tables import Input, read_input
from datumwise.tokenization.canonical import canonical_name
from datumwise.tokenization.profile import Profile
from datumwise.tokenization.table import AnyTable

from .evidence import gather_evidence
from .places import find_groups, find_stretches
from .result import Details, Detection, Group
from .suspects import most_suspect, show_rows
from .team import Team
from .verdict import check_alpha, judge, why_inconclusive

if TYPE_CHECKING:
    from datumwise.modeling_datumwise import DatumwiseForSequenceClassification
    from datumwise.tokenization.tokenization_datumwise import DatumwiseTokenizer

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
    return examine(given, real=real, model=model, alpha=alpha, by=by, bf16=bf16, team=Team())


def examine(
    given: Input,
    *,
    real: Input | None,
    model: str | Path | None,
    alpha: float,
    by: str | None,
    bf16: bool | None,
    team: Team,
) -> Detection:
    """`detect` on tables that have been read. Each process of the team scores some of the rows."""
    place = None if by is None else _find_column(given.table, by)
    comparison = None
    if real is not None:
        from .reference import compare

        comparison = compare(given.table, real.table, real.file, alpha)
    filled = ~given.table.blank_rows()
    result = _score(given, filled, model or DEFAULT_MODEL, alpha, bf16, team)
    scores = np.where(filled, result.row_scores, np.nan)
    groups: list[Group] | None = None if place is None else []
    if place is not None and result.p_value:  # a model that is not calibrated for tables is not for groups either
        groups = find_groups(scores, given.table.columns[place].cell_hashes(), partial(given.cells, place), alpha)
    return replace(
        result,
        groups=groups,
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


def _find_column(table: AnyTable, name: str) -> int:
    for found in (
        [place for place, column in enumerate(table.columns) if column.label == name],
        [place for place, column in enumerate(table.columns) if column.name == canonical_name(name)],
    ):
        if len(found) == 1:
            return found[0]
    labels = ", ".join(column.label for column in table.columns[:30])
    raise DatumwiseError(f"cannot group by {name!r}: choose from {labels}{' …' * (len(table.columns) > 30)}")


def _score(
    given: Input, filled: np.ndarray, model: str | Path, alpha: float, bf16: bool | None, team: Team
) -> Detection:
    # Imported after reading, so that a bad file is refused before PyTorch loads.
    from datumwise.scoring import score_rows, score_table

    from .occlusion import cell_weights, column_weights

    classifier, tokenizer = load_detector(model)
    prepared = tokenizer.prepare(given.table)
    context = Profile(prepared) if tokenizer.cell_features else None
    scored = context.sample if context else prepared
    quiet = True if team.rank else None
    with tqdm(
        desc="Scoring", total=prepared.n_rows, unit="row", unit_scale=True, leave=False, disable=quiet, delay=1
    ) as bar:
        scores = score_rows(
            classifier,
            tokenizer,
            prepared,
            context=context,
            bf16=bf16,
            part=(team.rank, team.size),
            on_progress=lambda rows: bar.update(rows * team.size),
        )
    scores = team.merge(scores)
    suspects = most_suspect(np.where(filled, scores, np.nan), prepared)
    result = Detection(
        file=given.file,
        n_rows=int(filled.sum()),
        n_columns=len(scored.columns),
        model=str(model),
        ignored_columns=scored.ignored,
        row_scores=scores,
        details=Details(suspect_rows=show_rows(given, scored, suspects, scores)),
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
