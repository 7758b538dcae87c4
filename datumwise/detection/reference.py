"""A table beside a real one of the same kind: whether they can be told apart, by what, and how much is copied."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import chi2_contingency, ks_2samp, rankdata

from datumwise.corpus.fidelity import Fold, cross_validate, one_thread, tree_features
from datumwise.corpus.folder import copied_rows, stack
from datumwise.errors import DatumwiseError
from datumwise.forensics.finding import percent
from tokenization_datumwise.column import Column
from tokenization_datumwise.digits import Digits
from tokenization_datumwise.sampling import draw_rows
from tokenization_datumwise.table import Table

from .checks.base import quote
from .pairing import Pair
from .result import Comparison, Difference

MAX_ROWS = 4000
_FOLDS = 5
_OVERLAP = 2  # folds share training rows, which about doubles the variance that independent test sets would have
_IMPORTANCE_ROWS = 150  # of each table in each fold
_COLUMNS_AT_ONCE = 20  # shuffled copies in one call of the trees: 19 MB at the limit of columns


def compare(pair: Pair, file: str | None, alpha: float) -> Comparison:
    table, real = pair.table, pair.real
    parts = [each.take(draw_rows(each, MAX_ROWS)) for each in (real, table)]
    both, labels = stack(parts), np.repeat([0, 1], [part.n_rows for part in parts])
    digits = np.column_stack([Digits(column).significant[column.codes] for column in both.columns])
    features, duplicates = (
        np.hstack([tree_features(both), digits]),
        np.unique(both.row_hashes(), return_inverse=True)[1],
    )

    with one_thread():
        folds = list(cross_validate(both, features, labels, _FOLDS, np.random.default_rng(0)))
        if not folds:
            raise DatumwiseError("the table and the reference have too few distinct rows to be compared")
        results = [
            _auc(trees.decision_function(features[rows]), labels[rows], duplicates[rows]) for rows, trees in folds
        ]
    aucs, variances = zip(*results, strict=True)
    auc, error = float(np.mean(aucs)), (_OVERLAP * np.sum(variances)) ** 0.5 / len(aucs) + 1e-9
    p_value, margin = float(ndtr((0.5 - auc) / error)), float(ndtri(0.975) * error)
    differences = []
    if p_value <= alpha:
        with one_thread():
            importances = np.mean([_importances(fold, features, labels) for fold in folds], axis=0)
        differences = _differences(both, labels, importances, digits)

    filled = ~table.blank_rows()
    counts = np.unique(real.row_hashes()[~real.blank_rows()], return_counts=True)[1]
    return Comparison(
        file=file,
        differs=p_value <= alpha,
        auc=round(auc, 3),
        auc_low=round(max(0.0, auc - margin), 3),
        auc_high=round(min(1.0, auc + margin), 3),
        p_value=float(f"{p_value:.3g}"),
        columns=differences,
        copied_share=round(float(copied_rows(table, real)[filled].mean()), 4),
        repeated_in_reference=round(float(counts[counts > 1].sum() / counts.sum()), 4),
        ignored_columns=pair.ignored,
    )


def _auc(logits: np.ndarray, labels: np.ndarray, duplicates: np.ndarray) -> tuple[float, float]:
    """With DeLong's variance, in which equal rows count as one observation."""
    ranks, beaten = rankdata(logits), np.empty(len(labels))
    sizes = np.bincount(labels)
    for label in 0, 1:
        own = labels == label
        beaten[own] = (ranks[own] - rankdata(logits[own])) / sizes[1 - label]
    auc = beaten[labels == 1].mean()
    influence = (np.where(labels, beaten, 1 - beaten) - auc) / sizes[labels]
    return float(auc), float(np.square(np.bincount(duplicates, influence)).sum())


def _importances(fold: Fold, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each column's permutation importance: how much closer the two tables' mean logits come when it is shuffled."""
    rng, n_columns = np.random.default_rng(0), features.shape[1] // 2
    sides = [rng.permutation(fold.rows[labels[fold.rows] == label])[:_IMPORTANCE_ROWS] for label in (0, 1)]
    rows = np.concatenate(sides)
    intact, donors = features[rows], features[rng.permutation(rows)]

    def gaps(versions: np.ndarray) -> np.ndarray:
        """[versions, rows, features] -> for each version, the table's mean logit less the reference's"""
        logits = fold.trees.decision_function(versions.reshape(-1, features.shape[1])).reshape(len(versions), len(rows))
        return logits[:, labels[rows] == 1].mean(1) - logits[:, labels[rows] == 0].mean(1)

    shuffled = []
    for first in range(0, n_columns, _COLUMNS_AT_ONCE):
        columns = range(first, min(first + _COLUMNS_AT_ONCE, n_columns))
        versions = np.tile(intact, (len(columns), 1, 1))
        for version, j in zip(versions, columns, strict=True):
            value_and_digits = [j, n_columns + j]
            version[:, value_and_digits] = donors[:, value_and_digits]
        shuffled.append(gaps(versions))
    return gaps(intact[None]) - np.concatenate(shuffled)


def _differences(both: Table, labels: np.ndarray, importances: np.ndarray, digits: np.ndarray) -> list[Difference]:
    weights = importances / (importances.clip(0).sum() or 1)
    return [
        Difference(
            column=both.columns[j].label,
            weight=round(float(weights[j]), 2),
            finding=_describe(both.columns[j], labels == 1, digits[:, j], 0.01 / len(weights)),
        )
        for j in np.argsort(-weights, kind="stable")[:10]
        if weights[j] > 0.15 * weights.max()
    ]


def _describe(column: Column, own: np.ndarray, digits: np.ndarray, level: float) -> str:
    """The plainest way in which the column differs by itself, by a test at `level`."""
    x = column.quantities[column.codes]
    numeric = column.kind in ("number", "date") and min(np.isfinite(x[rows]).sum() for rows in (own, ~own)) > 1
    here, there = (rows & np.isfinite(x) for rows in (own, ~own))
    if numeric and abs(digits[here].mean() - digits[there].mean()) > 1:
        lengths = [f"{digits[rows].mean():.1f}" for rows in (here, there)]
        return f"its numbers have {lengths[0]} digits on average, and {lengths[1]} in the reference"
    if numeric and len(column.values) > 10 and (test := ks_2samp(x[here], x[there], method="asymp")).pvalue < level:
        limit = column.values[column.codes[np.flatnonzero(x == test.statistic_location)[0]]]
        shares = [percent((x[rows] <= test.statistic_location).mean()) for rows in (here, there)]
        return f"{shares[0]} of it is at most {limit}, and {shares[1]} in the reference"
    counts = np.array([np.bincount(column.codes[rows], minlength=len(column.values)) for rows in (own, ~own)])
    frequencies = counts / counts.sum(1, keepdims=True)
    code = np.abs(frequencies[0] - frequencies[1]).argmax()
    if len(column.values) > 1 and chi2_contingency([counts[:, code], counts.sum(1) - counts[:, code]]).pvalue < level:
        shares = list(map(percent, frequencies[:, code]))
        return f"{shares[0]} of it is {quote(column.values[code])}, and {shares[1]} in the reference"
    return "it is alike by itself, and differs in how it goes with the other columns"
