"""The plain build: the same weights in stock PyTorch layers, every datum padded and every token computed.

It is the reference for the tuned path's outputs and for its speed.
"""

import torch
from torch import Tensor, nn

from modeling_datumwise.encoder import DatumwiseEncoder
from modeling_datumwise.heads import DatumwiseClassifierOutput, classify
from modeling_datumwise.modeling import DatumwiseForSequenceClassification

_STOCK_PREFIXES = {
    "attention_norm.": "norm1.",
    "qkv.": "self_attn.in_proj_",
    "attention_output.": "self_attn.out_proj.",
    "mlp_norm.": "norm2.",
    "mlp_input.": "linear1.",
    "mlp_output.": "linear2.",
}


class PlainDatumwise(nn.Module):
    def __init__(self, model: DatumwiseForSequenceClassification) -> None:
        super().__init__()
        self.model = model
        self.datum_encoder = self._stock(model.datumwise.datum_encoder)
        self.row_encoder = self._stock(model.datumwise.row_encoder)
        self.train(model.training)

    def _stock(self, encoder: DatumwiseEncoder) -> nn.TransformerEncoder:
        config = self.model.config
        shape = config.hidden_size, config.num_attention_heads, config.intermediate_size
        layer = nn.TransformerEncoderLayer(*shape, dropout=0.0, batch_first=True, norm_first=True)
        stock = nn.TransformerEncoder(layer, len(encoder.layers), encoder.final_norm, enable_nested_tensor=False)
        for ours, theirs in zip(encoder.layers, stock.layers, strict=True):
            weights = ours.state_dict()
            renamed = {
                new + end: weights[old + end] for old, new in _STOCK_PREFIXES.items() for end in ("weight", "bias")
            }
            theirs.load_state_dict(renamed)
        return stock

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None
    ) -> DatumwiseClassifierOutput:
        """The first two are [rows, columns, tokens]."""
        base = self.model.datumwise
        rows, columns, tokens = input_ids.shape
        padding = attention_mask == 0
        states = base.character_embeddings(input_ids) + base.position_embeddings.weight[:tokens]
        token_padding = padding & ~padding[:, :, :1]  # a dummy datum with every token masked would give NaN
        datums = self.datum_encoder(states.flatten(0, 1), src_key_padding_mask=token_padding.flatten(0, 1))[:, 0]
        states = torch.cat([base.target_embedding.weight.expand(rows, 1, -1), datums.unflatten(0, (rows, columns))], 1)
        cell_padding = nn.functional.pad(padding[:, :, 0], (1, 0))
        encoded = self.row_encoder(states, src_key_padding_mask=cell_padding)[:, 0]
        return classify(encoded, self.model.classifier(encoded), labels, None, None, 0)
