"""Setting to 0 the parts of a trained row model that its scores do without, so that scoring can skip them.

Each attention head keeps its strongest directions and each feed-forward layer its most useful units, refitted to stand
in for the rest. The model keeps its shape: any build of it gives the same scores, and more training can revive a part.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_datumwise.encoder import DatumwiseLayer

Batch = Mapping[str, Tensor]
Moments = dict[str, Tensor]  # sums of outer products over tokens

_TOLERANCE = 1.5e-3  # by how much one cut may move a row's score, on average
_CHECKED = 5  # every such batch judges the cuts, which are fitted to the others
_SHARES = (1 / 48, 1 / 24, 1 / 12, 1 / 8, 1 / 6, 1 / 4, 3 / 8, 1 / 2, 3 / 4)  # of a part, that may be kept
_STEP = 4  # sizes are multiples of this


@torch.no_grad()
def prune(model: Any, batches: Sequence[Batch]) -> dict[str, Any]:
    """Returns the size that each layer keeps, and the mean change in scores."""
    batches = [{name: each.to(model.device) for name, each in batch.items()} for batch in batches]
    layers = {name: module for name, module in model.named_modules() if isinstance(module, DatumwiseLayer)}
    moments = _measure(model, list(layers.values()), [batch for i, batch in enumerate(batches) if i % _CHECKED])

    def score() -> Tensor:
        return torch.cat([model(**batch).logits for batch in batches[::_CHECKED]]).sigmoid()

    def smallest(layer: DatumwiseLayer, cut: Callable[..., None], whole: int) -> int:
        weights, before = deepcopy(layer.state_dict()), score()

        def harmless(size: int) -> bool:
            cut(layer, moments[layer], size)
            change = (score() - before).abs().mean()
            layer.load_state_dict(weights)
            return bool(change <= _TOLERANCE)

        sizes = sorted({_STEP * round(share * whole / _STEP) for share in _SHARES} - {0, whole})
        size = [*sizes, whole][bisect_left(sizes, True, key=harmless)]
        if size < whole:
            cut(layer, moments[layer], size)
        return size

    unpruned, config = score(), model.config
    kept = {
        name.removeprefix("datumwise."): {
            "head_size": smallest(layer, _narrow_heads, config.hidden_size // layer.heads),
            "units": smallest(layer, _drop_units, config.intermediate_size),
        }
        for name, layer in layers.items()
    }
    return {"kept": kept, "score_change": round(float((score() - unpruned).abs().mean()), 5)}


@torch.enable_grad()
def _measure(model: Any, layers: list[DatumwiseLayer], batches: Sequence[Batch]) -> dict[DatumwiseLayer, Moments]:
    """Of each layer's `inputs` and `units`, with a 1 appended, and of the scores' `gradients` in its states."""
    moments: dict[DatumwiseLayer, Moments] = defaultdict(dict)

    def add(layer: DatumwiseLayer, name: str, vectors: Tensor) -> None:
        vectors = F.pad(vectors.detach().cpu().double(), (0, int(name != "gradients")), value=1)
        moments[layer][name] = vectors.T @ vectors + moments[layer].get(name, 0)

    def at_attention(layer: DatumwiseLayer, _norm: object, _states: object, normed: Tensor) -> None:
        add(layer, "inputs", normed)

    def at_mlp(layer: DatumwiseLayer, _norm: object, states: tuple[Tensor], normed: Tensor) -> None:
        add(layer, "units", layer.mlp_input(normed.detach()).relu())
        states[0].register_hook(partial(add, layer, "gradients"))

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.attention_norm.register_forward_hook(partial(at_attention, layer)))
            hooks.enter_context(layer.mlp_norm.register_forward_hook(partial(at_mlp, layer)))
        for batch in batches:
            torch.autograd.grad(model(**batch).logits.sigmoid().sum(), model.get_input_embeddings().weight)
    return moments


def _narrow_heads(layer: DatumwiseLayer, moments: Moments, size: int) -> None:
    """Queries with keys, and values with the output, become the closest pair of products of rank `size`."""
    mean, covariance = _centre(moments["inputs"])
    query, key, value = _with_bias(layer.qkv).unflatten(0, (3, layer.heads, -1))
    weight, bias = _with_bias(layer.attention_output).split(len(mean) - 1, 1)
    output = weight.T.unflatten(0, (layer.heads, -1))
    bias = bias[:, 0] + weight @ (value @ mean).flatten()
    for each in key, value:  # a constant drops out of the softmax, or has moved into the output's bias
        each[..., -1] -= each @ mean
    for left, of_left, right, of_right in (
        (query, moments["inputs"], key, covariance),
        (value, covariance, output, moments["gradients"]),
    ):
        first, second = left @ of_left @ left.mT, right @ of_right @ right.mT
        root = _power(first, 0.5)
        strongest = torch.linalg.svd(root @ _power(second, 0.5)).U[..., :size]
        spanning = torch.linalg.qr(root @ strongest).Q  # [heads, head size, size]
        reading = spanning.mT @ root @ strongest @ strongest.mT @ _power(first, -0.5)
        left[:, :size], right[:, :size] = reading @ left, spanning.mT @ right
        right[:, size:] = 0
    projection = torch.cat([query, key, value]).flatten(0, 1)
    _assign(layer.qkv, projection[:, :-1], projection[:, -1])
    _assign(layer.attention_output, output.flatten(0, 1).T, bias)


def _drop_units(layer: DatumwiseLayer, moments: Moments, size: int) -> None:
    """Units are chosen one by one, each for what it explains of the output beyond those before it."""
    mean, covariance = (each[:-1] for each in _centre(moments["units"]))
    weight, bias = _with_bias(layer.mlp_output).split(len(mean), 1)
    covariance = covariance[:, :-1] + (1e-4 * covariance.trace() / len(mean) + 1e-12) * torch.eye(len(mean))
    rest, sought = covariance.clone(), _power(moments["gradients"], 0.5) @ weight @ covariance
    chosen: list[int] = []
    for _ in range(size):
        gains = sought.square().sum(0) / rest.diagonal()
        gains[chosen] = -1
        chosen.append(unit := int(gains.argmax()))
        explained = rest[unit] / rest[unit, unit]
        sought, rest = (each - each[:, unit, None] * explained for each in (sought, rest))
    refitted = torch.zeros_like(weight)
    refitted[:, chosen] = torch.linalg.solve(covariance[chosen][:, chosen], weight @ covariance[:, chosen], left=False)
    _assign(layer.mlp_output, refitted, bias[:, 0] + (weight - refitted) @ mean)


def _centre(moments: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and covariance of vectors that end in a 1."""
    moments = moments / moments[-1, -1]
    return moments[-1], moments - moments[-1].outer(moments[-1])


def _power(matrices: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrices)
    values = values.clamp(min=1e-30).maximum(1e-7 * values[..., -1:])
    return vectors * values[..., None, :] ** exponent @ vectors.mT


def _with_bias(linear: Any) -> Tensor:
    return torch.column_stack([linear.weight, linear.bias]).cpu().double()


def _assign(linear: Any, weight: Tensor, bias: Tensor) -> None:
    linear.weight.copy_(weight)
    linear.bias.copy_(bias)
