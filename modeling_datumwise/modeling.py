"""The datum-wise transformer of Kindji, Fromont, Rojas-Barahona and Urvoy, from embeddings up to its heads."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import can_return_tuple

from .configuration import DatumwiseConfig
from .context import DatumwiseContext, Standardiser
from .datums import DatumCache, pack_datums, spread_out
from .encoder import DatumwiseEncoder, Trace
from .heads import DatumwiseClassifierOutput, DatumwiseHead, OutputLayer, classify
from .masked import DatumwiseMaskedHead, DatumwiseMaskedOutput
from .shares import DatumwisePrior, DatumwiseShareHead, row_odds, share_classes, split_prior
from .values import DatumwiseValues

if TYPE_CHECKING:  # `save_pretrained` copies the files that this one names, whether it imports them or not
    from .pipeline import SyntheticRowDetectionPipeline  # noqa: F401

DETECTION_TASK, FILLING_TASK = "synthetic-row-detection", "fill-cells"


class DatumwisePreTrainedModel(PreTrainedModel):
    config: DatumwiseConfig
    _auto_class: Any
    base_model_prefix = "datumwise"
    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules = ["DatumwiseLayer", "DatumwiseContext", "DatumwiseHead", "DatumwisePrior", "DatumwiseShareHead"]  # noqa: RUF012
    _keys_to_ignore_on_load_unexpected = [r"^(classifier|domain_classifier|priors|share_head|masked_head)\."]  # noqa: RUF012

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, OutputLayer):
            initialization.normal_(module.weight, std=self.config.initializer_range / module.gain**2)
            initialization.zeros_(module.bias)
            return
        super()._init_weights(module)
        if isinstance(module, Standardiser):
            initialization.zeros_(module.mean)
            initialization.ones_(module.scale)

    def save_pretrained(self, save_directory: str | Path, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        """Also names the classes and the pipeline that these weights can be loaded as, whatever they came from."""
        self.config.auto_map = {
            "AutoModel": "modeling.DatumwiseModel",
            "AutoModelForSequenceClassification": "modeling.DatumwiseForSequenceClassification",
        }
        self.config.custom_pipelines = {
            task: {"impl": f"pipeline.{name}", "pt": [self._auto_class]} for task, name in self._pipelines().items()
        }
        super().save_pretrained(save_directory, *args, **kwargs)

    def _pipelines(self) -> dict[str, str]:
        return {}

    def _trace(self, output_hidden_states: bool | None, output_attentions: bool | None) -> Trace:
        states = self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        attentions = self.config.output_attentions if output_attentions is None else output_attentions
        return Trace(() if states else None, () if attentions else None)


class DatumwiseModel(DatumwisePreTrainedModel):
    """Embeds rows of any table.

    `pooler_output` [rows, width] is each row's CLS-Target. `last_hidden_state` [rows, columns, width] holds each cell's
    CLS-Datum, with its value or its statistics added, and zeros for padding. `hidden_states` and `attentions` are the
    row transformer's, whose sequence is the CLS-Target and then the cells.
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
        self.values = DatumwiseValues(config) if config.num_value_features else None
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        cell_features: Tensor | None = None,
        column_features: Tensor | None = None,
        *,
        value_features: Tensor | None = None,
        datum_keys: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        datum_cache: DatumCache | None = None,
        output_cells: bool = True,
    ) -> BaseModelOutputWithPooling:
        """
        Args:
            inputs_embeds: in place of `input_ids`, their character embeddings.
            datum_cache: spares encoding the datums of earlier calls again, where no gradients are needed.
            output_cells: without it, `last_hidden_state` has a width of 0.
        """
        datums, index = self._embed_datums(input_ids, inputs_embeds, attention_mask, datum_index, datum_cache)
        cells: Any = datums
        if self.context is not None or self.values is not None:
            present = index >= 0
            if self.values is not None:
                if value_features is None or datum_keys is None:
                    raise ValueError("a base model needs the value_features and datum_keys that its tokenizer gives")
                cells = self.values(datums, index[present], value_features[present], datum_keys[present])
            elif self.context is not None:
                if cell_features is None or column_features is None:
                    raise ValueError("a table model needs the cell_features and column_features of its tokenizer")
                cells = self.context(cell_features, column_features.flatten(0, -3), present)
                cells = cells if datums is None else cells + F.embedding(index[present], datums)
            index = spread_out(torch.arange(len(cells), device=cells.device), present)
        inputs = torch.cat([self.target_embedding(index.new_zeros(1)).to(cells.dtype), cells])
        places = F.pad(torch.where(index < 0, -1, index + 1), (1, 0))  # no positions: order cannot matter
        trace = self._trace(output_hidden_states, output_attentions)
        rows = self.row_encoder(inputs, places, trace)
        cells = F.pad(cells, (0, 0, 0, 1))[index] if output_cells else cells.new_empty(*index.shape, 0)
        return BaseModelOutputWithPooling(last_hidden_state=cells, pooler_output=rows, **vars(trace))

    def _embed_datums(
        self,
        input_ids: Any,
        inputs_embeds: Tensor | None,
        attention_mask: Tensor | None,
        index: Tensor | None,
        cache: DatumCache | None,
    ) -> tuple[Tensor | None, Tensor]:
        """The embeddings of the distinct datums, if the model reads characters, and each cell's place among them."""
        if (input_ids is None) == (inputs_embeds is None):
            raise ValueError("pass either input_ids or inputs_embeds")
        if inputs_embeds is not None:
            mask = (torch.ones_like(inputs_embeds[..., 0]) if attention_mask is None else attention_mask).bool()
            inputs = inputs_embeds[mask] + self.position_embeddings((mask.cumsum(-1) - 1)[mask])
            tokens = spread_out(torch.arange(len(inputs), device=mask.device), mask)
            if index is None:
                tokens = tokens[mask.any(2)]
                index = spread_out(torch.arange(len(tokens), device=mask.device), mask.any(2))
            return self.datum_encoder(inputs, tokens), index
        mask = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask.bool()
        if index is None:
            input_ids, mask, index = pack_datums(input_ids, mask)
        if not self.config.num_datum_layers:
            return None, index
        if cache is None or torch.is_grad_enabled():
            return self.encode_characters(input_ids, mask), index
        return cache.read(input_ids, mask, self.encode_characters), index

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


