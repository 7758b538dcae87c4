"""One line that leads with the most serious of a table's results."""

from typing import NamedTuple

from datumwise.detection.result import Detection, Group
from datumwise.forensics.finding import enumerate_words, percent


class Wording(NamedTuple):
    found: str  # what an irregularity is called
    tested: str  # what its check looks at


CHECKS = {
    "near_duplicates": Wording("copied rows", "duplicate rows"),
    "pasted_run": Wording("a repeated run of values", "repeated runs"),
    "shared_values": Wording("precise values shared between rows", "shared precise values"),
    "correlations": Wording("missing correlations", "correlations"),
    "last_digits": Wording("last digits as if typed by hand", "last digits"),
    "no_extremes": Wording("values that keep to the middle", "extreme values"),
    "leading_digits": Wording("first digits against Benford's law", "first digits"),
    "round_amounts": Wording("round amounts", "round amounts"),
    "under_limit": Wording("amounts just under a limit", "amounts under a limit"),
    "excess_precision": Wording("more digits than a measurement has", "precision"),
    "straight_lining": Wording("one answer to every question", "straight-lining"),
    "date_order": Wording("dates in an impossible order", "the order of dates"),
    "placeholder_text": Wording("placeholder text", "placeholder text"),
    "uniform_offset": Wording("a column that is another plus a uniform draw", "random offsets between columns"),
    "means": Wording("a mean unlike the others", "means"),
    "spread": Wording("a spread unlike the others", "spread"),
    "gaps": Wording("gaps unlike the others", "gaps"),
}
VERDICTS = {
    "synthetic": "synthetic, in whole or part (evidence, not proof)",
    "no_evidence": "no evidence of synthetic rows",
    "inconclusive": "inconclusive",
}
HIGH_SCORES = "rows that the model scores as generated"


def headline(result: Detection) -> str:
    """An accusation by the verdict, then suspect groups, then other irregularities. It is calm only without any."""
    parts = [VERDICTS["synthetic"]] if result.verdict == "synthetic" else []
    if suspects := suspect_groups(result):
        names = enumerate_words([group_name(group["group"]) for group in suspects])
        signs = list(dict.fromkeys(sign for group in suspects for sign in signs_of(result, group)))
        share = percent(sum(group["n_rows"] for group in suspects) / result.n_rows)
        verb = "is" if len(suspects) == 1 else "are"
        parts.append(f"{result.details.by} {names} ({share} of the rows) {verb} suspect: {enumerate_words(signs)}")
    if others := [CHECKS[each["check"]].found for each in result.irregularities if not each["groups"]]:
        parts.append(f"irregular: {enumerate_words(list(dict.fromkeys(others)))}")
    if parts:
        return "; ".join(parts)
    return VERDICTS[result.verdict] + ("; no irregularities" if result.details.clean_checks else "")


def is_alarming(result: Detection) -> bool:
    return bool(result.verdict == "synthetic" or result.irregularities or suspect_groups(result))


def suspect_groups(result: Detection) -> list[Group]:
    return [group for group in result.groups or [] if group["suspect"]]


def signs_of(result: Detection, group: Group) -> list[str]:
    signs = [CHECKS[each["check"]].found for each in result.irregularities if group["group"] in each["groups"]]
    return list(dict.fromkeys(signs)) + [HIGH_SCORES] * (group["group"] in result.details.score_plots)


def group_name(name: str) -> str:
    return name or "(empty)"
