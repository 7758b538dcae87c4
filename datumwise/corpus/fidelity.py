"""How close a generated table is to the real one: a classifier two-sample test."""

from collections.abc import Iterator
from typing import NamedTuple

import lightgbm
import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from tokenization_datumwise.table import Table

from .folder import stack

_TREES = {"objective": "binary", "verbosity": -1, "num_threads": 1, "force_col_wise": True, "deterministic": True}


class Fold(NamedTuple):
    rows: np.ndarray  # those held out
    trees: lightgbm.Booster  # fitted on the others


def two_sample_auc(synthetic: Table, real: Table, *, folds: int = 3, max_rows: int = 4000, seed: int = 0) -> float:
    """Cross-validated AUC of boosted trees that tell the two apart: 0.5 where they cannot, 1 where they always can."""
    rng = np.random.default_rng(seed)
    size = min(max_rows, synthetic.n_rows, real.n_rows)
    both = stack([table.take(rng.permutation(table.n_rows)[:size]) for table in (real, synthetic)])
    labels, features = np.repeat([0, 1], size), tree_features(both)
    aucs = [
        roc_auc_score(labels[rows], trees.predict(features[rows], num_threads=1))
        for rows, trees in cross_validate(both, features, labels, folds, rng)
    ]
    return float(np.mean(aucs)) if aucs else 0.5


def tree_features(table: Table) -> np.ndarray:
    """[rows, columns]: codes for text, and ranks for numbers and dates."""
    return np.column_stack(
        [
            column.codes if column.kind == "text" else rankdata(column.quantities, nan_policy="omit")[column.codes]
            for column in table.columns
        ]
    )


def cross_validate(
    table: Table, features: np.ndarray, labels: np.ndarray, folds: int, rng: np.random.Generator
) -> Iterator[Fold]:
    """The folds that hold both labels. `features` start with the table's `tree_features`.

    Equal rows share a fold. Otherwise a copied row would be judged by its original's label, and score far below 0.5.
    """
    categorical = [j for j, column in enumerate(table.columns) if column.kind == "text"]
    rows = np.unique(table.row_hashes(), return_inverse=True)[1]
    fold_of = rng.permutation(rows.max() + 1)[rows] % folds
    data = lightgbm.Dataset(features, labels, categorical_feature=categorical, params=_TREES)
    for test in (fold_of == fold for fold in range(folds)):
        if np.ptp(labels[test] if test.any() else 0) and not test.all():
            trees = lightgbm.train(_TREES, data.subset(np.flatnonzero(~test).tolist()), num_boost_round=100)
            yield Fold(np.flatnonzero(test), trees)
