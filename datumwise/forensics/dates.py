"""Dates in an impossible order, such as a discharge before the admission."""

import re
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from .fields import Field
from .finding import Finding, Leads, Sheet, percent

# Words in the names of an earlier and a later date.
_SEQUENCES = [
    (r"start|begin|from\b|open", r"\bend|finish|stop|\bto\b|until|clos"),
    (r"birth|born|\bdob\b", r"death|died|\bdod\b|hire|admi|visit|enrol|regist|sign"),
    (r"admi|check ?in", r"discharg|check ?out"),
    (r"order|purchas", r"ship|deliver|return"),
    (r"ship", r"deliver"),
    (r"creat|submi", r"updat|modif|clos|resolv|approv|complet"),
    (r"hire|join", r"terminat|exit|leav"),
    (r"invoice|issue", r"\bdue|paid|payment"),
    (r"enrol|consent|random", r"follow|visit|death|complet"),
    (r"sign ?up|regist", r"last|cancel"),
]
_MAX_BROKEN = 0.8  # with more, the names were misread
_RULE = 0.7  # an order that holds in this share of the rows may be a rule, whatever the names
_MAX_DATES = 12
_ROWS_THAT_COUNT = 500  # a long table has more slips
_DAY = 86_400
_CODE_GAP = 20 * 365  # days between the first or last date and the next


def impossible_dates(sheet: Sheet) -> Iterator[Leads]:
    """Where the names do not tell the order, it must hold throughout the table except in one part."""
    dates = [field for field in sheet.fields if field.kind == "date"][:_MAX_DATES]
    if len(dates) < 2:
        return
    named, strengths, unnamed, evidence = [], [], [], []
    for earlier, later in permutations(dates, 2):
        days = _days_between(earlier, later)
        n_known, n_broken = np.count_nonzero(np.isfinite(days)), np.count_nonzero(days < 0)
        if not 0 < n_broken < _MAX_BROKEN * n_known:
            continue
        if _named_in_order(earlier, later):
            named.append((earlier, later))
            strengths.append(n_broken * min(1, _ROWS_THAT_COUNT / n_known))
        elif n_broken < (1 - _RULE) * n_known:
            fresh = earlier.load().changes() & later.load().changes()
            unnamed.append((earlier, later))
            evidence.append(sheet.parts.excess(days < 0, np.isfinite(days) & fresh))
    yield Leads("date_order", "date_order", np.array(strengths), lambda number: _describe(sheet, *named[number]))
    if unnamed:
        best = np.argmax(evidence, axis=0)
        yield Leads(
            "date_order",
            "date_order.part",
            np.max(evidence, axis=0),
            lambda part: _describe(sheet, *unnamed[best[part]]),
        )


def _days_between(earlier: Field, later: Field) -> np.ndarray:
    """In whole days, since one column may have times of day and the other none."""
    return _days(later) - _days(earlier)


def _days(field: Field) -> np.ndarray:
    """NaN for a date such as 1900-01-01 or 9999-12-31, which stands for an unknown one."""
    cells = field.load()
    is_code = np.zeros(len(cells.values), bool)
    is_code[[0, -1]] = np.diff(cells.values)[[0, -1]] > _CODE_GAP * _DAY
    return cells.by_row(np.where(is_code, np.nan, cells.values // _DAY), np.nan)


def _named_in_order(earlier: Field, later: Field) -> bool:
    first, second = (re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", field.label).lower() for field in (earlier, later))
    return any(re.search(before, first) and re.search(after, second) for before, after in _SEQUENCES)


def _describe(sheet: Sheet, earlier: Field, later: Field) -> Finding:
    days = _days_between(earlier, later)
    rows = np.flatnonzero(days < 0)
    first = int(rows[0])
    text = (
        f"`{later.label}` comes before `{earlier.label}` in {len(rows):,} rows "
        f"({percent(len(rows) / np.isfinite(days).sum())}), "
        f"such as {sheet.cell(later, first)} before {sheet.cell(earlier, first)} in {sheet.name_rows([first])}."
    )
    innocent = "A date was mistyped, its day and month were swapped, or the columns do not mean what they seem to."
    return Finding(text, innocent, [earlier.label, later.label], rows, is_seen_in_rows=True)
