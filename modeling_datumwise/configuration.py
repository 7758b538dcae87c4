"""The shape of a Datumwise model."""

from typing import Literal

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

FORMAT_VERSION = 3
_FORMAT_2_SPREAD = (0.5, 6)  # checkpoints of that format and before were written without a `group_spread`


@strict
class DatumwiseConfig(PreTrainedConfig):
    """The defaults are the paper's. It states no feed-forward width: ours is the usual four times `hidden_size`.

    Args:
        max_position_embeddings: the longest datum, in tokens.
        num_domains: the number of training tables that the domain head tells apart; 0 leaves the head out.
        num_cell_features: the number of statistics that come with each cell; 0 for a model that sees one row alone.
        num_datum_layers: a table model may have none, and then reads no characters.
        num_value_features, num_class_features: the numbers that a base model's tokenizer gives for each cell, and
            for each class of a masked one; 0 for a detector.
        head_gain: multiplies the classifier's logits, so that a new head learns that much faster than the encoder.
        num_priors: the number of networks whose average gives a table's share from its columns. With any, the
            classifier's head gives a row's evidence, and their odds are added to it.
        calibration_scores: the table scores of real tables that served nothing else, by stratum and size.
        origins: what the priors tell synthetic tables apart into: "fabricated", and then families of generators.
        clean_weight, odds_slope: how the priors set the odds of a table's rows. The first is added to the log odds
            of "no synthetic row", and the second then scales the log odds of a synthetic row.
        fabricated_slope, fabricated_weight: in a table's score, the log odds of its being wholly made up from nothing
            are multiplied by the first, and the second is added.
        share_levels: the quantiles of the predicted share that make its 90% interval.
        group_spread: the scale and the degrees of freedom of the Student's t by which real groups differ in their rows'
            mean log odds. Without it, no group or stretch is tested by its scores.
        format_version: the layout of the checkpoint's files.
    """

    model_type = "datumwise"
    _auto_class = "AutoConfig"
    attribute_map = {"num_hidden_layers": "num_row_layers"}  # noqa: RUF012
    keys_to_ignore_at_inference = ["pooler_output"]  # noqa: RUF012

    vocab_size: int = 258
    hidden_size: int = 192
    intermediate_size: int = 768
    num_attention_heads: int = 6
    num_datum_layers: int = 3
    num_row_layers: int = 3
    max_position_embeddings: int = 64
    num_domains: int = 0
    head_norm: Literal["batch", "layer"] = "batch"
    num_cell_features: int = 0
    num_column_features: int = 0
    num_value_features: int = 0
    num_class_features: int = 0
    head_gain: float | int = 1.0
    context_size: int = 128
    context_dropout: float | int = 0.0
    num_priors: int = 0
    prior_size: int = 32
    calibration_scores: dict[str, list[float]] | None = None
    origins: list[str] | None = None
    clean_weight: float | int = 0.0
    odds_slope: float | int = 0.5
    fabricated_slope: float | int = 1.0
    fabricated_weight: float | int = 0.0
    share_levels: list[float] | None = None
    group_spread: list[float | int] | None = None
    initializer_range: float = 0.02
    pad_token_id: int = 0
    mask_token_id: int | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: object) -> None:
        if not self.id2label and not self.num_value_features and kwargs.get("num_labels", 1) == 1:
            self.id2label = {0: "synthetic"}
        if self.format_version <= 2 and self.calibration_scores:
            self.group_spread = self.group_spread or list(_FORMAT_2_SPREAD)
        super().__post_init__(**kwargs)

    @property
    def is_detector(self) -> bool:
        """Whether the classifier's one logit tells synthetic rows from real ones."""
        return self.num_labels == 1 and self.problem_type is None and not self.num_value_features

    def validate_shape(self) -> None:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size must be a multiple of num_attention_heads")
        if self.num_row_layers < 1 or self.num_datum_layers < (0 if self.num_cell_features else 1):
            raise ValueError("each transformer needs at least one layer")
        if self.num_priors == 1:
            raise ValueError("num_priors must be 0 or at least 2, as each leaves out its own part of the tables")
        if self.num_value_features and self.num_cell_features:
            raise ValueError("a model reads either a base model's value features or a table model's statistics")

    def validate_format(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"this checkpoint has format {self.format_version}: upgrade datumwise to load it")
