"""What people do to tables. None of it makes one synthetic or real, so a detector must learn to see past it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tokenization_datumwise.canonical import MISSING, number_text
from tokenization_datumwise.column import Column
from tokenization_datumwise.table import Table

Rng = np.random.Generator


def rescaled(table: Table, rng: Rng) -> Table:
    """Standardised, scaled to the unit interval, converted to other units or logged."""
    way, write = rng.integers(4), _writer(rng)

    def rescale(x: np.ndarray) -> np.ndarray:
        low, high = np.nanmin(x), np.nanmax(x)
        if way == 0:
            return write((x - np.nanmean(x)) / np.nanstd(x))
        if way == 1:
            return write((x - low) / (high - low))
        return write(
            np.log1p(x) if way == 2 and low >= 0 else x * rng.choice([0.3048, 2.54, 1 / 2.20462, 1 / 60, 18.016])
        )

    return _on_numbers(table, rescale, rng, share=1 if way < 2 else rng.uniform(0.2, 1))


def rounded(table: Table, rng: Rng) -> Table:
    return _on_numbers(table, lambda x: _coarser(x, rng), rng, share=rng.uniform(0.3, 1))


def top_coded(table: Table, rng: Rng) -> Table:
    def clip(x: np.ndarray) -> np.ndarray:
        return x.clip(*np.nanquantile(x, [rng.choice([0, 0.01, 0.05]), rng.uniform(0.9, 0.99)], method="nearest"))

    return _on_numbers(table, clip, rng, share=rng.uniform(0.2, 1))


def imputed(table: Table, rng: Rng) -> Table:
    """Gaps, some of them made here, filled with the mean, the median, or means of a few other rows."""
    way, write = rng.choice(3, p=[0.45, 0.35, 0.2]), _writer(rng)

    def impute(x: np.ndarray) -> np.ndarray:
        known = x[~np.isnan(x)]
        gaps = np.isnan(x) | (rng.random(len(x)) < rng.uniform(0.02, 0.3))
        fill = (known.mean(), np.median(known), rng.choice(known, (5, len(x))).mean(0))[way]
        return np.where(gaps, write(np.asarray(fill)), x)

    return _on_numbers(table, impute, rng, share=rng.uniform(0.15, 0.4 if way == 2 else 1))


def label_encoded(table: Table, rng: Rng) -> Table:
    """Text as integer codes, or as a column of 0 and 1 for each value."""
    one_hot = rng.random() < 0.3
    columns = []
    for column in table.columns:
        size = len(column.values)
        if column.kind in ("number", "empty"):
            columns.append(column)
        elif one_hot and 2 < size <= 6:
            flags = (replace(column, label=f"{column.label}={i}") for i in range(size))
            columns += [flag.respell([str(int(i == j)) for j in range(size)]) for i, flag in enumerate(flags)]
        else:
            columns.append(column.respell(list(map(str, range(size)))))
    return replace(table, columns=columns)


def merged_sites(table: Table, rng: Rng) -> Table:
    """Some rows come from a site that recorded fewer digits, or measured in other units."""
    site, converted, write = rng.random(table.n_rows) < rng.uniform(0.1, 0.9), rng.random() < 0.25, _writer(rng)

    def merge(x: np.ndarray) -> np.ndarray:
        return np.where(site, write(_coarser(x * 2.54, rng) / 2.54) if converted else _coarser(x, rng), x)

    return _on_numbers(table, merge, rng, share=rng.uniform(0.1, 0.4) if converted else rng.uniform(0.4, 1))


def long_floats(table: Table, rng: Rng) -> Table:
    """Computed columns: numbers as ratios to another column, or rotated, as principal components are."""
    numbers = _measures(table)
    if len(numbers) < 2:
        return table
    write = _writer(rng, full=True)
    if rng.random() < 0.5:
        base = np.abs(numbers[rng.integers(len(numbers))])
        base += np.nanmean(base) * (np.nanmin(base) == 0)

        def divide(x: np.ndarray) -> np.ndarray:
            return write(x / (np.nanmean(base) if np.array_equal(x, base, equal_nan=True) else base))

        return _on_numbers(table, divide, rng, share=rng.uniform(0.3, 1))
    z = np.nan_to_num(np.column_stack([(x - np.nanmean(x)) / np.nanstd(x) for x in numbers]))
    components = iter((z @ np.linalg.eigh(z.T @ z)[1]).T)
    return _on_numbers(table, lambda _: write(next(components)), rng, share=1)


def one_column_changed(table: Table, rng: Rng) -> Table:
    """In other units, standardised, or with gaps that fell at random and may have been filled or coded."""
    way, write, rate = rng.integers(3), _writer(rng), 10 ** rng.uniform(-2.2, -0.7)

    def change(x: np.ndarray) -> np.ndarray:
        if way == 0:
            return write(x * rng.choice([2.54, 0.3048, 0.4536, 1.609, 1.8, 0.01, 1000]) + rng.choice([0, 0, 0, 32]))
        if way == 1:
            return write((x - np.nanmean(x)) / np.nanstd(x))
        fill = rng.choice([np.nan, np.nanmean(x), np.nanmedian(x), 0, -1, -999, 9999])
        return np.where(rng.random(len(x)) < rate, write(np.asarray(fill)), x)

    return _on_numbers(table, change, rng, share=rng.choice([0, 0, 0.3]))


def randomised_columns(table: Table, rng: Rng) -> Table:
    """One or two of an arm, a fold, a sampling weight and a sort key."""
    n = table.n_rows
    choices = [
        rng.integers(rng.choice([2, 2, 3]), size=n),
        rng.integers(rng.choice([5, 10]), size=n),
        rng.random(n) < rng.choice([0.2, 0.25, 0.3]),
        rng.permutation(n) % rng.choice([2, 5]),
        rng.lognormal(0, rng.uniform(0.2, 0.8), n).round(rng.integers(2, 7)),
        rng.gamma(4, 0.25, n).round(rng.integers(2, 7)),
        rng.random(n).round(rng.choice([4, 6, 15])),
    ]
    return _with_columns(table, [choices[i] for i in rng.permutation(len(choices))[: rng.integers(1, 3)]])


def randomised_design(table: Table, rng: Rng) -> Table:
    """An experiment's factors: several columns of evenly used levels, independent of each other and of the rest."""
    levels = rng.choice([2, 2, 2, 3, 3, 4, 6, 8, 12], rng.integers(2, 6))
    if rng.random() < 0.5:
        return _with_columns(table, [rng.integers(each, size=table.n_rows) for each in levels])
    return _with_columns(table, list(np.unravel_index(rng.permutation(table.n_rows) % levels.prod(), levels)))


