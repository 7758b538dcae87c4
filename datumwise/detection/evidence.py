"""From the model's weights for columns to findings that a person can check."""

from typing import NamedTuple

import numpy as np

from tokenization_datumwise.table_profile import Profile

from .checks import Finding, Subject, examine, real_shares
from .result import Evidence, Illustration

_EXAMINED, _MAX_COLUMNS, _MAX_FINDINGS, _MAX_CELLS, _MAX_ROWS = 12, 5, 2, 3, 5
_BASE_WEIGHT = 0.1  # lets a rare finding count in a column that the model gives no weight
_MORE_SUSPECT = 0.1  # by which the mean score of a finding's rows must exceed that of the others


class _Candidate(NamedTuple):
    check: str
    finding: Finding

    @property
    def surprise(self) -> float:
        return -float(np.log(real_shares()[self.check]))


def gather_evidence(
    profile: Profile, weights: np.ndarray, sample_scores: np.ndarray | None
) -> tuple[list[Evidence], list[Illustration]]:
    """The findings, starting with the column that the model suspects most and whose findings are the rarest.

    Args:
        sample_scores: of the profile's rows, where only a part of the table is synthetic. A finding must then be
            about that part.
    """
    weights = weights.clip(0) / (weights.clip(0).sum() or 1)
    found: dict[int, list[_Candidate]] = {}
    for place in np.argsort(-weights, kind="stable")[:_EXAMINED].tolist():
        candidates = map(_Candidate._make, examine(Subject(profile, place)).items())
        fitting = [each for each in candidates if sample_scores is None or _is_suspect(each.finding, sample_scores)]
        if fitting:
            found[place] = sorted(fitting, key=lambda each: -each.surprise)[:_MAX_FINDINGS]

    def rank(place: int) -> float:
        return -(weights[place] + _BASE_WEIGHT) * sum(each.surprise for each in found[place])

    evidence, illustrations, stated = [], [], set()
    for place in sorted(found, key=rank)[:_MAX_COLUMNS]:
        column = profile.sample.columns[place]
        for check, finding in found[place]:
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
