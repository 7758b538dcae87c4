"""A result in words, for the terminal and the report."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from datumwise.detection.result import Comparison, Detection, Group, Stretch
from datumwise.errors import printable
from datumwise.forensics.finding import enumerate_words, percent
from datumwise.forensics.parts import MIN_ROWS
from datumwise.tables.source import PassedOver

from .headline import CHECKS, VERDICTS, group_name, headline, is_alarming, signs_of, suspect_groups

KINDS = {"formatting": "How numbers are written", "distribution": "How values are distributed"}
_LISTED, _LISTED_RANGES = 8, 100


def summarise(result: Detection) -> str:
    width = min(shutil.get_terminal_size((120, 0)).columns, 120)
    lines = [printable(f"{result.name}: {headline(result)}")]
    for depth, text in _lines(result):
        indents = {"initial_indent": "  " * depth, "subsequent_indent": "  " * (depth + 1)}
        lines += textwrap.wrap(printable(text), max(width, 40), break_on_hyphens=False, **indents)  # type: ignore[arg-type]
    return "\n".join(lines)


def _lines(result: Detection) -> Iterator[tuple[int, str]]:
    """Each with its depth. Findings are shown only with a verdict, as without one they would insinuate."""
    for irregularity in result.irregularities[:_LISTED]:
        yield 1, f"- {irregularity['finding']} {describe_rarity(irregularity['p_value'])}"
        yield 2, f"Could be innocent: {irregularity['innocent_explanation']}"
    if len(result.irregularities) > _LISTED:
        yield 1, f"and {len(result.irregularities) - _LISTED} more irregularities, which --json and --report list"
    if result.verdict != "synthetic" and is_alarming(result):
        yield 1, f"the model's verdict on the table as a whole: {VERDICTS[result.verdict]}"
    if result.note:
        yield 1, result.note
    if result.score is not None:
        yield (
            1,
            f"score {result.score:.3f}"
            + (f", p-value {result.p_value:.3f} (flagged up to {result.alpha:g})" if result.p_value else ""),
        )
    if result.verdict == "synthetic" and (share := result.synthetic_share):
        yield 1, f"synthetic share {share.estimate:.0%} (90% interval {share.low:.0%} to {share.high:.0%})"
    if result.origin:
        yield 1, describe_origin(result)
    yield 1, f"{result.n_rows:,} rows and {result.n_columns:,} columns read by {result.model}"
    yield from ((1, line) for line in left_out(result.ignored_columns))
    yield from ((1, line) for line in result.undone_edits)
    yield from ((1, line) for line in passed_over(result.passed_over))
    for kind, title in KINDS.items() if result.verdict == "synthetic" else ():
        if findings := [number for number, each in enumerate(result.evidence) if each["kind"] == kind]:
            yield 1, f"{title}:"
            for number in findings:
                yield 2, f"- {describe_finding(result, number)}"
                yield 3, f"Could be innocent: {result.evidence[number]['innocent_explanation']}"
    yield from ((1, describe_stretch(stretch, result.details.unit)) for stretch in result.stretches)
    if result.groups is not None:
        yield 1, count_groups(result.groups, str(result.details.by))
        for group in suspect_groups(result)[:_LISTED]:
            figures = f"{group['n_rows']:,} rows, p-value {group['p_value']:.2g}"
            yield 2, f"- {group_name(group['group'])} ({figures}): {', '.join(signs_of(result, group))}"
    yield 1, describe_clean(result)
    if comparison := result.reference:
        yield 1, f"against the reference: {describe_comparison(comparison)}"
        yield from ((2, f"- `{each['column']}`: {each['finding']}") for each in comparison["columns"][:_LISTED])
        yield 2, describe_copies(comparison)
        yield from ((2, line) for line in left_out(comparison["ignored_columns"]))


def describe_origin(result: Detection) -> str:
    fabricated = result.origin["fabricated"] if result.origin else 0.5
    if fabricated > 0.5:
        return f"more likely made up from nothing ({fabricated:.0%}) than generated from a real table"
    family = f", by a {result.generator_family.replace('_', ' ')} generator," if result.generator_family else ""
    return f"more likely generated from a real table ({1 - fabricated:.0%}){family} than made up from nothing"


def describe_rarity(share: float) -> str:
    return f"About {percent(share)} of real tables show as much."


def describe_finding(result: Detection, number: int) -> str:
    """A piece of evidence, where to see it, and how common it is."""
    evidence, rows = result.evidence[number], result.details.illustrations[number].rows
    rarity = f"{percent(evidence['share_of_real_tables'])} of real tables have such a column."
    if not rows:
        return f"{evidence['finding']}. {rarity}"
    numbers, counting = (rows, ", counting from 0") if result.row_lines is None else (result.row_lines[rows], "")
    places = f"{result.details.unit}{'s' * (len(rows) > 1)} {enumerate_words([f'{each:,}' for each in numbers])}"
    return f"{evidence['finding']}. See {places}{counting}. {rarity}"


def describe_clean(result: Detection) -> str:
    if checks := result.details.clean_checks:
        return f"tested and clean: {', '.join(CHECKS[check].tested for check in CHECKS if check in checks)}"
    if result.irregularities:
        return "no other test for irregularities applies"
    return f"not tested for irregularities: that needs {MIN_ROWS} rows, and columns that vary"


def list_rows(result: Detection, rows: Sequence[int]) -> str:
    """Rising rows as ranges, by their lines if they have any."""
    numbers = np.array(rows) if result.row_lines is None else result.row_lines[rows]
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1)[:_LISTED_RANGES] + 1)
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_LISTED_RANGES]]
    more = f" and {len(runs[-1]):,} more, which --json lists" if len(runs) > _LISTED_RANGES else ""
    unit = "rows, counting from 0" if result.row_lines is None else f"{result.details.unit}s"
    return f"the {unit}: {', '.join(ranges)}{more}"


def left_out(columns: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for column, reason in columns.items():
        by_reason.setdefault(reason, []).append(column)
    return [f"left out ({reason}): {_some(names)}" for reason, names in by_reason.items()]


def passed_over(runs: Sequence[PassedOver]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for run in runs:
        by_reason.setdefault(run["reason"], []).append(span(run["unit"], run["first"], run["last"]))
    counting = ", counting from 0" if runs and runs[0]["unit"] == "row" else ""
    return [f"passed over ({reason}): {_some(spans)}{counting}" for reason, spans in by_reason.items()]


def span(unit: str, first: int | None, last: int | None) -> str:
    return f"{unit} {first:,}" if first == last else f"{unit}s {first:,} to {last:,}"


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_LISTED])
    return listed if len(names) <= _LISTED else f"{listed} and {len(names) - _LISTED} more"


def describe_stretch(stretch: Stretch, unit: str) -> str:
    rows = f"{span('row', stretch['first_row'], stretch['last_row'])}, counting from 0"
    if stretch.get("first_line"):
        rows = f"{rows} ({span(unit, stretch['first_line'], stretch['last_line'])})"
    return f"suspect stretch: {rows}, with a mean score of {stretch['score']:.2f}"


def count_groups(groups: Sequence[Group], by: str) -> str:
    if not groups:
        return f"no group of `{by}` could be tested: that needs {MIN_ROWS} rows in a group, and as many outside it"
    suspects = sum(group["suspect"] for group in groups)
    verb = "is" if suspects == 1 else "are"
    return f"{suspects} of {len(groups):,} groups of `{by}` {verb} suspect, allowing for the number tested"


def describe_comparison(comparison: Comparison) -> str:
    outcome = "the two can be told apart" if comparison["differs"] else "no difference found"
    return "{}, AUC {auc:.2f} (95% interval {auc_low:.2f} to {auc_high:.2f})".format(outcome, **comparison)


def describe_copies(comparison: Comparison) -> str:
    copied, repeated = percent(comparison["copied_share"]), percent(comparison["repeated_in_reference"])
    return f"{copied} of the rows equal a row of the reference, and {repeated} of its own rows equal another"
