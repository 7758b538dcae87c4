"""Run every test on a table, keep what passes its threshold, and say each thing once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from datumwise.tables import Input

from .battery import all_leads, read_sheet
from .finding import Finding, Leads, Sheet
from .parts import MIN_ROWS
from .thresholds import FALSE_ALARMS, bundled_thresholds, size_of

_MAX_FINDINGS, _MAX_DESCRIBED = 10, 40  # of one test
_MOSTLY = 0.8  # of a finding's rows must lie in a group for it to count against that group
# Copied rows bring repeated values, odd digits and odd correlations with them, which are then no news.
_COPYING = ("straight_lining", "near_duplicates", "pasted_run")
_SIDE_EFFECTS = (*_COPYING, "shared_values", "last_digits", "correlations", "no_extremes")
_UNSPECIFIC = ("means", "spread", "gaps")


@dataclass(frozen=True)
class Raised:
    """A finding that passed its threshold."""

    check: str
    p_value: float
    finding: Finding
    groups: list[int]  # the parts that it counts against


@dataclass(frozen=True)
class Inspection:
    sheet: Sheet
    group_p_values: np.ndarray  # adjusted for the number of tests, so that a group is suspect at `FALSE_ALARMS`
    raised: list[Raised] = field(default_factory=list)
    is_clean: dict[str, bool] = field(default_factory=dict)  # for each check that had something to look at


def inspect(given: Input, by: int | None = None, ignore: Sequence[str] = ()) -> Inspection:
    """`by` is the place of the column that gives the groups, and `ignore` holds the labels of columns to leave out."""
    sheet, thresholds = read_sheet(given, by, ignore), bundled_thresholds(size_of(given.table.n_rows))
    inspection = Inspection(sheet, np.ones(sheet.parts.n_groups))
    for leads in all_leads(sheet):
        p_values, level = thresholds.p_values(leads.test, leads.strengths), thresholds.level(leads.test)
        pasted = [each.p_value for each in inspection.raised if each.check == "pasted_run"]
        if leads.test == "shared_values" and pasted:
            # Once pasting is shown, its smaller traces are listed too. That adds no false alarm on a clean table.
            p_values, level = np.minimum(p_values, min(pasted)), thresholds.level("pasted_run")
        adjusted = np.minimum(1, p_values * FALSE_ALARMS / level)
        if leads.by_part:  # a lead that passes counts only once it is reported
            own = adjusted[: sheet.parts.n_groups]
            np.minimum(inspection.group_p_values, np.where(own > FALSE_ALARMS, own, 1), out=inspection.group_p_values)
        passed = np.flatnonzero(p_values <= level)
        inspection.is_clean[leads.check] = inspection.is_clean.get(leads.check, True) and not len(passed)
        for raised in _report(inspection, leads, p_values, passed):
            inspection.raised.append(raised)
            for group in raised.groups:
                least = min(inspection.group_p_values[group], raised.p_value * FALSE_ALARMS / level)
                inspection.group_p_values[group] = min(least, FALSE_ALARMS)
    return inspection


def _report(inspection: Inspection, leads: Leads, p_values: np.ndarray, passed: np.ndarray) -> list[Raised]:
    """Groups come before stretches, and the strongest first. A weaker lead on the same rows is dropped."""
    if not len(passed):
        return []
    sheet, reported = inspection.sheet, list[tuple[Raised, float]]()
    is_group = (passed < sheet.parts.n_groups) & leads.by_part
    explained = _rows_of(sheet, [each for each in inspection.raised if _explains(each.check, leads.check)])
    seen, n_described = np.zeros(sheet.n_rows, bool), 0
    for number in passed[np.lexsort((-leads.strengths[passed], ~is_group))].tolist():
        if leads.by_part and seen[sheet.parts.rows(number)].mean() > 0.2:
            continue
        if len(reported) == _MAX_FINDINGS or (n_described := n_described + 1) > _MAX_DESCRIBED:
            break
        finding, strength = leads.describe(number), float(leads.strengths[number])
        if leads.by_part:
            if len(finding.rows) and seen[finding.rows].mean() > 0.5:
                continue
            seen[finding.rows] = seen[sheet.parts.rows(number)] = True
        if len(finding.rows) and explained[finding.rows].mean() > 0.5:
            continue
        is_own = leads.by_part and number < sheet.parts.n_groups
        groups = [number] if is_own else finding.groups or _group_holding(sheet, finding.rows)
        raised = Raised(leads.check, float(p_values[number]), finding, groups)
        if not _merge_mirror(sheet, reported, raised, strength):
            reported.append((raised, strength))
    return [raised for raised, _ in reported]


def _explains(earlier: str, later: str) -> bool:
    return (
        later in _UNSPECIFIC
        or earlier == later in ("near_duplicates", "no_extremes")
        or (earlier in _COPYING and later in _SIDE_EFFECTS)
    )


def _merge_mirror(sheet: Sheet, reported: list[tuple[Raised, float]], raised: Raised, strength: float) -> bool:
    """Whether these rows are the originals of copies that were reported already.

    If they stand out as much, nothing tells which side is the copy, and that finding takes in both.
    """
    for place, (earlier, its_strength) in enumerate(reported):
        if raised.finding.matches and _rows_of(sheet, [earlier])[raised.finding.rows].mean() > 0.5:
            if raised.check == "near_duplicates" and strength >= _MOSTLY * its_strength:
                rows = raised.finding.rows
                where = sheet.where(raised.groups[0], rows) if raised.groups else sheet.span(rows)
                text = f"{earlier.finding.text} The matches fill {where}, and either side may be the copy."
                finding = replace(earlier.finding, text=text, rows=np.union1d(earlier.finding.rows, rows))
                reported[place] = replace(earlier, finding=finding, groups=earlier.groups + raised.groups), its_strength
            return True
    return False


def _rows_of(sheet: Sheet, raised: list[Raised]) -> np.ndarray:
    """By row: whether one of the findings is about it, as a copy or as an original."""
    rows = np.zeros(sheet.n_rows, bool)
    for finding in (each.finding for each in raised):
        rows[finding.rows] = True
        rows[[row for match in finding.matches for row in match.rows]] = True
    return rows


def _group_holding(sheet: Sheet, rows: np.ndarray) -> list[int]:
    """The group that has most of the rows, unless it has most of the table anyway."""
    parts = sheet.parts
    if len(rows) < MIN_ROWS or not parts.n_groups:
        return []
    counts = np.bincount(parts.group_of_row[rows], minlength=parts.n_groups)[: parts.n_groups]
    group = int(counts.argmax())
    return [group] if counts[group] >= _MOSTLY * len(rows) and 2 * parts.sizes[group] <= sheet.n_rows else []
