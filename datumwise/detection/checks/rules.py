"""How a column relates to the others."""

import numpy as np
import pandas as pd

from tokenization_datumwise.column import Column

from .base import Bar, Finding, Subject, name_of, percent, quote

_SLIPS = "Some rows were typed in wrongly or corrected later, or the rule changed over time."


def broken_dependency(subject: Subject) -> Finding | None:
    pairs = [pair for other in subject.others for pair in ((other, subject.column), (subject.column, other))]
    found = [(*_exceptions(*pair), *pair) for pair in pairs]
    found = [each for each in found if each[1] and each[0] < 0.4]
    if not found:
        return None
    _, broken, judged, cause, effect = min(found, key=lambda each: each[0])
    return Finding(
        f"{name_of(cause)} fixes {name_of(effect)} in {percent(1 - broken / judged)} of {judged:,} rows, "
        f"and {broken:,} break the rule",
        _SLIPS,
        _kept_and_broken(judged, broken),
    )


def _exceptions(cause: Column, effect: Column) -> tuple[float, int, int]:
    """Rows whose `effect` is not the commonest for their `cause`: against those of a blind guess, their number, and
    the number of rows whose `cause` is common enough to tell."""
    common = np.bincount(cause.codes)[cause.codes] >= 5
    if 2 * common.sum() < len(common):
        return 1, 0, 0
    pairs, counts = np.unique(cause.codes[common].astype(np.int64) << 32 | effect.codes[common], return_counts=True)
    broken = int(common.sum() - pd.Series(counts).groupby(pairs >> 32).max().sum())
    return broken / (common.sum() - np.bincount(effect.codes[common]).max() + 1e-9), broken, int(common.sum())


def broken_formula(subject: Subject) -> Finding | None:
    profile, place = subject.profile, subject.place
    for space, formula in ("value", "a sum of multiples"), ("log", "a product of powers"):
        misses = np.exp(profile.cell_features(profile.sample, [f"{space}_residual"])[subject.rows, place, 0])
        weights = np.delete(np.abs(profile.regressions.fits[space][2][:-1, place]), place)
        terms = [name_of(other) for other, weight in zip(subject.others, weights, strict=True) if weight > 0.02]
        tight = np.quantile(misses, 0.25)  # in deviations of the column
        kept, broken = misses < 6 * tight, int((misses > 30 * tight).sum())
        sharp = tight < 0.002 and broken > max(2, 3 * (len(misses) - kept.sum() - broken))  # rounding, or a clear miss
        if sharp and len(subject.tally[0]) > 8 and 0 < len(terms) < 9 and _varies(subject, kept):
            return Finding(
                f"{subject.name} is {formula} of {', '.join(terms)} in {percent(kept.mean())} of the rows, "
                f"and {broken:,} clearly miss it",
                "Some rows hold a discount, fee or correction that has no column, or gaps that were filled in.",
                _kept_and_broken(len(misses), broken),
            )
    return None


def _varies(subject: Subject, rows: np.ndarray) -> bool:
    """A column that is mostly one value fits a formula there without following any."""
    return np.bincount(subject.column.codes[rows]).max() < 0.5 * rows.sum()


def broken_order(subject: Subject) -> Finding | None:
    own, found = subject.column.quantities[subject.column.codes], []
    for other in subject.others:
        theirs = other.quantities[other.codes]
        for word, compare in ("exceeds", np.greater), ("is below", np.less):
            seen, by_chance = (int(compare(own, np.roll(theirs, shift)).sum()) for shift in (0, len(own) // 2))
            if other.kind == subject.column.kind and 0 < seen < 0.15 * by_chance and by_chance > 40:
                found.append((seen / by_chance, seen, by_chance, f"{word} {name_of(other)}"))
    if not found:
        return None
    _, seen, by_chance, relation = min(found)
    return Finding(
        f"{subject.name} {relation} in only {seen:,} of {len(own):,} rows, where chance would give {by_chance:,}: "
        "a rule that almost holds",
        "The order is only usual, or a few rows were typed in wrongly.",
        _kept_and_broken(len(own), seen),
    )


def rare_combination(subject: Subject) -> Finding | None:
    column, found = subject.column, []
    for other in subject.others:
        if max(len(column.values), len(other.values)) <= 30:
            seen = np.zeros((len(column.values), len(other.values)), int)
            np.add.at(seen, (column.codes, other.codes), 1)
            expected = np.outer(seen.sum(1), seen.sum(0)) / seen.sum()
            for i, j in np.argwhere((seen > 0) & (expected > 20) & (seen < 0.12 * expected)):
                pair = f"{subject.name} is {quote(column.values[i])} and {name_of(other)} is {quote(other.values[j])}"
                found.append((seen[i, j] / expected[i, j], seen[i, j], expected[i, j], pair))
    if not found:
        return None
    _, count, by_chance, pair = min(found)
    return Finding(
        f"in {count:,} of {len(column.codes):,} rows {pair}, where chance would give {by_chance:,.0f}: "
        "a pair that is nearly ruled out",
        "The pair is rare but possible, or a few rows were typed in wrongly.",
        [Bar("by chance", by_chance), Bar("found", count, True)],
    )


def unrelated(subject: Subject) -> Finding | None:
    own, strengths = _classes(subject.column), {}
    for other in subject.others:
        seen = pd.crosstab(own, _classes(other)).to_numpy()
        expected = np.outer(seen.sum(1), seen.sum(0)) / seen.sum()
        chi_square, freedom = ((seen - expected) ** 2 / expected).sum(), np.prod(np.subtract(seen.shape, 1))
        if chi_square > freedom + 4.5 * (2 * freedom) ** 0.5:
            return None
        strengths[other.label] = (chi_square / seen.sum() / max(1, min(seen.shape) - 1)) ** 0.5
    closest = max(strengths, key=strengths.__getitem__)
    return Finding(
        f"{subject.name} is related to none of the other {len(strengths)} columns more than chance would make it: "
        f"the strongest tie, to `{closest}`, has a Cramér's V of {strengths[closest]:.2f}",
        "The column was assigned at random, or measures something that the others do not touch.",
        subject.overview(),
    )


def _classes(column: Column) -> np.ndarray:
    """Fifths of a column of many numbers, or else its four commonest values and the rest."""
    if column.kind in ("number", "date") and len(column.values) > 5:
        ranks = pd.Series(column.quantities[column.codes]).rank(pct=True).fillna(1.1)
        return np.ceil(5 * ranks.to_numpy())
    return np.argsort(np.argsort(-np.bincount(column.codes), kind="stable")).clip(max=4)[column.codes]


def _kept_and_broken(n_rows: int, broken: int) -> list[Bar]:
    return [Bar("keep the rule", n_rows - broken), Bar("break it", broken, True)]
