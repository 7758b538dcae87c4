"""`datumwise speed`: rows per second of the tuned path, beside the plain build's on the same table and threads."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean, median

import numpy as np
import torch

from datumwise.audit.detection import detect, load_detector
from datumwise.errors import DatumwiseError
from datumwise.tables import read_frame

from .plain import PlainDatumwise

_MODEL = "datumwise-row"
_PLAIN_BATCH, _PLAIN_ROWS = 32, 256  # its cost per row does not depend on the table's length
_REPEATS = 3


def report_speed(files: Sequence[str], *, bf16: bool | None) -> None:
    """Print a Markdown table. Both sides include tokenizing and leave out reading the file and loading the model."""
    model, tokenizer = load_detector(_MODEL)
    plain = PlainDatumwise(model).to(model.device)

    @torch.no_grad()
    def score_plainly(batches: list[object]) -> None:
        for batch in batches:
            plain(**tokenizer(batch, return_tensors="pt").to(model.device)).cpu()

    print(f"{torch.get_num_threads()} threads, {model.device}\n")
    print("| Table | Rows | Plain, rows/s | Tuned, rows/s | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for file in files:
        frame = read_frame(file)
        table = tokenizer.prepare(frame)
        if not table.columns:
            raise DatumwiseError(f"{file} has no usable columns")
        rows = np.arange(min(_PLAIN_ROWS, table.n_rows))
        batches: list[object] = [table.take(rows[i : i + _PLAIN_BATCH]) for i in rows[::_PLAIN_BATCH]]
        slow = len(rows) / _seconds(partial(score_plainly, batches))
        fast = len(frame) / _seconds(partial(detect, frame, model=_MODEL, bf16=bf16))
        ratios.append(fast / slow)
        print(f"| {file} | {len(frame):,} | {slow:,.0f} | {fast:,.0f} | {ratios[-1]:.1f}x |", flush=True)
    print(f"| Geometric mean | | | | {geometric_mean(ratios):.1f}x |")


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)
