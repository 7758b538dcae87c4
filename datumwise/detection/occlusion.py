"""Which columns and cells the model's scores rest on, found by hiding them from it.

Hiding one at a time would credit none of several that show the same fault. So random halves are hidden, and a ridge
regression of the outputs on what was shown gives each column its effect.
"""

import numpy as np
import torch
from torch import Tensor

from modeling_datumwise.hardware import mixed_precision
from tokenization_datumwise.table import Table
from tokenization_datumwise.table_profile import Profile

from .detector import Detector
from .verdict import table_logit

_ROWS = 8  # stand for the table, beside the statistics of its columns
_MAX_HALVES = 32  # so that the work is linear in the columns; the ridge then shares out what they leave open
_CELLS = 1 << 15  # in one forward pass
_RIDGE = 0.01


def column_weights(detector: Detector, profile: Profile, row_scores: np.ndarray) -> np.ndarray:
    """What each column adds to the table's log odds. `row_scores` are those of the profile's rows."""
    order = np.argsort(row_scores, kind="stable")
    by_score = np.repeat(order, profile.weights[order])
    rows = profile.sample.take(by_score[((np.arange(_ROWS) + 0.5) * len(by_score) / _ROWS).astype(int)])
    shown = _halves(len(rows.columns))
    return _effects(shown, table_logit(_occlude(detector, profile, rows, shown, "share_logits")))


def cell_weights(detector: Detector, profile: Profile, rows: Table) -> np.ndarray:
    """[rows, columns]: what each cell adds to its row's log odds."""
    shown = _halves(len(rows.columns))
    return _effects(shown, _occlude(detector, profile, rows, shown, "logits").reshape(len(shown), -1)).T


def _halves(width: int) -> np.ndarray:
    """[bags, columns]: which columns are shown."""
    halves = np.random.default_rng(0).permuted(
        np.tile(np.arange(width) % 2 > 0, (min(width + 6, _MAX_HALVES), 1)), axis=1
    )
    return np.vstack([halves, ~halves, np.ones(width, bool)])


def _effects(shown: np.ndarray, logits: np.ndarray) -> np.ndarray:
    design = shown - shown.mean(0)
    return np.linalg.solve(design.T @ design + _RIDGE * np.eye(shown.shape[1]), design.T @ (logits - logits.mean(0)))


@torch.no_grad()
def _occlude(detector: Detector, profile: Profile, rows: Table, shown: np.ndarray, output: str) -> np.ndarray:
    """One output of the model, for a bag of the rows with each of [bags, columns] shown."""
    model = detector.classifier
    inputs = detector.tokenizer(rows, context=profile, packed=True, return_tensors="pt").to(model.device)
    results: list[Tensor] = []
    for masks in torch.from_numpy(shown).to(model.device).split(max(1, _CELLS // inputs["datum_index"].numel())):
        bags = {name: inputs[name].repeat(len(masks), 1, 1) for name in ("cell_features", "column_features")}
        bags["datum_index"] = inputs["datum_index"].where(masks[:, None], -1).flatten(0, 1)
        if output == "logits":  # a cell's weight is its row's own, so the table's odds are held still
            bags["odds"] = torch.zeros(len(masks), device=model.device)
        with mixed_precision(model.device, detector.bf16):
            results.append(model(**{**inputs, **bags})[output])
    return torch.cat(results).cpu().double().numpy()