class DatumwiseForMaskedDatums(DatumwisePreTrainedModel):
    """Guesses the value of the one masked cell in each row, among the classes of its column."""

    _auto_class = "AutoModelForMaskedLM"

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        if not config.num_value_features or not config.num_class_features:
            raise ValueError("the masked head needs a base model, such as datumwise-base")
        self.datumwise = DatumwiseModel(config)
        self.masked_head = DatumwiseMaskedHead(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        *,
        value_features: Tensor | None = None,
        datum_keys: Tensor | None = None,
        class_features: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> DatumwiseMaskedOutput:
        """
        Args:
            class_features: [rows, classes, features], from the tokenizer's `mask`.
            labels: [rows], the class of the masked value, or -100 where it is unknown.
        """
        if class_features is None:
            raise ValueError("the masked head needs a masked column: call the tokenizer with context= and mask=")
        encoded = self.datumwise(
            *(input_ids, attention_mask, datum_index),
            value_features=value_features,
            datum_keys=datum_keys,
            output_hidden_states=output_hidden_states,
            output_attentions=output_attentions,
            return_dict=True,
        )
        masked = input_ids.eq(self.config.mask_token_id or -1).any(-1)
        masked = masked if datum_index is None else F.pad(masked, (0, 1))[datum_index]
        cells = (encoded.last_hidden_state * masked[..., None]).sum(1).to(encoded.last_hidden_state.dtype)
        logits = self.masked_head(encoded.pooler_output, cells, class_features)
        loss = None
        if labels is not None:  # 0, and not NaN, for a batch without a known value
            loss = F.cross_entropy(logits, labels, reduction="sum") / (labels >= 0).sum().clamp(min=1)
        return DatumwiseMaskedOutput(loss=loss, logits=logits, pooler_output=encoded.pooler_output, **_traced(encoded))

    def _pipelines(self) -> dict[str, str]:
        return {FILLING_TASK: "CellFillingPipeline"}


def _traced(encoded: BaseModelOutputWithPooling) -> dict[str, Any]:
    return {"hidden_states": encoded.hidden_states, "attentions": encoded.attentions}


class DatumwiseForSequenceClassification(DatumwisePreTrainedModel):
    """A detector of synthetic rows, or with `num_labels` or a `problem_type`, any classifier or regressor of rows."""

    _auto_class = "AutoModelForSequenceClassification"

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        self.datumwise = DatumwiseModel(config)
        head = config.hidden_size, config.head_norm
        self.classifier = DatumwiseHead(*head, config.num_labels or 1, config.head_gain)
        self.domain_classifier = DatumwiseHead(*head, config.num_domains) if config.num_domains else None
        self.priors = nn.ModuleList(DatumwisePrior(config) for _ in range(config.num_priors * config.is_detector))
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        datum_index: Tensor | None = None,
        cell_features: Tensor | None = None,
        column_features: Tensor | None = None,
        labels: Tensor | None = None,
        domain_ids: Tensor | None = None,
        domain_lambda: float = 1.0,
        *,
        value_features: Tensor | None = None,
        datum_keys: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        datum_cache: DatumCache | None = None,
    ) -> DatumwiseClassifierOutput:
        """
        Args:
            labels: [rows]. For a detector, 1 is synthetic.
            domain_ids: [rows], each row's table. The domain head learns to name it, and the encoder, through a
                gradient reversed and scaled by `domain_lambda`, learns to hide it.
            datum_cache: spares encoding the datums of earlier calls again.
        """
        encoded = self.datumwise(
            *(input_ids, attention_mask, datum_index, cell_features, column_features),
            value_features=value_features,
            datum_keys=datum_keys,
            inputs_embeds=inputs_embeds,
            output_hidden_states=output_hidden_states,
            output_attentions=output_attentions,
            datum_cache=datum_cache,
            output_cells=False,
            return_dict=True,
        )
        prior, _ = self._prior(column_features, input_ids, attention_mask, datum_index)
        odds = None if prior is None else row_odds(prior, self.config)
        logits = _add_odds(self.classifier(encoded.pooler_output), odds)
        return self._classify(encoded, logits, labels, domain_ids, domain_lambda)

    def _classify(
        self, encoded: Any, logits: Tensor, labels: Tensor | None, domain_ids: Tensor | None, domain_lambda: float
    ) -> DatumwiseClassifierOutput:
        problem_type: str | None = self.config.problem_type
        if problem_type is None and labels is not None and not self.config.is_detector:  # as Transformers infers it
            classes = "multi_label_classification" if labels.is_floating_point() else "single_label_classification"
            problem_type = "regression" if self.config.num_labels == 1 else classes
        domain = self.domain_classifier, domain_ids, domain_lambda
        return replace(classify(encoded.pooler_output, logits, labels, *domain, problem_type), **_traced(encoded))

    def _prior(
        self, column_features: Tensor | None, input_ids: Any, mask: Tensor | None, index: Tensor | None
    ) -> tuple[Tensor | None, Tensor | None]:
        """The priors' average, as log probabilities of the shares, [tables, 21], and of the origins."""
        if column_features is None or not self.priors:
            return None, None
        column_features = column_features.flatten(0, -3)
        cells = (input_ids if mask is None else mask).bool().any(2) if index is None else index >= 0
        present = cells.unflatten(0, (len(column_features), -1)).any(1)
        columns, widths = column_features[present].to(self.dtype), present.sum(1)
        with torch.autocast(columns.device.type, enabled=False):
            shares, origins = split_prior(torch.stack([prior(columns, widths) for prior in self.priors]).mean(0))
        return shares, origins if self.config.origins else None

    def _pipelines(self) -> dict[str, str]:
        return {DETECTION_TASK: "SyntheticRowDetectionPipeline"} if self.config.is_detector else {}