def derived_columns(table: Table, rng: Rng) -> Table:
    """Formulas that a profile does not set aside, such as a flag on two columns or a difference from a group's mean."""
    measures, write = _measures(table), _writer(rng)
    if not measures:
        return table
    a, b, c = (measures[i] for i in rng.integers(len(measures), size=3))
    groups = min(table.columns, key=lambda column: abs(len(column.values) - 5)).codes
    choices = [
        write(a * b + c),
        write((a - b) / b),
        write(a / (a + b)),
        write(np.hypot(a, b)),
        np.maximum(a, b),
        np.abs(a - b),
        (a > np.nanmedian(a)) & (b > np.nanmedian(b)),
        write(a - (np.bincount(groups, np.nan_to_num(a)) / np.bincount(groups))[groups]),
        write(a + b) if rng.random() < 0.5 else write(a / b),
    ]
    return _with_columns(table, [choices[i] for i in rng.permutation(len(choices))[: rng.integers(1, 3)]])


def joined(table: Table, rng: Rng) -> tuple[Table, np.ndarray]:
    """Each row becomes one or more, beside a few columns of the table that it was joined with."""
    rows = np.repeat(np.arange(table.n_rows), rng.integers(1, rng.integers(3, 6), table.n_rows))
    number = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
    others = [rng.permutation(measure[rows]) for measure in _measures(table)[: rng.integers(3)]]
    return _with_columns(table.take(rows), [number, *others]), rows


