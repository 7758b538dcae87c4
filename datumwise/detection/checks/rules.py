"""How a column relates to the others. These put into words what the profile's `relations` have found."""

import numpy as np

from datumwise.forensics.finding import percent
from tokenization_datumwise.canonical import MISSING
from tokenization_datumwise.column import Column
from tokenization_datumwise.margin import N_CLASSES, N_COMMON
from tokenization_datumwise.relations import GREATER, LESS

from .base import Bar, Finding, Subject, name_of, quote

_SLIPS = "Some rows were typed in wrongly or corrected later, or the rule changed over time."
_LEAST_STRENGTH = 0.4  # of a dependency that counts as a rule
_LEAST_GROUP = 5  # rows with one value, from which the usual value beside it can be told
_INDEPENDENT = 4.5  # deviations by which a chi-square may exceed its mean


def broken_dependency(subject: Subject) -> Finding | None:
    dependencies, columns = subject.profile.relations.dependencies, subject.profile.sample.columns
    exact = dependencies.agreeing == dependencies.agreeing.diagonal()
    strength = np.where(exact, 0, dependencies.strength)  # [effect, cause]
    fixed_by, fixing = int(strength[subject.place].argmax()), int(strength[:, subject.place].argmax())
    effect, cause = max((subject.place, fixed_by), (fixing, subject.place), key=lambda pair: strength[pair])
    if strength[effect, cause] < _LEAST_STRENGTH:
        return None
    rows, judged = _exceptions(columns[cause], columns[effect])
    broken = len(rows)
    if not broken or 2 * judged < subject.profile.sample.n_rows:
        return None
    return Finding(
        f"{name_of(columns[cause])} fixes {name_of(columns[effect])} in {percent(1 - broken / judged)} of "
        f"{_rows(subject, judged)}, and {broken:,} break the rule",
        _SLIPS,
        _kept_and_broken(judged, broken),
        rows=rows,
        others=frozenset({cause, effect} - {subject.place}),
    )


