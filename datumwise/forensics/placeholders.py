"""Placeholder text: reserved addresses, filler, and the names, towns and companies that Faker puts together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import rel_entr

from .fields import Field
from .finding import NO_ROWS, Finding, Leads, Sheet, percent

_MIN_VALUES = 10
_WORD = r"[A-Z][A-Za-z]+"


@dataclass(frozen=True)
class _Kind:
    what: str
    shape: str  # a regular expression; a group named `word` must also be in `words`
    real_share: float  # at most this share of real values that have the shape are placeholders by chance
    words: Callable[[], list[str]] | None = None


@cache
def _surnames() -> list[str]:
    from faker.providers.person.en_US import Provider

    return list(Provider.last_names)


@cache
def _names() -> list[str]:
    from faker.providers.person.en_US import Provider

    return [*Provider.first_names, *Provider.last_names]


_TOWN_STARTS = "North|East|West|South|New|Lake|Port"
_TOWN_ENDS = "town|ton|land|ville|berg|burgh|borough|bury|view|port|mouth|stad|furt|chester|fort|haven|side|shire"
_KINDS = [
    # RFC 2606 reserves these domains, so no real address has one.
    _Kind(
        "addresses at a domain that is reserved for examples", r"(?i)(@|//|www\.)(\w+\.)*example\.(com|org|net)\b", 0.02
    ),
    _Kind("filler text", r"(?i)\blorem ipsum\b|\bdolor sit amet\b|^(john|jane) doe$", 0.05),
    _Kind("telephone numbers that are reserved for fiction", r"\b555[-. ]01\d\d$", 0.02),
    # Faker knows the 1,000 commonest American surnames, which under half of Americans bear.
    _Kind(
        "names from Faker's short list",
        rf"^(?:(?:Mrs?|Ms|Dr)\.? )?{_WORD} (?P<word>{_WORD})(?: [A-Z]\S{{1,2}})?$",
        0.7,
        _surnames,
    ),
    _Kind(
        "towns as Faker builds them from a name",
        rf"^(?:(?:{_TOWN_STARTS}) )?(?P<word>{_WORD}?)(?:{_TOWN_ENDS})?$",
        0.5,
        _names,
    ),
    _Kind(
        "companies as Faker builds them from surnames",
        rf"^(?P<word>{_WORD})(?:-{_WORD}|, {_WORD} and {_WORD}| (?:Inc|LLC|Ltd|PLC|Group|and Sons))$",
        0.7,
        _surnames,
    ),
]


def placeholders(sheet: Sheet) -> Iterator[Leads]:
    fields = [field for field in sheet.fields if field.kind == "text" and field.n_distinct >= _MIN_VALUES]
    if not fields:
        return
    cases = [(field, kind, hits) for field in fields for kind, hits in _search(sheet, field)]
    strengths = np.array([_strength(field, kind, hits) for field, kind, hits in cases])
    yield Leads("placeholder_text", "placeholder_text", strengths, lambda number: _describe(sheet, *cases[number]))
    if cases and len(sheet.parts):
        evidence = np.array([sheet.parts.excess(hits, _is_rare(field)) for field, _, hits in cases])
        yield Leads(
            "placeholder_text",
            "placeholder_text.part",
            evidence.max(0),
            lambda part: _describe(sheet, *cases[evidence[:, part].argmax()], part),
        )


def _is_rare(field: Field) -> np.ndarray:
    """By row. One town that happens to look built, on many rows, is one value."""
    cells = field.load()
    return cells.by_row(cells.counts <= 2, False)


def _search(sheet: Sheet, field: Field) -> Iterator[tuple[_Kind, np.ndarray]]:
    """The kinds that the column holds, each with its rows."""
    found: list[list[np.ndarray]] = [[] for _ in _KINDS]
    for part in sheet.given.written[field.place]:
        texts = pc.utf8_trim_whitespace(
            pa.array([text[:200].encode(errors="replace") for text in part.values], pa.string())
        )
        for so_far, kind in zip(found, _KINDS, strict=True):
            so_far.append(_matches(texts, kind)[part.codes])
    for kind, hits in zip(_KINDS, map(np.concatenate, found), strict=True):
        if len(np.unique(field.load().codes[hits])) >= _MIN_VALUES / 2:
            yield kind, hits


def _matches(texts: pa.Array, kind: _Kind) -> np.ndarray:
    hits = pc.match_substring_regex(texts, kind.shape).to_numpy(zero_copy_only=False)
    if kind.words is not None and hits.any():
        shaped = texts.filter(hits)
        words = pc.extract_regex(shaped, kind.shape).field("word")
        known = pc.and_(pc.is_in(words, pa.array(kind.words())), pc.not_equal(words, shaped))  # a bare name is no town
        hits = hits.copy()
        hits[hits] = known.to_numpy(zero_copy_only=False)
    return hits


def _strength(field: Field, kind: _Kind, hits: np.ndarray) -> float:
    """The log likelihood ratio of the share of placeholders among the distinct values to the share that is real."""
    share = len(np.unique(field.load().codes[hits])) / field.n_distinct
    if share <= kind.real_share:
        return 0.0
    divergence = rel_entr(share, kind.real_share) + rel_entr(max(0, 1 - share), 1 - kind.real_share)
    return float(min(field.n_distinct, 200) * divergence)


def _describe(sheet: Sheet, field: Field, kind: _Kind, hits: np.ndarray, part: int | None = None) -> Finding:
    present, rows, where = field.load().codes >= 0, np.arange(sheet.n_rows), ""
    if part is not None:
        rows = sheet.parts.rows(part, hits.astype(float))
        where = f" in {sheet.where(part, rows)}"
    found = rows[hits[rows]]
    text = (
        f"`{field.label}` holds placeholders{where}: {len(found):,} of {present[rows].sum():,} values are {kind.what}, "
        f"such as {sheet.cell(field, found[0])}."
    )
    if part is not None:
        outside = ~sheet.mask(rows)
        text += f" Elsewhere, {percent(hits[outside].sum() / max(1, present[outside].sum()))} look so."
    is_whole = len(found) >= 0.9 * present.sum()
    innocent = "Personal details were replaced to protect the people in the table."
    return Finding(text, innocent, [field.label], NO_ROWS if is_whole else found, is_seen_in_rows=True)
