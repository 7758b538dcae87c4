"""How well a base model fills in cells that were emptied, and how surprised it is at ones from other rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

from modeling_datumwise.pipeline import CellFillingPipeline
from tokenization_datumwise.canonical import MISSING
from tokenization_datumwise.column import Column

from .problems import Problem

_COLUMNS = 8  # of a table, drawn at random
_EMPTIED, _SWAPPED = 0.1, 0.05  # of the cells
_MAX_VALUES = 20  # of a text column that is measured


def measure_cells(problem: Problem, model: Any, tokenizer: Any) -> dict[str, float]:
    """Means over columns. `filled` and `filled by trees` are the share of the error of the column's median or mode that
    is removed: absolute error for numbers, and wrong values for text. `surprise` is an AUC."""
    rng, pipeline = np.random.default_rng(0), CellFillingPipeline(model, tokenizer)
    columns = {column.label: column for column in problem.rows.columns}
    whole = problem.rows.to_frame()
    usable = [
        label
        for label, column in columns.items()
        if len(column.values) > 1 and (column.kind == "number" or len(column.values) <= _MAX_VALUES)
    ]
    chosen = [usable[place] for place in rng.permutation(len(usable))[:_COLUMNS]]
    emptied = whole.mask(rng.random(whole.shape) < _EMPTIED, MISSING)
    swapped = whole.mask(rng.random(whole.shape) < _SWAPPED, whole.apply(rng.permutation))
    filled, surprise = pipeline(emptied, columns=chosen)["filled"], pipeline(swapped, columns=chosen)["surprise"]
    numbers = pd.DataFrame({label: _as_numbers(columns[label], emptied[label]) for label in columns})

    figures = []
    for label in chosen:
        truth, guesses = (_as_numbers(columns[label], frame[label]) for frame in (whole, filled))
        is_text, known = columns[label].kind != "number", numbers[label].notna().to_numpy()
        asked = ~known & ~np.isnan(truth)
        usual = numbers[label].mode()[0] if is_text else numbers[label].median()
        by_trees = _trees(is_text).fit(numbers[known].drop(columns=label), truth[known])
        guessed = [usual, guesses[asked], by_trees.predict(numbers[asked].drop(columns=label))]
        errors = [np.mean(each != truth[asked] if is_text else np.abs(each - truth[asked])) for each in guessed]
        changed, scored = swapped[label] != whole[label], surprise[label].notna()
        figures.append(
            {
                "filled": 1 - errors[1] / errors[0] if errors[0] else np.nan,
                "filled by trees": 1 - errors[2] / errors[0] if errors[0] else np.nan,
                "surprise": roc_auc_score(changed[scored], surprise[label][scored])
                if changed[scored].any()
                else np.nan,
            }
        )
    return pd.DataFrame(figures).mean().dropna().to_dict()


def _as_numbers(column: Column, cells: pd.Series) -> np.ndarray:
    """Text becomes its place among the column's values."""
    numbers = column.quantities if column.kind in ("number", "date") else np.arange(len(column.values), dtype=float)
    return np.where(cells == MISSING, np.nan, numbers[pd.Index(column.values).get_indexer(cells)])


def _trees(is_text: bool) -> Any:
    if is_text:
        return HistGradientBoostingClassifier(max_iter=50, max_leaf_nodes=8, l2_regularization=1.0)
    return HistGradientBoostingRegressor(loss="absolute_error", max_leaf_nodes=8)
