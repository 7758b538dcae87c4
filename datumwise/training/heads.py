"""Fitting the parts of a table model that read whole tables.

They see one example for each bag, where the encoder sees one for each row, so they are fitted apart from it, on inputs
that are computed once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm.auto import tqdm

from datumwise.detection.verdict import share_quantile
from modeling_datumwise.hardware import mixed_precision
from modeling_datumwise.modeling import DatumwiseForTableClassification
from modeling_datumwise.shares import SHARE_STEPS, share_classes, split_prior

from .bags import Bag
from .origins import possible_origins
from .recipe import HeadOptions

_BATCH = 128
_ORIGIN_WEIGHT = 0.7  # of the origin's loss, beside the share's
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
    """Prior i learns from the bags outside fold i. Returns what each bag's own fold's prior says of its share."""
    columns, targets, folds = Columns(bags, model.device), _targets(bags, model.device), folds.to(model.device)
    origins = [possible_origins(bag.generators, model.config.origins or []) for bag in bags]
    possible = torch.tensor(origins, dtype=torch.bool, device=model.device)
    held_out = torch.empty_like(targets)
    for fold, prior in enumerate(tqdm(model.priors, "Fitting priors", disable=None)):
        fit_prior(prior, columns, targets, possible, (folds != fold).nonzero()[:, 0], options)
        own = (folds == fold).nonzero()[:, 0]
        with torch.no_grad():
            held_out[own] = split_prior(prior(*columns.take(own)))[0]
    return held_out


def fit_prior(
    prior: Any, columns: Columns, targets: Tensor, possible: Tensor, bags: Tensor, options: HeadOptions
) -> None:
    """`possible` [bags, origins] marks the origins that count as right. A clean bag has none."""
    mean = prior.column_input.mean

    def loss(batch: Tensor) -> Tensor:
        features, widths = columns.take(batch, options.drop_columns)
        kept = F.dropout(features.new_ones(len(batch), len(mean)), options.dropout).repeat_interleave(widths, 0)
        shares, origins = split_prior(prior(torch.addcmul(mean, features - mean, kept), widths))
        right = (origins.exp() * possible[batch]).sum(1).clamp(min=1e-6)
        return _share_loss(shares, targets[batch]) - _ORIGIN_WEIGHT * (right.log() * possible[batch].any(1)).mean()

    _fit(prior, loss, bags, options)


def fit_share_head(
    model: DatumwiseForTableClassification,
    bags: Sequence[Bag],
    pooled: Tensor,
    priors: Tensor | None,
    options: HeadOptions,
) -> None:
    """`priors` must be held-out ones. On bags that a prior has met, it looks as if it needed no correction."""

    targets = _targets(bags, model.device)

    def loss(batch: Tensor) -> Tensor:
        if priors is None:
            return _share_loss(model.share_head(pooled[batch], None), targets[batch])
        corrected = priors[batch].lerp(model.share_head(pooled[batch], priors[batch]), 1 / _CORRECTION)
        return _share_loss(corrected, targets[batch])

    options = replace(options, steps=options.steps // 3)  # it has far less to learn than a prior
    _fit(model.share_head, loss, torch.arange(len(bags), device=model.device), options)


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


def _share_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Besides the share's class, it asks on which side of each class the share lies. That teaches their order."""
    below = logits.softmax(1).cumsum(1)[:, :-1].clamp(1e-6, 1 - 1e-6)
    sides = F.binary_cross_entropy(below, truth.cumsum(1)[:, :-1], reduction="none").mean(0)
    return 0.5 * F.cross_entropy(logits, truth) + sides.mean() + sides[0]


def _fit(module: nn.Module, loss: Callable[[Tensor], Tensor], bags: Tensor, options: HeadOptions) -> None:
    optimizer = torch.optim.AdamW(module.requires_grad_().parameters(), weight_decay=options.weight_decay, fused=True)
    for step in range(options.steps if len(bags) else 0):
        optimizer.param_groups[0]["lr"] = options.learning_rate * min((step + 1) / 20, 1 - step / options.steps)
        optimizer.zero_grad()
        loss(bags[torch.randint(len(bags), (_BATCH,))]).backward()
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
