"""The datum-wise transformer of Kindji, Fromont, Rojas-Barahona and Urvoy, from embeddings up to its heads."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutputWithPooling

from .configuration import DatumwiseConfig
from .context import DatumwiseContext, Standardiser
from .datums import DatumCache, pack_datums, spread_out
from .encoder import DatumwiseEncoder
from .heads import DatumwiseClassifierOutput, DatumwiseHead, classify
from .shares import DatumwisePrior, DatumwiseShareHead, row_odds, share_classes, split_prior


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
        datum_cache: DatumCache | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The embeddings of the rows and of their distinct cells, and each cell's place among the latter."""
        mask = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask.bool()
        if datum_index is None:
            input_ids, mask, datum_index = pack_datums(input_ids, mask)
        datums = None
        if self.config.num_datum_layers:
            encode = self.encode_characters
            datums = datum_cache.read(input_ids, mask, encode) if datum_cache else encode(input_ids, mask)
        cells: Any = datums
        if self.context is not None:
            if cell_features is None or column_features is None:
                raise ValueError("a table model needs the cell_features and column_features that its tokenizer gives")
            present = datum_index >= 0
            cells = self.context(cell_features, column_features, present)
            if datums is not None:
                cells = cells + F.embedding(datum_index[present], datums)
            datum_index = spread_out(torch.arange(len(cells), device=cells.device), present)
        inputs = torch.cat([self.target_embedding.weight.to(cells.dtype), cells])
        index = F.pad(torch.where(datum_index < 0, -1, datum_index + 1), (1, 0))  # no positions: order cannot matter
        return self.row_encoder(inputs, index), cells, datum_index

    def encode_characters(self, input_ids: Tensor, mask: Tensor) -> Tensor:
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


class DatumwiseForSequenceClassification(DatumwisePreTrainedModel):
    _auto_class = "AutoModelForSequenceClassification"
    _keys_to_ignore_on_load_unexpected = [r"^share_head\."]  # noqa: RUF012

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        self.datumwise = DatumwiseModel(config)
        head = config.hidden_size, config.head_norm
        self.classifier = DatumwiseHead(*head, 1)
        self.domain_classifier = DatumwiseHead(*head, config.num_domains) if config.num_domains else None
        self.priors = nn.ModuleList(DatumwisePrior(config) for _ in range(config.num_priors))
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
        *,
        datum_cache: DatumCache | None = None,
    ) -> DatumwiseClassifierOutput:
        """
        Args:
            labels: [rows], 1 for synthetic.
            domain_ids: [rows], each row's table. The domain head learns to name it, and the encoder, through a
                gradient reversed and scaled by `domain_lambda`, learns to hide it.
            datum_cache: spares encoding the datums of earlier calls again.
        """
        inputs = input_ids, attention_mask, datum_index, cell_features, column_features
        rows, _, index = self.datumwise.encode(*inputs, datum_cache)
        prior, _ = self._prior(column_features, index)
        logits = _add_odds(self.classifier(rows), None if prior is None else row_odds(prior, self.config))
        return classify(rows, logits, labels, self.domain_classifier, domain_ids, domain_lambda)

    def _prior(self, column_features: Tensor | None, datum_index: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """The priors' average, as log probabilities of the shares, [tables, 21], and of the origins."""
        if column_features is None or not self.priors:
            return None, None
        present = (datum_index >= 0).unflatten(0, (len(column_features), -1)).any(1)
        columns, widths = column_features[present].to(self.dtype), present.sum(1)
        with torch.autocast(columns.device.type, enabled=False):
            shares, origins = split_prior(torch.stack([prior(columns, widths) for prior in self.priors]).mean(0))
        return shares, origins if self.config.origins else None


def _add_odds(evidence: Tensor, odds: Tensor | None) -> Tensor:
    """[rows, 1] and [tables] -> [rows, 1]"""
    return evidence if odds is None else (evidence.view(len(odds), -1) + odds[:, None].to(evidence.dtype)).view(-1, 1)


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
        odds: Tensor | None = None,
        *,
        datum_cache: DatumCache | None = None,
    ) -> DatumwiseClassifierOutput:
        """The rows are those of one table, or of `len(column_features)` equally long bags one after the other.

        Args:
            shares: [tables], the true synthetic shares.
            weights: [rows], how much each row counts in its table.
            odds: [tables], the log odds of a synthetic row, in place of the prior's. Trained on the true ones, the
                row logits gain nothing from knowing a table by heart, and learn what sets rows apart within it.

        Returns:
            Also `share_logits` [tables, 21], over the shares 0, 0.05, ... 1. The first class is "no synthetic row".
            A model with `origins` gives `origin_logits` [tables, origins] too.
        """
        inputs = input_ids, attention_mask, datum_index, cell_features, column_features
        rows, _, index = self.datumwise.encode(*inputs, datum_cache)
        evidence, (prior, origin_logits) = self.classifier(rows), self._prior(column_features, index)
        logits = _add_odds(evidence, row_odds(prior, self.config) if odds is None and prior is not None else odds)
        output = classify(rows, logits, labels, self.domain_classifier, domain_ids, domain_lambda)
        with torch.autocast(rows.device.type, enabled=False):
            pooled = self.share_head.pool(
                rows, evidence, weights, 1 if column_features is None else len(column_features)
            )
            share_logits = self.share_head(pooled, prior)
        loss = output.loss
        if shares is not None:
            share_loss = self._SHARE_LOSS_WEIGHT * F.cross_entropy(share_logits, share_classes(shares))
            loss = share_loss if loss is None else loss + share_loss
        return DatumwiseClassifierOutput(
            loss=loss,
            logits=logits,
            share_logits=share_logits,
            domain_logits=output.domain_logits,
            origin_logits=origin_logits,
        )
