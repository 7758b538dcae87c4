"""Which columns and cells the model's scores rest on, found by hiding them from it.

Hiding one at a time would credit none of several that show the same fault. So random halves are hidden, and a linear
fit deals the differences out.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from datumwise.hardware import mixed_precision
from datumwise.tokenization.profile import Profile
from datumwise.tokenization.table import Table

from .verdict import table_logit

_ROWS = 64  # stand for the table
_CELLS = 1 << 15  # in one forward pass


def column_weights(model: Any, tokenizer: Any, context: Profile, scores: np.ndarray, bf16: bool | None) -> np.ndarray:
    """What each column adds to the table's log odds. `scores` are those of the context's rows."""
    by_score = np.repeat(
        *(each[np.argsort(scores, kind="stable")] for each in (np.arange(len(scores)), context.weights))
    )
    rows = context.sample.take(by_score[((np.arange(_ROWS) + 0.5) * len(by_score) / _ROWS).astype(int)])
    shown = _halves(len(rows.columns))
    return _deal_out(shown, table_logit(_occlude(model, tokenizer, context, rows, shown, bf16, "share_logits")))


def cell_weights(model: Any, tokenizer: Any, context: Profile, rows: Table, bf16: bool | None) -> np.ndarray:
    """[rows, columns]: what each cell adds to its row's log odds."""
    shown = _halves(len(rows.columns))
    return _deal_out(shown, _occlude(model, tokenizer, context, rows, shown, bf16, "logits").reshape(len(shown), -1)).T


def _halves(width: int) -> np.ndarray:
    """[bags, columns]: which columns are shown."""
    halves = np.random.default_rng(0).permuted(np.tile(np.arange(width) % 2 > 0, (width + 6, 1)), axis=1)
    return np.vstack([halves, ~halves, np.ones(width, bool)])


def _deal_out(shown: np.ndarray, logits: np.ndarray) -> np.ndarray:
    design = shown - shown.mean(0)
    return np.linalg.solve(design.T @ design + 0.01 * np.eye(shown.shape[1]), design.T @ (logits - logits.mean(0)))


@torch.no_grad()
def _occlude(
    model: Any, tokenizer: Any, context: Profile, rows: Table, shown: np.ndarray, bf16: bool | None, output: str
) -> np.ndarray:
    """One output of the model, for a bag of the rows with each of [bags, columns] shown."""
    inputs = tokenizer(rows, context=context, packed=True, return_tensors="pt").to(model.device)
    results: list[Tensor] = []
    for masks in torch.from_numpy(shown).to(model.device).split(max(1, _CELLS // inputs["datum_index"].numel())):
        bags = {name: inputs[name].repeat(len(masks), 1, 1) for name in ("cell_features", "column_features")}
        bags["datum_index"] = inputs["datum_index"].where(masks[:, None], -1).flatten(0, 1)
        if output == "logits":  # a cell's weight is its row's own, so the table's odds are held still
            bags["odds"] = torch.zeros(len(masks), device=model.device)
        with mixed_precision(model.device, bf16):
            results.append(model(**{**inputs, **bags})[output])
    return torch.cat(results).cpu().double().numpy()