def duplicated(table: Table, rng: Rng) -> tuple[Table, np.ndarray]:
    """Most rows are repeats."""
    rows = rng.integers(max(80, table.n_rows // int(rng.integers(2, 6))), size=table.n_rows) % table.n_rows
    return table.take(rows), rows


def sorted_and_cut(table: Table, rng: Rng) -> tuple[Table, np.ndarray]:
    """One end of the table when it is sorted by some column."""
    column = table.columns[rng.integers(len(table.columns))]
    order = np.lexsort([column.codes, column.quantities[column.codes]])[:: rng.choice([1, -1])]
    rows = order[: max(100, round(table.n_rows * rng.uniform(0.4, 1)))]
    return table.take(rows), rows


CELL_VARIATIONS = {
    each.__name__: each
    for each in (
        rescaled,
        rounded,
        top_coded,
        imputed,
        label_encoded,
        merged_sites,
        long_floats,
        one_column_changed,
        randomised_columns,
        randomised_design,
        derived_columns,
    )
}
ROW_VARIATIONS = {each.__name__: each for each in (joined, duplicated, sorted_and_cut)}
VARIATIONS = (*CELL_VARIATIONS, *ROW_VARIATIONS)


def vary(table: Table, name: str, rng: Rng) -> tuple[Table, np.ndarray]:
    """The varied table, and for each of its rows the original's number."""
    if name in ROW_VARIATIONS:
        return ROW_VARIATIONS[name](table, rng)
    with np.errstate(all="ignore"):
        return CELL_VARIATIONS[name](table, rng), np.arange(table.n_rows)


def _is_measure(column: Column) -> bool:
    return column.kind == "number" and len(column.values) > 8


def _on_numbers(table: Table, change: Callable[[np.ndarray], np.ndarray], rng: Rng, *, share: float) -> Table:
    """Change that share of the numeric columns, and at least one."""
    measures = [j for j, column in enumerate(table.columns) if _is_measure(column)]
    columns = list(table.columns)
    for j in rng.permutation(measures)[: max(1, round(share * len(measures)))]:
        columns[j] = _column(columns[j].label, change(columns[j].numbers[columns[j].codes]))
    return replace(table, columns=columns)


def _column(label: str, cells: np.ndarray) -> Column:
    numbers, codes = np.unique(cells, return_inverse=True)
    texts = [number_text(number) if math.isfinite(number) else MISSING for number in numbers.tolist()]
    return Column(label, label, np.array(texts, object), codes).respell(texts)


def _with_columns(table: Table, added: list[np.ndarray]) -> Table:
    columns = [_column(f"added {len(table.columns) + i}", cells.astype(float)) for i, cells in enumerate(added)]
    return replace(table, columns=table.columns + columns)


def _measures(table: Table) -> list[np.ndarray]:
    return [column.numbers[column.codes] for column in table.columns if _is_measure(column)]


def _writer(rng: Rng, *, full: bool = False) -> Callable[[np.ndarray], np.ndarray]:
    """How computed numbers are stored: as doubles, as floats, or to a few decimals."""
    way, decimals = rng.integers(2 if full else 3), rng.integers(2, 7)
    return lambda x: (x, x.astype(np.float32).astype(float), x.round(decimals))[way]


def _coarser(x: np.ndarray, rng: Rng) -> np.ndarray:
    """Rounded to a step of at most the column's deviation, and if that allows, by a digit or more."""
    coarsest, finest = np.floor(np.log10([np.nanstd(x), np.nanmin(np.diff(np.unique(x)))]) + 1e-6)
    step = 10.0 ** min(coarsest, max(finest + 1, coarsest - rng.choice([0, 1, 1, 2])))
    return (x / step).round() * step
