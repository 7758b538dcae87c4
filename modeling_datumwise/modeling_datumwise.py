"""The datum-wise transformer of Kindji, Fromont, Rojas-Barahona and Urvoy, from embeddings up to its heads."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import ModelOutput

from .configuration_datumwise import DatumwiseConfig
from .context import DatumwiseContext, DatumwiseShareHead, Standardiser, share_classes
from .encoder import DatumwiseEncoder


def pack_datums(input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[rows, columns, tokens] -> the distinct datums, their mask, and a [rows, columns] index with -1 for padding"""
    present = attention_mask.any(2)
    datums, places = input_ids.masked_fill(~attention_mask, -1)[present].unique(dim=0, return_inverse=True)
    return datums, datums >= 0, _places(present, places)


def _places(present: Tensor, places: Tensor) -> Tensor:
    return torch.full_like(present, -1, dtype=torch.long).masked_scatter(present, places)


class DatumwisePreTrainedModel(PreTrainedModel):
    config: DatumwiseConfig
    _auto_class: Any
    base_model_prefix = "datumwise"
    accepts_loss_kwargs = False
    _supports_sdpa = True

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Standardiser):
            initialization.zeros_(module.mean)
            initialization.ones_(module.scale)


class DatumwiseModel(DatumwisePreTrainedModel):
    """Embeds rows of any table.

    `pooler_output` [rows, width] is each row's CLS-Target. `last_hidden_state` [rows, columns, width] holds each cell's
    CLS-Datum, with its statistics added in a table model, and zeros for padding.
    """

    _auto_class = "AutoModel"
    _input_embed_layer = "character_embeddings"

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        if config.num_datum_layers:
            self.character_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
            self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
            self.datum_encoder = DatumwiseEncoder(config, config.num_datum_layers)
        self.target_embedding = nn.Embedding(1, config.hidden_size)
        self.row_encoder = DatumwiseEncoder(config, config.num_row_layers)
        self.context = DatumwiseContext(config) if config.num_cell_features else None
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        cell_features: Tensor | None = None,
        column_features: Tensor | None = None,
    ) -> BaseModelOutputWithPooling:
        rows, cells, index = self.encode(input_ids, attention_mask, datum_index, cell_features, column_features)
        cells = F.pad(cells, (0, 0, 0, 1))[index]
        return BaseModelOutputWithPooling(last_hidden_state=cells, pooler_output=rows)

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None,
        datum_index: Tensor | None,
        cell_features: Tensor | None,
        column_features: Tensor | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The embeddings of the rows and of their distinct cells, and each cell's place among the latter."""
        mask = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask.bool()
        if datum_index is None:
            input_ids, mask, datum_index = pack_datums(input_ids, mask)
        datums = self._encode_datums(input_ids, mask) if self.config.num_datum_layers else None
        cells: Any = datums
        if self.context is not None:
            if cell_features is None or column_features is None:
                raise ValueError("a table model needs the cell_features and column_features that its tokenizer gives")
            present = datum_index >= 0
            cells = self.context(cell_features, column_features, present)
            if datums is not None:
                cells = cells + F.embedding(datum_index[present], datums)
            datum_index = _places(present, torch.arange(len(cells), device=cells.device))
        inputs = torch.cat([self.target_embedding.weight.to(cells.dtype), cells])
        index = F.pad(torch.where(datum_index < 0, -1, datum_index + 1), (1, 0))  # no positions: order cannot matter
        return self.row_encoder(inputs, index), cells, datum_index

    def _encode_datums(self, input_ids: Tensor, mask: Tensor) -> Tensor:
        """[datums, tokens] -> [datums, width]. Positions start anew in each datum."""
        limit = self.config.max_position_embeddings
        positions = mask.cumsum(1) - 1
        if positions.numel() and positions.max() >= limit:
            raise ValueError(f"a datum is longer than max_position_embeddings ({limit})")
        pairs = (input_ids * limit + positions).masked_fill(~mask, 0)
        seen = pairs.flatten().bincount(minlength=1) > 0
        distinct = seen.nonzero()[:, 0]
        inputs = self.character_embeddings(distinct // limit) + self.position_embeddings(distinct % limit)
        return self.datum_encoder(inputs, (seen.cumsum(0) - 1)[pairs].masked_fill(~mask, -1))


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

    def __init__(self, config: DatumwiseConfig, num_outputs: int) -> None:
        super().__init__()
        self.norm = (nn.BatchNorm1d if config.head_norm == "batch" else nn.LayerNorm)(config.hidden_size)
        self.linear = nn.Linear(config.hidden_size, num_outputs)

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


class DatumwiseForSequenceClassification(DatumwisePreTrainedModel):
    _auto_class = "AutoModelForSequenceClassification"
    _keys_to_ignore_on_load_unexpected = [r"^share_head\."]  # noqa: RUF012

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        self.datumwise = DatumwiseModel(config)
        self.classifier = DatumwiseHead(config, 1)
        self.domain_classifier = DatumwiseHead(config, config.num_domains) if config.num_domains else None
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        cell_features: Tensor | None = None,
        column_features: Tensor | None = None,
        labels: Tensor | None = None,
        domain_ids: Tensor | None = None,
        domain_lambda: float = 1.0,
    ) -> DatumwiseClassifierOutput:
        """
        Args:
            labels: [rows], 1 for synthetic.
            domain_ids: [rows], each row's table. The domain head learns to name it, and the encoder, through a
                gradient reversed and scaled by `domain_lambda`, learns to hide it.
        """
        rows, _, _ = self.datumwise.encode(input_ids, attention_mask, datum_index, cell_features, column_features)
        loss, logits, domain_logits = self._classify(rows, labels, domain_ids, domain_lambda)
        return DatumwiseClassifierOutput(loss=loss, logits=logits, domain_logits=domain_logits)

    def _classify(
        self, rows: Tensor, labels: Tensor | None, domain_ids: Tensor | None, domain_lambda: float
    ) -> tuple[Tensor | None, Tensor, Tensor | None]:
        logits = self.classifier(rows)
        loss = domain_logits = None
        if labels is not None:
            loss = F.binary_cross_entropy_with_logits(logits[:, 0], labels.flatten().to(logits.dtype))
        if domain_ids is not None:
            if self.domain_classifier is None:
                raise ValueError("domain_ids need a model with num_domains above 0")
            domain_logits = self.domain_classifier(GradientReversal.apply(rows, domain_lambda))
            domain_loss = F.cross_entropy(domain_logits, domain_ids.flatten())
            loss = domain_loss if loss is None else loss + domain_loss
        return loss, logits, domain_logits


