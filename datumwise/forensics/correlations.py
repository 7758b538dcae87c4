"""A part whose columns have nothing to do with each other, in a table where they go together.

Whoever types or scripts values draws each column by itself. A real site may well have other correlations than the rest,
so the test does not ask whether they differ. It asks which explains them better: none at all, or the other parts'.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from .fields import Field
from .finding import Bars, Finding, Leads, Scatter, Sheet, percent, scatter, spaced
from .parts import MIN_ROWS, Parts, effective

_SAMPLE = 2000  # rows by which pairs of columns are chosen; all rows are then tested
_MAX_PAIRS = 30
_LEAST = 0.2  # a weaker correlation tells nothing in a part of ordinary size
_MOST = 0.99  # keeps Fisher's z finite
_REAL_SPREAD = 0.1  # of Fisher's z between real parts, at least
_SINGLE_COLUMN = 3  # log odds against one column alone having been made up
_MAX_SERIAL = 5  # of the evidence from the order of rows: in a sorted file, many columns show that one fact
_AGAINST = 1.5  # the most that one pair counts against a forgery, since a forger may have left its columns alone
_FREEDOM = 4  # of Student's t, whose heavy tails allow for the odd real part
_INNOCENT = (
    "These rows come from a narrower or different population, or some columns were sorted apart from the others."
)


@dataclass(frozen=True)
class _Pair:
    first: Field
    second: Field | None  # None for the same column, one row earlier

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        a = self.first.load().ranks() - 0.5
        return a, np.append(np.nan, a[:-1]) if self.second is None else self.second.load().ranks() - 0.5


def lost_correlations(sheet: Sheet) -> Leads:
    """A forger may have made up every column, only the measurements, or a single one."""
    pairs = _choose_pairs(sheet)
    evidence = np.array([_evidence(sheet.parts, *pair.ranks()) for pair in pairs], np.float32)
    evidence = evidence.reshape(len(pairs), len(sheet.parts))
    measures = [field for field in sheet.fields if field.is_measure]
    choices = [sheet.fields, measures, *([field] for field in measures)]
    touched = np.array([[pair.first in made_up or pair.second in made_up for pair in pairs] for made_up in choices])
    is_serial = np.array([pair.second is None for pair in pairs], bool)
    across, along = ((touched * chosen).astype(np.float32) @ evidence for chosen in (~is_serial, is_serial))
    by_choice = across + np.minimum(along, _MAX_SERIAL)
    by_choice[2:] -= np.log(len(choices)) + _SINGLE_COLUMN

    def describe(part: int) -> Finding:
        return _describe(sheet, part, pairs, evidence[:, part] * touched[by_choice[:, part].argmax()])

    return Leads("correlations", "correlations.part", by_choice.max(0), describe)


def _choose_pairs(sheet: Sheet) -> list[_Pair]:
    """The strongest links that form no loop, so that none repeats others; and columns that follow row order."""
    fields = [field for field in sheet.fields if not field.is_key]
    if not fields:
        return []
    rows = spaced(np.arange(1, sheet.n_rows), _SAMPLE)
    ranks = [np.nan_to_num(field.load().ranks()[[rows, rows - 1]] - 0.5) for field in fields]
    own, earlier = (_unit_columns(np.column_stack(each)) for each in zip(*ranks, strict=True))
    matrix, serial = np.abs(own.T @ own), (own * earlier).sum(0)
    # Text has no order, so a correlation with it means something only where it has two values.
    has_order = np.array([field.kind != "text" or field.n_distinct == 2 for field in fields])
    matrix *= np.outer(has_order, has_order)
    tree = minimum_spanning_tree(np.triu(np.where(matrix >= _LEAST, -matrix, 0), 1)).tocoo()
    links = [(matrix[a, b], _Pair(fields[a], fields[b])) for a, b in zip(tree.row, tree.col, strict=True)]
    links += [(r, _Pair(field, None)) for field, r in zip(fields, serial, strict=True) if r >= _LEAST]
    return [pair for _, pair in sorted(links, key=lambda link: -link[0])[:_MAX_PAIRS]]


def _unit_columns(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)


def _by_part(parts: Parts, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each part's correlation, or NaN; its rows that have both values; and the smaller of its two variances."""
    known = np.isfinite(a) & np.isfinite(b)
    a, b = np.where(known, a, 0), np.where(known, b, 0)
    n = np.maximum(parts.total(known), 1)
    mean_a, mean_b = parts.total(a) / n, parts.total(b) / n
    var_a, var_b = parts.total(a * a) / n - mean_a**2, parts.total(b * b) / n - mean_b**2
    valid = (n >= MIN_ROWS) & (np.minimum(var_a, var_b) > 1e-8)
    r = (parts.total(a * b) / n - mean_a * mean_b) / np.sqrt(np.where(valid, var_a * var_b, np.nan))
    return r, n, np.minimum(var_a / max(a.var(), 1e-9), var_b / max(b.var(), 1e-9))


