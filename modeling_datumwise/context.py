"""The layers that put a table's statistics into its cells."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .affine import Affine, is_plain
from .configuration import DatumwiseConfig
from .hardware import block_tokens, in_working_precision


class Standardiser(nn.Linear):
    """A linear layer whose inputs are first put on the scale they had in training, by `standardised`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, num_inputs: int, num_outputs: int) -> None:
        super().__init__(num_inputs, num_outputs)
        self.register_buffer("mean", torch.zeros(num_inputs))
        self.register_buffer("scale", torch.ones(num_inputs))

    def fit(self, inputs: Tensor) -> None:
        self.mean.copy_(inputs.mean(0))
        self.scale.copy_(1 / (inputs.std(0) + 0.05))

    def standardise(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean).mul_(self.scale).clamp_(-6, 6).to(self.weight.dtype)


def standardised(layer: nn.Module, inputs: Tensor) -> Tensor:
    """Calls a `Standardiser`, or an adapter around one, which must get the same inputs for its weights to merge."""
    inner = next(module for module in layer.modules() if isinstance(module, Standardiser))
    return layer(inner.standardise(inputs))


class DatumwiseContext(nn.Module):
    """Embeds each cell's statistics in the light of its column's."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        size = config.context_size
        self.cell_input = Standardiser(config.num_cell_features, size)
        self.column_input = Standardiser(config.num_column_features, size)
        self.column_output = nn.Sequential(nn.ReLU(), nn.Dropout(config.context_dropout), nn.Linear(size, 2 * size))
        self.mlp: Any = nn.Sequential(nn.ReLU(), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, config.hidden_size))

    def forward(self, cell_features: Tensor, column_features: Tensor, present: Tensor) -> Tensor:
        """[rows, columns, features], [tables, columns, features] and [rows, columns] -> [present cells, width]"""
        rows, columns = present.nonzero(as_tuple=True)
        places = rows * len(column_features) // max(1, len(present)) * present.shape[1] + columns
        shift, gain = self.column_output(standardised(self.column_input, column_features.flatten(0, 1))).chunk(2, 1)
        shift, gain = shift.contiguous(), 1 + gain
        cells = cell_features.flatten(0, 1)
        cells = cells if len(places) == len(cells) else cells.index_select(0, rows * present.shape[1] + columns)
        if not (is_plain(self.cell_input, Standardiser) and self._is_mlp_plain()):
            states = standardised(self.cell_input, cells)
            return self.mlp(torch.addcmul(F.embedding(places, shift), states, F.embedding(places, gain)))
        first, second, third = (Affine(each.weight, each.bias, shift) for each in (self.cell_input, *self.mlp[1::2]))

        def embed(cells: Tensor, places: Tensor) -> Tensor:
            states = first(in_working_precision(self.cell_input.standardise(cells)))
            states = torch.addcmul(F.embedding(places, shift), states, F.embedding(places, gain))
            return third(second(states.relu_(), relu=True))

        size = max(1, len(cells)) if torch.is_grad_enabled() else block_tokens(cells.device)
        return torch.cat(list(map(embed, cells.split(size), places.split(size), strict=True)))

    def _is_mlp_plain(self) -> bool:
        return all(map(is_plain, [self.mlp, *self.mlp], [nn.Sequential, *[nn.ReLU, nn.Linear] * 2], strict=True))
