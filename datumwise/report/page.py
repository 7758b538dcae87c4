"""The HTML report: one page, with no script and nothing to fetch."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from datumwise.detection.calibration import Calibration
from datumwise.detection.checks import Bar
from datumwise.detection.result import Detection
from datumwise.detection.screening import Failure, Outcome, outcomes_of, ranked, with_q_values
from datumwise.errors import DatumwiseError, printable
from datumwise.files import atomic, check_output
from datumwise.forensics.finding import Scatter, figure, percent
from datumwise.forensics.thresholds import FALSE_ALARMS

from . import excerpts, headline, ranking, summary

type Results = Detection | Sequence[Outcome] | pd.DataFrame

_CARD_SECTIONS = ("Error rates", "Limits")
_WIDTH, _HEIGHT = 160, 100  # of a scatter plot
_STEPS = 120  # along the file


def check_report(path: Path, inputs: Sequence[str | Path]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise DatumwiseError(f"cannot write {path}: a report's name must end in .html")
    check_output(path, inputs)


def write_report(results: Results, path: str | Path, *, errors: Mapping[str, str] | None = None) -> None:
    """Write one page about one result, several, or a frame from `screen`. `errors` are the causes for unread files."""
    outcomes, path = _outcomes(results), Path(path).expanduser()
    references = [each.reference["file"] for each in outcomes if isinstance(each, Detection) and each.reference]
    check_report(path, [file for file in (*(each.file for each in outcomes), *references) if file])
    page = render_report([*outcomes, *(Failure(file, cause) for file, cause in (errors or {}).items())])
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _outcomes(results: Results) -> list[Outcome]:
    if isinstance(results, pd.DataFrame):
        return outcomes_of(results)
    return [results] if isinstance(results, Detection) else list(results)


def render_report(given: Results) -> str:
    outcomes = ranked(with_q_values(_outcomes(given)))
    results = [each for each in outcomes if isinstance(each, Detection)]
    package = files("datumwise.report")
    environment = Environment(
        loader=FunctionLoader(lambda name: (package / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"names": _mark_names, "sentence": _sentence, "group_name": headline.group_name}
    environment.tests |= {"shows_rows": _shows_rows}
    environment.globals |= {"excerpts": excerpts, "framed": _framed, "percent": percent}
    return environment.get_template("page.html").render(
        results=results,
        outcomes=outcomes,
        ranking=ranking,
        models={name: _describe_model(name) for name in dict.fromkeys(each.model for each in results)},
        words=summary,
        heads=headline,
        false_alarms=FALSE_ALARMS,
        distribution=_distribution,
        along=_along,
        place=_place,
        made=f"Datumwise {version('datumwise')} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
    )


def _shows_rows(result: Detection) -> bool:
    return result.shows_scores or bool(result.irregularities)


def _sentence(text: str, end: str = ".") -> str:
    return f"{text[:1].upper()}{text[1:]}{end}"


def _mark_names(text: str) -> Markup:
    """Names in backticks as code. The text is escaped first."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(printable(text)))))


def _framed(plot: Scatter) -> dict[str, Any]:
    """A scatter plot's points in the picture's own units. The furthest outliers are drawn on its edge."""
    low, high = np.quantile(np.vstack([plot.own, plot.others]), [0.005, 0.995], axis=0, method="nearest")

    def placed(points: np.ndarray) -> list[list[float]]:
        shares = ((points - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        return np.column_stack([_WIDTH * shares[:, 0], _HEIGHT * (1 - shares[:, 1])]).round(1).tolist()

    x_ends, y_ends = ((figure(start), figure(end)) for start, end in zip(low, high, strict=True))
    return {"own": placed(plot.own), "others": placed(plot.others), "x_ends": x_ends, "y_ends": y_ends}


def _distribution(result: Detection) -> list[Bar]:
    counts, edges = np.histogram(result.row_scores[np.isfinite(result.row_scores)], 20, (0, 1))
    is_marked = (edges >= 0.5) & (result.verdict == "synthetic")
    return [
        Bar(f"{low:.2f} to {low + 0.05:.2f}", count, marked)
        for low, count, marked in zip(edges, counts.tolist(), is_marked, strict=False)
    ]


def _along(result: Detection) -> list[Bar]:
    """The mean score of each step of the file, marked where it lies in a suspect stretch."""
    edges = np.linspace(0, len(result.row_scores), min(_STEPS, len(result.row_scores)) + 1).astype(int)
    return [
        Bar(
            _place(result, start, end - 1),
            np.nan_to_num(pd.Series(result.row_scores[start:end]).mean()),
            any(each["first_row"] <= (start + end) // 2 <= each["last_row"] for each in result.stretches),
        )
        for start, end in pairwise(edges)
    ]


def _place(result: Detection, first: int, last: int) -> str:
    """Some rows, by the lines on which an editor shows them if there are any."""
    if result.row_lines is None:
        return summary.span("row", first, last)
    return summary.span(result.details.unit, result.line_of(first), result.line_of(last))


def _describe_model(name: str) -> dict[str, Any]:
    """Its version, and what its card says of errors and limits. A card is anyone's text: no link or tag gets by."""
    from datumwise.checkpoints import locate

    folder = locate(name)
    weights = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.safetensors"))))
    scores = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("calibration_scores") or {}
    card = (folder / "README.md").read_text(encoding="utf-8") if (folder / "README.md").exists() else ""
    sections = [
        f"### {section}" for section in re.split("^## ", card, flags=re.MULTILINE) if section.startswith(_CARD_SECTIONS)
    ]
    markdown = MarkdownIt("zero").enable(["heading", "list", "table", "backticks", "emphasis", "escape"])
    return {
        "weights": weights.hexdigest()[:16],
        "calibration_tables": Calibration(scores).n_tables,
        "card": Markup(markdown.render("".join(sections))),
    }
