"""Fitting the parts of a table model that read whole tables.

They see one example for each bag, where the encoder sees one for each row, so they are fitted apart from it, on inputs
that are computed once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm.auto import tqdm

from datumwise.detection.verdict import share_quantile
from modeling_datumwise.hardware import mixed_precision
from modeling_datumwise.modeling import DatumwiseForTableClassification
from modeling_datumwise.shares import SHARE_STEPS, share_classes

from .bags import Bag
from .recipe import HeadOptions

_BATCH = 128
_CORRECTION = 0.5  # the part of its fitted correction that the head keeps, as the encoder has met these tables
_OVERSTATED = 0.025  # half of the promised 5%, which leaves room for unseen generators
_UNDERSTATED = 0.07


class Columns:
    """The column statistics of many bags, end to end."""

    def __init__(self, bags: Sequence[Bag], device: torch.device) -> None:
        self.features = torch.from_numpy(np.vstack([bag.column_features for bag in bags])).to(device)
        self.widths = torch.tensor([len(bag.column_features) for bag in bags], device=device)
        self.starts = self.widths.cumsum(0) - self.widths

    def take(self, bags: Tensor, drop: float = 0) -> tuple[Tensor, Tensor]:
        """A prior's inputs. Each bag loses a random share of its columns, up to `drop`."""
        widths = self.widths[bags]
        owners = torch.repeat_interleave(widths)
        places = torch.arange(len(owners), device=bags.device) - (widths.cumsum(0) - widths)[owners]
        lost = torch.rand(len(owners), device=bags.device) < drop * torch.rand(len(bags), device=bags.device)[owners]
        kept = ~lost | (places == 0)
        return self.features[(self.starts[bags][owners] + places)[kept]], owners[kept].bincount(minlength=len(bags))


def fit_priors(
    model: DatumwiseForTableClassification, bags: Sequence[Bag], folds: Tensor, options: HeadOptions
) -> Tensor:
    """Prior i learns from the bags outside fold i. Returns what each bag's own fold's prior says of it."""
    columns, targets = Columns(bags, model.device), _targets(bags, model.device)
    held_out = torch.empty_like(targets)
    for fold, prior in enumerate(tqdm(model.priors, "Fitting priors", disable=None)):
        mean = prior.column_input.mean

        def predict(batch: Tensor, prior: nn.Module = prior, mean: Tensor = mean) -> Tensor:
            features, widths = columns.take(batch, options.drop_columns)
            kept = F.dropout(features.new_ones(len(batch), len(mean)), options.dropout)
            return prior(torch.addcmul(mean, features - mean, kept.repeat_interleave(widths, 0)), widths)

        own, others = ((folds.to(model.device) == fold) == side for side in (True, False))
        _fit(prior, predict, targets, others.nonzero()[:, 0], options)
        with torch.no_grad():
            held_out[own] = prior(*columns.take(own.nonzero()[:, 0])).log_softmax(1)
    return held_out


def fit_share_head(
    model: DatumwiseForTableClassification,
    bags: Sequence[Bag],
    pooled: Tensor,
    priors: Tensor | None,
    options: HeadOptions,
) -> None:
    """`priors` must be held-out ones. On bags that a prior has met, it looks as if it needed no correction."""

    def predict(batch: Tensor) -> Tensor:
        if priors is None:
            return model.share_head(pooled[batch], None)
        return priors[batch].lerp(model.share_head(pooled[batch], priors[batch]), 1 / _CORRECTION)

    options = replace(options, steps=options.steps // 3)  # it has far less to learn than a prior
    _fit(model.share_head, predict, _targets(bags, model.device), torch.arange(len(bags), device=model.device), options)


@torch.no_grad()
def pool_bags(model: DatumwiseForTableClassification, batches: Iterable[dict[str, Tensor]]) -> Tensor:
    """What the share head reads of each bag's rows."""
    pooled = []
    for batch in batches:
        keys = ("input_ids", "datum_index", "cell_features", "column_features")
        with mixed_precision(model.device):
            rows = model.datumwise(**{key: batch[key].to(model.device) for key in keys}).pooler_output
        pooled.append(model.share_head.pool(rows, model.classifier(rows), None, len(batch["shares"])))
    return torch.cat(pooled)


def _targets(bags: Sequence[Bag], device: torch.device) -> Tensor:
    return F.one_hot(share_classes(torch.tensor([bag.share for bag in bags])), SHARE_STEPS + 1).float().to(device)


def _fit(
    module: nn.Module, predict: Callable[[Tensor], Tensor], targets: Tensor, bags: Tensor, options: HeadOptions
) -> None:
    """Besides the share's class, the loss asks on which side of each class it lies. That teaches their order."""
    optimizer = torch.optim.AdamW(module.requires_grad_().parameters(), weight_decay=options.weight_decay, fused=True)
    for step in range(options.steps if len(bags) else 0):
        optimizer.param_groups[0]["lr"] = options.learning_rate * min((step + 1) / 20, 1 - step / options.steps)
        batch = bags[torch.randint(len(bags), (_BATCH,))]
        logits, truth = predict(batch), targets[batch]
        below = logits.softmax(1).cumsum(1)[:, :-1].clamp(1e-6, 1 - 1e-6)
        sides = F.binary_cross_entropy(below, truth.cumsum(1)[:, :-1], reduction="none").mean(0)
        optimizer.zero_grad()
        (0.5 * F.cross_entropy(logits, truth) + sides.mean() + sides[0]).backward()
        optimizer.step()
    module.requires_grad_(False)


def share_levels(share_logits: np.ndarray, bags: Sequence[Bag]) -> list[float]:
    """The quantiles of the predicted share that keep the interval's promise on mixtures."""
    mixed = [place for place, bag in enumerate(bags) if 0 < bag.share < 1]
    logits, truth = share_logits[mixed], np.array([bags[place].share for place in mixed])
    levels = np.geomspace(0.1, 1e-4, 60)
    low = next((level for level in levels if (share_quantile(logits, level) > truth).mean() <= _OVERSTATED), 0)
    high = next((level for level in levels if (share_quantile(logits, 1 - level) < truth).mean() <= _UNDERSTATED), 0)
    return [round(float(low), 5), round(1 - float(high), 5)]
