"""What a kind of model gives the training run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import EvalPrediction, Trainer, set_seed

from datumwise.checkpoints import load_checkpoint
from datumwise.errors import DatumwiseError, one_line
from modeling_datumwise.configuration import DatumwiseConfig
from modeling_datumwise.modeling import DatumwiseForMaskedDatums, DatumwiseForSequenceClassification
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

from .recipe import Recipe
from .trainer import DetectorTrainer

Collator = Callable[[Any], dict[str, torch.Tensor]]

_SHAPE = (
    *("vocab_size", "hidden_size", "intermediate_size", "num_attention_heads"),
    *("num_datum_layers", "num_row_layers", "max_position_embeddings"),
)


class Batches(torch.utils.data.Dataset):
    """Each item is a whole batch, and a function of the seed and its number. That makes resuming and sharding exact."""

    length = 0

    def __len__(self) -> int:
        return self.length


class Task(ABC):
    label_names: tuple[str, ...]
    trainer_class: type[DetectorTrainer] = DetectorTrainer
    start: Any  # the model to go on from, if any
    compute_metrics: Callable[[EvalPrediction], dict[str, float]]
    tokenizer: DatumwiseTokenizer
    collator: Collator
    tables: dict[str, list[str]]  # the names in each part of the split
    batches: Batches
    n_rows: int  # in one pass over the training data
    validation: Any
    test: Any

    @abstractmethod
    def make_model(self) -> torch.nn.Module: ...

    @abstractmethod
    def finish(self, trainer: Trainer) -> dict[str, Any]:
        """Whatever the best model needs before it is saved. Returns what to add to its record."""


def make_config(recipe: Recipe, n_tables: int, **defaults: Any) -> DatumwiseConfig:
    if unknown := sorted(recipe.model.keys() - {option.name for option in fields(DatumwiseConfig)}):
        raise DatumwiseError(f"unknown recipe key model.{unknown[0]}")
    settings: dict[str, Any] = defaults | recipe.model | {"num_domains": n_tables if recipe.adaptation.schedule else 0}
    try:
        return DatumwiseConfig(**settings)
    except StrictDataclassError as error:
        raise DatumwiseError(f"cannot use the recipe's model section: {one_line(error)}") from error


def starting_model(recipe: Recipe) -> tuple[Any, DatumwiseTokenizer] | None:
    """The checkpoint that the recipe goes on from, without its calibration, which training makes void."""
    if not recipe.start_from:
        return None
    if recipe.model or recipe.adaptation.schedule:
        raise DatumwiseError("start_from fixes the model's shape: leave out the recipe's model and adaptation sections")
    model, tokenizer = load_checkpoint(recipe.start_from)
    kind = "base" if isinstance(model, DatumwiseForMaskedDatums) else "table" if tokenizer.cell_features else "row"
    if (kind, recipe.detector) == ("base", "row"):
        set_seed(recipe.seed)
        return _row_detector_from(model), DatumwiseTokenizer()
    if kind != recipe.detector or not (kind == "base" or model.config.is_detector):
        raise DatumwiseError(f"{recipe.start_from} is no {recipe.detector} model")
    model.config.calibration_scores = None
    return model, tokenizer


def _row_detector_from(base: DatumwiseForMaskedDatums) -> DatumwiseForSequenceClassification:
    """The paper's detector, which reads numbers by their digits, with a base model's embeddings and transformers."""
    model = DatumwiseForSequenceClassification(DatumwiseConfig(**{key: getattr(base.config, key) for key in _SHAPE}))
    model.datumwise.load_state_dict(base.datumwise.state_dict(), strict=False)
    return model
