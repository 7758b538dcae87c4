"""What a detection returns. docs/detecting.md describes the fields."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypedDict

import numpy as np

Verdict = Literal["synthetic", "no_evidence", "inconclusive"]


@dataclass(frozen=True)
class Share:
    """The share of synthetic rows, with a 90% interval. A perfect generator's rows cannot be counted, so `low` is the
    promise."""

    estimate: float
    low: float
    high: float


class Evidence(TypedDict):
    column: str
    finding: str
    kind: Literal["formatting", "distribution"]
    innocent_explanation: str
    weight: float
    cells: list[str]


class Stretch(TypedDict):
    first_row: int
    last_row: int
    score: float


class Group(TypedDict):
    group: str
    n_rows: int
    score: float
    p_value: float
    suspect: bool


class Difference(TypedDict):
    column: str
    weight: float
    finding: str


class Comparison(TypedDict):
    file: str | None
    differs: bool
    auc: float
    auc_low: float
    auc_high: float
    p_value: float
    columns: list[Difference]
    copied_share: float
    repeated_in_reference: float
    ignored_columns: dict[str, str]


@dataclass(frozen=True)
class SuspectRow:
    row: int
    score: float
    cells: dict[str, str]  # by column, as the user wrote them
    weights: dict[str, float]  # what each scored cell adds to the row's log odds


@dataclass(frozen=True)
class Details:
    """What a report shows besides the result. It depends on how the file was saved, so it stays out of the JSON."""

    sha256: str | None = None
    alpha: float = 0.05
    by: str | None = None
    suspect_rows: list[SuspectRow] = field(default_factory=list)
    plots: list[Any] = field(default_factory=list)  # one for each piece of evidence


@dataclass(frozen=True, eq=False, kw_only=True)
class Detection:
    file: str | None
    n_rows: int
    n_columns: int
    model: str
    score: float | None = None
    p_value: float | None = None
    verdict: Verdict = "inconclusive"
    synthetic_share: Share | None = None
    ignored_columns: dict[str, str]
    evidence: list[Evidence] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    groups: list[Group] | None = None
    reference: Comparison | None = None
    note: str | None = None
    row_scores: np.ndarray = field(repr=False)
    details: Details = field(default_factory=Details, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the row scores and details, ready for JSON."""
        fields = asdict(replace(self, row_scores=np.empty(0), details=Details()))
        del fields["row_scores"], fields["details"]
        return fields
