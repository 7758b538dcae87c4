"""What a detection returns."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

Verdict = Literal["synthetic", "no_evidence", "inconclusive"]


@dataclass(frozen=True)
class Share:
    """The share of synthetic rows, with a 90% interval. A perfect generator's rows cannot be counted, so `low` is the
    promise."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Detection:
    """docs/detecting.md describes the fields."""

    file: str | None
    n_rows: int
    n_columns: int
    model: str
    score: float | None = None
    p_value: float | None = None
    verdict: Verdict = "inconclusive"
    synthetic_share: Share | None = None
    ignored_columns: dict[str, str]
    evidence: list[dict[str, str]] = field(default_factory=list)
    note: str | None = None
    row_scores: np.ndarray = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the row scores, ready for JSON."""
        fields = asdict(replace(self, row_scores=np.empty(0)))
        del fields["row_scores"]
        return fields
