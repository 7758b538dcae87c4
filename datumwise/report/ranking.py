"""Many tables in one ranked table, for the terminal and the top of the report."""

import shutil
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from datumwise.detection.result import Detection
from datumwise.detection.screening import STATUSES, Failure, Outcome, Status, ranked, status_of
from datumwise.errors import printable

from .headline import VERDICTS, headline

FIGURES = ("score", "p-value", "q-value", "share", "rows")
FALSE_DISCOVERY_RATE = 0.05
_STATUS_WORDS: dict[Status, str] = {
    "synthetic": "synthetic",
    "irregular": "irregular",
    "no_evidence": "with no evidence",
    "inconclusive": "inconclusive",
    "empty": "empty",
    "unreadable": "not read",
}
_MIN_RESULT_WIDTH = 40


@dataclass(frozen=True)
class Line:
    name: str
    figures: list[str]  # one for each of `FIGURES`
    result: str
    is_alarming: bool
    has_details: bool


def lines_of(outcomes: Sequence[Outcome]) -> list[Line]:
    """The most suspect first."""
    return [
        Line(
            name=each.name or f"Table {number}",
            figures=_figures(each) if isinstance(each, Detection) else [""] * len(FIGURES),
            result=_result(each),
            is_alarming=status_of(each) in ("synthetic", "irregular"),
            has_details=isinstance(each, Detection),
        )
        for number, each in enumerate(ranked(outcomes), start=1)
    ]


def _figures(result: Detection) -> list[str]:
    share = result.synthetic_share if result.verdict == "synthetic" else None
    figures = ["" if each is None else f"{each:.3f}" for each in (result.score, result.p_value, result.q_value)]
    return [*figures, f"{share.estimate:.0%}" if share else "", f"{result.n_rows:,}"]


def _result(outcome: Outcome) -> str:
    if isinstance(outcome, Failure):
        return f"{_STATUS_WORDS[status_of(outcome)]}: {outcome.cause}"
    text = headline(outcome).replace(VERDICTS["synthetic"], "synthetic, in whole or part")
    if outcome.verdict == "inconclusive":
        text = f"{text} ({outcome.note})"
    if comparison := outcome.reference:
        text += f"; {'differs from' if comparison['differs'] else 'like'} the reference (AUC {comparison['auc']:.2f})"
    return text


def tally(outcomes: Sequence[Outcome]) -> str:
    """Every table counted once, and what chance alone would have flagged."""
    counts = Counter(map(status_of, outcomes))
    listed = ", ".join(f"{counts[status]:,} {_STATUS_WORDS[status]}" for status in STATUSES if counts[status])
    text = f"{len(outcomes):,} {'table' if len(outcomes) == 1 else 'tables'}: {listed}."
    judged = [each for each in outcomes if isinstance(each, Detection) and each.verdict != "inconclusive"]
    if len(judged) < 2:
        return text
    text += f" If all were real, chance alone would flag up to {sum(each.alpha for each in judged):.2g} as synthetic."
    if not counts["synthetic"]:
        return text
    n_sure = sum(each.verdict == "synthetic" and (each.q_value or 1) <= FALSE_DISCOVERY_RATE for each in judged)
    return (
        f"{text} With false discoveries held to {FALSE_DISCOVERY_RATE:.0%} (a q-value up to {FALSE_DISCOVERY_RATE}), "
        f"{n_sure:,} {'remains' if n_sure == 1 else 'remain'}. A verdict is evidence, not proof."
    )


def format_table(outcomes: Sequence[Outcome]) -> str:
    """A line for each table. On a terminal, a long result is wrapped within its column."""
    rows = [["table", *FIGURES, "result"]]
    rows += [[printable(line.name), *line.figures, printable(line.result)] for line in lines_of(outcomes)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    room = shutil.get_terminal_size((0, 0)).columns - indent
    lines = []
    for name, *figures, result in rows:
        cells = [name + " " * (widths[0] - _width(name)), *map(str.rjust, figures, widths[1:-1], strict=True)]
        parts = textwrap.wrap(result, room) if room >= _MIN_RESULT_WIDTH else [result]
        lines += ["  ".join([*cells, parts[0]]), *(" " * indent + part for part in parts[1:])]
    return "\n".join(lines)


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two places, and a combining accent none."""
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
