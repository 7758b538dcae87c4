"""Rows that repeat other rows, exactly or nearly.

Real tables repeat rows too: one patient's visits, one day's weather. So a close match counts for little by itself. What
counts is that one part of the table is full of them, or that they stand out where other rows share next to nothing.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .finding import Bars, Finding, Leads, Match, Sheet, percent
from .lookalikes import NEAR, Lookalikes, agreement, compare_rows, find_lookalikes
from .parts import MIN_ROWS, Parts

_LIKENESS = (0.5, 0.65, 0.8, 0.999)  # each is tried as the line between a copy and a stranger
_NEARNESS = (0.8, 0.95)  # the same for cells that are only near each other
_ISOLATED = (0.65, 0.8, 0.9, 0.999)  # and for copies that are scattered over the table
_CLOSE = 0.8
_GAP = 0.25  # of likeness, between copies and the rows that are merely alike
_NEARLY = 0.6  # of the bits of typical copies
_NEARBY = 5  # rows
_BESIDE = 0.1  # of the copies
_ROWS_THAT_COUNT = 80
_MOST_SETS = 0.8
_FAR = 0.15  # of the file
_MAX_SHARE = 0.45  # where more rows have a close match, that is the table's design
_COPIES_THAT_COUNT, _COPIES_IN_SET = 60, 6  # a row that comes far more often is a default, such as all zeros
_MARGIN = 4  # bits beyond those with which a row would meet a close match by chance
_MIN_COLUMNS = 3
_MAX_JOINED = 300  # sets of copies that are compared with each other in pairs
_INNOCENT = "The same case was entered or exported twice, or rows that belong together share their values."


def near_duplicates(sheet: Sheet) -> Iterator[Leads]:
    if len(sheet.fields) < _MIN_COLUMNS:
        return
    lookalikes, rows = find_lookalikes(sheet.fields, sheet.n_rows), np.arange(sheet.n_rows)
    likeness, by_chance = lookalikes.likeness, np.log2(sheet.n_rows) + _MARGIN
    alike = {level: (likeness.bits >= by_chance) & (likeness.share >= level) for level in _LIKENESS}
    near = [(likeness.near_bits >= by_chance) & (likeness.near_share >= level) for level in _NEARNESS]
    # A row that resembles its neighbours is the commonest innocent repeat, so neighbours must be more alike.
    distance = np.abs(lookalikes.partner - rows)
    distant = distance > min(_NEARBY, sheet.n_rows // 10)
    mutual = lookalikes.partner[lookalikes.partner] == rows

    parts, everywhere = sheet.parts, np.ones(sheet.n_rows, bool)
    # Copies of rows from other parts. A match that is further away than a stretch is long lies outside it.
    abroad = distant & mutual & (parts.group_of_row[lookalikes.partner] != parts.group_of_row)
    far, is_short = distant & mutual & (distance > _FAR * sheet.n_rows), parts.sizes <= _FAR * sheet.n_rows
    kinds, evidence = [*alike.values(), *near], []
    for hits in kinds:
        by_part = _fullness(parts, hits & far, 0.5) * parts.excess(hits & far, everywhere, _ROWS_THAT_COUNT) * is_short
        if parts.n_groups:
            by_group = _fullness(parts, hits & abroad, 0.5) * parts.excess(hits & abroad, everywhere, _ROWS_THAT_COUNT)
            by_part[: parts.n_groups] = by_group[: parts.n_groups]
        evidence.append(by_part)
    yield _by_part(sheet, lookalikes, "distant_copies.part", kinds, np.array(evidence))

    # Rows that repeat each other are common in real parts too, but those are seldom made of copies throughout.
    kinds = [*alike.values(), alike[_CLOSE], alike[_LIKENESS[-1]]]
    counted = [hits & each for hits, each in zip(kinds, [distant] * len(alike) + [distance > 1, mutual], strict=True)]
    evidence = [_fullness(parts, hits, 1.5) * parts.excess(hits, everywhere) for hits in counted]
    yield _by_part(sheet, lookalikes, "near_duplicates.part", kinds, np.array(evidence))

    certain = likeness.bits >= by_chance + np.log2(sheet.n_rows)
    closest, strengths = [certain & distant & (likeness.share >= level) for level in _ISOLATED], []
    for close, level in zip(closest, _ISOLATED, strict=True):
        enough = max(by_chance, _NEARLY * np.median(likeness.bits[close])) if close.any() else by_chance
        nearly = (likeness.bits >= enough) & (likeness.share >= level - _GAP)
        nearly |= (likeness.near_bits >= enough) & (likeness.near_share >= level)
        # A few of many scattered copies land beside their originals, and those do not speak against the others.
        n_excused = min(np.count_nonzero(certain & ~distant & (likeness.share >= level)), _BESIDE * close.sum())
        strengths.append(_isolation(lookalikes, close, float(np.count_nonzero(nearly & ~close) - n_excused)))
    best = int(np.argmax(strengths))
    yield Leads(
        "near_duplicates",
        "near_duplicates",
        np.array([strengths[best]]),
        lambda _: _scattered(sheet, lookalikes, certain & (likeness.share >= _ISOLATED[best])),
    )


def _fullness(parts: Parts, hits: np.ndarray, power: float) -> np.ndarray:
    return (parts.total(hits) / parts.sizes) ** power


def _by_part(sheet: Sheet, lookalikes: Lookalikes, test: str, kinds: list[np.ndarray], evidence: np.ndarray) -> Leads:
    """Each kind marks the rows with so close a match, and has its `evidence` by part."""

    def describe(part: int) -> Finding:
        # Of the kinds that tell, the one that takes in most copies and fewest rows that are alike by chance.
        inside, most = sheet.mask(sheet.parts.rows(part)), evidence[:, part].max()
        telling = [hits for hits, own in zip(kinds, evidence[:, part], strict=True) if own >= min(most, most / 2)]
        best = max(telling, key=lambda hits: hits[inside].mean() - 2 * hits[~inside].mean())
        return _in_part(sheet, lookalikes, part, best)

    return Leads("near_duplicates", test, evidence.max(0) * (sheet.parts.sizes <= sheet.n_rows / 2), describe)


def _isolation(lookalikes: Lookalikes, close: np.ndarray, n_nearly: float) -> float:
    """Natural likeness comes in degrees, so more rows nearly have a match than quite do. Copies stand apart."""
    copies = np.flatnonzero(close)
    if not 0 < len(copies) <= max(_MAX_SHARE * len(close), 2 * MIN_ROWS):
        return 0.0
    sets = _components(np.array([copies, lookalikes.partner[copies]]), len(close))[1][copies]
    n_close = int(np.minimum(np.bincount(sets), _COPIES_IN_SET).sum())
    return float(np.sqrt(min(n_close, _COPIES_THAT_COUNT)) * np.log((n_close + 1) / max(1, n_nearly)))  # one is chance


def _in_part(sheet: Sheet, lookalikes: Lookalikes, part: int, hits: np.ndarray) -> Finding:
    rows = sheet.parts.rows(part, hits.astype(float))
    inside, copies = sheet.mask(rows), rows[hits[rows]]
    is_own = inside[lookalikes.partner[copies]]
    if part >= sheet.parts.n_groups and is_own[0] and 2 * is_own.sum() < len(copies):
        # The stretch has taken in the original that stands just above the copies.
        rows, copies = rows[rows > copies[0]], copies[1:]
    matches = _clusters(sheet, lookalikes, copies)
    if 2 * is_own.sum() > len(is_own):
        source = f"each other: they are copies of {len(matches):,} row{'s' * (len(matches) > 1)}"
    else:
        source = "a row elsewhere in the table"
    unrelated = ~inside & ~sheet.mask(lookalikes.partner[copies])
    text = (
        f"In {sheet.where(part, rows)}, {len(copies):,} of {len(rows):,} rows repeat {source}. "
        f"{_extent(sheet, lookalikes, copies)} "
        f"Of the {unrelated.sum():,} other rows, {hits[unrelated].sum():,} have so close a match."
    )
    shares = [float(hits[rows].mean())], [float(hits[unrelated].sum() / max(1, unrelated.sum()))]
    plot = Bars("Share of rows", ["with a close match"], *shares)
    return Finding(text, _INNOCENT, _columns(sheet, matches), copies, matches, plot=plot)


def _scattered(sheet: Sheet, lookalikes: Lookalikes, close: np.ndarray) -> Finding:
    copies = np.flatnonzero(close)
    matches = _clusters(sheet, lookalikes, copies)
    rows = np.union1d(copies, lookalikes.partner[copies])
    text = (
        f"{len(rows):,} rows ({percent(len(rows) / sheet.n_rows)}) fall into {len(matches):,} "
        f"set{'s' * (len(matches) > 1)} of copies, such as {sheet.name_rows(matches[0].rows)}. "
        f"{_extent(sheet, lookalikes, copies)}"
    )
    parts, group = sheet.parts, sheet.parts.main_group(rows)
    own = rows[parts.group_of_row[rows] == group]
    n_sets = sum(group in parts.group_of_row[match.rows] for match in matches[:_MAX_JOINED])
    is_rest_spread = np.bincount(parts.group_of_row[np.setdiff1d(rows, own)]).max(initial=0) <= len(own) / 2
    if group < parts.n_groups and is_rest_spread and n_sets >= max(MIN_ROWS, _MOST_SETS * len(matches[:_MAX_JOINED])):
        rows = own
        text += f" {len(own):,} of them lie in {sheet.where(group, own)}, which has a row in most sets."
    return Finding(text, _INNOCENT, _columns(sheet, matches), rows, matches)


def _extent(sheet: Sheet, lookalikes: Lookalikes, copies: np.ndarray) -> str:
    counts = np.zeros((3, len(copies)), int)
    for field in sheet.fields:
        counts += agreement(field, field.load(), copies, lookalikes.partner[copies])
    equal, nudged, near = counts[:, np.argsort(counts[0], kind="stable")[len(copies) // 2]]
    changed = ""
    if nudged < _CLOSE * near:
        changed = f", and differs by a last digit or at most {NEAR:.0%} in {near - equal} more"
    elif nudged > equal:
        changed = f", and differs by a last digit in {nudged - equal} more"
    return f"A typical pair is equal in {equal} of {len(sheet.fields)} columns{changed}."


def _clusters(sheet: Sheet, lookalikes: Lookalikes, copies: np.ndarray) -> list[Match]:
    """The sets of matching rows, the largest first, each with the columns in which most of its pairs are equal."""
    rows, ends = np.unique(np.concatenate([copies, lookalikes.partner[copies]]), return_inverse=True)
    n_clusters, cluster = _components(ends.reshape(2, -1), len(rows))
    if n_clusters <= _MAX_JOINED:
        # Each row knows only its closest lookalike, so the copies of one original may have fallen into several sets.
        leaders, pairs = rows[np.unique(cluster, return_index=True)[1]], np.array(np.triu_indices(n_clusters, 1))
        found, own = compare_rows(sheet.fields, *leaders[pairs]), lookalikes.likeness
        alike = found.share >= max(_LIKENESS[1], own.share[copies].min() - 0.1)
        alike &= found.bits >= own.bits[copies].min() / 2
        n_clusters, joined = _components(pairs[:, alike], n_clusters)
        cluster = joined[cluster]
    of_pair = cluster[ends[: len(copies)]]
    mostly_equal = np.zeros((n_clusters, len(sheet.fields)), bool)
    for place, field in enumerate(sheet.fields):
        equal = agreement(field, field.load(), copies, lookalikes.partner[copies]).equal
        mostly_equal[:, place] = 2 * np.bincount(of_pair, equal) > np.bincount(of_pair)
    labels = np.array([field.label for field in sheet.fields], object)
    members = np.split(rows[np.argsort(cluster, kind="stable")], np.bincount(cluster).cumsum()[:-1])
    matches = [Match(own.tolist(), labels[equal].tolist()) for own, equal in zip(members, mostly_equal, strict=True)]
    return sorted(matches, key=lambda match: -len(match.rows))


def _components(links: np.ndarray, n_nodes: int) -> tuple[int, np.ndarray]:
    return connected_components(sparse.coo_array((np.ones(links.shape[1]), links), (n_nodes, n_nodes)), directed=False)


def _columns(sheet: Sheet, matches: list[Match]) -> list[str]:
    named = {label for match in matches for label in match.columns}
    return [field.label for field in sheet.fields if field.label in named]
