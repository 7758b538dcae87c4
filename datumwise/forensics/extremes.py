"""People who make values up stay near the middle, in every column at once."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .fields import Field
from .finding import Finding, Leads, Sheet, figure, histogram, name_columns, percent
from .parts import Parts, effective

_TAIL = 0.1  # the share of a column at each end that counts as extreme
_MOST_EXTREME = 0.25  # other parts with more extremes lie at the ends of a column, and are no yardstick
_DISTANCES = (0.03, 0.28)  # bounds on the mean distance of quantiles from a half, which is 0.25 in a whole column
_MAX_Z = 6  # of one column
_COLUMNS_THAT_COUNT = 5
_MAX_PART = 0.35  # of the table


def missing_extremes(sheet: Sheet) -> Leads:
    """A weak sign, which only adds to others: the middle of a sorted file has no extremes either."""
    measures = [field for field in sheet.fields if field.is_measure]
    z_scores = np.array([_few_extremes(sheet.parts, field) for field in measures], np.float32)
    return _leads(sheet, measures, z_scores.reshape(len(measures), len(sheet.parts)))


def narrow_values(sheet: Sheet) -> Iterator[Leads]:
    """Values that huddle around the median in columns that do not follow the order of the rows."""
    parts, measures = sheet.parts, [field for field in sheet.fields if field.is_measure and field.is_unordered]
    if len(measures) > 1 and len(parts):
        leads = _leads(sheet, measures, np.array([_narrowness(parts, field) for field in measures], np.float32))
        is_judged = sheet.is_named & (parts.sizes <= _MAX_PART * sheet.n_rows)
        leads.strengths[:] = leads.strengths * is_judged - parts.handicap
        yield leads


def _leads(sheet: Sheet, measures: list[Field], z_scores: np.ndarray) -> Leads:
    """Half the squared z of [columns, parts] together. Columns are correlated, so more than a few add nothing."""
    pooled = z_scores.sum(0) / max(1, len(measures)) * np.sqrt(min(len(measures), _COLUMNS_THAT_COUNT))
    strengths = np.maximum(pooled, 0) ** 2 / 2
    return Leads("no_extremes", "no_extremes.part", strengths, partial(_describe, sheet, measures, z_scores))


def _few_extremes(parts: Parts, field: Field) -> np.ndarray:
    n, rate = parts.means(_extremes(field))
    others = parts.others(rate)
    variance = np.maximum(others.variance, _TAIL / effective(n)) * (1 + 3 / np.maximum(others.count, 1))
    return np.nan_to_num((np.minimum(others.mean, _MOST_EXTREME) - rate) / np.sqrt(variance))


def _narrowness(parts: Parts, field: Field) -> np.ndarray:
    n, distance = parts.means(np.abs(field.load().ranks() - 0.5))
    narrowness = -np.log(np.maximum(distance, _DISTANCES[0]))
    others = parts.others(narrowness)
    variance = np.maximum(others.variance, 1 / (3 * effective(n))) * (1 + 3 / np.maximum(others.count, 1))
    usual = np.maximum(others.mean, -np.log(_DISTANCES[1]))
    return np.nan_to_num((narrowness - usual) / np.sqrt(variance)).clip(max=_MAX_Z)


def _extremes(field: Field) -> np.ndarray:
    """By row: 1 for an extreme value, 0 for another, and NaN for none."""
    cells = field.load()
    return cells.by_row((np.abs(cells.quantiles() - 0.5) > 0.5 - _TAIL).astype(float), np.nan)


def _describe(sheet: Sheet, measures: list[Field], z_scores: np.ndarray, part: int) -> Finding:
    own_z = z_scores[:, part]
    narrow = [measures[place] for place in np.argsort(-own_z) if own_z[place] >= min(own_z.max(), own_z.max() / 2)]
    extremes, cells = np.zeros((2, sheet.n_rows))
    for each in map(_extremes, narrow):
        extremes, cells = extremes + np.nan_to_num(each), cells + np.isfinite(each)
    rows = sheet.parts.rows(part, -np.sqrt(extremes))
    inside, x = sheet.mask(rows), narrow[0].load().numbers()
    own, rest = (percent(extremes[side].sum() / max(1, cells[side].sum())) for side in (inside, ~inside))
    labels = [field.label for field in narrow]
    text = (
        f"Values in {sheet.where(part, rows)} keep to the middle, as typed ones do. In {name_columns(labels)}, "
        f"{own} of them lie in the column's lowest or highest tenth, against {rest} elsewhere. `{labels[0]}` has a "
        f"standard deviation of {figure(np.nanstd(x[inside]))} there, and {figure(np.nanstd(x[~inside]))} elsewhere."
    )
    innocent = "These rows were selected more strictly, are averages, or had their gaps filled with typical values."
    return Finding(text, innocent, labels, rows, plot=histogram(labels[0], x, inside))
