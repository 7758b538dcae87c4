"""Whether a cell keeps the rules between columns, and how strictly each column does."""

import numpy as np

from .cells import Cells
from .numerics import with_others
from .registry import Family
from .relations import N_PARTNERS, SPACES, Relations

PARTNERS = range(N_PARTNERS)
KINDS = ("class", "order")
_RELATED = 3  # columns in which a group's purity is tested
_PURITIES = (1, 0.9, 0.65)
_TELLING = 8  # log odds against a group's agreeing by chance


class RuleReading:
    """Some rows against the sample's rules."""

    def __init__(self, relations: Relations, cells: Cells) -> None:
        self.relations, self.shape, self.number = relations, cells.code.shape, ~np.isnan(cells.x)
        dependencies = relations.dependencies
        self.n, self.share = dependencies.n, cells.count / dependencies.n
        self.peers = [cells.count[:, partners] for partners in dependencies.partners]
        self.agreeing = [dependencies.count_pairs(cells, which) for which in PARTNERS]
        self.class_lifts = relations.combinations.class_lifts(cells)
        self.order_lifts = relations.combinations.order_lifts(cells)
        self.residuals = relations.regressions.log_residuals(cells)
        self.curve_distances = relations.curves.distances(cells)


RULES: Family[RuleReading] = Family(
    "A cell and the rules between columns",
    "cell",
    "Generated rows break dependencies, orders, sums, products and curves. A column's partners 0 and 1 are the two "
    "columns that come closest to fixing its value. A cell's peers are the other rows with its row's value there.",
)


@RULES.for_each("partner_{}_strength", PARTNERS)
def partner_strength(rows: RuleReading, which: int) -> np.ndarray:
    """How closely the partner fixes the column: 0 by chance, and near 1 for a rule."""
    return np.broadcast_to(rows.relations.dependencies.strengths[which], rows.shape)


@RULES.for_each("partner_{}_peers", PARTNERS)
def partner_peers(rows: RuleReading, which: int) -> np.ndarray:
    """The number of peers (log)."""
    return np.log1p(rows.peers[which])


@RULES.for_each("partner_{}_agreement", PARTNERS)
def partner_agreement(rows: RuleReading, which: int) -> np.ndarray:
    """The share of peers that have the cell's value."""
    return (rows.agreeing[which] + rows.share) / (rows.peers[which] + 1)


@RULES.for_each("partner_{}_lift", PARTNERS)
def partner_lift(rows: RuleReading, which: int) -> np.ndarray:
    """The peers that have the cell's value, over those that chance gives (log)."""
    return np.log((rows.agreeing[which] + 0.3) / (rows.peers[which] * rows.share + 0.3))


@RULES.for_each("partner_{}_breach", PARTNERS)
def partner_breach(rows: RuleReading, which: int) -> np.ndarray:
    """If no peer has the cell's value, how many should have (log)."""
    strength = rows.relations.dependencies.strengths[which]
    return (rows.agreeing[which] == 0) * np.log1p(rows.peers[which] * np.maximum(strength, 0))


@RULES.statistic
def rarest_combination(rows: RuleReading) -> np.ndarray:
    """Of the cell's class paired with each other cell's: the lowest count over the one that chance gives (log)."""
    return rows.class_lifts.min(1).T


@RULES.statistic
def usual_combination(rows: RuleReading) -> np.ndarray:
    """The sum of those log ratios, over the root of the number of columns."""
    return rows.class_lifts.sum(1).T / rows.shape[1] ** 0.5


@RULES.statistic
def rarest_order(rows: RuleReading) -> np.ndarray:
    """Of the number's being less than, equal to or greater than each other one: the rarest against chance (log)."""
    return rows.order_lifts.min(1).T


@RULES.statistic
def commonest_order(rows: RuleReading) -> np.ndarray:
    """The commonest of those against chance (log)."""
    return rows.order_lifts.max(1).T


