"""Numbers with more digits than a measurement can have, as a random number generator leaves them."""

from collections.abc import Iterator

import numpy as np

from tokenization_datumwise.canonical import significant_digits

from .fields import UNROUNDED, Field
from .finding import Bars, Finding, Leads, Sheet, name_columns, percent, spaced
from .shared_values import denominators

_MAX_DENOMINATOR = 100_000  # a ratio of counts has a smaller one, and a random number seldom does
_EXTRA_DECIMALS = 2
_MEASURED_DECIMALS = 3  # a column with more was computed throughout
_INNOCENT = "The values were computed, converted from other units or filled in by a model, and saved without rounding."


def excess_precision(sheet: Sheet) -> Iterator[Leads]:
    """Real tables have computed columns too, but beside the rounded measurements that those were computed from."""
    measures = [field for field in sheet.fields if field.is_measure]
    unrounded = [field for field in measures if _is_unrounded(field)]
    if unrounded and len(unrounded) >= 0.75 * len(measures):
        in_units = [field for field in unrounded if _has_units(field)]
        if in_units:
            yield Leads(
                "excess_precision",
                "excess_precision",
                np.array([len(in_units)]),
                lambda _: _whole(sheet, unrounded, len(measures)),
            )
    rounded = [field for field in measures if field.n_distinct < field.n_cells or field.decimals < UNROUNDED]
    if rounded and len(sheet.parts):
        yield _by_part(sheet, rounded)


def _is_unrounded(field: Field) -> bool:
    if field.decimals < UNROUNDED or field.n_distinct < 0.98 * field.n_cells or not field.is_unordered:
        return False
    return bool(np.median(denominators(spaced(field.load().values, 200), 1e-12)) > _MAX_DENOMINATOR)


def _has_units(field: Field) -> bool:
    """Scores, shares, logarithms and components are computed by nature, and lie around 0 or below 1."""
    cells = field.load()
    return cells.quantile(0.02) > 0 and cells.quantile(0.5) > 1


def _whole(sheet: Sheet, fields: list[Field], n_measures: int) -> Finding:
    rows = np.flatnonzero(fields[0].load().codes >= 0)
    written = sheet.given.cells(fields[0].place, spaced(rows, 200))
    labels = [field.label for field in fields]
    digits = int(np.quantile([significant_digits(cell.strip()) for cell in written], 0.2))
    text = (
        f"{len(fields)} of the {n_measures} measured columns ({name_columns(labels)}) were never rounded. Most of the "
        f"{len(rows):,} values of `{labels[0]}` have {digits} digits or more, such as {written[0].strip()}. "
        "No instrument gives that many, and a random number generator does."
    )
    return Finding(text, _INNOCENT, labels)


def _by_part(sheet: Sheet, fields: list[Field]) -> Leads:
    """One column with a stretch of computed values is common, so it takes two."""
    evidence = np.zeros((len(fields), len(sheet.parts)), np.float32)
    for place, field in enumerate(fields):
        hits, valid, _ = _too_long(field)
        evidence[place] = sheet.parts.excess(hits, valid) if hits.any() else 0

    def describe(part: int) -> Finding:
        order = np.argsort(-evidence[:, part], kind="stable")
        labels = [fields[place].label for place in order if 2 * evidence[place, part] >= evidence[order[0], part]]
        hits, valid, usual = _too_long(fields[order[0]])
        rows = sheet.parts.rows(part, hits.astype(float))
        inside = sheet.mask(rows)
        own, rest = (float(hits[side].sum() / max(1, valid[side].sum())) for side in (inside, ~inside))
        finer = f"over {usual + _EXTRA_DECIMALS} decimals"
        text = (
            f"{hits[inside].sum():,} of {valid[inside].sum():,} values of `{labels[0]}` in {sheet.where(part, rows)} "
            f"have {finer}, such as {sheet.cell(fields[order[0]], rows[hits[rows].argmax()])}, "
            f"against {percent(rest)} elsewhere."
        )
        return Finding(
            text,
            _INNOCENT,
            labels,
            rows[hits[rows]],
            plot=Bars("Share of values", [finer], [own], [rest]),
            is_seen_in_rows=True,
        )

    return Leads("excess_precision", "excess_precision.part", np.sort(evidence, axis=0)[-min(2, len(fields))], describe)


def _too_long(field: Field) -> tuple[np.ndarray, np.ndarray, int]:
    """By row: whether the value has far more decimals than most, and whether there is one. Then the usual decimals."""
    cells = field.load()
    usual = int(np.searchsorted(np.bincount(cells.decimals, cells.counts).cumsum(), 0.6 * field.n_cells))
    too_long = (cells.decimals > usual + _EXTRA_DECIMALS) & (cells.counts <= 2) & (usual <= _MEASURED_DECIMALS)
    too_long[too_long] = denominators(cells.values[too_long], 0.5 * 10.0 ** -cells.decimals[too_long]) > 1000
    return cells.by_row(too_long, False), cells.codes >= 0, usual
