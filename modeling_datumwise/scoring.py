"""Scoring a whole table, as the command, `datumwise.detect` and the pipeline all do."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from .hardware import mixed_precision

_CHUNK_CELLS = 1 << 19  # bounds memory; within a chunk each distinct datum is encoded once
_CHUNK_CELLS_IN_CONTEXT = 1 << 16  # cells with statistics share less and weigh more


def score_rows(
    model: PreTrainedModel,
    tokenizer: Any,
    table: Any,
    *,
    context: Any = None,
    bf16: bool | None = None,
    on_progress: Callable[[int], object] | None = None,
) -> np.ndarray:
    """Each row's probability of being synthetic, for a table from `tokenizer.prepare`; NaN if it is unusable.

    Distinct rows are scored in the order of their hashes. The model therefore does the very same arithmetic however
    the rows were ordered, and not even rounding can tell.
    """
    if not table.columns or (context and not context.column_features):
        return np.full(table.n_rows, np.nan)
    table = context.select(table) if context else table
    _, first, places, counts = np.unique(table.row_hashes(), return_index=True, return_inverse=True, return_counts=True)
    scores = np.empty(len(first))
    step = max(1, (_CHUNK_CELLS_IN_CONTEXT if context else _CHUNK_CELLS) // len(table.columns))
    for start in range(0, len(first), step):
        chunk = slice(start, start + step)
        logits = _run(model, tokenizer, table.take(first[chunk]), context, bf16).logits
        scores[chunk] = logits[:, 0].cpu().double().sigmoid().numpy()
        if on_progress:
            on_progress(int(counts[chunk].sum()))
    return scores[places]


def score_table(
    model: PreTrainedModel, tokenizer: Any, context: Any, *, bf16: bool | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The table head's logits over synthetic shares, and those of the rows of the profile's sample, which it reads."""
    output = _run(
        model, tokenizer, context.sample, context, bf16, weights=torch.tensor(context.weights, device=model.device)
    )
    return output.share_logits[0].cpu().double().numpy(), output.logits[:, 0].cpu().double().numpy()


def _run(model: PreTrainedModel, tokenizer: Any, rows: Any, context: Any, bf16: bool | None, **more: Any) -> Any:
    inputs = tokenizer(rows, context=context, packed=True, return_tensors="pt").to(model.device)
    with torch.no_grad(), mixed_precision(model.device, bf16):
        return model(**inputs, **more)