class DatumwiseForTableClassification(DatumwiseForSequenceClassification):
    """The row classifier, and a head that pools the rows of a table into a distribution over its synthetic share."""

    _SHARE_LOSS_WEIGHT = 0.2  # there are far fewer tables than rows, so this loss overfits first

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        self.share_head = DatumwiseShareHead(config)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        cell_features: Tensor | None = None,
        column_features: Tensor | None = None,
        labels: Tensor | None = None,
        domain_ids: Tensor | None = None,
        domain_lambda: float = 1.0,
        shares: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> DatumwiseClassifierOutput:
        """The rows are those of one table, or of `len(column_features)` equally long bags one after the other.

        Args:
            shares: [tables], the true synthetic shares.
            weights: [rows], how much each row counts in its table.

        Returns:
            Also `share_logits` [tables, 21], over the shares 0, 0.05, ... 1. The first class is "no synthetic row".
        """
        rows, _, _ = self.datumwise.encode(input_ids, attention_mask, datum_index, cell_features, column_features)
        loss, logits, domain_logits = self._classify(rows, labels, domain_ids, domain_lambda)
        share_logits = self.share_head(rows, logits, weights, 1 if column_features is None else len(column_features))
        if shares is not None:
            share_loss = self._SHARE_LOSS_WEIGHT * F.cross_entropy(share_logits, share_classes(shares))
            loss = share_loss if loss is None else loss + share_loss
        return DatumwiseClassifierOutput(
            loss=loss, logits=logits, share_logits=share_logits, domain_logits=domain_logits
        )
