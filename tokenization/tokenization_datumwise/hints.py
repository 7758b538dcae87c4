"""What the profile's other rows suggest for a masked cell.

A model cannot know how the columns of a new table depend on each other. A ridge regression and the nearest rows tell
it, class by class, and the masked head learns how far to trust each.
"""

import numpy as np

from .column import Column
from .table import Table
from .value_profile import MAX_CLASSES, ColumnProfile, ValueProfile, normal_score

_MAX_PREDICTORS = 64
_RIDGE = 5.0
_NEIGHBOURS = (3, 10, 40)
NUM_CLASS_FEATURES = 9 + 4 * (2 + len(_NEIGHBOURS))


def class_features(profile: ValueProfile, rows: Table, label: str) -> np.ndarray:
    """[rows, MAX_CLASSES, NUM_CLASS_FEATURES] for the column `label`. The first is 1 where the class exists.

    A row's own value never informs it: a row of the sample is left out of its own regression and neighbours.
    """
    target, result = profile.columns[label], np.zeros((rows.n_rows, MAX_CLASSES, NUM_CLASS_FEATURES), np.float32)
    known = np.flatnonzero(target.sample_classes >= 0)
    if not len(known) or not rows.n_rows:
        return result
    classes, n_classes = target.sample_classes[known], len(target.class_shares)
    outcomes = np.column_stack([np.eye(n_classes)[classes], target.class_scores[classes]]).astype(np.float32)
    sample, given = _predictors(profile, rows, label, known, outcomes[:, -1:] if target.ordered else outcomes)
    own = _own_places(profile, rows, known)

    predicted, fitted, weights = _regress(sample, outcomes, given, own)
    used = slice(-1, None) if target.ordered else slice(-1)
    spread = np.std(outcomes[:, -1] - fitted[:, -1])
    features = _describe(target, predicted[:, :-1].clip(0, 1), predicted[:, -1:], spread)
    # Two ways to be near: in the predictors that matter, and in what the regression predicts from them.
    relevance = np.sqrt(np.linalg.norm(weights[:, used], axis=1) + 1e-4)
    nearest = _nearest(sample * relevance, given * relevance, own)
    for neighbours in *(nearest[:, :k] for k in _NEIGHBOURS), _nearest(fitted[:, used], predicted[:, used], own):
        votes = outcomes[neighbours] if neighbours.size else np.zeros((rows.n_rows, 1, n_classes + 1))
        means = votes.mean(1)
        features += _describe(target, means[:, :-1], means[:, -1:], votes[..., -1:].std(1))
    shares, scores = target.class_shares, target.class_scores
    about_column = [target.ordered, np.log(n_classes) / 2, np.log(len(known)) / 4, sample.shape[1] / len(known)]
    about_class = [1, np.log(shares) / 2, shares, scores, np.abs(scores)]
    for place, feature in enumerate([*about_class, *about_column, *features]):
        result[:, :n_classes, place] = feature
    return result


def _describe(target: ColumnProfile, shares: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
    """One guess at a cell: by each class's share, and for ordered classes by its distance from the guessed score."""
    spread = spread + np.float32(0.03)
    distance = np.log1p(((target.class_scores - mean) / spread) ** 2) / 2
    return [2 * shares, np.log(shares + 0.1 * target.class_shares) / 2, distance, np.log(spread) * target.ordered]


def _predictors(
    profile: ValueProfile, rows: Table, label: str, known: np.ndarray, outcomes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The other columns as centred numbers, for the sample's `known` rows and for `rows`. The most telling are kept."""
    others = sorted((column for column in rows.columns if column.label != label), key=lambda column: column.label)
    pairs = [(profile.columns[column.label], column) for column in others]
    sample = np.hstack([outcomes[:, :0], *(_as_numbers(each, each.column)[known] for each, _ in pairs)])
    given = np.hstack([np.empty((rows.n_rows, 0), np.float32), *(_as_numbers(*pair) for pair in pairs)])
    centre = sample.mean(0)
    sample -= centre
    strength = np.square(sample.T @ outcomes).sum(1) / (np.square(sample).sum(0) + _RIDGE)
    kept = np.argsort(-strength, kind="stable")[:_MAX_PREDICTORS]
    return sample[:, kept], (given - centre)[:, kept]


def _as_numbers(profile: ColumnProfile, column: Column) -> np.ndarray:
    classes = profile.classes(column)
    if profile.ordered:
        z, ranks = profile.standard_scores(column)
        values = np.column_stack([z / 2, normal_score(ranks), classes < 0])
    else:
        values = 2 * (classes[:, None] == np.arange(len(profile.class_shares)))
    return values.astype(np.float32)[column.codes]


def _own_places(profile: ValueProfile, rows: Table, known: np.ndarray) -> np.ndarray:
    """Each row's place among the sample's `known` rows, or -1."""
    hashes = profile.sample.select([column.label for column in rows.columns]).row_hashes()[known]
    places = dict(zip(hashes.tolist(), range(len(known)), strict=True))
    return np.array([places.get(each, -1) for each in rows.row_hashes().tolist()])


def _regress(
    sample: np.ndarray, outcomes: np.ndarray, given: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ridge predictions for the given rows, leave-one-out ones for the sample, and the weights."""
    inverse = np.linalg.inv(sample.T @ sample + _RIDGE * np.eye(sample.shape[1])).astype(np.float32)
    weights, mean = inverse @ (sample.T @ outcomes), outcomes.mean(0)
    leverage = ((sample @ inverse * sample).sum(1, keepdims=True) + 1 / len(sample)).clip(max=0.999)
    fitted = (mean + sample @ weights - leverage * outcomes) / (1 - leverage)
    return np.where(own[:, None] >= 0, fitted[own], mean + given @ weights), fitted, weights


def _nearest(sample: np.ndarray, given: np.ndarray, own: np.ndarray) -> np.ndarray:
    """[rows, neighbours], the nearest first."""
    distances = np.square(sample).sum(1) - 2 * given @ sample.T
    members = np.flatnonzero(own >= 0)
    distances[members, own[members]] = np.inf
    count = min(max(_NEIGHBOURS), len(sample) - 1)
    nearest = np.argpartition(distances, count, axis=1)[:, :count]
    return np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(1), 1)
