"""The transformer that both stages use: it reads sequences of shared input vectors and returns their first state.

On the tuned path nothing is padded. Sequences are sorted by length and laid end to end, so that linear layers see one
flat matrix and attention sees runs of equally long sequences, which need no mask. That path reads the layers' weights
without calling them. The general path pads the sequences and calls every layer.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .affine import Affine, is_plain
from .configuration import DatumwiseConfig
from .hardware import block_tokens, in_threads, in_working_precision

Runs = list[tuple[int, int]]  # (sequences, tokens in each)

_SHORT = 128  # tokens


@dataclass
class Trace:
    """What an encoder's layers computed, for a caller that gives a tuple to add it to."""

    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None

    def __bool__(self) -> bool:
        return self.hidden_states is not None or self.attentions is not None

    def add(self, states: Tensor, attention: Tensor | None = None) -> None:
        if self.hidden_states is not None:
            self.hidden_states += (states,)
        if self.attentions is not None and attention is not None:
            self.attentions += (attention,)


def _by_run(states: Tensor, runs: Runs) -> list[Tensor]:
    """[tokens, width] -> a [sequences, length, width] view per run"""
    parts = states.split([count * length for count, length in runs])
    return [part.unflatten(0, run) for part, run in zip(parts, runs, strict=True)]


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _attend(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Attention over [batch, length, width] tensors."""
    if not query.is_cpu or key.shape[1] > _SHORT:
        return F.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None], scale=scale)[:, 0]
    # On short sequences the fused CPU kernel is several times slower than this, above all backwards. With the keys as
    # the outer axis, the softmax vectorises over the long batch and not over the few keys. Each new bf16 shape
    # compiles a kernel, and in training shapes hardly repeat, so there fp32 is the faster.
    exact = torch.promote_types(query.dtype, torch.float32)  # a bf16 softmax rounds by the number of threads
    dtype = exact if query.requires_grad else query.dtype
    with torch.autocast("cpu", enabled=False):
        scores = _swap(torch.bmm(key.to(dtype), query.to(dtype).mT), exact).mul_(scale)
        return torch.bmm(_swap(scores.softmax(0), dtype).mT, value.to(dtype)).to(query.dtype)


def _swap(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """The first two axes swapped in memory, and the type changed in the same pass."""
    return tensor.transpose(0, 1).to(dtype, memory_format=torch.contiguous_format, copy=True)


class DatumwiseLayer(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp_input = nn.Linear(width, config.intermediate_size)
        self.mlp_output = nn.Linear(config.intermediate_size, width)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[sequences, length, width] and [sequences, length] -> new states, and [sequences, heads, length, length]"""
        qkv = self.qkv(self.attention_norm(states))
        query, key, value = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = (query * query.shape[3] ** -0.5) @ key.mT
        attention = scores.masked_fill(~mask[:, None, None], -torch.inf).softmax(3).to(value.dtype)
        states = states + self.attention_output((attention @ value).transpose(1, 2).flatten(2))
        return states + self.mlp_output(self.mlp_input(self.mlp_norm(states)).relu()), attention

    def is_plain(self) -> bool:
        linear = self.qkv, self.attention_output, self.mlp_input, self.mlp_output
        return is_plain(self, DatumwiseLayer) and all(map(is_plain, linear))

    def live_attention(self) -> tuple[int, Tensor]:
        """The number of heads that reach the output, and a mask [width] of the dimensions that any of them uses."""
        read = self.attention_output.weight.any(0).view(self.heads, -1)
        read[0, 0] |= ~read.any()
        heads = read.any(1)
        dimensions = (read | self.qkv.weight.chunk(3)[1].any(1).view_as(read))[heads].any(0)
        return int(heads.sum()), (heads[:, None] & dimensions).flatten()


class _Step:
    """A layer's arithmetic, on states like `like`. Without gradients, it skips what pruning has set to 0."""

    def __init__(self, layer: DatumwiseLayer, like: Tensor) -> None:
        self.layer, self.heads = layer, layer.heads
        self.scale = (like.shape[1] // self.heads) ** -0.5
        projected: Any
        attended: Any
        units: Any
        projected = attended = units = slice(None)
        if not torch.is_grad_enabled():
            self.heads, attended = layer.live_attention()
            projected, units = attended.repeat(3), layer.mlp_output.weight.any(0)
        self.qkv = Affine(layer.qkv.weight[projected], layer.qkv.bias[projected], like)
        self.attention_output = Affine(layer.attention_output.weight[:, attended], layer.attention_output.bias, like)
        self.mlp_input = Affine(layer.mlp_input.weight[units], layer.mlp_input.bias[units], like)
        self.mlp_output = Affine(layer.mlp_output.weight[:, units], layer.mlp_output.bias, like)

    def project(self, states: Tensor) -> Tensor:
        return self.qkv(self.layer.attention_norm(states))

    def all_tokens(self, states: Tensor, qkv: Tensor, runs: Runs) -> Tensor:
        """[tokens, width] and its projection -> [tokens, width]"""
        attended = []
        for run in _by_run(qkv, runs):
            query, key, value = run.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).flatten(1, 2)
            by_head = _attend(query, key, value, self.scale).unflatten(0, (-1, self.heads))
            attended.append(by_head.transpose(1, 2).flatten(2).flatten(0, 1))
        return self._finish(states, _join(attended))

    def first_token(self, states: Tensor, runs: Runs) -> Tensor:
        """[tokens, width] -> [sequences, width]: the layer's output for each sequence's first token alone.

        With one query, keys and values are never formed. q·(Wx) is (Wᵀq)·x, the key bias drops out of the softmax,
        and the value projection can follow the weighted mean.
        """
        normed = _by_run(self.layer.attention_norm(states), runs)
        query_weight, key_weight, value_weight = self.qkv.weight.chunk(3)
        query_bias, _, value_bias = self.qkv.bias.chunk(3)
        query = F.linear(_join([run[:, 0] for run in normed]), query_weight, query_bias).unflatten(1, (self.heads, -1))
        by_head = (self.heads, query.shape[2])
        probes = torch.einsum("nhd,hdw->nhw", query, key_weight.unflatten(0, by_head)).contiguous()
        means = [
            _attend(probe, run, run, self.scale)
            for probe, run in zip(probes.split([count for count, _ in runs]), normed, strict=True)
        ]
        attended = torch.einsum("nhw,hdw->nhd", _join(means), value_weight.unflatten(0, by_head)).flatten(1)
        return self._finish(_join([run[:, 0] for run in _by_run(states, runs)]), attended.add_(value_bias))

    def _finish(self, states: Tensor, attended: Tensor) -> Tensor:
        states = self.attention_output.added_to(states, attended)
        return self.mlp_output.added_to(states, self.mlp_input(self.layer.mlp_norm(states), relu=True))


class DatumwiseEncoder(nn.Module):
    _gradient_checkpointing_func: Any  # set by `gradient_checkpointing_enable`

    def __init__(self, config: DatumwiseConfig, num_layers: int) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(DatumwiseLayer(config) for _ in range(num_layers))
        self.final_norm = nn.LayerNorm(config.hidden_size)
        self.gradient_checkpointing = False

    def forward(self, inputs: Tensor, index: Tensor, trace: Trace | None = None) -> Tensor:
        """[vectors, width] and [sequences, length], which points into it or is -1 -> [sequences, width]"""
        inputs = in_working_precision(inputs)
        if not len(index):
            return inputs[:0]
        runs_are_slow = not inputs.is_cpu and index.shape[1] <= _SHORT  # an accelerator waits for each one's launch
        pads_to_train = self.training and (self.gradient_checkpointing or runs_are_slow)
        if trace or pads_to_train or not all(layer.is_plain() for layer in self.layers):
            return self._general_path(inputs, index, trace or Trace())
        return self._tuned_path(inputs, index)

    def _general_path(self, inputs: Tensor, index: Tensor, trace: Trace) -> Tensor:
        mask = index >= 0
        states = F.embedding(index + 1, F.pad(inputs, (0, 0, 1, 0)), padding_idx=0)
        trace.add(states)
        for depth, layer in enumerate(self.layers, start=1):
            if self.gradient_checkpointing and self.training:
                states, attention = self._gradient_checkpointing_func(layer.__call__, states, mask)
            else:
                states, attention = layer(states, mask)
            states = self.final_norm(states) if depth == len(self.layers) else states
            trace.add(states, attention)
        return states[torch.arange(len(states), device=states.device), mask.int().argmax(1)]

    def _tuned_path(self, inputs: Tensor, index: Tensor) -> Tensor:
        *full_steps, last = (_Step(layer, inputs) for layer in self.layers)
        lengths, order = (index >= 0).sum(1).sort(stable=True)
        index = index[order]
        tokens = index[index >= 0]
        values, counts = lengths.unique_consecutive(return_counts=True)
        runs = list(zip(counts.tolist(), values.tolist(), strict=True))
        if torch.is_grad_enabled() and inputs.is_cpu and inputs.dtype == torch.bfloat16:
            inputs, tokens, runs = _to_round_sizes(inputs, tokens, runs)
        # The first layer's projection depends on the input vector alone, so tokens look it up where that saves work.
        shared = full_steps[0].project(inputs) if full_steps and 2 * len(inputs) < len(tokens) else None

        def encode(block: tuple[Tensor, Runs]) -> Tensor:
            piece, runs = block
            states = F.embedding(piece, inputs)
            for depth, step in enumerate(full_steps):
                qkv = F.embedding(piece, shared) if depth == 0 and shared is not None else step.project(states)
                states = step.all_tokens(states, qkv, runs)
            return self.final_norm(last.first_token(states, runs))

        blocks = [runs] if torch.is_grad_enabled() else _blocks(runs, block_tokens(inputs.device))
        pieces = tokens.split([sum(count * length for count, length in runs) for runs in blocks])
        each: Any = in_threads if inputs.is_cpu and len(blocks) > 1 else map
        return _join(list(each(encode, list(zip(pieces, blocks, strict=True))))).index_select(0, order.argsort())


def _blocks(runs: Runs, size: int) -> list[Runs]:
    """The runs, cut into blocks of at most `size` tokens."""
    blocks: list[Runs] = []
    room = 0
    for count, length in runs:
        while count:
            if room < length:
                blocks.append([])
                room = max(size, length)
            taken = min(count, room // length)
            blocks[-1].append((taken, length))
            count, room = count - taken, room - taken * length
    return blocks


def _to_round_sizes(inputs: Tensor, tokens: Tensor, runs: Runs) -> tuple[Tensor, Tensor, Runs]:
    """With a few dummies at the end. Each new size of a bf16 product compiles a kernel, and round sizes recur."""

    def lacking(size: int) -> int:
        return -size % (1 << max(0, size.bit_length() - 4))

    short = lacking(sum(count for count, _ in runs) + 1)  # of one token each; one more takes up the other tokens
    last = 1 + lacking(len(tokens) + short + 1)
    return (
        F.pad(inputs, (0, 0, 0, lacking(len(inputs)))),
        F.pad(tokens, (0, short + last)),
        [*runs, *[(short, 1)] * bool(short), (1, last)],
    )
