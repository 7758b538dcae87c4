"""Flat Text: one character transformer over the whole row, with positions that run through it."""

from copy import copy

from torch import Tensor, nn
from torch.nn import functional as F

from modeling_datumwise.configuration import DatumwiseConfig
from modeling_datumwise.modeling import DatumwiseModel

MAX_TOKENS = 2048


class FlatText(nn.Module):
    """It has as many layers as the datum-wise model of the same config, and reads the same tokens: the datums one after
    the other, with each later one's CLS token as the separator."""

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__()
        config = copy(config)
        config.num_datum_layers += config.num_row_layers
        config.max_position_embeddings = MAX_TOKENS
        self.model = DatumwiseModel(config)
        del self.model.row_encoder, self.model.target_embedding

    def forward(self, input_ids: Tensor, attention_mask: Tensor, datum_index: Tensor) -> Tensor:
        """Packed tokens -> [rows, width]"""
        tokens, mask = (F.pad(each, (0, 0, 0, 1))[datum_index].flatten(1) for each in (input_ids, attention_mask))
        return self.model.encode_characters(tokens, mask & (mask.cumsum(1) <= MAX_TOKENS))
