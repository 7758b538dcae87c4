"""Rows that repeat other rows, exactly or nearly.

Real tables repeat rows too: one patient's visits, one day's weather. So a close match counts for little by itself. What
counts is that one part of the table is full of them, or that they stand out where other rows share next to nothing.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .finding import Bars, Finding, Leads, Match, Sheet, percent
from .lookalikes import Lookalikes, agreement, compare_rows, find_lookalikes
from .parts import MIN_ROWS

_LIKENESS = (0.5, 0.65, 0.8, 0.999)  # each is tried as the line between a lookalike and a stranger
_CLOSE = 0.8
_GAP = 0.25  # of likeness, between copies and the rows that are merely alike
_NEARBY = 5  # rows
_MAX_SHARE = 0.45  # where more rows have a lookalike, that is the table's design
_COPIES_THAT_COUNT = 60
_MARGIN = 4  # bits beyond those with which a row would meet a lookalike by chance
_MIN_COLUMNS = 3
_MAX_JOINED = 300  # sets of copies that are compared with each other in pairs
_INNOCENT = "The same case was entered or exported twice, or rows that belong together share their values."


def near_duplicates(sheet: Sheet) -> Iterator[Leads]:
    if len(sheet.fields) < _MIN_COLUMNS:
        return
    lookalikes, parts = find_lookalikes(sheet.fields, sheet.n_rows), sheet.parts
    unlikely = lookalikes.bits >= np.log2(sheet.n_rows) + _MARGIN
    everywhere = np.ones(sheet.n_rows, bool)
    # A row that resembles its neighbours is the commonest innocent repeat, so neighbours must be more alike.
    distance = np.abs(lookalikes.partner - np.arange(sheet.n_rows))
    distant = distance > min(_NEARBY, sheet.n_rows // 10)
    mutual = lookalikes.partner[lookalikes.partner] == np.arange(sheet.n_rows)
    kinds = [(distant, level) for level in _LIKENESS] + [(distance > 1, _CLOSE), (mutual, _LIKENESS[-1])]
    by_kind = np.zeros((len(kinds), len(parts)))
    for place, (counted, level) in enumerate(kinds):
        hits = unlikely & counted & (lookalikes.likeness >= level)
        # A forger's part is made of copies throughout, and a real one seldom is.
        by_kind[place] = parts.excess(hits, everywhere) * (parts.total(hits) / parts.sizes) ** 1.5

    def in_part(part: int) -> Finding:
        level = kinds[by_kind[:, part].argmax()][1]
        return _in_part(sheet, lookalikes, part, unlikely & (lookalikes.likeness >= level))

    yield Leads("near_duplicates", "near_duplicates.part", by_kind.max(0) * (parts.sizes <= sheet.n_rows / 2), in_part)

    certain = distant & (lookalikes.bits >= 2 * np.log2(sheet.n_rows) + _MARGIN)
    closest = [certain & (lookalikes.likeness >= level) for level in _LIKENESS[1:]]
    strengths = [
        _isolation(close, unlikely & ~close & (lookalikes.likeness >= level - _GAP))
        for close, level in zip(closest, _LIKENESS[1:], strict=True)
    ]
    best = int(np.argmax(strengths))
    yield Leads(
        "near_duplicates",
        "near_duplicates",
        np.array([strengths[best]]),
        lambda _: _scattered(sheet, lookalikes, closest[best]),
    )


def _isolation(close: np.ndarray, nearly: np.ndarray) -> float:
    """Natural likeness comes in degrees, so more rows nearly have a lookalike than quite do. Copies stand apart."""
    n_close = int(np.count_nonzero(close))
    if not 0 < n_close <= max(_MAX_SHARE * len(close), 2 * MIN_ROWS):
        return 0.0
    return float(np.sqrt(min(n_close, _COPIES_THAT_COUNT)) * np.log((n_close + 1) / (np.count_nonzero(nearly) + 1)))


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
    return Finding(text, _INNOCENT, _columns(sheet, matches), rows, matches)


def _extent(sheet: Sheet, lookalikes: Lookalikes, copies: np.ndarray) -> str:
    equal, nudged = np.zeros((2, len(copies)), int)
    for field in sheet.fields:
        same, near = agreement(field, field.load(), copies, lookalikes.partner[copies])
        equal, nudged = equal + same, nudged + near
    typical = np.argsort(equal, kind="stable")[len(equal) // 2]
    changed = f", and differs by a last digit in {nudged[typical]} more" if nudged[typical] else ""
    return f"A typical pair is equal in {equal[typical]} of {len(sheet.fields)} columns{changed}."


def _clusters(sheet: Sheet, lookalikes: Lookalikes, copies: np.ndarray) -> list[Match]:
    """The sets of matching rows, the largest first, each with the columns in which most of its pairs are equal."""
    rows, ends = np.unique(np.concatenate([copies, lookalikes.partner[copies]]), return_inverse=True)
    n_clusters, cluster = _components(ends.reshape(2, -1), len(rows))
    if n_clusters <= _MAX_JOINED:
        # Each row knows only its closest lookalike, so the copies of one original may have fallen into several sets.
        leaders, pairs = rows[np.unique(cluster, return_index=True)[1]], np.array(np.triu_indices(n_clusters, 1))
        bits, likeness = compare_rows(sheet.fields, *leaders[pairs])
        alike = (likeness >= max(_LIKENESS[1], lookalikes.likeness[copies].min() - 0.1)) & (
            bits >= lookalikes.bits[copies].min() / 2
        )
        n_clusters, joined = _components(pairs[:, alike], n_clusters)
        cluster = joined[cluster]
    of_pair = cluster[ends[: len(copies)]]
    mostly_equal = np.zeros((n_clusters, len(sheet.fields)), bool)
    for place, field in enumerate(sheet.fields):
        equal, _ = agreement(field, field.load(), copies, lookalikes.partner[copies])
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
