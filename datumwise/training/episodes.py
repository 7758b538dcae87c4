"""The batches that a base model learns from: groups of one table's rows, each with tasks made of its own columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from tokenization_datumwise.collation import stack_padded
from tokenization_datumwise.hints import NUM_CLASS_FEATURES
from tokenization_datumwise.tokenizer import DatumwiseTokenizer
from tokenization_datumwise.value_profile import MAX_CLASSES, NO_CLASS, ColumnProfile, ValueProfile

from .recipe import Recipe
from .rows import random_name
from .task import Batches

_GROUP_FACTORS = (1, 1, 2, 4)  # batches take turns to have fewer groups of this many times the rows
_MAX_COLUMNS = 40
_TARGETS = 8  # of each kind, in a group
_LEAST_SHARE = 0.05  # a text column with no value this common names its rows, and makes no task
_MAX_TARGET = 4  # standard deviations


def task_columns(profile: ValueProfile) -> list[str]:
    """The columns that are worth predicting."""
    return [
        label
        for label, column in profile.columns.items()
        if len(column.class_shares) > 1 and (column.ordered or column.class_shares[0] >= _LEAST_SHARE)
    ]


class Episodes(Batches):
    """Each group has some columns withheld, and may have one masked.

    Beside the model's inputs, a batch holds `withheld` and `shown`, [groups, rows, targets]: standardised values of
    columns that the model does not see and of ones that it does, for a linear probe to predict. Unused targets are 0.
    """

    def __init__(
        self, profiles: Sequence[ValueProfile], weights: Sequence[float], tokenizer: DatumwiseTokenizer, recipe: Recipe
    ) -> None:
        self.profiles, self.weights, self.tokenizer, self.recipe = profiles, np.array(weights), tokenizer, recipe
        self.sizes = np.array([profile.sample.n_rows for profile in profiles])

    def __getitem__(self, number: int) -> dict[str, torch.Tensor]:
        rng, options = np.random.default_rng([self.recipe.seed, number]), self.recipe.batches
        size = options.rows // options.tables
        factor = _GROUP_FACTORS[number % len(_GROUP_FACTORS)]
        if options.tables % factor == 0 and size * factor <= self.sizes.max():
            size *= factor
        chances = self.weights * (self.sizes >= size)
        tables = rng.choice(len(chances), options.rows // size, p=chances / chances.sum())
        return _join([self._group(self.profiles[table], size, rng) for table in tables.tolist()])

    def _group(self, profile: ValueProfile, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        options, chosen = self.recipe.pretraining, rng.permutation(profile.sample.n_rows)[:size]
        tasks = [str(label) for label in rng.permutation(np.array(task_columns(profile), object))]
        withheld = tasks[: 1 + rng.integers(np.clip(len(tasks) // 4, 1, _TARGETS))]
        rest = [label for label in profile.columns if label not in withheld]
        kept = round(len(rest) * (1 - rng.uniform(0, self.recipe.batches.drop_columns)))
        labels = [rest[place] for place in rng.permutation(len(rest))[: np.clip(kept, 1, _MAX_COLUMNS)]]
        shown = [label for label in tasks if label in labels]

        context = profile if rng.random() >= options.without_profile else None
        mask = shown.pop() if context and shown and rng.random() < options.masked else None
        rows = profile.sample.select(labels).take(chosen)
        if rng.random() < self.recipe.batches.rename_columns:
            rows = replace(rows, columns=[replace(column, name=random_name(rng)) for column in rows.columns])
        group = dict(self.tokenizer(rows, context=context, mask=mask, packed=True, return_tensors="np"))
        group["datum_keys"] ^= rng.integers(2**31)  # so that no table is known by its keys
        group.setdefault("class_features", np.zeros((size, MAX_CLASSES, NUM_CLASS_FEATURES), np.float32))
        group.setdefault("labels", np.full(size, NO_CLASS))
        for name, columns in ("withheld", np.resize(np.array(withheld, object), _TARGETS)), ("shown", shown[:_TARGETS]):
            group[name] = np.zeros((size, _TARGETS), np.float32)
            for place, label in enumerate(columns):
                as_class = name == "withheld" and rng.random() < 0.5
                group[name][:, place] = _target(profile.columns[label], chosen, rng, as_class=as_class)
        return group


def _target(column: ColumnProfile, rows: np.ndarray, rng: np.random.Generator, *, as_class: bool) -> np.ndarray:
    """The column's numbers, or whether each is above a random one, or whether each text is a random one."""
    classes = column.sample_classes[rows]
    drawn = rng.choice(len(column.class_shares), p=column.class_shares)
    if not column.ordered:
        values = classes == drawn
    elif as_class:
        values = classes >= max(1, drawn)
    else:
        values = column.z(np.nan_to_num(column.column.quantities[column.column.codes[rows]]))
    known = values[classes >= 0]
    if not len(known) or known.std() < 1e-6:
        return np.zeros(len(rows))
    return ((values - known.mean()) / known.std()).clip(-_MAX_TARGET, _MAX_TARGET) * (classes >= 0)


def _join(groups: list[dict[str, np.ndarray]]) -> dict[str, torch.Tensor]:
    """Packed groups as one packed batch."""
    counts = np.array([len(group["input_ids"]) for group in groups])
    places = [group["datum_index"] + start for group, start in zip(groups, counts.cumsum() - counts, strict=True)]
    batch: dict[str, Any] = {name: stack_padded([group[name] for group in groups]) for name in groups[0]}
    batch["datum_index"] = stack_padded(places, -1)
    is_datum = np.arange(counts.max()) < counts[:, None]
    for name, array in batch.items():
        if name in ("input_ids", "attention_mask"):
            batch[name] = array[is_datum]
        elif name not in ("withheld", "shown"):
            batch[name] = array.reshape(-1, *array.shape[2:])
    return {name: torch.from_numpy(array) for name, array in batch.items()}
