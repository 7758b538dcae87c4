"""`datumwise.detect`."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm.auto import tqdm

from datumwise.tables import read_table
from datumwise.tokenization.profile import Profile

from .result import Detection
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
    encoding: str | None = None,
    bf16: bool | None = None,
) -> Detection:
    """Score a table and each of its rows.

    Args:
        table: a CSV file's path, a pandas or Polars frame, an Arrow table, a dataset or a list of dicts.
        model: a bundled name, a checkpoint folder or a Hub repo id.
        alpha: the share of real tables that may be accused.
        encoding: of a file that is not UTF-8.
        bf16: by default, used where the hardware has it.

    Raises:
        DatumwiseError: if the table or the model cannot be read.
    """
    check_alpha(alpha)
    cells = read_table(table, encoding=encoding)
    # Imported after reading, so that a bad file is refused before PyTorch loads.
    from datumwise.scoring import score_rows, score_table

    model = model or DEFAULT_MODEL
    classifier, tokenizer = load_detector(model)
    prepared = tokenizer.prepare(cells)
    context = Profile(prepared) if tokenizer.cell_features else None
    scored = context.sample if context else prepared
    with tqdm(total=cells.n_rows, unit="row", unit_scale=True, leave=False, disable=None, delay=1) as progress:
        scores = score_rows(classifier, tokenizer, prepared, context=context, bf16=bf16, on_progress=progress.update)
    filled = ~cells.blank_rows()
    result = Detection(
        file=os.fspath(table) if isinstance(table, str | os.PathLike) else None,
        n_rows=int(filled.sum()),
        n_columns=len(scored.columns),
        model=str(model),
        ignored_columns=scored.ignored,
        row_scores=scores,
    )
    if context is None:
        score = round(float(np.mean(scores[filled])), 6) if prepared.columns else None
        return replace(result, score=score, note="a row model gives no verdict; the score is the mean over rows")
    if reason := why_inconclusive(context):
        return replace(result, note=reason)
    return judge(
        result, score_table(classifier, tokenizer, context, bf16=bf16), scored.n_rows, classifier.config, alpha
    )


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
