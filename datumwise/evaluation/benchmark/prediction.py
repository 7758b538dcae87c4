"""`datumwise benchmark --base`: how well a base model predicts a column of tables that it has never seen."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from datumwise.checkpoints import locate
from datumwise.corpus.folder import REAL, fingerprint, list_corpus
from datumwise.errors import DatumwiseError
from datumwise.files import atomic, claim_folder, file_hash, write_json

from .cells import measure_cells
from .predictors import Predictors
from .problems import Problem, load_prediction_budget
from .results import markdown

FEW, MANY, CELLS = "few", "many", "cells"

# name -> its label, and the numbers of labels that it is run with
_METHODS = {
    "linear": ("Linear", (MANY, FEW)),
    "trees": ("Boosted trees", (MANY, FEW)),
    "bart": ("Probe on BART", (MANY, FEW)),
    "probe": ("Probe", (MANY, FEW)),
    "probe-alone": ("Probe, no profile", (MANY, FEW)),
    "scratch": ("From scratch", (FEW,)),
    "finetuned": ("Fine-tuned", (FEW,)),
    CELLS: ("Cells", ()),
}
_CELL_FIGURES = {"filled": "Error removed", "filled by trees": "By boosted trees", "surprise": "AUC of surprise"}
_CLAIM, _RESULTS = "prediction.json", "results.json"


def run_prediction(
    corpus: str | Path,
    output: str | Path,
    *,
    base: str,
    methods: Sequence[str] = tuple(_METHODS),
    seeds: int = 3,
    budget: str | None = None,
    overrides: Sequence[str] = (),
) -> str:
    """Returns the results as Markdown. Calls with other methods or more seeds add to the same output."""
    corpus, output = Path(corpus).expanduser(), Path(output).expanduser()
    if unknown := [method for method in methods if method not in _METHODS]:
        raise DatumwiseError(f"unknown method {unknown[0]!r}: choose from {', '.join(_METHODS)}")
    if seeds < 1:
        raise DatumwiseError("seeds must be 1 or more")
    settings = load_prediction_budget(budget, list(overrides))
    predictors = Predictors(base, settings, output / "embeddings")
    problems = [Problem.read(name, files[REAL], settings) for name, files in list_corpus(corpus).items()]
    weights = file_hash(locate(base) / "model.safetensors")
    claim_folder(output, _CLAIM, {"corpus": fingerprint(corpus), "base": weights, **asdict(settings)})

    results: list[dict[str, Any]] = []
    if (output / _RESULTS).exists():
        results = json.loads((output / _RESULTS).read_text(encoding="utf-8"))["results"]
    done = {(each["table"], each["method"], each["seed"]) for each in results}
    for number, problem in enumerate(problems, start=1):
        print(f"[{number}/{len(problems)}] {problem.name}", file=sys.stderr, flush=True)
        for seed in range(seeds):
            split = problem.split(seed, settings.rows)
            for method in methods:
                if (problem.name, method, seed) in done or (method == CELLS and seed):
                    continue
                run = {"table": problem.name, "method": method, "seed": seed}
                if method == CELLS:
                    figures = measure_cells(problem, predictors.base, predictors.tokenizer)
                    results += [run | {"metric": name, "score": score} for name, score in figures.items()]
                for size in _METHODS[method][1]:
                    labelled = split.train[: getattr(settings.rows, size)]
                    predictions = getattr(predictors, method.replace("-", "_"))(split, labelled)
                    score = split.score(predictions, labelled)
                    results.append(run | {"labels": size, "metric": problem.metric, "score": score})
                write_json(output / _RESULTS, {"results": results})

    text = _describe(pd.DataFrame(results), asdict(settings.rows))
    with atomic(output / "results.md") as partial:
        partial.write_text(text, encoding="utf-8")
    return text


def _describe(results: pd.DataFrame, sizes: dict[str, int]) -> str:
    sections = []
    labels = {name: label for name, (label, _) in _METHODS.items()}
    for size in MANY, FEW:
        if len(own := results[results.get("labels", results.method) == size]):
            scores = own.pivot_table("score", ["metric", "table"], "method")
            scores = scores[[name for name in labels if name in scores]]
            lines = [_line(f"{table} ({metric})", row, labels) for (metric, table), row in scores.iterrows()]
            lines += [
                _line(f"Mean {metric}", row, labels) for metric, row in scores.groupby("metric").mean().iterrows()
            ]
            if "linear" in scores:
                wins = scores.gt(scores["linear"], axis=0).sum()
                lines.append(
                    {"Table": "Above linear"} | {labels[name]: f"{n}/{len(scores)}" for name, n in wins.items()}
                )
            sections += [f"## {sizes[size]} labelled rows", markdown(lines)]
    if len(own := results[results.method == CELLS]):
        scores = own.pivot_table("score", "table", "metric").reindex(columns=list(_CELL_FIGURES))
        lines = [_line(str(table), row, _CELL_FIGURES) for table, row in [*scores.iterrows(), ("Mean", scores.mean())]]
        sections += ["## Cells", markdown(lines)]
    return "\n\n".join(sections) + "\n"


def _line(title: str, scores: pd.Series, labels: dict[str, str]) -> dict[str, str]:
    return {"Table": title} | {labels[name]: f"{score:.3f}" for name, score in scores.items()}
