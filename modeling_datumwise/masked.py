"""The masked-datum head."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration import DatumwiseConfig

_NO_CLASS = -1e4  # the logit of a class that the column lacks; finite in every floating type


@dataclass
class DatumwiseMaskedOutput(ModelOutput):
    """`logits` [rows, classes] are over the classes of the masked column. `pooler_output` embeds the masked rows."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    pooler_output: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class DatumwiseMaskedHead(nn.Module):
    """Scores each class from what the profile suggests of it, in the light of the row and of the other classes."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        size = config.context_size
        self.row_input = nn.Linear(2 * config.hidden_size, size)
        self.class_input = nn.Linear(config.num_class_features, size)
        self.rival_input = nn.Linear(size, size)
        self.mlp = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.Linear(size, 1))
        self.direct = nn.Linear(config.num_class_features, 1, bias=False)

    def forward(self, rows: Tensor, cells: Tensor, classes: Tensor) -> Tensor:
        """[rows, width] for the row and for its masked cell, and [rows, classes, features] -> [rows, classes]"""
        exists, classes = classes[..., :1] > 0, classes.to(rows.dtype)
        states = (self.class_input(classes) + self.row_input(torch.cat([rows, cells], 1))[:, None]).relu() * exists
        logits = self.mlp(states + self.rival_input(states.amax(1))[:, None]) + self.direct(classes)
        return logits.masked_fill(~exists, _NO_CLASS)[..., 0].to(torch.promote_types(logits.dtype, torch.float32))
