"""The layers that make a model table-aware: statistics into cells, and rows into a verdict."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_datumwise import DatumwiseConfig

SHARE_STEPS = 20


def share_classes(shares: Tensor) -> Tensor:
    """The nearest twentieth, except that class 0 is kept for a share of exactly 0."""
    return torch.where(shares > 0, (shares * SHARE_STEPS).round().clamp(min=1), 0).long()


class Standardiser(nn.Linear):
    """A linear layer on inputs that are first put on the scale they had in training."""

    mean: Tensor
    scale: Tensor

    def __init__(self, num_inputs: int, num_outputs: int) -> None:
        super().__init__(num_inputs, num_outputs)
        self.register_buffer("mean", torch.zeros(num_inputs))
        self.register_buffer("scale", torch.ones(num_inputs))

    def fit(self, inputs: Tensor) -> None:
        self.mean.copy_(inputs.mean(0))
        self.scale.copy_(1 / (inputs.std(0) + 0.05))

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward((inputs - self.mean).mul_(self.scale).clamp_(-6, 6))


class DatumwiseContext(nn.Module):
    """Embeds each cell's statistics in the light of its column's."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        size = config.context_size
        self.cell_input = Standardiser(config.num_cell_features, size)
        self.column_input = Standardiser(config.num_column_features, size)
        self.column_output = nn.Sequential(nn.ReLU(), nn.Dropout(config.context_dropout), nn.Linear(size, 2 * size))
        self.mlp = nn.Sequential(nn.ReLU(), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, config.hidden_size))

    def forward(self, cell_features: Tensor, column_features: Tensor, present: Tensor) -> Tensor:
        """[rows, columns, features], [tables, columns, features] and [rows, columns] -> [present cells, width]"""
        rows, columns = present.nonzero(as_tuple=True)
        places = rows * len(column_features) // max(1, len(present)) * present.shape[1] + columns
        shift, gain = self.column_output(self.column_input(column_features.flatten(0, 1))).chunk(2, 1)
        cells = self.cell_input(cell_features.flatten(0, 1).index_select(0, rows * present.shape[1] + columns))
        return self.mlp(torch.addcmul(F.embedding(places, shift), cells, F.embedding(places, 1 + gain)))


class DatumwiseShareHead(nn.Module):
    """Small on purpose, as there are only hundreds of real tables to learn from. It mostly reads how many of a table's
    rows pass each of some thresholds."""

    _POOLED, _THRESHOLDS = 8, 11

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        self.rows = nn.Linear(config.hidden_size, self._POOLED)
        self.mlp = nn.Sequential(
            nn.Linear(self._POOLED + 2 * self._THRESHOLDS, 64), nn.ReLU(), nn.Linear(64, SHARE_STEPS + 1)
        )

    def forward(self, rows: Tensor, logits: Tensor, weights: Tensor | None, n_tables: int) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return self.mlp(self.pool(rows, logits, weights, n_tables))

    def pool(self, rows: Tensor, logits: Tensor, weights: Tensor | None, n_tables: int) -> Tensor:
        """[rows, width] and [rows, 1] -> [tables, features]"""
        passed = (2 * (logits - torch.linspace(-5, 5, self._THRESHOLDS, device=rows.device))).sigmoid()
        each = torch.cat([self.rows(rows.to(logits.dtype)), passed], 1).unflatten(0, (n_tables, -1))
        weights = (torch.ones_like(logits) if weights is None else weights.to(logits.dtype)).view(n_tables, -1, 1)
        pooled, shares = ((each * weights).sum(1) / weights.sum(1)).split([self._POOLED, self._THRESHOLDS], 1)
        return torch.cat([pooled, 8 * shares - 4, ((shares + 0.01) / (1.01 - shares)).log()], 1)
