"""Masking each cell of a column in turn, to fill in the missing ones and to tell how surprising the others are."""

from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from .workers import one_blas_thread

_CHUNK_ROWS, _CHUNK_CELLS = 4096, 1 << 17


@torch.no_grad()
def guess_column(
    model: PreTrainedModel, tokenizer: Any, profile: Any, table: Any, place: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the row whose value it should hold in this column, and its own value's surprise in nats.

    A cell with a value keeps it. A missing one has no surprise, and takes a value that its column has elsewhere.
    """
    column = table.columns[place]
    known, missing = profile.columns[column.label], (column.values == "")[column.codes]
    sources, surprise = np.arange(table.n_rows), known.surprise_within_class(column)[column.codes]
    if not len(known.class_rows):
        return sources, np.where(missing, np.nan, surprise)
    step = int(np.clip(_CHUNK_CELLS // len(table.columns), 1, _CHUNK_ROWS))
    for rows in np.split(np.arange(table.n_rows), range(step, table.n_rows, step)):
        with one_blas_thread():
            inputs = tokenizer(table.take(rows), context=profile, mask=column.label, packed=True, return_tensors="pt")
        labels = inputs.pop("labels").numpy()
        logits = model(**inputs.to(model.device), return_dict=True).logits.cpu().double().log_softmax(1).numpy()
        surprise[rows] -= np.where(labels >= 0, logits[np.arange(len(rows)), labels.clip(min=0)], 0)
        guesses = (np.exp(logits).cumsum(1) >= 0.5).argmax(1) if known.ordered else logits.argmax(1)
        sources[rows] = np.where(missing[rows], profile.sample_rows[known.class_rows[guesses]], rows)
    return sources, np.where(missing, np.nan, surprise)
