"""Training a table model on bags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import Trainer

from datumwise.corpus.folds import shuffled
from datumwise.detection.detector import Detector
from datumwise.errors import DatumwiseError
from modeling_datumwise.hardware import mixed_precision
from modeling_datumwise.modeling import DatumwiseForTableClassification

from .bags import Bag, draw_bags, table_tokenizer
from .calibration import calibrate
from .heads import fit_priors, fit_share_head, pool_bags, share_levels
from .metrics import table_metrics
from .origins import ORIGINS
from .recipe import Recipe
from .split import Split
from .task import Batches, Task, make_config, starting_model


class TableTask(Task):
    label_names = ("labels", "shares")
    compute_metrics = staticmethod(table_metrics)

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, corpus, options = recipe, recipe.corpus, recipe.bags
        self.collator = collate_bags
        self.start, self.tokenizer = starting_model(recipe) or (None, table_tokenizer())
        self.split = Split(recipe)
        self.tables = parts = self.split.tables

        def bags(part: str, rows: int, rounds: int = 1) -> list[Bag]:
            orders = self.split.orders(part)
            drawn = (bag for seed in range(rounds) for bag in draw_bags(orders, self.tokenizer, options, rows, seed))
            return [bag for bag in drawn if set(options.without).isdisjoint(bag.generators)]

        self.train = bags("train", options.rows, options.rounds)
        self.validation, self.test = bags("validation", options.validation_rows), bags("test", options.validation_rows)
        if corpus.validation_rows:
            self.validation = self.validation[
                :: -(-len(self.validation) * options.validation_rows // corpus.validation_rows)
            ]
        if not self.train or len({(bag.share > 0) + (bag.share == 1) for bag in self.validation}) < 3:
            raise DatumwiseError("the corpus gives too few bags: a table needs 30 distinct rows and generated twins")
        # With a prior, the encoder has only the contrast between rows to learn, and pure bags show none.
        with_odds = bool(self.start.priors if self.start else recipe.model.get("num_priors"))
        contrasts = [bag for bag in self.train if np.ptp(bag.labels) or not with_odds]
        self.batches = BagBatches(contrasts, recipe, parts["train"], with_odds=with_odds)
        self.n_rows = len(contrasts) * options.rows
        self._held_out_priors: torch.Tensor | None = None

    def make_model(self) -> DatumwiseForTableClassification:
        model = self.start or self._new_model()
        model.share_head.requires_grad_(False)
        if model.priors:
            groups = [self.split.groups.get(bag.table, bag.table) for bag in self.train]
            order = {group: place for place, group in enumerate(shuffled(set(groups)))}
            folds = torch.tensor([order[group] % len(model.priors) for group in groups])
            self._held_out_priors = fit_priors(model, self.train, folds, self.recipe.heads)
        return model

    @torch.no_grad()
    def _new_model(self) -> Any:
        sizes = {
            "num_cell_features": len(self.tokenizer.cell_features),
            "num_column_features": len(self.tokenizer.column_features),
        }
        origins = ORIGINS if self.recipe.model.get("num_priors") else None
        config = make_config(self.recipe, len(self.tables["train"]), head_norm="layer", origins=origins, **sizes)
        model: Any = DatumwiseForTableClassification(config)
        some = self.train[:: 1 + len(self.train) // 4000]
        columns = torch.tensor(np.vstack([bag.column_features for bag in some]))
        for reader in filter(None, [model.datumwise.context, *model.priors]):
            reader.column_input.fit(columns)
        if context := model.datumwise.context:
            context.cell_input.fit(torch.tensor(np.vstack([bag.cell_features[-1] for bag in some])).float())
        model.share_head.mlp[-1].weight.zero_()  # until `finish`, the prior's word stands
        return model

    def finish(self, trainer: Trainer) -> dict[str, Any]:
        model: Any = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval()
        some = slice(None, None, -(-len(self.train) // self.recipe.heads.bags))
        priors = None if self._held_out_priors is None else self._held_out_priors[some].to(model.device)
        fit_share_head(
            model, self.train[some], pool_bags(model, in_batches(self.train[some])), priors, self.recipe.heads
        )
        low, high = share_levels(predict_bags(model, self.validation)[1], self.validation)
        before = model.config.share_levels or [low, high]  # a few new tables are no ground for a narrower interval
        model.config.share_levels = [min(low, before[0]), max(high, before[1])]
        if self.split.calibration and self.recipe.bags.calibrate and trainer.is_world_process_zero():
            calibrate(Detector(model, self.tokenizer), list(self.split.calibration.values()))
        return {}


class BagBatches(Batches):
    """Every bag comes once before any comes again, each time with other rows of it."""

    def __init__(self, bags: list[Bag], recipe: Recipe, tables: list[str], *, with_odds: bool) -> None:
        self.bags, self.options, self.seed = bags, recipe.batches, recipe.seed
        self.with_odds = with_odds
        self.domains = {name: i for i, name in enumerate(tables)} if recipe.adaptation.schedule else {}

    def __getitem__(self, number: int) -> dict[str, torch.Tensor]:
        laps, places = np.divmod(np.arange(self.options.tables) + number * self.options.tables, len(self.bags))
        orders = {
            lap: np.random.default_rng([self.seed, 0, lap]).permutation(len(self.bags)) for lap in set(laps.tolist())
        }
        rng = np.random.default_rng([self.seed, 1, number])
        bags = [self._part(self.bags[orders[int(lap)][place]], rng) for lap, place in zip(laps, places, strict=True)]
        inputs = collate_bags(bags)
        shares = inputs.pop("shares")
        if self.with_odds:
            inputs["odds"] = shares.logit().float()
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


@torch.no_grad()
def predict_bags(model: DatumwiseForTableClassification, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
    """The rows' logits, [bags, rows], and the share logits."""
    with mixed_precision(model.device):
        outputs = [model(**{key: each.to(model.device) for key, each in batch.items()}) for batch in in_batches(bags)]
    rows, shares = (torch.cat([output[key] for output in outputs]).cpu().numpy() for key in ("logits", "share_logits"))
    return rows.reshape(len(bags), -1), shares


def in_batches(bags: Sequence[Bag]) -> Iterator[dict[str, torch.Tensor]]:
    return (collate_bags(bags[start : start + 8]) for start in range(0, len(bags), 8))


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