def _add_odds(evidence: Tensor, odds: Tensor | None) -> Tensor:
    """[rows, 1] and [tables] -> [rows, 1]"""
    return evidence if odds is None else (evidence.view(len(odds), -1) + odds[:, None].to(evidence.dtype)).view(-1, 1)


class DatumwiseForTableClassification(DatumwiseForSequenceClassification):
    """The row classifier, and a head that pools the rows of a table into a distribution over its synthetic share."""

    _SHARE_LOSS_WEIGHT = 0.2  # there are far fewer tables than rows, so this loss overfits first

    def __init__(self, config: DatumwiseConfig) -> None:
        super().__init__(config)
        if config.is_detector:
            self.share_head = DatumwiseShareHead(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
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
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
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
            A model with `origins` gives `origin_logits` [tables, origins] too. Collated rows, each of which brings its
            own `column_features`, make no table and get neither.
        """
        encoded = self.datumwise(
            *(input_ids, attention_mask, datum_index, cell_features, column_features),
            inputs_embeds=inputs_embeds,
            output_hidden_states=output_hidden_states,
            output_attentions=output_attentions,
            datum_cache=datum_cache,
            output_cells=False,
            return_dict=True,
        )
        rows = encoded.pooler_output
        evidence = self.classifier(rows)
        prior, origin_logits = self._prior(column_features, input_ids, attention_mask, datum_index)
        logits = _add_odds(evidence, row_odds(prior, self.config) if odds is None and prior is not None else odds)
        output = self._classify(encoded, logits, labels, domain_ids, domain_lambda)
        if not self.config.is_detector or (column_features is not None and column_features.ndim > 3):
            return output
        with torch.autocast(rows.device.type, enabled=False):
            pooled = self.share_head.pool(
                rows, evidence, weights, 1 if column_features is None else len(column_features)
            )
            share_logits = self.share_head(pooled, prior)
        loss = output.loss
        if shares is not None:
            share_loss = self._SHARE_LOSS_WEIGHT * F.cross_entropy(share_logits, share_classes(shares))
            loss = share_loss if loss is None else loss + share_loss
        return replace(output, loss=loss, share_logits=share_logits, origin_logits=origin_logits)
