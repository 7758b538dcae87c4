"""What a detection returns. docs/detecting.md describes the fields."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from datumwise.forensics.finding import Bars, Scatter
from datumwise.tables.source import PassedOver, Unit

Verdict = Literal["synthetic", "no_evidence", "inconclusive"]


@dataclass(frozen=True)
class Share:
    """The share of synthetic rows, with a 90% interval. A perfect generator's rows cannot be counted, so `low` is the
    promise."""

    estimate: float
    low: float
    high: float


class Origin(TypedDict):
    """The probabilities that a flagged table was made up from nothing, or generated from a real one."""

    fabricated: float
    generated: float


class Evidence(TypedDict):
    column: str
    finding: str
    kind: Literal["formatting", "distribution"]
    innocent_explanation: str
    share_of_real_tables: float
    weight: float
    cells: list[str]


class Match(TypedDict):
    rows: list[int]
    columns: list[str]


class Irregularity(TypedDict):
    check: str
    finding: str
    p_value: float
    rows: list[int]
    columns: list[str]
    innocent_explanation: str
    groups: list[str]
    matches: list[Match]


class Stretch(TypedDict):
    first_row: int
    last_row: int
    score: float
    first_line: NotRequired[int | None]  # None where the table has no lines
    last_line: NotRequired[int | None]


class Group(TypedDict):
    group: str
    n_rows: int
    score: float | None
    p_value: float
    suspect: bool
    reasons: list[str]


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
    line: int | None = None


@dataclass(frozen=True)
class ShownRow:
    row: int
    cells: list[str]  # as the user wrote them
    marks: list[bool]  # which cells the finding is about
    is_first: bool = False  # of a set of rows that match


@dataclass(frozen=True)
class Exhibit:
    """What the page shows beside an irregularity."""

    plot: Bars | Scatter | None
    columns: list[str]
    rows: list[ShownRow]


@dataclass(frozen=True)
class Illustration:
    """What is shown beside a piece of evidence."""

    plot: list[Any]
    rows: list[int]  # the first few that show it


@dataclass(frozen=True)
class Details:
    """What a report shows besides the result. It depends on how the file was saved, so it stays out of the JSON."""

    sha256: str | None = None
    by: str | None = None
    unit: Unit = "row"  # what `row_lines` count
    suspect_rows: list[SuspectRow] = field(default_factory=list)
    illustrations: list[Illustration] = field(default_factory=list)  # one for each piece of evidence
    exhibits: list[Exhibit] = field(default_factory=list)  # one for each irregularity
    score_plots: dict[str, Bars] = field(default_factory=dict)  # for each group whose row scores are suspect
    clean_checks: list[str] = field(default_factory=list)


def table_name(file: str, sheet: str | None) -> str:
    return file if sheet is None else f"{file} [{sheet}]"


@dataclass(frozen=True, eq=False, kw_only=True)
class Detection:
    file: str | None
    sheet: str | None = None  # where all the sheets of a file were screened
    n_rows: int
    n_columns: int
    model: str
    score: float | None = None
    p_value: float | None = None
    q_value: float | None = None
    alpha: float
    stratum: str | None = None
    verdict: Verdict = "inconclusive"
    synthetic_share: Share | None = None
    origin: Origin | None = None
    generator_family: str | None = None
    ignored_columns: dict[str, str]
    undone_edits: list[str] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    irregularities: list[Irregularity] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    groups: list[Group] | None = None
    reference: Comparison | None = None
    note: str | None = None
    row_scores: np.ndarray = field(repr=False)
    row_lines: np.ndarray | None = field(default=None, repr=False)  # each row's line or sheet row, counting from 1
    row_index: pd.Index | None = field(default=None, repr=False)  # of a DataFrame
    row_is_record: np.ndarray | None = field(default=None, repr=False)  # False for an empty or passed-over row
    details: Details = field(default_factory=Details, repr=False)

    @property
    def name(self) -> str | None:
        return self.file and table_name(self.file, self.sheet)

    @property
    def shows_scores(self) -> bool:
        """Every table has rows that score highest. They are shown if the model accuses some, or gives nothing else."""
        is_all_there_is = self.score is not None and self.p_value is None
        is_accused = self.verdict == "synthetic" or bool(self.details.score_plots)
        return bool(self.details.suspect_rows) and (is_accused or is_all_there_is)

    def _repr_html_(self) -> str:
        """The report, for a notebook."""
        from datumwise.report import inline, page

        return inline.framed(page.render_report(self))

    @property
    def indexed_scores(self) -> pd.Series:
        """The row scores by a DataFrame's own index, a file's lines or else position. NaN where a row is no record."""
        index = self.row_index if self.row_lines is None else pd.Index(self.row_lines, name="line")
        scores = pd.Series(self.row_scores, index, name="score")
        return scores if self.row_is_record is None else scores.where(self.row_is_record)

    def line_of(self, row: int) -> int | None:
        return None if self.row_lines is None else int(self.row_lines[row])

    def to_dict(self) -> dict[str, Any]:
        """Everything but the details and what there is for each row, ready for JSON."""
        left_out: dict[str, Any] = dict.fromkeys(["row_scores", "row_lines", "row_index", "row_is_record", "details"])
        return {name: value for name, value in asdict(replace(self, **left_out)).items() if name not in left_out}
