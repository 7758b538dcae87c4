"""Scoring a whole table, as the command, `datumwise.detect` and the pipeline all do."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from .datums import DatumCache
from .hardware import in_threads, mixed_precision

_CHUNK_CELLS = 1 << 17
_CHUNK_CELLS_WITH_PROFILE = 1 << 16  # cells with statistics weigh more
_CHUNKS_AT_HAND = 16  # taken from the table together, since it may lie on disk
_ACCELERATOR = Lock()  # MPS takes work from one thread at a time


def score_rows(
    model: PreTrainedModel,
    tokenizer: Any,
    table: Any,
    *,
    profile: Any = None,
    bf16: bool | None = None,
    on_progress: Callable[[float], object] | None = None,
    part: tuple[int, int] = (0, 1),
) -> np.ndarray:
    """Each row's probability of being synthetic, for a table from `tokenizer.prepare`; NaN if it is unusable.

    Distinct rows are scored in the order of their hashes. The model therefore does the very same arithmetic however
    the rows were ordered, and not even rounding can tell.

    Args:
        on_progress: is told the share of the rows that is done.
        part: `(i, n)` scores every n-th chunk of rows from the i-th on, and leaves the others NaN.
    """
    if not table.columns or (profile and not profile.column_features):
        return np.full(table.n_rows, np.nan)
    table = table.select(profile.source_labels) if profile else table
    first, places = _distinct(table.row_hashes())
    scores = np.full(len(first), np.nan)
    step = max(1, (_CHUNK_CELLS_WITH_PROFILE if profile else _CHUNK_CELLS) // len(table.columns))
    starts = np.arange(0, len(first), step)[part[0] :: part[1]]
    # Statistics are most of a table model's work, so its threads each take a chunk. A row model's chunks share a cache,
    # so they take turns, and its encoders spread their blocks over the threads.
    each: Any = in_threads if profile else map
    more = {} if profile else {"datum_cache": DatumCache()}

    def score(rows: Any, chunk: np.ndarray) -> np.ndarray:
        return _run(model, tokenizer, rows.take(chunk), profile, bf16, **more)["logits"][:, 0].sigmoid().numpy()

    with one_blas_thread():
        for i in range(0, len(starts), _CHUNKS_AT_HAND):
            chosen = (starts[i : i + _CHUNKS_AT_HAND, None] + np.arange(step)).ravel()
            chosen = chosen[chosen < len(first)]
            chunks = np.split(np.arange(len(chosen)), range(step, len(chosen), step))
            for chunk, found in zip(chunks, each(partial(score, table.take(first[chosen])), chunks), strict=True):
                scores[chosen[chunk]] = found
                if on_progress:
                    on_progress((chosen[chunk[-1]] + 1) / len(first))
    return scores[places]


def score_table(
    model: PreTrainedModel, tokenizer: Any, profile: Any, *, bf16: bool | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """From the profile's sample: the logits over synthetic shares, and those over origins if the model has any."""
    weights = torch.tensor(profile.weights, device=model.device)
    output = _run(model, tokenizer, profile.sample, profile, bf16, weights=weights)
    origin_logits = output.get("origin_logits")
    return output["share_logits"][0].numpy(), None if origin_logits is None else origin_logits[0].numpy()


def _distinct(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct hash, in their order, and each row's place among them. Leaner than `np.unique`."""
    order = np.argsort(hashes)
    starts = np.concatenate([[True], np.diff(hashes[order]) != 0])
    places = np.empty_like(order)
    places[order] = starts.cumsum() - 1
    return order[starts], places


def _run(
    model: PreTrainedModel, tokenizer: Any, rows: Any, profile: Any, bf16: bool | None, **more: Any
) -> dict[str, torch.Tensor]:
    arrays = tokenizer(rows, context=profile, packed=True, return_tensors="np")
    turn = nullcontext() if model.device.type == "cpu" else _ACCELERATOR
    with turn, torch.no_grad(), mixed_precision(model.device, bf16):
        inputs = {name: torch.from_numpy(array).to(model.device) for name, array in arrays.items()}
        return {name: each.cpu().double() for name, each in model(**inputs, **more).items()}


def one_blas_thread() -> AbstractContextManager[object]:
    """NumPy's own threads would spin beside ours."""
    try:
        from threadpoolctl import threadpool_limits
    except ImportError:  # the Hub's copy of this file asks for no further package
        return nullcontext()
    return threadpool_limits(1, "blas")
