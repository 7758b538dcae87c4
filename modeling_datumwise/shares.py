"""The layers that read a whole table: from its columns and rows to a distribution over its synthetic share."""

import torch
from torch import Tensor, nn

from .configuration import DatumwiseConfig
from .context import Standardiser, standardised

SHARE_STEPS = 20


def share_classes(shares: Tensor) -> Tensor:
    """The nearest twentieth, except that class 0 is kept for a share of exactly 0."""
    return torch.where(shares > 0, (shares * SHARE_STEPS).round().clamp(min=1), 0).long()


def row_odds(share_logits: Tensor, config: DatumwiseConfig) -> Tensor:
    """[tables, classes] -> [tables]: the log odds that a row is synthetic, before the row is looked at."""
    shares = torch.linspace(0, 1, SHARE_STEPS + 1, device=share_logits.device)
    probabilities = (share_logits + config.clean_weight * (shares == 0)).softmax(1)
    return config.odds_slope * (probabilities * shares).sum(1).logit(eps=1e-3)


def split_prior(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """A prior's outputs as log probabilities: of the shares, and of the origins if there is a synthetic row."""
    return outputs[:, : SHARE_STEPS + 1].log_softmax(1), outputs[:, SHARE_STEPS + 1 :].log_softmax(1)


class DatumwisePrior(nn.Module):
    """A table's share and origin from its columns' statistics alone.

    Every column is judged by itself, and only then pooled. There are many real columns to learn from, and only
    about a thousand real tables.
    """

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        size = config.prior_size
        self.column_input = Standardiser(config.num_column_features, 2 * size)
        self.column_output = nn.Sequential(nn.ReLU(), nn.Linear(2 * size, size), nn.ReLU())
        outputs = SHARE_STEPS + 1 + len(config.origins or ())
        self.mlp = nn.Sequential(nn.Linear(2 * size, size), nn.ReLU(), nn.Linear(size, outputs))

    def forward(self, columns: Tensor, widths: Tensor) -> Tensor:
        """[columns, features] of one table after the other, and [tables] -> [tables, classes and origins]"""
        states = self.column_output(standardised(self.column_input, columns))
        tables = torch.repeat_interleave(widths)[:, None].expand_as(states)
        pooled = states.new_zeros(len(widths), states.shape[1])
        ways = (pooled.scatter_reduce(0, tables, states, way, include_self=False) for way in ("mean", "amax"))
        return self.mlp(torch.cat(list(ways), 1))


class DatumwiseShareHead(nn.Module):
    """Corrects the prior by the rows. It mostly reads how many of them pass each of some thresholds."""

    _POOLED, _THRESHOLDS = 8, 11

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        self.rows = nn.Linear(config.hidden_size, self._POOLED)
        inputs = self._POOLED + 2 * self._THRESHOLDS + (SHARE_STEPS + 1) * bool(config.num_priors)
        self.mlp = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, SHARE_STEPS + 1))

    def forward(self, pooled: Tensor, prior: Tensor | None) -> Tensor:
        """The output of `pool`, and the prior's [tables, classes] -> [tables, classes]"""
        rows, shares = pooled.to(self.rows.weight.dtype).split([self.rows.in_features, self._THRESHOLDS], 1)
        inputs = [self.rows(rows), 8 * shares - 4, ((shares + 0.01) / (1.01 - shares)).log()]
        return self.mlp(torch.cat(inputs, 1)) if prior is None else prior + self.mlp(torch.cat([*inputs, prior / 4], 1))

    def pool(self, rows: Tensor, evidence: Tensor, weights: Tensor | None, n_tables: int) -> Tensor:
        """[rows, width] and [rows, 1] -> [tables, features]"""
        passed = (2 * (evidence - torch.linspace(-5, 5, self._THRESHOLDS, device=rows.device))).sigmoid()
        each = torch.cat([rows.to(evidence.dtype), passed], 1).unflatten(0, (n_tables, -1))
        weights = (torch.ones_like(evidence) if weights is None else weights.to(evidence.dtype)).view(n_tables, -1, 1)
        return (each * weights).sum(1) / weights.sum(1)
