"""Pretraining a base model on real tables: it guesses masked datums, and embeds rows for a linear probe."""

from collections import Counter
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor
from torch.nn import functional as F
from transformers import EvalPrediction, Trainer

from datumwise.corpus.folder import REAL, list_corpus, read_corpus_file, read_sources
from datumwise.corpus.folds import split_tables, table_sources
from datumwise.errors import DatumwiseError
from modeling_datumwise.modeling import DatumwiseForMaskedDatums
from tokenization_datumwise.hints import NUM_CLASS_FEATURES
from tokenization_datumwise.tokenizer import DatumwiseTokenizer
from tokenization_datumwise.value_profile import NUM_VALUE_FEATURES, ValueProfile

from .episodes import Episodes, task_columns
from .recipe import Recipe
from .task import Task, make_config, starting_model
from .trainer import DetectorTrainer

_LOSSES = ("masked_loss", "withheld_loss", "shown_loss")
_INTERCEPT = 4.0  # its prior variance, for targets whose own is 1
_VALIDATION_BATCHES = 16


def probe_error(embeddings: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """The leave-one-out squared error of a ridge regression in each group, as a share of the targets' variance.

    Args:
        embeddings: [groups, rows, width], each of length 1.
        targets: [groups, rows, targets].
    """
    kernel = embeddings @ embeddings.mT + _INTERCEPT + ridge * torch.eye(targets.shape[1], device=targets.device)
    inverse = torch.linalg.inv_ex(kernel).inverse
    residuals = inverse @ targets / inverse.diagonal(dim1=1, dim2=2)[..., None]
    return residuals.square().sum() / targets.square().sum().clamp(min=1)


class PretrainingTrainer(DetectorTrainer):
    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, *args: Any, **kwargs: Any) -> Any:
        options, inputs = self.recipe.pretraining, dict(inputs)
        withheld, shown = inputs.pop("withheld"), inputs.pop("shown")
        output = model(**inputs)
        with torch.autocast(withheld.device.type, enabled=False):
            rows = output.pooler_output.float().unflatten(0, withheld.shape[:2])
            rows = F.normalize(rows - rows.mean(2, keepdim=True), dim=2)  # as the norm of a classifier's head does
            errors = probe_error(rows, withheld, options.ridge), probe_error(rows, shown, options.shown_ridge)
        loss = options.masked_weight * output.loss + errors[0] + options.shown_weight * errors[1]
        return (loss, torch.stack([output.loss, *errors])) if return_outputs else loss

    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        with torch.no_grad():
            loss, parts = self.compute_loss(model, self._prepare_inputs(inputs), True)
        return loss, parts[None], parts[None]


def _mean_losses(prediction: EvalPrediction) -> dict[str, float]:
    return dict(zip(_LOSSES, np.mean(prediction.predictions, 0).tolist(), strict=True))


class PretrainingTask(Task):
    label_names = ("labels",)
    trainer_class = PretrainingTrainer
    compute_metrics = staticmethod(_mean_losses)

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, options = recipe, recipe.corpus
        self.start, self.tokenizer = starting_model(recipe) or (None, DatumwiseTokenizer(reads_values=True))
        size = recipe.batches.rows // recipe.batches.tables
        profiles = {
            name: profile
            for name, profile in read_profiles(options.folders, recipe.bags.jobs).items()
            if profile.sample.n_rows >= size and len(task_columns(profile)) > 1
        }
        if len(profiles) < 2:
            raise DatumwiseError(f"pretraining needs 2 tables with {size} rows and 2 columns that vary")
        groups = {name: group for each in options.folders for name, group in read_sources(each).group.dropna().items()}
        sources = table_sources(profiles, options.siblings, groups)
        self.tables = split_tables(
            profiles, None, siblings=options.siblings, groups=groups, validation_share=options.validation_share
        )
        siblings = Counter(sources.values())

        def episodes(names: list[str]) -> Episodes:
            weights = [siblings[sources[name]] ** -0.5 for name in names]  # tables of one source repeat each other
            return Episodes([profiles[name] for name in names], weights, self.tokenizer, recipe)

        self.batches, self.validation = episodes(self.tables["train"]), episodes(self.tables["validation"])
        rows = options.validation_rows
        self.validation.length = max(1, rows // recipe.batches.rows) if rows else _VALIDATION_BATCHES
        self.n_rows = sum(profiles[name].sample.n_rows for name in self.tables["train"])
        self.collator, self.test = itemgetter(0), None

    def make_model(self) -> Any:
        return self.start or DatumwiseForMaskedDatums(make_config(self.recipe, 0, **base_settings(self.tokenizer)))

    def finish(self, trainer: Trainer) -> dict[str, Any]:
        return {}


def base_settings(tokenizer: DatumwiseTokenizer) -> dict[str, Any]:
    """What a base model's config must share with its tokenizer, and a head that works on batches of any size."""
    return {
        "vocab_size": len(tokenizer),
        "mask_token_id": tokenizer.mask_token_id,
        "num_value_features": NUM_VALUE_FEATURES,
        "num_class_features": NUM_CLASS_FEATURES,
        "head_norm": "layer",
    }


def read_profiles(folders: list[str], jobs: int) -> dict[str, ValueProfile]:
    """Of the real tables alone."""
    paths = {name: files[REAL] for folder in folders for name, files in list_corpus(folder).items()}
    return dict(zip(paths, Parallel(jobs)(map(delayed(_read_profile), paths.values())), strict=True))


def _read_profile(path: Path) -> ValueProfile:
    table = read_corpus_file(path)
    if table.blank_rows().all():
        raise DatumwiseError(f"{path} has no values")
    return ValueProfile(table)