@RULES.for_each("{}_residual", SPACES)
def residual(rows: RuleReading, space: str) -> np.ndarray:
    """How far the number is from a linear fit on the other columns' ranks, values or logs, in deviations (log)."""
    return rows.residuals[space]


@RULES.for_each("{}_residual_to_usual", SPACES)
def residual_to_usual(rows: RuleReading, space: str) -> np.ndarray:
    """That distance over the column's upper quartile (for ranks) or lower quartile (log)."""
    fit = rows.relations.regressions.fits[space]
    return (rows.residuals[space] - (fit.loose if space == "rank" else fit.tight)) * (fit.scale > 0)


@RULES.statistic
def curve_closeness(rows: RuleReading) -> np.ndarray:
    """How near to 1 the column's strongest rank correlation is (minus the log of what it lacks)."""
    return np.broadcast_to(-np.log(1.0001 - rows.relations.curves.closeness), rows.shape)


@RULES.statistic
def curve_nearest(rows: RuleReading) -> np.ndarray:
    """The least difference in rank from the six rows that lie next to this one in that other column (log)."""
    return rows.number * np.log(rows.curve_distances.min(0) + 1 / rows.n)


@RULES.statistic
def curve_usual(rows: RuleReading) -> np.ndarray:
    """The mean of those six differences, in logs."""
    return rows.number * np.log(rows.curve_distances.clip(max=1) + 1 / rows.n).mean(0)


class Strictness:
    """How often the sample's own rows break its rules."""

    def __init__(self, relations: Relations, sample: Cells) -> None:
        combinations, dependencies = relations.combinations, relations.dependencies
        self.dependence = with_others(np.log((combinations.chi_square + 1) / (combinations.freedom + 1)))
        self.tables = {"class": combinations.classes, "order": combinations.orders}
        self.holes = {kind: table.holes for kind, table in self.tables.items()}
        self.leaks = {kind: table.leaks for kind, table in self.tables.items()}

        # [column, what fixes it]: the pairs of rows that agree in the latter and not in the former, against chance.
        pairs = dependencies.agreeing.diagonal()
        by_chance = pairs * (1 - pairs[:, None] / dependencies.n**2)
        self.failures = np.log((pairs - dependencies.agreeing + 2) / (by_chance + 2)).clip(max=0.1)
        self.exact = pairs == dependencies.agreeing
        self.pure, self.leaking, self.loose = np.diff(_count_groups(sample, dependencies.ranking), axis=0, prepend=0)


