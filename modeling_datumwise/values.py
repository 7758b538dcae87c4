"""The layer that puts each cell's value into its datum's embedding, so that a row's embedding can keep all of them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration import DatumwiseConfig

_BITS = 31
_STEP, _MIXERS = 0x1E3779B1, (0x045D9F3B, 0x2C1B3C6D)  # odd, and small enough for products to fit 63 bits


def random_signs(keys: Tensor, width: int) -> Tensor:
    """[keys] -> [keys, width] of -1 and 1. Whole-number arithmetic makes them the same on every device."""
    low = (1 << _BITS) - 1
    state = (keys[:, None] + _STEP * torch.arange(width, device=keys.device)) & low
    for mixer in _MIXERS:
        state = ((state ^ (state >> 15)) * mixer) & low
    return 2 * (state >> (_BITS - 1)) - 1


class DatumwiseValues(nn.Module):
    """Part of a cell's embedding is multiplied by random signs that follow from its key, as in feature hashing.

    Columns of any names thus get nearly orthogonal directions, and pooling a row does not mix them up.
    """

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        self.sizes = [config.hidden_size, config.context_size]
        self.datum_input = nn.Linear(config.hidden_size, sum(self.sizes))
        self.value_input = nn.Linear(config.num_value_features, sum(self.sizes))
        self.hidden = nn.Linear(config.context_size, config.context_size)
        self.output = nn.Linear(config.context_size, 2 * config.hidden_size)

    def forward(self, datums: Tensor, places: Tensor, features: Tensor, keys: Tensor) -> Tensor:
        """[datums, width], and each cell's place among them, its features and its key -> [cells, width]"""
        of_datum, hidden = F.embedding(places, self.datum_input(datums)).split(self.sizes, 1)
        of_value, shift = self.value_input(features.to(datums.dtype)).split(self.sizes, 1)
        shared, signed = self.output(F.gelu(self.hidden(F.gelu(hidden + shift)))).chunk(2, 1)
        distinct, own = keys.unique(return_inverse=True)
        signs = random_signs(distinct, self.sizes[0]).to(signed.dtype)[own]
        return of_datum + shared + signs * (of_value + signed)
