"""Training a table model on bags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import Trainer

from datumwise.corpus.folder import list_corpus
from datumwise.corpus.folds import split_tables
from datumwise.errors import DatumwiseError
from datumwise.modeling_datumwise import DatumwiseForTableClassification

from .bags import Bag, draw_bags, table_tokenizer
from .calibration import calibration_scores, lock_away
from .heads import embed_rows, refit_heads
from .metrics import table_metrics
from .recipe import Recipe
from .task import Batches, Task, make_config


class TableTask(Task):
    label_names = ("labels", "shares")
    compute_metrics = staticmethod(table_metrics)

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, corpus, options = recipe, recipe.corpus, recipe.bags
        folders = [list_corpus(folder) for folder in corpus.folders]
        self.locked, free = lock_away(folders, options.calibration_tables, corpus.siblings)
        parts = split_tables(free, corpus.fold, siblings=corpus.siblings, validation_share=corpus.validation_share)
        self.tables = parts | {"calibration": sorted(self.locked)}

        def bags(part: str, rows: int, rounds: int = 1) -> list[Bag]:
            tables = [(name, folder[name]) for folder in folders for name in parts[part] if name in folder]
            return [bag for seed in range(rounds) for bag in draw_bags(tables, options, rows, seed)]

        drawn = bags("train", options.rows, options.rounds)
        self.train = [bag for bag in drawn if set(options.without).isdisjoint(bag.generators)]
        self.validation, self.test = bags("validation", options.validation_rows), bags("test", options.validation_rows)
        if not self.train or len({(bag.share > 0) + (bag.share == 1) for bag in self.validation}) < 3:
            raise DatumwiseError("the corpus gives too few bags: a table needs 50 distinct rows and generated twins")
        self.tokenizer, self.collator = table_tokenizer(), collate_bags
        self.batches, self.n_rows = BagBatches(self.train, recipe, parts["train"]), len(self.train) * options.rows

    def make_model(self) -> DatumwiseForTableClassification:
        sizes = {
            "num_cell_features": len(self.tokenizer.cell_features),
            "num_column_features": len(self.tokenizer.column_features),
        }
        config = make_config(self.recipe, len(self.tables["train"]), head_norm="layer", **sizes)
        model = DatumwiseForTableClassification(config)
        if context := model.datumwise.context:
            some = self.train[:: 1 + len(self.train) // 4000]
            context.cell_input.fit(torch.tensor(np.vstack([bag.cell_features[-1] for bag in some])).float())
            context.column_input.fit(torch.tensor(np.vstack([bag.column_features for bag in some])))
        return model

    def finish(self, trainer: Trainer) -> None:
        model: Any = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        batches = (collate_bags(self.validation[i : i + 4]) for i in range(0, len(self.validation), 4))
        with trainer.accelerator.autocast():
            rows = embed_rows(model.eval(), batches)
        refit_heads(model, rows, self.validation)
        if self.locked and self.recipe.bags.calibrate and trainer.is_world_process_zero():
            model.config.calibration_scores = calibration_scores(model, self.tokenizer, list(self.locked.values()))


class BagBatches(Batches):
    """Every bag comes once before any comes again, each time with other rows of it."""

    def __init__(self, bags: list[Bag], recipe: Recipe, tables: list[str]) -> None:
        self.bags, self.options, self.seed = bags, recipe.batches, recipe.seed
        self.domains = {name: i for i, name in enumerate(tables)} if recipe.adaptation.schedule else {}

    def __getitem__(self, number: int) -> dict[str, torch.Tensor]:
        laps, places = np.divmod(np.arange(self.options.tables) + number * self.options.tables, len(self.bags))
        orders = {lap: np.random.default_rng([self.seed, 0, lap]).permutation(len(self.bags)) for lap in set(laps)}
        rng = np.random.default_rng([self.seed, 1, number])
        bags = [self._part(self.bags[orders[lap][place]], rng) for lap, place in zip(laps, places, strict=True)]
        inputs = collate_bags(bags)
        if self.domains:
            inputs["domain_ids"] = torch.tensor([[self.domains[bag.table]] * len(bag.labels) for bag in bags])
        return inputs

    def _part(self, bag: Bag, rng: np.random.Generator) -> Bag:
        count, width = self.options.rows // self.options.tables, len(bag.column_features)
        rows = ((np.arange(count) + rng.random(count)) * len(bag.labels) / count).astype(int)
        columns = rng.permutation(width)[: width - int(rng.uniform(0, self.options.drop_columns) * width)]
        used, index = np.unique(bag.datum_index[np.ix_(rows, columns)], return_inverse=True)
        return replace(
            bag,
            labels=bag.labels[rows],
            input_ids=bag.input_ids[used],
            datum_index=index,
            cell_features=bag.cell_features[np.ix_(rows, columns)],
            column_features=bag.column_features[columns],
        )


def collate_bags(bags: Sequence[Bag]) -> dict[str, torch.Tensor]:
    def padded(arrays: list[np.ndarray], fill: int = 0) -> torch.Tensor:
        """Joined along the first axis and padded along the second."""
        shape = sum(map(len, arrays)), max(array.shape[1] for array in arrays), *arrays[0].shape[2:]
        result, start = np.full(shape, fill, arrays[0].dtype), 0
        for array in arrays:
            result[start : start + len(array), : array.shape[1]] = array
            start += len(array)
        return torch.from_numpy(result)

    offsets = np.cumsum([0] + [len(bag.input_ids) for bag in bags[:-1]])
    return {
        "input_ids": padded([bag.input_ids for bag in bags]).long(),
        "datum_index": padded([bag.datum_index + offset for bag, offset in zip(bags, offsets, strict=True)], -1).long(),
        "cell_features": padded([bag.cell_features for bag in bags]),
        "column_features": padded([bag.column_features[None] for bag in bags]),
        "labels": torch.from_numpy(np.stack([bag.labels for bag in bags])).long(),
        "shares": torch.tensor([bag.share for bag in bags]),
    }
