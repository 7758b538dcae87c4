"""A column that is another plus a uniform random draw."""

from collections.abc import Iterator

import numpy as np

from .fields import Field
from .finding import Finding, Leads, Sheet, figure, percent, ranges, spaced

_MIN_PAIRS = 50
_SCREENED_ROWS = 500  # pairs of columns are screened on these, and the best then tested on all rows
_MAX_CASES = 10
_MAX_DISTANCE = 0.1  # from the uniform distribution, by Kolmogorov and Smirnov's measure
_MAX_CORRELATION = 0.2  # of the draw with the column it was added to
_ROUND = 1000


def uniform_offsets(sheet: Sheet) -> Iterator[Leads]:
    fields = [field for field in sheet.fields if field.is_measure and field.n_distinct >= _MIN_PAIRS / 2]
    if len(fields) < 2 or sheet.n_rows < _MIN_PAIRS:
        return
    rows = spaced(np.arange(sheet.n_rows), _SCREENED_ROWS)
    sample = np.array([field.load().numbers()[rows] for field in fields])
    screened = []
    for a, base in enumerate(sample):
        distances = _distances(sample[a + 1 :] - base)
        screened += [(distance, a, b) for b, distance in enumerate(distances, a + 1) if distance < _MAX_DISTANCE]
    cases = []
    for _, a, b in sorted(screened)[:_MAX_CASES]:
        both = [(_strength(fields[i], fields[j]), fields[i], fields[j]) for i, j in ((a, b), (b, a))]
        cases.append(max(both, key=lambda case: case[0]))
    yield Leads(
        "uniform_offset",
        "uniform_offset",
        np.array([case[0] for case in cases]),
        lambda number: _describe(*cases[number][1:]),
    )


def _distances(draws: np.ndarray) -> np.ndarray:
    """How far each row of [cases, values] is from a uniform distribution over its range; 1 if it has too few values."""
    draws = np.sort(draws, axis=1)  # NaNs go last
    n = np.isfinite(draws).sum(1, keepdims=True)
    width = np.take_along_axis(draws, np.maximum(n - 1, 0), 1) - draws[:, :1]
    gaps = np.abs(
        (draws - draws[:, :1]) / np.where(width > 0, width, np.nan)
        - (np.arange(draws.shape[1]) + 0.5) / np.maximum(n, 1)
    )
    return np.where(((n >= _MIN_PAIRS) & (width > 0))[:, 0], np.nan_to_num(gaps).max(1), 1)


def _strength(base: Field, result: Field) -> float:
    """The log likelihood ratio of a uniform draw to a normal one, if nothing else speaks against the draw."""
    x, y = base.load().numbers(), result.load().numbers()
    known = np.isfinite(x) & np.isfinite(y)
    x, draws = x[known], (y - x)[known]
    # A tiny draw is a rounding error. Beside a base that hardly varies, the column is simply uniform by itself.
    if not 0.02 * x.std() < draws.std() < 2 * x.std() or _distances(draws[None])[0] > 0.02 + 1.5 / np.sqrt(len(draws)):
        return 0.0
    # A counter or a trend is uniform too, but follows the order of rows.
    related = np.corrcoef([draws[1:], x[1:], draws[:-1]])[0, 1:]
    if not np.abs(related).max() < _MAX_CORRELATION + 1 / np.sqrt(len(draws)):
        return 0.0
    return float(min(len(draws), 1000) * np.log(draws.std() * np.sqrt(2 * np.pi * np.e) / np.ptp(draws)))


def _describe(base: Field, result: Field) -> Finding:
    x, y = base.load().numbers(), result.load().numbers()
    known = np.isfinite(x) & np.isfinite(y)
    draws = (y - x)[known]
    counts, edges = np.histogram(draws, 10)
    text = (
        f"`{result.label}` is `{base.label}` plus what looks like a uniform random draw from {figure(draws.min())} to "
        f"{figure(draws.max())}: each tenth of that range holds {counts.min():,} to {counts.max():,} "
        f"of {len(draws):,} rows, "
        "and none lies beyond it."
    )
    before, after = (np.mean((each[known] % _ROUND == 0) & (each[known] != 0)) for each in (x, y))
    if before > 0.02 and before > 5 * after:
        text += f" {percent(before)} of `{base.label}` are round thousands, and {percent(after)} of `{result.label}`."
    innocent = "Noise was added on purpose, to protect privacy or to break ties."
    title = f"Share of rows by `{result.label}` minus `{base.label}`"
    plot = ranges(title, edges, counts / len(draws), np.full(10, 0.1), "a uniform draw")
    return Finding(text, innocent, [base.label, result.label], plot=plot)
