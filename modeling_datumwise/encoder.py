"""The transformer that both stages use: it reads sequences of shared input vectors and returns their first state.

Nothing is padded. Sequences are sorted by length and laid end to end, so that linear layers see one flat matrix
and attention sees runs of equally long sequences, which need no mask.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_datumwise import DatumwiseConfig

Runs = list[tuple[int, int]]  # (sequences, tokens in each)

# Without gradients, work goes in blocks whose activations stay in the processor's cache.
_BLOCK_TOKENS = {"cpu": 2048}
_ACCELERATOR_BLOCK_TOKENS = 1 << 17
_SHORT = 128  # tokens


def _by_run(states: Tensor, runs: Runs) -> list[Tensor]:
    """[tokens, width] -> a [sequences, length, width] view per run"""
    parts = states.split([count * length for count, length in runs])
    return [part.unflatten(0, run) for part, run in zip(parts, runs, strict=True)]


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _attend(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Attention over [batch, length, width] tensors."""
    if query.device.type != "cpu" or query.dtype != torch.bfloat16 or key.shape[1] > _SHORT:
        return F.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None], scale=scale)[:, 0]
    # On short bf16 sequences the fused CPU kernel is several times slower than this, above all backwards. With the
    # keys as the outer axis, the softmax vectorises over the long batch and not over the few keys. Each new bf16 shape
    # compiles a kernel, and in training shapes hardly repeat, so there fp32 is the faster.
    dtype = torch.float32 if query.requires_grad else torch.bfloat16
    with torch.autocast("cpu", enabled=False):
        scores = torch.bmm(query.to(dtype), key.to(dtype).mT).mul_(scale).permute(2, 0, 1).contiguous()
        return torch.bmm(scores.softmax(0).permute(1, 2, 0).contiguous(), value.to(dtype)).bfloat16()


class DatumwiseLayer(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.scale = (width // self.heads) ** -0.5
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp_input = nn.Linear(width, config.intermediate_size)
        self.mlp_output = nn.Linear(config.intermediate_size, width)

    def project(self, states: Tensor) -> Tensor:
        return self.qkv(self.attention_norm(states))

    def forward(self, states: Tensor, qkv: Tensor, runs: Runs) -> Tensor:
        """[tokens, width] and its projection -> [tokens, width]"""
        attended = []
        for run in _by_run(qkv, runs):
            query, key, value = run.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).flatten(1, 2)
            by_head = _attend(query, key, value, self.scale).unflatten(0, (-1, self.heads))
            attended.append(by_head.transpose(1, 2).reshape(-1, states.shape[1]))
        return self._finish(states, _join(attended))

    def first_token(self, states: Tensor, runs: Runs) -> Tensor:
        """[tokens, width] -> [sequences, width]: the layer's output for each sequence's first token alone.

        With one query, keys and values are never formed. q·(Wx) is (Wᵀq)·x, the key bias drops out of the softmax,
        and the value projection can follow the weighted mean.
        """
        normed = _by_run(self.attention_norm(states), runs)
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
        return self._finish(_join([run[:, 0] for run in _by_run(states, runs)]), attended + value_bias)

    def _finish(self, states: Tensor, attended: Tensor) -> Tensor:
        states = self.attention_output(attended).add_(states)
        return self.mlp_output(self.mlp_input(self.mlp_norm(states)).relu_()).add_(states)


class DatumwiseEncoder(nn.Module):
    def __init__(self, config: DatumwiseConfig, num_layers: int) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(DatumwiseLayer(config) for _ in range(num_layers))
        self.final_norm = nn.LayerNorm(config.hidden_size)

    def forward(self, inputs: Tensor, index: Tensor) -> Tensor:
        """[vectors, width] and [sequences, length], which points into it or is -1 -> [sequences, width]"""
        if not len(index):
            return inputs[:0]
        if torch.is_autocast_enabled(inputs.device.type):
            inputs = inputs.to(torch.get_autocast_dtype(inputs.device.type))
        lengths, order = (index >= 0).sum(1).sort(stable=True)
        index = index[order]
        tokens = index[index >= 0]
        # The first layer's projection depends on the input vector alone, so tokens look it up where that saves work.
        shared = self.layers[0].project(inputs) if len(self.layers) > 1 and 2 * len(inputs) < len(tokens) else None

        blocks = self._blocks(lengths)
        pieces = tokens.split([sum(count * length for count, length in runs) for runs in blocks])
        encoded = _join([self._encode(inputs, shared, *block) for block in zip(pieces, blocks, strict=True)])
        return encoded.index_select(0, order.argsort())

    def _encode(self, inputs: Tensor, shared: Tensor | None, tokens: Tensor, runs: Runs) -> Tensor:
        states = F.embedding(tokens, inputs)
        *full_layers, last = self.layers
        for depth, layer in enumerate(full_layers):
            qkv = F.embedding(tokens, shared) if depth == 0 and shared is not None else layer.project(states)
            states = layer(states, qkv, runs)
        return self.final_norm(last.first_token(states, runs))

    @staticmethod
    def _blocks(lengths: Tensor) -> list[Runs]:
        values, counts = lengths.unique_consecutive(return_counts=True)
        runs = list(zip(counts.tolist(), values.tolist(), strict=True))
        if torch.is_grad_enabled():
            return [runs]
        size = _BLOCK_TOKENS.get(lengths.device.type, _ACCELERATOR_BLOCK_TOKENS)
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
