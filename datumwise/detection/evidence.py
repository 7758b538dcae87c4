"""From the model's weights for columns to findings that a person can check."""

from collections import Counter

import numpy as np

from tokenization_datumwise.table_profile import Profile

from .checks import Finding, Subject, examine, real_shares
from .result import Evidence, Illustration

_MAX_COLUMNS, _MAX_FINDINGS, _MAX_CELLS, _MAX_ROWS = 5, 2, 3, 3
# These checks seldom single out a faulty column. They and their weight were chosen on faults in validation tables.
_WEAK = ("broken_dependency", "broken_order", "rare_combination", "off_grid", "equal_counts", "unlikely_repeats")
_WEAK_WEIGHT = 0.4
_MORE_SUSPECT = 0.1  # by which the mean score of a finding's rows must exceed that of the others


def gather_evidence(
    profile: Profile, weights: np.ndarray, sample_scores: np.ndarray | None
) -> tuple[list[Evidence], list[Illustration]]:
    """The findings, starting with the column whose findings are the rarest and that the model suspects most.

    Args:
        sample_scores: of the profile's rows, where only a part of the table is synthetic. A finding must then be
            about that part.
    """
    weights = weights.clip(0) / (weights.clip(0).sum() or 1)
    found = [examine(Subject(profile, place)) for place in range(len(weights))]
    for own in found:
        if "long_digits" in own:  # which says the same
            own.pop("stray_decimals", None)
    if sample_scores is not None:
        found = [{check: each for check, each in own.items() if _is_suspect(each, sample_scores)} for own in found]
    surprise = {
        check: -np.log(real_shares()[check]) * (_WEAK_WEIGHT if check in _WEAK else 1) / n_columns
        for check, n_columns in Counter(check for own in found for check in own).items()
    }
    checks = [sorted(own, key=surprise.__getitem__, reverse=True)[:_MAX_FINDINGS] for own in found]
    ranks = (1 + weights) * [sum(map(surprise.__getitem__, own)) for own in checks]

    evidence, illustrations, stated = [], [], set()
    for place in np.argsort(-ranks, kind="stable")[:_MAX_COLUMNS].tolist():
        column = profile.sample.columns[place]
        for check in checks[place]:
            finding = found[place][check]
            if (rule := (check, finding.others | {place})) in stated:  # seen from another of its columns
                continue
            stated.add(rule)
            rows = np.empty(0, int) if finding.rows is None else finding.rows
            evidence.append(
                Evidence(
                    column=column.label,
                    finding=finding.text,
                    kind=finding.kind,
                    innocent_explanation=finding.innocent,
                    share_of_real_tables=real_shares()[check],
                    weight=round(float(weights[place]), 2),
                    cells=[cell[:80] for cell in list(dict.fromkeys(column.values[column.codes[rows]]))[:_MAX_CELLS]],
                )
            )
            illustrations.append(Illustration(finding.plot, np.sort(profile.sample_rows[rows])[:_MAX_ROWS].tolist()))
    return evidence, illustrations


def _is_suspect(finding: Finding, scores: np.ndarray) -> bool:
    if finding.rows is None or not 0 < len(finding.rows) < len(scores):
        return False
    by_chance = 2 * scores.std() / len(finding.rows) ** 0.5
    return scores[finding.rows].mean() > np.delete(scores, finding.rows).mean() + max(_MORE_SUSPECT, by_chance)
