"""Scoring a whole table, as the command, `datumwise.detect` and the pipeline all do."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch

from .datums import DatumCache
from .hardware import in_threads, mixed_precision
from .workers import count_workers, in_workers, map_in_workers, one_blas_thread

Arrays = dict[str, np.ndarray]

_CHUNK_CELLS = 1 << 17
_CHUNK_CELLS_WITH_PROFILE = 1 << 16  # cells with statistics weigh more
_ACCELERATOR = Lock()  # MPS takes work from one thread at a time

# oneDNN reads this when it first compiles a kernel. Its usual 1,024 kernels take 350 MB more, for no gain.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")


class SampleScores(NamedTuple):
    share_logits: np.ndarray  # over the table's synthetic share
    origin_logits: np.ndarray | None  # if the model has origins
    rows: np.ndarray  # each sample row's probability of being synthetic


def score_rows(
    model: Any,
    tokenizer: Any,
    table: Any,
    *,
    profile: Any = None,
    bf16: bool | None = None,
    on_progress: Callable[[int], object] | None = None,
    part: tuple[int, int] = (0, 1),
    sample_scores: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's probability of being synthetic, for a table from `tokenizer.prepare`; NaN if it is unusable.

    Distinct rows are scored in the order of their hashes. The model therefore does the very same arithmetic however
    the rows were ordered, and not even rounding can tell.

    Args:
        on_progress: is told the number of rows that each chunk adds.
        part: `(i, n)` scores every n-th chunk of rows from the i-th on, and leaves the others NaN.
        sample_scores: those of the profile's sample, if `score_sample` has given them already.
    """
    if not table.columns or (profile and not profile.column_features):
        return np.full(table.n_rows, np.nan)
    table = table.select(profile.source_labels) if profile else table
    first, places = _distinct(table.row_hashes())
    scores, counts = np.full(len(first), np.nan), np.bincount(places)
    if sample_scores is not None:
        scores[places[profile.sample_rows]] = sample_scores
    rest = np.flatnonzero(np.isnan(scores))
    step = max(1, (_CHUNK_CELLS_WITH_PROFILE if profile else _CHUNK_CELLS) // len(table.columns))
    chunks = np.array_split(rest, -(-len(rest) // step))[part[0] :: part[1]] if len(rest) else []
    more = {} if profile else {"datum_cache": DatumCache()}

    def read(chunk: np.ndarray) -> Arrays:
        return _inputs(model, tokenizer, table.take(first[chunk]), profile)

    def run(inputs: Arrays) -> np.ndarray:
        return _run(model, inputs, bf16, **more)["logits"][:, 0].sigmoid().numpy()

    with one_blas_thread():
        # A row model's chunks share a cache, so they take turns, and its encoders spread their blocks over threads.
        found = _at_once(read, run, chunks, model.device) if profile else map(run, map(read, chunks))
        for chunk, each in zip(chunks, found, strict=True):
            scores[chunk] = each
            if on_progress:
                on_progress(int(counts[chunk].sum()))
    return scores[places]


def _at_once(
    read: Callable[[np.ndarray], Arrays],
    run: Callable[[Arrays], np.ndarray],
    chunks: Sequence[np.ndarray],
    device: torch.device,
) -> Iterator[np.ndarray]:
    """Statistics are half of a table model's work, and hold the interpreter's lock, so each worker takes a chunk."""
    if count_workers() < 2 or len(chunks) < 2:
        yield from in_threads(lambda chunk: run(read(chunk)), chunks)
    elif device.type == "cpu":
        with in_workers(lambda chunk: run(read(chunk)), chunks, count_workers()) as scores:
            yield from scores
    else:
        yield from map(run, map_in_workers(read, chunks))


def score_sample(model: Any, tokenizer: Any, profile: Any, *, bf16: bool | None = None) -> SampleScores:
    weights = torch.tensor(profile.weights, device=model.device)
    output = _run(model, _inputs(model, tokenizer, profile.sample, profile), bf16, weights=weights)
    origin_logits = output["origin_logits"][0].numpy() if "origin_logits" in output else None
    return SampleScores(output["share_logits"][0].numpy(), origin_logits, output["logits"][:, 0].sigmoid().numpy())


def _distinct(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct hash, in their order, and each row's place among them. Leaner than `np.unique`."""
    order = np.argsort(hashes)
    starts = np.concatenate([[True], np.diff(hashes[order]) != 0])
    places = np.empty_like(order)
    places[order] = starts.cumsum() - 1
    return order[starts], places


def _inputs(model: Any, tokenizer: Any, rows: Any, profile: Any) -> Arrays:
    if model.config.num_datum_layers:
        return dict(tokenizer(rows, context=profile, packed=True, return_tensors="np"))
    # This model reads no characters, so all cells can share one datum.
    rows, arrays = tokenizer._read_statistics(rows, profile)
    datum_index = np.zeros((rows.n_rows, len(rows.columns)), np.int64)
    return arrays | {"input_ids": np.full((1, 1), tokenizer.cls_token_id), "datum_index": datum_index}


def _run(model: Any, arrays: Arrays, bf16: bool | None, **more: Any) -> dict[str, torch.Tensor]:
    turn = nullcontext() if model.device.type == "cpu" else _ACCELERATOR
    if model.dtype in (torch.float16, torch.float64):  # such weights compute in their own precision
        bf16 = False
    more |= {"return_dict": True, "output_hidden_states": False, "output_attentions": False}  # whatever the config says
    with turn, torch.no_grad(), mixed_precision(model.device, bf16):
        inputs = {name: torch.from_numpy(array).to(model.device) for name, array in arrays.items()}
        return {name: each.cpu().double() for name, each in model(**inputs, **more).items()}
