"""Columns that a formula gives from others, up to rounding: sums of multiples, and products of powers.

The everyday operations on two columns are tried one by one. A regression finds the rest, as a product is a sum of logs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .column import Column
from .derived import MIN_CHECKED, is_numeric
from .numerics import standardise
from .table import Table

Operation = Callable[[np.ndarray, np.ndarray], np.ndarray]

_OPERATIONS: tuple[Operation, ...] = (np.add, np.subtract, np.multiply, np.divide, lambda a, b: 100 * a / b)
_MAX_CANDIDATES = 300  # for each operation
_TELLING_ROWS = 15  # in which a rule holds, and would not by chance
_SEARCHED_ROWS = 500
_UNEXPLAINED = 0.02  # the share of a column's variance that rounding may account for
_LEAST_T = 5  # Student's t of a term that belongs to a formula
_SLACK = 1.35  # times the rounding error, as the fitted weights are a little off too
_FLOAT32_ERROR = 2e-7
_MAX_LOOSE_TERMS = 4  # columns of a formula in which each was rounded after it was computed


class Numbers(NamedTuple):
    """A column's cells, and how far rounding may have moved each."""

    label: str
    x: np.ndarray
    error: np.ndarray
    whole: bool
    rank: tuple[int, float]  # distinct values and mean digits, both of which computing tends to raise

    def logarithms(self) -> Numbers:
        size = np.where(self.x == 0, np.nan, np.abs(self.x))
        return self._replace(x=np.log(size), error=-np.log1p(-np.minimum(self.error / size, 0.9)))


def find_formulas(table: Table) -> dict[str, list[str]]:
    """label -> the labels of the columns from which a regression gives it, in every row where all are filled"""
    columns = sorted(map(_numbers, filter(is_numeric, table.columns)), key=lambda each: each.rank)
    dates = {column.label for column in table.columns if column.kind == "date"}
    found = _search(columns)
    return found | _search([each.logarithms() for each in columns if each.label not in found.keys() | dates])


