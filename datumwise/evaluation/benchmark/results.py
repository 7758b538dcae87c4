"""From the runs' scores to figures, as JSON and Markdown."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from datumwise.files import atomic, write_json

from .claims import judge_claims
from .entries import Entry
from .plan import PROTOCOLS, SHIFT, Detector
from .plots import draw_plots

RECORD, SCORES = "run.json", "scores.parquet"

# Table 3 of Kindji et al.: AUC and accuracy
_PAPER = {
    "BART-embd": "0.50 ± 0.00, 0.50 ± 0.00",
    "Flat Text": "0.60 ± 0.07, 0.52 ± 0.01",
    "Datum-wise": "0.67 ± 0.05, 0.59 ± 0.08",
    "Datum-wise + DA": "0.69 ± 0.04, 0.66 ± 0.05",
}
_PAPER_TABERT = "0.51 ± 0.00, 0.50 ± 0.00"


def write_results(output: Path) -> str:
    """Write `results.json`, `results.md` and `plots/` for every finished run in the folder, and return the Markdown."""
    entries = _read_entries(output)
    claims = judge_claims(entries)
    write_json(output / "results.json", {"results": [entry.to_dict() for entry in entries], "claims": claims})
    sections = []
    for protocol, track in dict.fromkeys((entry.protocol, entry.track) for entry in entries):
        own = [entry for entry in entries if (entry.protocol, entry.track) == (protocol, track)]
        draw_plots(own, output / "plots" / f"{protocol}-{track}")
        sections += [f"## {protocol}, {track}", markdown(list(map(_line, own)))]
    if claims:
        sections += ["## The paper's claims", markdown(list(map(_claim_line, claims)))]
    text = "\n\n".join(sections) + "\n"
    with atomic(output / "results.md") as partial:
        partial.write_text(text, encoding="utf-8")
    return text


def _read_entries(output: Path) -> list[Entry]:
    runs: dict[tuple[str, str, Detector], list[Any]] = {}
    for path in sorted((output / "runs").rglob(RECORD)):
        record = json.loads(path.read_text(encoding="utf-8"))
        if "history" in record:
            scores = pd.read_parquet(path.with_name(SCORES)).assign(fold=record["fold"], seed=record["seed"])
            key = record["protocol"], record["track"], Detector(**record["detector"])
            runs.setdefault(key, []).append((scores, record["history"]))
    entries = [
        Entry(*key, pd.concat([scores for scores, _ in each], ignore_index=True), [history for _, history in each])
        for key, each in runs.items()
    ]
    return sorted(
        entries,
        key=lambda entry: (PROTOCOLS.index(entry.protocol), entry.track != "raw", entry.track, entry.detector.order),
    )


def _line(entry: Entry) -> dict[str, str]:
    def spread(values: pd.Series) -> str:
        return f"{values.mean():.2f}" + (f" ± {values.std():.2f}" if len(values) > 1 else "")

    line = {
        "Detector": entry.detector.label,
        "AUC": spread(entry.by_fold.auc),
        "Accuracy": spread(entry.by_fold.accuracy),
        "Mean AUC per table": f"{entry.by_table().mean():.2f}",
        "Folds": str(len(entry.by_fold)),
        "Seeds": str(entry.scores.seed.nunique()),
    }
    paper = _PAPER_TABERT if entry.detector.kind == "tabert" else _PAPER.get(entry.detector.label, "")
    return line | ({"The paper's AUC and accuracy": paper} if (entry.protocol, entry.track) == (SHIFT, "raw") else {})


def _claim_line(claim: dict[str, Any]) -> dict[str, str]:
    return {
        "Claim": claim["claim"],
        "On": f"{claim['protocol']}, {claim['track']}",
        "Measure": claim["measure"],
        "Mean over tables, with 95% interval": "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**claim),
        "Finding": claim["finding"],
    }


def markdown(lines: list[dict[str, str]]) -> str:
    rows = [list(lines[0]), ["---"] * len(lines[0]), *(line.values() for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