def _count_groups(sample: Cells, ranking: np.ndarray) -> np.ndarray:
    """[purities, columns]: the values whose rows agree that often in a related column, against long odds."""
    n, width = sample.code.shape
    codes, groups = sample.code.astype(np.int64), np.zeros((len(_PURITIES), width))
    for j in range(width):
        fixed_by_it = np.flatnonzero((ranking[:, :_RELATED] == j).any(1))[:_RELATED]
        related = np.setdiff1d(np.union1d(fixed_by_it, ranking[j, :_RELATED]), j)
        keys = (np.arange(len(related))[:, None] * n + codes[:, j]) * n + codes[:, related].T
        _, first, agreeing = np.unique(keys, return_index=True, return_counts=True)
        rows, others = first % n, related[first // n]
        size, share = sample.count[rows, j] + 1, (sample.count[rows, others] + 1) / n
        odds = (1 - agreeing) * np.log(share) - (size - agreeing) * np.log(size / np.maximum(size - agreeing, 1))
        groups[:, j] = [((odds > _TELLING) & (agreeing >= purity * size)).sum() for purity in _PURITIES]
    return groups


STRICTNESS: Family[Strictness] = Family(
    "How strictly a column keeps its rules",
    "column",
    "Real rules hold without exception, where a generator's copy of them leaks. A hole is a pair of classes, or an "
    "order of two numbers, that chance would give 8 rows and that has none. A leak has some, but under 12% of those.",
)


@STRICTNESS.statistic
def least_dependence(rules: Strictness) -> np.ndarray:
    """The column's weakest dependence on another: about 0 for independent ones (log chi-square of their classes)."""
    return rules.dependence[:, 0]


@STRICTNESS.statistic
def usual_dependence(rules: Strictness) -> np.ndarray:
    """Its median dependence on another."""
    return np.median(rules.dependence, 1)


@STRICTNESS.statistic
def most_dependence(rules: Strictness) -> np.ndarray:
    """Its strongest dependence on another."""
    return rules.dependence[:, -1]


@STRICTNESS.for_each("{}_holes", KINDS)
def holes(rules: Strictness, kind: str) -> np.ndarray:
    """The rows that chance would put into the column's holes (log)."""
    return np.log1p(_by_other_column(rules.tables[kind].expected * rules.holes[kind]).sum(1) / 8)


@STRICTNESS.for_each("{}_leaks", KINDS)
def leaks(rules: Strictness, kind: str) -> np.ndarray:
    """The rows that chance would put into its leaks (log)."""
    return np.log1p(_by_other_column(rules.tables[kind].expected * rules.leaks[kind]).sum(1) / 8)


@STRICTNESS.for_each("{}_leaked_rows", KINDS)
def leaked_rows(rules: Strictness, kind: str) -> np.ndarray:
    """The most rows that are in its leaks with any one other column (log)."""
    return np.log1p(_by_other_column(rules.tables[kind].seen * rules.leaks[kind]).max(1))


@STRICTNESS.for_each("{}_deepest_hole", KINDS)
def deepest_hole(rules: Strictness, kind: str) -> np.ndarray:
    """The rows that chance would put into its largest holes with any one other column (log)."""
    return np.log1p(_by_other_column(rules.tables[kind].expected ** 2 * rules.holes[kind]).max(1) ** 0.5 / 8)


@STRICTNESS.for_each("{}_tightest_leak", KINDS)
def tightest_leak(rules: Strictness, kind: str) -> np.ndarray:
    """The rows that chance would put into its tightest leaks with any one other column, over those in them (log)."""
    seen, expected = rules.tables[kind]
    return np.log1p(_by_other_column(rules.leaks[kind] * (expected / (seen + 1)) ** 2).max(1) ** 0.5 / 8)


@STRICTNESS.statistic
def fixed_exactly(rules: Strictness) -> np.ndarray:
    """For the strongest exact rule by which another column fixes it: minus the log of the failures by chance."""
    return with_others(rules.failures * rules.exact)[:, 0]


@STRICTNESS.statistic
def fixed_nearly(rules: Strictness) -> np.ndarray:
    """The failures of the strongest such rule that has some, over those that chance gives (log)."""
    return with_others(rules.failures * ~rules.exact)[:, 0]


@STRICTNESS.statistic
def fixing_exactly(rules: Strictness) -> np.ndarray:
    """Like `fixed_exactly`, for the rules by which the column fixes another."""
    return with_others((rules.failures * rules.exact).T)[:, 0]


@STRICTNESS.statistic
def fixing_nearly(rules: Strictness) -> np.ndarray:
    """Like `fixed_nearly`, for the rules by which the column fixes another."""
    return with_others((rules.failures * ~rules.exact).T)[:, 0]


@STRICTNESS.statistic
def pure_groups(rules: Strictness) -> np.ndarray:
    """The values, rare ones too, whose rows all agree in a related column against long odds (log)."""
    return np.log1p(rules.pure)


@STRICTNESS.statistic
def leaking_groups(rules: Strictness) -> np.ndarray:
    """The values of whose rows 90% or more agree, but not all (log)."""
    return np.log1p(rules.leaking)


@STRICTNESS.statistic
def loose_groups(rules: Strictness) -> np.ndarray:
    """The values of whose rows 65% to 90% agree (log)."""
    return np.log1p(rules.loose)


def _by_other_column(by_combination: np.ndarray) -> np.ndarray:
    return with_others(by_combination.sum(2))
