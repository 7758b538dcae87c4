"""Training a row model on the rows of a corpus."""

import string
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from datasets import Dataset, DatasetDict
from transformers import Trainer

from datumwise.corpus.dataset import load_corpus, split_corpus, table_names
from modeling_datumwise.modeling import DatumwiseForSequenceClassification
from tokenization_datumwise.canonical import NUMBER, number_text, significant_digits
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

from .metrics import row_metrics
from .pruning import prune
from .recipe import Recipe
from .task import Batches, Collator, Task, make_config, starting_model

Record = Mapping[str, Any]

_PRUNING_ROWS = 6400
_WORTH_PRUNING = 8 * _PRUNING_ROWS  # after a shorter run, pruning would take as long as training


class RowTask(Task):
    label_names = ("labels",)
    compute_metrics = staticmethod(row_metrics)

    def __init__(self, recipe: Recipe, parts: DatasetDict | None = None, inputs: Collator | None = None) -> None:
        """`parts` stand in for the split of the recipe's corpus, and `inputs` for the tokenizer."""
        self.recipe, options = recipe, recipe.corpus
        if parts is None:
            corpus = load_corpus(
                *options.folders, tracks=options.tracks, rows_per_table=options.rows_per_table, seed=recipe.seed
            )
            share = options.validation_share
            parts = split_corpus(corpus, options.fold, siblings=options.siblings, validation_share=share)
        self.tables = {part: table_names(rows) for part, rows in parts.items()}
        self.start, self.tokenizer = starting_model(recipe) or (None, DatumwiseTokenizer())
        self.collator = RowCollator(inputs or partial(tokenize, self.tokenizer))
        self.batches, self.n_rows = RowBatches(parts["train"], self.collator, recipe), len(parts["train"])
        self.validation, self.test = parts["validation"], parts.get("test")
        if options.validation_rows and options.validation_rows < len(self.validation):
            # Evenly spaced rows keep the balance of tables and labels.
            spaced = np.linspace(0, len(self.validation) - 1, options.validation_rows, dtype=int)
            self.validation = self.validation.select(spaced)

    def make_model(self) -> Any:
        return self.start or DatumwiseForSequenceClassification(make_config(self.recipe, len(self.tables["train"])))

    def finish(self, trainer: Trainer) -> dict[str, Any]:
        rows = self.recipe.batches.rows
        if len(self.batches) * rows < _WORTH_PRUNING:
            return {}
        model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval()
        return {"pruning": prune(model, [self.batches[number] for number in range(max(2, _PRUNING_ROWS // rows))])}


class RowCollator:
    """Corpus records -> a model's inputs, with their labels."""

    def __init__(self, inputs: Collator) -> None:
        self.inputs = inputs

    def __call__(self, records: Sequence[Record]) -> dict[str, torch.Tensor]:
        return {**self.inputs(records), "labels": torch.tensor([record["label"] for record in records])}


def tokenize(tokenizer: DatumwiseTokenizer, records: Sequence[Record], *, packed: bool = True) -> Any:
    rows = [list(zip(record["names"], record["values"], strict=True)) for record in records]
    return tokenizer(rows, ignore=(), packed=packed, return_tensors="pt")


class RowBatches(Batches):
    """A run of mixed-table batches, in which every row comes once before any comes again.

    A batch holds a few groups of rows, each from one table and half real. The groups share datums, which are then
    encoded once, and the mix keeps batch norm from subtracting what one table has in common.
    """

    def __init__(self, corpus: Dataset, collator: Collator, recipe: Recipe) -> None:
        self.corpus, self.collator = corpus, collator
        self.options, self.seed, self.with_domains = recipe.batches, recipe.seed, bool(recipe.adaptation.schedule)
        keys = corpus.select_columns(["table", "label"]).to_pandas()
        self.domains, _ = pd.factorize(keys["table"], sort=True)
        self.strata = list(keys.groupby(["table", "label"]).indices.values())  # real, then synthetic, for each table
        self.half = self.options.rows // self.options.tables // 2
        self.lap, self.groups = 0, self._deal(0)

    def __getitem__(self, number: int) -> dict[str, torch.Tensor]:
        groups = list(map(self._group, range(number * self.options.tables, (number + 1) * self.options.tables)))
        rng = np.random.default_rng([self.seed, 1, number])
        inputs = self.collator([record for rows in groups for record in self._vary(self.corpus[rows], rng)])
        if self.with_domains:
            inputs["domain_ids"] = torch.from_numpy(self.domains[np.concatenate(groups)])
        return inputs

    def _group(self, place: int) -> np.ndarray:
        lap, place = divmod(place, len(self.groups))
        if lap != self.lap:
            self.lap, self.groups = lap, self._deal(lap)
        return self.groups[place]

    def _deal(self, lap: int) -> np.ndarray:
        """One pass over the corpus, [groups, rows]. A table's last group is filled up with its first rows."""
        rng = np.random.default_rng([self.seed, 0, lap])
        halves = [np.resize(rng.permutation(rows), (-(-len(rows) // self.half), self.half)) for rows in self.strata]
        return rng.permutation(np.vstack([np.hstack(pair) for pair in zip(halves[::2], halves[1::2], strict=True)]))

    def _vary(self, group: Record, rng: np.random.Generator) -> list[Record]:
        """Drop and rename columns, alike for the real and the synthetic rows, so that a table is hard to recognise."""
        names = group["names"][0]
        dropped = int(rng.uniform(0, self.options.drop_columns) * len(names))
        kept = np.sort(rng.permutation(len(names))[: max(1, len(names) - dropped)])
        names = [random_name(rng) for _ in names] if rng.random() < self.options.rename_columns else names
        columns = [[values[i] for values in group["values"]] for i in kept]
        if rng.random() < self.options.rescale_columns:
            columns = _rescaled(columns, group["label"], rng)
        fields = {**group, "names": [[names[i] for i in kept]] * len(columns[0]), "values": zip(*columns, strict=True)}
        return [dict(zip(fields, record, strict=True)) for record in zip(*fields.values(), strict=True)]


def _rescaled(columns: list[list[str]], labels: list[int], rng: np.random.Generator) -> list[list[str]]:
    """The rows as they would be if their table held computed numbers, so that many digits alone accuse nobody.

    Real values get the precision at which that table is stored. Generated ones keep their generator's, of a float or a
    double, except in columns that repeat values, which generators reproduce.
    """
    stored, share = rng.choice([".4g", ".5g", ".6g", ".4f", ".6f", "float", "float", ".15g"]), rng.uniform(0.3, 1.5)
    longest = [
        max(map(significant_digits, filter(NUMBER.fullmatch, row)), default=0) for row in zip(*columns, strict=True)
    ]
    generated = ["float" if 6 < digits < 10 else ".15g" for digits in longest]

    def write(number: float, style: str) -> str:
        return number_text(float(np.float32(number) if style == "float" else format(number, style)))

    result = []
    for cells in columns:
        numbers = [float(cell) for cell in cells if NUMBER.fullmatch(cell)]
        if len(set(numbers)) > 2 and rng.random() < share:
            centre, scale = np.mean(numbers) * (rng.random() < 0.4), 10 ** rng.uniform(-1.5, 1.5) / np.std(numbers)
            cells = [
                write((float(cell) - centre) * scale, own if label and cells.count(cell) == 1 else stored)
                if NUMBER.fullmatch(cell)
                else cell
                for cell, label, own in zip(cells, labels, generated, strict=True)
            ]
        result.append(cells)
    return result


def random_name(rng: np.random.Generator) -> str:
    length = int(min(24, rng.geometric(0.15)))
    name = "".join(rng.choice(list(string.ascii_lowercase + "___.- "), length))
    return name + str(rng.integers(100)) if rng.random() < 0.25 else name
