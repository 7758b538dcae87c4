"""The paper's heads and losses, for any encoder of rows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput


class GradientReversal(torch.autograd.Function):
    """The identity, whose gradient is multiplied by `-strength`."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, strength: float) -> Tensor:
        ctx.strength = strength
        return states.view_as(states)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -ctx.strength * gradient, None


class DatumwiseHead(nn.Module):
    """A norm and a linear layer, outside mixed precision, so that scores do not fall on a coarse grid."""

    def __init__(self, width: int, norm: str, num_outputs: int) -> None:
        super().__init__()
        self.norm = (nn.BatchNorm1d if norm == "batch" else nn.LayerNorm)(width)
        self.linear = nn.Linear(width, num_outputs)

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return self.linear(self.norm(rows.to(self.linear.weight.dtype)))


@dataclass
class DatumwiseClassifierOutput(ModelOutput):
    """`logits` [rows, 1] are positive for synthetic. `domain_logits` come only with `domain_ids`."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    share_logits: Tensor | None = None
    domain_logits: Tensor | None = None
    origin_logits: Tensor | None = None


def classify(
    rows: Tensor,
    logits: Tensor,
    labels: Tensor | None,
    domain_head: nn.Module | None,
    domain_ids: Tensor | None,
    domain_lambda: float,
) -> DatumwiseClassifierOutput:
    """The output for the rows' embeddings and logits, with a loss for each kind of label that is given."""
    loss = domain_logits = None
    if labels is not None:
        loss = F.binary_cross_entropy_with_logits(logits[:, 0], labels.flatten().to(logits.dtype))
    if domain_ids is not None:
        if domain_head is None:
            raise ValueError("domain_ids need a model with num_domains above 0")
        domain_logits = domain_head(GradientReversal.apply(rows, domain_lambda))
        domain_loss = F.cross_entropy(domain_logits, domain_ids.flatten())
        loss = domain_loss if loss is None else loss + domain_loss
    return DatumwiseClassifierOutput(loss=loss, logits=logits, domain_logits=domain_logits)
