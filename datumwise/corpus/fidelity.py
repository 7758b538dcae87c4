"""How close a generated table is to the real one: a classifier two-sample test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from tokenization_datumwise.column import Column
from tokenization_datumwise.table import Table

from .folder import stack

# Fewer and smaller trees than scikit-learn's defaults, with longer steps, for speed. docs/reference.md has their power.
_TREES = {"max_iter": 60, "learning_rate": 0.3, "max_leaf_nodes": 16, "early_stopping": False}
_MAX_CATEGORIES = 255  # scikit-learn's limit for a categorical feature


class Fold(NamedTuple):
    rows: np.ndarray  # those held out
    trees: HistGradientBoostingClassifier  # fitted on the others


def two_sample_auc(synthetic: Table, real: Table, *, folds: int = 3, max_rows: int = 4000, seed: int = 0) -> float:
    """Cross-validated AUC of boosted trees that tell the two apart: 0.5 where they cannot, 1 where they always can."""
    rng = np.random.default_rng(seed)
    size = min(max_rows, synthetic.n_rows, real.n_rows)
    both = stack([table.take(rng.permutation(table.n_rows)[:size]) for table in (real, synthetic)])
    labels, features = np.repeat([0, 1], size), tree_features(both)
    with one_thread():
        aucs = [
            roc_auc_score(labels[rows], trees.decision_function(features[rows]))
            for rows, trees in cross_validate(both, features, labels, folds, rng)
        ]
    return float(np.mean(aucs)) if aucs else 0.5


def one_thread() -> threadpool_limits:
    """The context in which to fit and use trees this small: more threads would mostly wait for each other."""
    return threadpool_limits(1, user_api="openmp")


def tree_features(table: Table) -> np.ndarray:
    """[rows, columns]: codes for text, and ranks for numbers and dates."""
    return np.column_stack([_codes(column) if column.kind == "text" else _ranks(column) for column in table.columns])


def _codes(column: Column) -> np.ndarray:
    """From 0 for the commonest value. The rarest values share the last code."""
    counts = np.bincount(column.codes, minlength=len(column.values))
    places = rankdata(-counts, "ordinal") - 1
    return np.minimum(places, _MAX_CATEGORIES - 1)[column.codes]


def _ranks(column: Column) -> np.ndarray:
    """From 1 for the smallest value, and 0 for a gap."""
    return np.nan_to_num(rankdata(column.quantities, nan_policy="omit"), nan=0)[column.codes]


def cross_validate(
    table: Table, features: np.ndarray, labels: np.ndarray, folds: int, rng: np.random.Generator
) -> Iterator[Fold]:
    """The folds that hold both labels, as the rest of the rows do. `features` start with the table's `tree_features`.

    Equal rows share a fold. Otherwise a copied row would be judged by its original's label, and score far below 0.5.
    """
    categorical = [j for j, column in enumerate(table.columns) if column.kind == "text"]
    rows = np.unique(table.row_hashes(), return_inverse=True)[1]
    fold_of = rng.permutation(rows.max() + 1)[rows] % folds
    for fold in range(folds):
        test = fold_of == fold
        if len(np.unique(labels[test])) == 2 and len(np.unique(labels[~test])) == 2:
            trees = HistGradientBoostingClassifier(**_TREES, categorical_features=categorical or None, random_state=0)
            yield Fold(np.flatnonzero(test), trees.fit(features[~test], labels[~test]))
