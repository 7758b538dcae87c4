"""What each part of the table model adds, and how it fares on a generator that it has never met."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from datumwise.audit.verdict import share_quantile, table_logit
from datumwise.baselines.trees import Trees
from datumwise.checkpoints import load_checkpoint
from datumwise.errors import DatumwiseError

from .bags import Bag
from .recipe import AdaptationOptions, Recipe
from .run import train
from .tables import TableTask, collate_bags


def ablate(recipe: Recipe) -> dict[str, pd.DataFrame]:
    """Train the recipe's variants in folders under its output, and judge them on its validation bags: title -> table"""
    if recipe.detector != "table":
        raise DatumwiseError("ablations need a recipe with `detector: table`")
    task = TableTask(recipe)
    bags = task.validation

    def outputs(name: str, variant: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        output = Path(recipe.output) / name.replace(" ", "-")
        train(replace(variant, output=str(output), bags=replace(variant.bags, calibrate=False)))
        return _predict(output / "final", bags)

    variants = {
        "whole model": recipe,
        "no context": replace(recipe, model=recipe.model | {"num_cell_features": 0, "num_datum_layers": 2}),
        "no characters": replace(recipe, model=recipe.model | {"num_datum_layers": 0}),
        "with domain head": replace(recipe, adaptation=AdaptationOptions("cosine", 0.1)),
    }
    results = {name: outputs(name, variant) for name, variant in variants.items()}
    parts = {name: _aucs(bags, rows, tables) for name, (rows, tables, _) in results.items()}
    parts["boosted trees"] = _aucs(bags, *Trees(task.train).predict(bags))

    families = {}
    shares = np.array([bag.share for bag in bags])
    for family in sorted({family for bag in bags for family in bag.generators}):
        rows, tables, lows = outputs(f"without {family}", replace(recipe, bags=replace(recipe.bags, without=[family])))
        own = np.array([bag.generators == [family] for bag in bags])
        seen, unseen = (_aucs(bags, *each, own) for each in (results["whole model"][:2], (rows, tables)))
        mixed = own & (shares < 1)
        figures = {
            f"{name}, {case}": each[name] for name in seen for case, each in (("seen", seen), ("unseen", unseen))
        }
        families[family] = figures | {"mixtures": mixed.sum(), "overstated, unseen": (lows > shares)[mixed].mean()}
    return {"Parts": pd.DataFrame(parts).T, "Generators left out of training": pd.DataFrame(families).T}


@torch.no_grad()
def _predict(checkpoint: Path, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' logits, the tables' logits and the shares' lower bounds."""
    model, _ = load_checkpoint(checkpoint)
    outputs = [model(**collate_bags(bags[i : i + 4])) for i in range(0, len(bags), 4)]
    rows, shares = (torch.cat([output[key] for output in outputs]).numpy() for key in ("logits", "share_logits"))
    levels = model.config.share_levels or [0.05]
    return rows.reshape(len(bags), -1), table_logit(shares), share_quantile(shares, levels[0])


def _aucs(
    bags: Sequence[Bag], rows: np.ndarray, tables: np.ndarray, among: np.ndarray | bool = True
) -> dict[str, float]:
    """Of the rows within each mixed bag, on average, and of the bags `among` against the clean ones."""
    shares, labels = np.array([bag.share for bag in bags]), np.stack([bag.labels for bag in bags])
    mixed, judged = among & (np.ptp(labels, axis=1) > 0), among | (shares == 0)
    return {
        "row AUC": float(np.mean([roc_auc_score(*pair) for pair in zip(labels[mixed], rows[mixed], strict=True)])),
        "table AUC": float(roc_auc_score(shares[judged] > 0, tables[judged])),
    }