def find_operations(table: Table) -> dict[str, list[str]]:
    """label -> the labels of two columns of which it is the sum, difference, product, ratio or percentage

    Every triple is tried, row by row, for as long as it fits. Unlike a regression, that finds a ratio that was rounded
    to one or two digits.
    """
    columns = [_numbers(column) for column in table.columns if is_numeric(column) and column.kind != "date"]
    if len(columns) < 3:
        return {}
    x, error = np.array([each.x for each in columns]).T, np.array([each.error for each in columns]).T
    rows = np.argsort(-(np.abs(x) > 0).sum(1), kind="stable")  # zeros and gaps rule little out
    candidates = []
    for operation in _OPERATIONS:
        first = operation(x[rows[0], :, None], x[rows[0]])
        a, b, c = np.nonzero(~(np.abs(first[:, :, None] - x[rows[0]]) > _SLACK * error[rows[0]]))
        triples = np.array([a, b, c])[:, (a != b) & (a != c) & (b != c)]
        for some in rows[1:3], rows[3:12], rows[:: 1 + len(rows) // 50]:
            a, b, c = x[some].T[triples]
            triples = triples[:, ~(np.abs(operation(a, b) - c) > _SLACK * error[some].T[triples[2]]).any(1)]
        for a, b, c in triples.T[:_MAX_CANDIDATES]:
            if _holds(operation, columns[a], columns[b], columns[c]):
                candidates.append((_likeness(operation, columns[c], columns[a], columns[b]), c, a, b))
    found: dict[str, list[str]] = {}
    for _, c, a, b in sorted(candidates, reverse=True):
        result, terms = columns[c].label, [columns[a].label, columns[b].label]
        if result not in found and not any(_rests_on(term, result, found) for term in terms):
            found[result] = terms
    return found


def _holds(operation: Operation, a: Numbers, b: Numbers, c: Numbers) -> bool:
    """Whether it holds wherever it can be checked, and far oftener than with one of the three from another row."""

    def fits(*shifts: int) -> np.ndarray:
        first, second, result = (np.roll(each.x, shift) for each, shift in zip((a, b, c), shifts, strict=True))
        return np.abs(operation(first, second) - result) <= _SLACK * np.roll(c.error, shifts[2])

    checked = np.isfinite(operation(a.x, b.x) - c.x)
    if checked.sum() < MIN_CHECKED * np.isfinite(c.x).sum() or not fits(0, 0, 0)[checked].all():
        return False
    by_chance = max(fits(1, 0, 0).sum(), fits(0, 1, 0).sum(), fits(0, 0, 1).sum())
    return checked.sum() - by_chance >= _TELLING_ROWS


def _likeness(operation: Operation, result: Numbers, *terms: Numbers) -> tuple[bool, float]:
    """Orders the ways to write one rule by how likely each is the one that was computed.

    A difference is the likelier if it alone can be negative, and else the sum. A product or ratio has the most digits.
    """
    if operation in (np.add, np.subtract):
        alone_negative = (result.x < 0).any() and not any((term.x < 0).any() for term in terms)
        return operation is np.add or bool(alone_negative), 100.0 * alone_negative + result.rank[1]
    return True, result.rank[1]


def _rests_on(label: str, source: str, found: dict[str, list[str]]) -> bool:
    return label == source or any(_rests_on(term, source, found) for term in found.get(label, []))


def _numbers(column: Column) -> Numbers:
    digits = column.digits
    x = np.where(np.isfinite(column.quantities), digits.x, np.nan)
    finest = min(0, digits.last_place.min())
    place = np.maximum(finest, (digits.magnitude - digits.significant.max() + 1).clip(max=0))
    error = 0.5 * 10.0**place + _FLOAT32_ERROR * np.abs(x) * (finest < 0)
    rank = len(column.values), float(digits.significant[column.codes].mean())
    return Numbers(column.label, x[column.codes], error[column.codes], finest == 0, rank)


def _search(columns: list[Numbers]) -> dict[str, list[str]]:
    """Each column is regressed on those before it, by sweeping their correlation matrix."""
    columns, rows = _complete_rows(columns)
    if len(columns) < 2:
        return {}
    matrix = np.array([each.x[rows] for each in columns]).T
    mean, scale = standardise(matrix)
    z = (matrix - mean) * scale
    swept = z.T @ z / len(z)
    found: dict[str, list[str]] = {}
    basis: list[int] = []
    for place in np.flatnonzero(scale).tolist():
        left = swept[place, place]
        if left < _UNEXPLAINED:
            errors = np.sqrt(max(left, 1e-14) * np.abs(swept[basis, basis]) / (len(z) - len(basis)))
            terms = [columns[j] for j in np.array(basis)[np.abs(swept[basis, place]) > _LEAST_T * errors]]
            members = [*terms, columns[place]]
            if terms and (result := _computed_member(members, taken=set(found))):
                found[result] = [each.label for each in members if each.label != result]
                continue
        if left > 1e-10:
            _sweep(swept, place)
            basis.append(place)
    return found


def _complete_rows(columns: list[Numbers]) -> tuple[list[Numbers], np.ndarray]:
    """As many columns as leave enough rows without a gap, and some of those rows."""
    chosen: set[str] = set()
    complete = np.ones(len(columns[0].x) if columns else 0, bool)
    for column in sorted(columns, key=lambda each: np.isnan(each.x).sum()):
        if (narrower := complete & ~np.isnan(column.x)).sum() >= 2 * len(chosen) + 20:
            complete = narrower
            chosen.add(column.label)
    return [each for each in columns if each.label in chosen], np.flatnonzero(complete)[:_SEARCHED_ROWS]


def _sweep(matrix: np.ndarray, place: int) -> None:
    """The sweep operator (Goodnight, 1979). Swept rows hold regression weights, and the diagonal what is left."""
    pivot, column = matrix[place, place], matrix[place].copy()
    matrix -= np.outer(column, column) / pivot
    matrix[place] = matrix[:, place] = column / pivot
    matrix[place, place] = -1 / pivot


def _computed_member(members: list[Numbers], taken: set[str]) -> str | None:
    """If a linear rule among the members holds in every row: the one that was most likely computed from the others."""
    x, error = (np.array([getattr(each, field) for each in members]).T for field in ("x", "error"))
    filled = ~np.isnan(x)
    rows = filled.all(1)
    x, error = x[rows] - x[rows].mean(0), error[rows]
    spread = x.std(0)
    design, trust = np.column_stack([x[:, :-1] / spread[:-1], np.ones(len(x))]), np.ones(len(x))
    for _ in range(2):  # the second fit gives less weight to rows whose rounding is coarse
        fitted = np.linalg.lstsq(design * trust[:, None], x[:, -1] * trust)[0]
        allowed = error * np.abs(np.append(fitted[:-1] / spread[:-1], 1))  # by each member's rounding
        trust = 1 / allowed.max(1)
    misses = np.abs(design @ fitted - x[:, -1]) / _SLACK
    whole = np.array([each.whole for each in members])
    free = np.array([each.label not in taken for each in members]) & (rows.sum() >= MIN_CHECKED * filled.sum(0))
    free &= np.abs(np.append(fitted[:-1], spread[-1])) > 3 * misses.std() + 1e-6 * spread[-1]  # no bystander
    exact = (misses[:, None] <= allowed + 1e-12 * spread[-1]).all(0)
    if not (exact & free).any() and len(members) <= _MAX_LOOSE_TERMS:
        exact |= (misses <= allowed[:, ~whole].sum(1) + allowed[:, whole].max(1, initial=0)).all()
    return members[np.flatnonzero(exact & free)[-1]].label if (exact & free).any() else None