def _evidence(parts: Parts, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The log likelihood ratio of no correlation to that of the other parts."""
    r, n, breadth = _by_part(parts, a, b)
    z = np.arctanh(r.clip(-_MOST, _MOST))
    others, noise = parts.others(z), 1 / np.maximum(effective(n) - 3, 1)
    variance = np.maximum(others.variance, noise) + _REAL_SPREAD**2 * (1 + 4 / np.maximum(others.count, 1))
    real = -(_FREEDOM + 1) / 2 * np.log1p((z - others.mean) ** 2 / variance / _FREEDOM) - np.log(variance) / 2
    unrelated = -(z**2) / noise / 2 - np.log(noise) / 2
    ratio = np.nan_to_num(unrelated - real).clip(min=-_AGAINST)
    # A narrow range weakens any correlation, so it is no sign of anything.
    return np.where(ratio > 0, ratio * np.minimum(1, 3 * breadth), ratio)


def _describe(sheet: Sheet, part: int, pairs: list[_Pair], evidence: np.ndarray) -> Finding:
    order = [place for place in np.argsort(-evidence, kind="stable") if evidence[place] > min(1, evidence.max() / 2)]
    lost = [pairs[place] for place in order]
    scores = np.zeros(sheet.n_rows)
    for pair in lost:
        a, b = pair.ranks()
        distance = np.abs(a - np.sign(np.nansum(a * b)) * b)
        scores += np.nan_to_num(np.log((distance + 0.02) / np.nanmean(distance + 0.02)))
    rows = sheet.parts.rows(part, scores)
    inside, where = sheet.mask(rows), sheet.where(part, rows)

    # Two columns of numbers are the easiest to check.
    telling = lost[: np.count_nonzero(evidence >= 0.4 * evidence.max())]
    shown = min(
        telling, key=lambda pair: (pair.first.kind == "text", pair.second is None or pair.second.kind == "text")
    )
    plot: Bars | Scatter
    if shown.second is None and shown.first.kind == "text":
        repeats = ~shown.first.load().changes()
        own, rest = (float(repeats[side].mean()) for side in (inside, ~inside))
        text = (
            f"`{shown.first.label}` equals the row before in {percent(own)} of {where}, and {percent(rest)} elsewhere."
        )
        plot = Bars("Share of rows", ["that equal the row before"], [own], [rest])
    else:
        text, plot = _describe_pair(sheet, part, shown, inside, where)
    if len(lost) > 1:
        text += f" Of the table's {len(pairs)} main correlations, {len(lost)} are weak or absent there."
    columns = [field.label for pair in [shown, *lost] for field in (pair.first, pair.second) if field]
    return Finding(text, _INNOCENT, list(dict.fromkeys(columns)), rows, plot=plot)


def _describe_pair(sheet: Sheet, part: int, pair: _Pair, inside: np.ndarray, where: str) -> tuple[str, Scatter]:
    a, b = pair.ranks()
    own, rest = (spearman(a[side], b[side]) for side in (inside, ~inside))
    elsewhere = f"{rest:.2f} in the other rows"
    if part < sheet.parts.n_groups > 2 and (others := _other_groups(sheet.parts, part)):
        by_group = [spearman(a[each], b[each]) for each in others]
        elsewhere = " to ".join(dict.fromkeys(f"{end(by_group):.2f}" for end in (min, max))) + " elsewhere"
    first = f"`{pair.first.label}`"
    if pair.second is None:
        subject = f"{first} correlates with its value in the row before"
        plot = scatter(f"{first} in the row before (rank)", f"{first} (rank)", b + 0.5, a + 0.5, inside)
    else:
        subject = f"{first} and `{pair.second.label}` correlate"
        plot = scatter(first, f"`{pair.second.label}`", _plotted(pair.first), _plotted(pair.second), inside)
    return f"{subject} at {own:.2f} in {where}, and {elsewhere} (by rank).", plot


def _other_groups(parts: Parts, part: int) -> list[np.ndarray]:
    """The rows of each other group, or nothing where they are too many to quote a range."""
    return [parts.rows(other) for other in range(parts.n_groups) if other != part] if parts.n_groups <= 50 else []


def _plotted(field: Field) -> np.ndarray:
    return field.load().numbers() if field.kind == "number" else field.load().ranks()


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    from scipy.stats import rankdata

    known = np.isfinite(a) & np.isfinite(b)
    if known.sum() < 2:
        return 0.0
    unit = _unit_columns(rankdata(np.column_stack([a[known], b[known]]), axis=0))
    return float(unit[:, 0] @ unit[:, 1])
