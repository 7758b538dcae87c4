"""What people do to real tables. None of it makes a table synthetic, so a detector must learn to see past it."""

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
    numbers = [column.numbers[column.codes] for column in table.columns if _is_measure(column)]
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


def duplicated(table: Table, rng: Rng) -> np.ndarray:
    """Row numbers, most of them repeats."""
    return rng.integers(max(80, table.n_rows // int(rng.integers(2, 6))), size=table.n_rows) % table.n_rows


def sorted_and_cut(table: Table, rng: Rng) -> np.ndarray:
    """Row numbers: one end of the table when it is sorted by some column."""
    column = table.columns[rng.integers(len(table.columns))]
    order = np.lexsort([column.codes, column.quantities[column.codes]])[:: rng.choice([1, -1])]
    return order[: max(100, round(table.n_rows * rng.uniform(0.4, 1)))]


CELL_VARIATIONS = {
    each.__name__: each for each in (rescaled, rounded, top_coded, imputed, label_encoded, merged_sites, long_floats)
}
ROW_VARIATIONS = {each.__name__: each for each in (duplicated, sorted_and_cut)}
VARIATIONS = (*CELL_VARIATIONS, *ROW_VARIATIONS)


def vary(table: Table, name: str, rng: Rng) -> tuple[Table, np.ndarray]:
    """The varied table, and for each of its rows the original's number."""
    if name in ROW_VARIATIONS:
        rows = ROW_VARIATIONS[name](table, rng)
        return table.take(rows), rows
    with np.errstate(all="ignore"):
        return CELL_VARIATIONS[name](table, rng), np.arange(table.n_rows)


def _is_measure(column: Column) -> bool:
    return column.kind == "number" and len(column.values) > 8


def _on_numbers(table: Table, change: Callable[[np.ndarray], np.ndarray], rng: Rng, *, share: float) -> Table:
    """Change that share of the numeric columns, and at least one."""
    measures = [j for j, column in enumerate(table.columns) if _is_measure(column)]
    columns = list(table.columns)
    for j in rng.permutation(measures)[: max(1, round(share * len(measures)))]:
        numbers, codes = np.unique(change(columns[j].numbers[columns[j].codes]), return_inverse=True)
        texts = [number_text(number) if math.isfinite(number) else MISSING for number in numbers.tolist()]
        columns[j] = replace(columns[j], codes=codes).respell(texts)
    return replace(table, columns=columns)


def _writer(rng: Rng, *, full: bool = False) -> Callable[[np.ndarray], np.ndarray]:
    """How computed numbers are stored: as doubles, as floats, or to a few decimals."""
    way, decimals = rng.integers(2 if full else 3), rng.integers(2, 7)
    return lambda x: (x, x.astype(np.float32).astype(float), x.round(decimals))[way]


def _coarser(x: np.ndarray, rng: Rng) -> np.ndarray:
    """Rounded to a step of at most the column's deviation, and if that allows, by a digit or more."""
    coarsest, finest = np.floor(np.log10([np.nanstd(x), np.nanmin(np.diff(np.unique(x)))]) + 1e-6)
    step = 10.0 ** min(coarsest, max(finest + 1, coarsest - rng.choice([0, 1, 1, 2])))
    return (x / step).round() * step
