"""A result in words, for the terminal."""

from collections.abc import Sequence

from .result import Detection

_HEADLINES = {
    "synthetic": "synthetic, in whole or part (evidence, not proof)",
    "no_evidence": "no evidence of synthetic rows",
    "inconclusive": "inconclusive",
}


def summarise(result: Detection) -> str:
    lines = [f"{result.file}: {_HEADLINES[result.verdict]}"]
    if result.note:
        lines.append(f"  {result.note}")
    if result.score is not None:
        lines.append(f"  score {result.score:.3f}" + (f", p-value {result.p_value:.3f}" if result.p_value else ""))
    if result.verdict == "synthetic" and (share := result.synthetic_share):
        lines.append(f"  synthetic share {share.estimate:.0%} (90% interval {share.low:.0%} to {share.high:.0%})")
    lines.append(f"  {result.n_rows:,} rows and {result.n_columns:,} columns read by {result.model}")
    by_reason: dict[str, list[str]] = {}
    for column, reason in result.ignored_columns.items():
        by_reason.setdefault(reason, []).append(column)
    for reason, columns in by_reason.items():
        more = f" and {len(columns) - 8} more" if len(columns) > 8 else ""
        lines.append(f"  left out ({reason}): {', '.join(columns[:8])}{more}")
    return "\n".join(map(printable, lines))


def count_alarms(results: Sequence[Detection], alpha: float) -> str | None:
    judged = [result.verdict for result in results if result.verdict != "inconclusive"]
    if len(judged) < 2:
        return None
    return (
        f"{judged.count('synthetic')} of {len(judged)} tables flagged. If all were real, chance alone would flag "
        f"up to {alpha * len(judged):.1f} on average."
    )


def printable(text: str) -> str:
    """Control characters in a file's or column's name are shown, not sent to the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
