"""Switching off the feed-forward units that training left idle, so that scoring can skip them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from datumwise.encoder import DatumwiseLayer
from datumwise.hardware import mixed_precision

_LEAST = 1e-3  # of what the layer's strongest unit adds to its output, as a root mean square


@torch.no_grad()
def prune_idle_units(model: Any, batches: Iterable[Mapping[str, Tensor]]) -> None:
    """Their output weights become 0, so the model keeps its shape, and any build of it gives the same scores."""
    layers = [module for module in model.modules() if isinstance(module, DatumwiseLayer)]
    squares: dict[DatumwiseLayer, list[Tensor]] = defaultdict(list)

    def record(layer: DatumwiseLayer, _module: object, _inputs: object, normed: Tensor) -> None:
        squares[layer].append(layer.mlp_input(normed).float().relu().square().sum(0))

    hooks = [layer.mlp_norm.register_forward_hook(partial(record, layer)) for layer in layers]
    with mixed_precision(model.device):
        for batch in batches:
            model(**{name: each.to(model.device) for name, each in batch.items()})
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        effects = torch.stack(squares[layer]).sum(0).sqrt() * layer.mlp_output.weight.norm(dim=0)
        layer.mlp_output.weight[:, effects < _LEAST * effects.max()] = 0