def _exceptions(cause: Column, effect: Column) -> tuple[np.ndarray, int]:
    """The rows whose `effect` is not the commonest for their `cause`, and the number of those with a common `cause`.

    A row with a gap in either column neither keeps the rule nor breaks it.
    """
    filled = (cause.values != MISSING)[cause.codes] & (effect.values != MISSING)[effect.codes]
    rows = np.flatnonzero(filled & (np.bincount(cause.codes, filled)[cause.codes] >= _LEAST_GROUP))
    pairs, of_row, counts = np.unique(
        cause.codes[rows].astype(np.int64) * len(effect.values) + effect.codes[rows],
        return_inverse=True,
        return_counts=True,
    )
    commonest_first = np.argsort(-counts, kind="stable")
    usual = commonest_first[np.unique(pairs[commonest_first] // len(effect.values), return_index=True)[1]]
    return rows[~np.isin(of_row, usual)], len(rows)


def broken_formula(subject: Subject) -> Finding | None:
    profile, place = subject.profile, subject.place
    for space, formula in ("value", "a sum of multiples"), ("log", "a product of powers"):
        misses = np.exp(profile.cell_features(profile.sample, [f"{space}_residual"])[subject.rows, place, 0])
        weights = np.abs(profile.relations.regressions.fits[space].weights[:, place])
        others = [j for j in range(len(weights)) if j != place and weights[j] > 0.02]
        terms = [name_of(profile.sample.columns[j]) for j in others]
        tight = np.quantile(misses, 0.25)  # in deviations of the column
        kept, broken = misses < 6 * tight, int((misses > 30 * tight).sum())
        sharp = tight < 0.002 and broken > max(2, 3 * (len(misses) - kept.sum() - broken))  # rounding, or a clear miss
        if sharp and len(subject.tally[0]) > 8 and 0 < len(terms) < 9 and _varies(subject, kept):
            return Finding(
                f"{subject.name} is {formula} of {', '.join(terms)} in {percent(kept.mean())} of the rows, "
                f"and {broken:,} clearly miss it",
                "Some rows hold a discount, fee or correction that has no column, or gaps that were filled in.",
                _kept_and_broken(len(misses), broken),
                rows=np.unique(subject.rows[misses > 30 * tight]),
                others=frozenset(others),
            )
    return None


def _varies(subject: Subject, rows: np.ndarray) -> bool:
    """A column that is mostly one value fits a formula there without following any."""
    return np.bincount(subject.column.codes[rows]).max() < 0.5 * rows.sum()


def broken_order(subject: Subject) -> Finding | None:
    orders, columns = subject.profile.relations.combinations.orders, subject.profile.sample.columns
    found = []
    for j, other in enumerate(columns):
        for word, order in ("exceeds", GREATER), ("is below", LESS):
            at = subject.place, j, order - LESS
            if other.kind == subject.column.kind and orders.leaks[at] and orders.expected[at] > 40:
                found.append((orders.seen[at] / orders.expected[at], at, f"{word} {name_of(other)}"))
    if not found:
        return None
    _, at, relation = min(found)
    n_rows, partner = subject.profile.sample.n_rows, at[1]
    own, theirs = (columns[j].quantities[columns[j].codes] for j in (subject.place, partner))
    return Finding(
        f"{subject.name} {relation} in only {orders.seen[at]:,} of {_rows(subject, n_rows)}, "
        f"where chance would give {orders.expected[at]:,}: a rule that almost holds",
        "The order is only usual, or a few rows were typed in wrongly.",
        _kept_and_broken(n_rows, orders.seen[at]),
        rows=np.flatnonzero(own > theirs if at[2] + LESS == GREATER else own < theirs),
        others=frozenset({partner}),
    )


def rare_combination(subject: Subject) -> Finding | None:
    profile, place = subject.profile, subject.place
    classes = profile.relations.combinations.classes
    found = []
    for other, combination in np.argwhere(classes.leaks[place] & (classes.expected[place] > 20)).tolist():
        own, theirs = divmod(combination, N_CLASSES)
        if max(own, theirs) < N_COMMON:  # both classes are single values
            values = _value(subject, place, own), _value(subject, other, theirs)
            seen, expected = classes.seen[place, other, combination], classes.expected[place, other, combination]
            if MISSING not in values:
                found.append((seen / expected, int(seen), expected, other, values))
    if not found:
        return None
    _, count, by_chance, other, values = min(found)
    cells = list(zip((profile.sample.columns[place], profile.sample.columns[other]), values, strict=True))
    pair = " and ".join(f"{name_of(column)} is {quote(value)}" for column, value in cells)
    return Finding(
        f"in {count:,} of {_rows(subject, profile.sample.n_rows)} {pair}, where chance would give {by_chance:,.0f}: "
        "a pair that is nearly ruled out",
        "The pair is rare but possible, or a few rows were typed in wrongly.",
        [Bar("by chance", by_chance), Bar("found", count, True)],
        rows=np.flatnonzero(np.all([(column.values == value)[column.codes] for column, value in cells], axis=0)),
        others=frozenset({other}),
    )


def _value(subject: Subject, place: int, value_class: int) -> str:
    margin = subject.profile.margins[place]
    return margin.column.values[margin.classes.tolist().index(value_class)]


def unrelated(subject: Subject) -> Finding | None:
    combinations, sample = subject.profile.relations.combinations, subject.profile.sample
    others = np.delete(np.arange(len(sample.columns)), subject.place)
    chi_square, freedom = combinations.chi_square[subject.place, others], combinations.freedom[subject.place, others]
    if (chi_square > freedom + _INDEPENDENT * (2 * freedom) ** 0.5).any():
        return None
    n_classes = np.minimum(combinations.n_classes[subject.place], combinations.n_classes[others])
    cramers_v = (chi_square / sample.n_rows / np.maximum(1, n_classes - 1)) ** 0.5
    closest = sample.columns[others[cramers_v.argmax()]]
    return Finding(
        f"{subject.name} is related to none of the other {len(others)} columns more than chance would make it: "
        f"the strongest tie, to {name_of(closest)}, has a Cramér's V of {cramers_v.max():.2f}",
        "The column was assigned at random, or measures something that the others do not touch.",
        subject.overview(),
    )


def _rows(subject: Subject, count: int) -> str:
    """The relations are found among the distinct rows."""
    return f"{count:,} distinct rows" if subject.profile.weights.max() > 1 else f"{count:,} rows"


def _kept_and_broken(n_rows: int, broken: int) -> list[Bar]:
    return [Bar("keep the rule", n_rows - broken), Bar("break it", broken, True)]
