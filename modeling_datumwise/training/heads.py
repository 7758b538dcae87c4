"""Fitting a table model's heads to tables that its encoder has not seen.

The encoder partly learns its real training tables by heart. Heads fitted there trust a hunch about a whole table as
much as a plain contrast between its rows, and take any unfamiliar table for a generated one.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F

from datumwise.audit.verdict import share_quantile
from datumwise.context import SHARE_STEPS, share_classes
from datumwise.modeling_datumwise import DatumwiseForTableClassification

from .bags import Bag

_STEPS, _RATE, _FOLDS = 400, 3e-3, 4
_KEPT = 0.3  # the weight of the trained head's own opinion in the new head's targets
_OVERSTATED = 0.03  # for the worst generator, which leaves room below the promised 5% for unseen ones
_UNDERSTATED = 0.07


@torch.no_grad()
def embed_rows(model: DatumwiseForTableClassification, batches: Iterable[dict[str, Tensor]]) -> Tensor:
    keys = ("input_ids", "datum_index", "cell_features", "column_features")
    outputs = (model.datumwise(**{key: batch[key].to(model.device) for key in keys}) for batch in batches)
    return torch.cat([output.pooler_output for output in outputs]).float()


def refit_heads(model: DatumwiseForTableClassification, rows: Tensor, bags: Sequence[Bag]) -> None:
    """Rescale the row logits, train the share head again, and set the share's interval. `rows` are the bags' own."""
    head, linear = model.share_head, model.classifier.linear
    shares = np.array([bag.share for bag in bags])
    with torch.no_grad():
        logits = model.classifier(rows)
        truth = F.one_hot(share_classes(torch.tensor(shares)), SHARE_STEPS + 1).to(logits)
        targets = truth.lerp(head(rows, logits, None, len(bags)).softmax(1), _KEPT)
        line = LogisticRegression().fit(logits.cpu().numpy(), np.concatenate([bag.labels for bag in bags]))
        linear.weight.mul_(line.coef_.item())
        linear.bias.mul_(line.coef_.item()).add_(line.intercept_.item())
        pooled = head.pool(rows, model.classifier(rows), None, len(bags))

    # The interval is set on each table's outputs from a head that was fitted without it.
    folds = torch.tensor(pd.factorize(np.array([bag.table for bag in bags]))[0] % _FOLDS, device=rows.device)
    held_out = torch.empty_like(targets)
    for fold in folds.unique():
        own = folds == fold
        held_out[own] = _fit(deepcopy(head.mlp), pooled[~own], targets[~own])(pooled[own]).detach()
    model.config.share_levels = _share_levels(held_out.cpu().numpy(), bags)
    _fit(head.mlp, pooled, targets)


def _fit(mlp: nn.Module, inputs: Tensor, targets: Tensor) -> nn.Module:
    optimizer = torch.optim.Adam(mlp.parameters(), _RATE)
    for _ in range(_STEPS if len(inputs) else 0):
        optimizer.zero_grad()
        F.cross_entropy(mlp(inputs), targets).backward()
        optimizer.step()
    return mlp


def _share_levels(share_logits: np.ndarray, bags: Sequence[Bag]) -> list[float]:
    """The quantiles of the predicted share that keep the interval's promise on mixtures, for each generator."""
    mixed = [place for place, bag in enumerate(bags) if 0 < bag.share < 1]
    logits, truth = share_logits[mixed], np.array([bags[place].share for place in mixed])
    uses = pd.DataFrame([dict.fromkeys(bags[place].generators, 1) for place in mixed]).fillna(0).to_numpy()

    def overstated(level: float) -> float:
        return ((share_quantile(logits, level) > truth) @ uses / uses.sum(0)).max()

    levels = np.geomspace(0.1, 1e-4, 60)
    low = next((level for level in levels if overstated(level) <= _OVERSTATED), 0)
    high = next((level for level in levels if (share_quantile(logits, 1 - level) < truth).mean() <= _UNDERSTATED), 0)
    return [round(float(low), 5), round(1 - float(high), 5)]
