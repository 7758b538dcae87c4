"""What each part of the table model adds, and how it fares on a generator that it has never met."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from datumwise.checkpoints import load_checkpoint
from datumwise.detection.verdict import share_quantile, table_logit
from datumwise.errors import DatumwiseError
from datumwise.evaluation.baselines.trees import RowTrees, table_logits
from datumwise.training.bags import Bag
from datumwise.training.recipe import AdaptationOptions, Recipe
from datumwise.training.run import train
from datumwise.training.tables import TableTask, predict_bags
from modeling_datumwise.hardware import best_device


def ablate(recipe: Recipe) -> dict[str, pd.DataFrame]:
    """Train the recipe's variants in folders under its output, and judge them on its validation bags: title -> table"""
    if recipe.detector != "table":
        raise DatumwiseError("ablations need a recipe with `detector: table`")
    task = TableTask(replace(recipe, corpus=replace(recipe.corpus, validation_rows=None)))
    bags = task.validation

    def outputs(name: str, variant: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows' logits, the tables' logits and the shares' lower bounds."""
        output = Path(recipe.output) / name.replace(" ", "-")
        train(replace(variant, output=str(output), bags=replace(variant.bags, calibrate=False)))
        model: Any = load_checkpoint(output / "final")[0].to(best_device())
        rows, shares = predict_bags(model, bags)
        return rows, table_logit(shares), share_quantile(shares, model.config.share_levels[0])

    def with_model(**settings: int) -> Recipe:
        return replace(recipe, model=recipe.model | settings)

    characters = bool(recipe.model.get("num_datum_layers", 1))
    variants = {
        "whole model": recipe,
        "no context": with_model(num_cell_features=0, num_datum_layers=2, num_priors=0),
        "no prior": with_model(num_priors=0),
        "no characters" if characters else "with characters": with_model(num_datum_layers=int(not characters)),
        "with domain head": replace(recipe, adaptation=AdaptationOptions("cosine", 0.1)),
    }
    results = {name: outputs(name, variant) for name, variant in variants.items()}
    parts = {name: _aucs(bags, rows, tables) for name, (rows, tables, _) in results.items()}
    trees = RowTrees(task.train, bags)
    by_trees = np.stack([trees.predict(bag.cell_features, bag.column_features) for bag in bags])
    parts["boosted trees"] = _aucs(bags, by_trees, table_logits(task.train, bags))
    del task

    families = {}
    shares = np.array([bag.share for bag in bags])
    for family in sorted({family for bag in bags for family in bag.generators}):
        rows, tables, lows = outputs(f"without {family}", replace(recipe, bags=replace(recipe.bags, without=[family])))
        own = np.array([bag.generators == [family] for bag in bags])
        seen, unseen = (_aucs(bags, *each, own) for each in (results["whole model"][:2], (rows, tables)))
        mixed = own & (shares < 1)
        figures = {
            f"{name}, {case}": each[name]
            for name in ("row AUC", "table AUC")
            for case, each in (("seen", seen), ("unseen", unseen))
        }
        families[family] = figures | {"mixtures": mixed.sum(), "overstated, unseen": (lows > shares)[mixed].mean()}
    return {"Parts": pd.DataFrame(parts).T, "Generators left out of training": pd.DataFrame(families).T}


def _aucs(
    bags: Sequence[Bag], rows: np.ndarray, tables: np.ndarray, among: np.ndarray | bool = True
) -> dict[str, float]:
    """Of the mixed bags' rows, pooled and on average within a bag, and of the bags `among` against the clean ones."""
    shares, labels = np.array([bag.share for bag in bags]), np.stack([bag.labels for bag in bags])
    mixed, judged = among & (np.ptp(labels, axis=1) > 0), among | (shares == 0)
    return {
        "pooled row AUC": float(roc_auc_score(labels[mixed].ravel(), rows[mixed].ravel())),
        "row AUC": float(np.mean([roc_auc_score(*pair) for pair in zip(labels[mixed], rows[mixed], strict=True)])),
        "table AUC": float(roc_auc_score(shares[judged] > 0, tables[judged])),
    }
