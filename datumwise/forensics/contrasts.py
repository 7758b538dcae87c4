"""A part whose means, spread or gaps set it apart from the other parts, beyond how those differ among themselves."""

from collections.abc import Iterator

import numpy as np

from .fields import Field
from .finding import Bars, Finding, Leads, Sheet, figure, histogram, name_columns, percent
from .parts import Parts, effective

_MIN_OTHERS = 3  # parts that show how far real ones differ
_AGREEMENT = 2.5  # times the variance that sampling alone gives their means
_MAX_GROUP, _MAX_STRETCH = 0.3, 0.12  # of the table; a larger part that differs is a second population
_NEVER_ASKED = 0.98  # where as many rows have a gap, the question did not apply
_MOST_MEASURES = 0.7


def contrasts(sheet: Sheet) -> Iterator[Leads]:
    if not len(sheet.parts):
        return
    measures = [field for field in sheet.fields if field.is_measure and field.is_unordered and not _is_heaped(field)]
    are_alike = _others_are_alike(sheet) & sheet.is_named
    if measures:
        yield _moments(sheet, measures, are_alike, spread=False)
        yield _moments(sheet, measures, are_alike, spread=True)
    yield _gaps(sheet, are_alike)


def _is_heaped(field: Field) -> bool:
    return bool(field.load().counts.max() > 0.2 * field.n_cells)


def _others_are_alike(sheet: Sheet) -> np.ndarray:
    """By part: whether the others agree in most measures, as the sites of a study do and species do not."""
    agree = [_others_agree(sheet.parts, field.load().ranks()) for field in sheet.fields if field.is_measure]
    return np.asarray(np.sum(agree, axis=0) >= _MOST_MEASURES * len(agree))


def _others_agree(parts: Parts, by_row: np.ndarray) -> np.ndarray:
    """By part: whether it is a small one, and the others' means agree about as well as random samples' do."""
    n, means = parts.means(by_row)
    within = parts.others(parts.means(by_row**2)[1] - means**2).mean
    others = parts.others(means)
    is_small = parts.sizes <= np.where(parts.layer == 0, _MAX_GROUP, _MAX_STRETCH) * parts.n_rows
    return (
        is_small & (others.count >= _MIN_OTHERS) & (others.variance <= _AGREEMENT * within * parts.others(1 / n).mean)
    )


def _standing_out(parts: Parts, by_row: np.ndarray) -> np.ndarray:
    """Half the squared z of each part's mean."""
    n, means = parts.means(by_row)
    others = parts.others(means)
    variance = np.nanvar(by_row) / effective(n) + others.variance + 1e-12
    return np.nan_to_num(_others_agree(parts, by_row) * (means - others.mean) ** 2 / variance / 2)


def _moments(sheet: Sheet, measures: list[Field], are_alike: np.ndarray, spread: bool) -> Leads:
    """Quantiles stand for the values, so that outliers do not count. Their distance from a half measures spread."""

    def by_row(field: Field) -> np.ndarray:
        centred = field.load().ranks() - 0.5
        return np.abs(centred) - 0.25 if spread else centred

    evidence = np.array([_standing_out(sheet.parts, by_row(field)) for field in measures], np.float32)
    if spread:  # a part that is shifted lies far from the middle too
        evidence *= [np.abs(sheet.parts.means(field.load().ranks())[1] - 0.5) < 0.2 for field in measures]

    def describe(part: int) -> Finding:
        field = measures[evidence[:, part].argmax()]
        x, scores = field.load().numbers(), np.nan_to_num(by_row(field))
        rows = sheet.parts.rows(part, scores * np.sign(scores[sheet.parts.rows(part)].sum()))
        inside = sheet.mask(rows)
        name = "standard deviation" if spread else "mean"
        own, rest = (figure(np.nanstd(x[side]) if spread else np.nanmean(x[side])) for side in (inside, ~inside))
        text = (
            f"`{field.label}` has a {name} of {own} in {sheet.where(part, rows)}, and of "
            f"{rest} in the other rows, whose parts agree with each other."
        )
        innocent = "These rows come from another population, instrument or unit of measurement."
        return Finding(text, innocent, [field.label], rows, plot=histogram(field.label, x, inside))

    strengths = evidence.max(0) * are_alike - sheet.parts.handicap - np.log(len(measures))
    check = "spread" if spread else "means"
    return Leads(check, f"{check}.part", strengths, describe)


def _gaps(sheet: Sheet, are_alike: np.ndarray) -> Leads:
    """Made-up rows tend to be complete where real ones have scattered gaps, and rows that were skimped to have more."""
    parts, has_gap, labels = sheet.parts, np.zeros(sheet.n_rows, bool), []
    is_record = ~sheet.given.table.blank_rows()
    for field in sheet.fields:
        missing = (field.load().codes < 0) & is_record
        # Gaps that come in blocks follow the design: a question that was not yet asked, an instrument that was away.
        if missing.any() and np.mean(missing[1:] != missing[:-1]) > missing.var():
            has_gap |= missing
            labels.append(field.label)

    def describe(part: int) -> Finding:
        rows = parts.rows(part, has_gap * np.sign(has_gap[parts.rows(part)].mean() - has_gap.mean()))
        own, rest = float(has_gap[rows].mean()), float(has_gap[~sheet.mask(rows)].mean())
        text = (
            f"In {sheet.where(part, rows)}, {percent(own)} of {len(rows):,} rows have an empty cell in "
            f"{name_columns(labels)}, against {percent(rest)} elsewhere."
        )
        innocent = "These rows were collected with more or less care, or by other rules."
        return Finding(text, innocent, labels, rows, plot=Bars("Share of rows", ["with an empty cell"], [own], [rest]))

    strengths = np.maximum(parts.excess(has_gap, is_record), parts.excess(~has_gap, is_record))
    is_scattered = np.abs(parts.others(parts.means(has_gap * 1.0)[1]).mean - 0.5) < 0.45
    is_asked = parts.total(has_gap) < _NEVER_ASKED * parts.sizes
    strengths *= are_alike & is_scattered & is_asked
    return Leads("gaps", "gaps.part", strengths * _others_agree(parts, has_gap * 1.0), describe)
