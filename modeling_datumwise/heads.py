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


class OutputLayer(nn.Linear):
    """A linear layer whose weights start the smaller, the more its head multiplies its outputs."""

    gain: float = 1.0


class DatumwiseHead(nn.Module):
    """A norm and a linear layer, outside mixed precision, so that scores do not fall on a coarse grid."""

    def __init__(self, width: int, norm: str, num_outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.norm = (nn.BatchNorm1d if norm == "batch" else nn.LayerNorm)(width)
        self.linear = OutputLayer(width, num_outputs)
        self.gain = self.linear.gain = gain

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return self.gain * self.linear(self.norm(rows.to(self.norm.weight.dtype)))


@dataclass
class DatumwiseClassifierOutput(ModelOutput):
    """`logits` are [rows, labels], and a detector's are positive for synthetic. `domain_logits` need `domain_ids`."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    share_logits: Tensor | None = None
    domain_logits: Tensor | None = None
    origin_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


def task_loss(logits: Tensor, labels: Tensor, problem_type: str | None) -> Tensor:
    """The loss that Transformers' classifiers have for a `problem_type`. Without one, it is a detector's."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    if problem_type == "single_label_classification":
        if labels.is_floating_point():
            raise ValueError(f"{problem_type} needs whole numbers as labels, one for each row")
        return F.cross_entropy(logits, labels.flatten().long())
    if labels.numel() != logits.numel():
        raise ValueError(
            f"there are {labels.numel()} labels for {logits.numel()} logits: give classes as whole numbers, or set "
            "num_labels to the number of values that each row has"
        )
    labels = labels.reshape(logits.shape).to(logits.dtype)
    if problem_type == "regression":
        return F.mse_loss(logits, labels)
    if not ((labels >= 0) & (labels <= 1)).all():
        raise ValueError(
            "these labels must lie between 0 and 1: set num_labels for classes, or problem_type='regression'"
        )
    return F.binary_cross_entropy_with_logits(logits, labels)


def classify(
    rows: Tensor,
    logits: Tensor,
    labels: Tensor | None,
    domain_head: nn.Module | None,
    domain_ids: Tensor | None,
    domain_lambda: float,
    problem_type: str | None = None,
) -> DatumwiseClassifierOutput:
    """The output for the rows' embeddings and logits, with a loss for each kind of label that is given."""
    loss = domain_logits = None
    if labels is not None:
        loss = task_loss(logits, labels.to(logits.device), problem_type)
    if domain_ids is not None:
        if domain_head is None:
            raise ValueError("domain_ids need a model with num_domains above 0")
        domain_logits = domain_head(GradientReversal.apply(rows, domain_lambda))
        domain_loss = F.cross_entropy(domain_logits, domain_ids.flatten())
        loss = domain_loss if loss is None else loss + domain_loss
    return DatumwiseClassifierOutput(loss=loss, logits=logits, domain_logits=domain_logits)
