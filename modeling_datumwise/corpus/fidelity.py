"""How close a generated table is to the real one."""

import lightgbm
import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from datumwise.tokenization.table import Table

from .folder import stack

_TREES = {"objective": "binary", "verbosity": -1, "num_threads": 1, "force_col_wise": True, "deterministic": True}


def two_sample_auc(synthetic: Table, real: Table, *, folds: int = 3, max_rows: int = 4000, seed: int = 0) -> float:
    """Cross-validated AUC of boosted trees that tell the two apart: 0.5 where they cannot, 1 where they always can.

    Equal rows share a fold. Otherwise a copied row would be judged by its twin's label, and score far below 0.5.
    """
    rng = np.random.default_rng(seed)
    size = min(max_rows, synthetic.n_rows, real.n_rows)
    both = stack([table.take(rng.permutation(table.n_rows)[:size]) for table in (real, synthetic)])
    labels = np.repeat([0, 1], size)
    features = np.column_stack(
        [
            column.codes if column.kind == "text" else rankdata(column.quantities, nan_policy="omit")[column.codes]
            for column in both.columns
        ]
    )
    categorical = [j for j, column in enumerate(both.columns) if column.kind == "text"]
    rows = np.unique(both.row_hashes(), return_inverse=True)[1]
    fold_of = rng.permutation(rows.max() + 1)[rows] % folds
    data = lightgbm.Dataset(features, labels, categorical_feature=categorical, params=_TREES)
    aucs = []
    for test in (fold_of == fold for fold in range(folds)):
        if np.ptp(labels[test] if test.any() else 0) and not test.all():
            trees = lightgbm.train(_TREES, data.subset(np.flatnonzero(~test).tolist()), num_boost_round=100)
            aucs.append(roc_auc_score(labels[test], trees.predict(features[test], num_threads=1)))
    return float(np.mean(aucs)) if aucs else 0.5
