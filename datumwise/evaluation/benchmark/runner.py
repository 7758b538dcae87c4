"""`datumwise benchmark`: the runs that are still missing, and then the results of all that the folder holds."""

import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from datumwise.corpus.folder import fingerprint, list_corpus
from datumwise.corpus.folds import N_FOLDS
from datumwise.corpus.tracks import TRACKS
from datumwise.errors import DatumwiseError
from datumwise.files import claim_folder, write_json
from datumwise.tables import write_frame
from datumwise.training.fitting import training_arguments
from datumwise.training.recipe import Recipe
from datumwise.training.run import portable

from .detectors import load_encoder, run_detector
from .plan import DETECTORS, PROTOCOLS, SAME_TABLE, SHIFT, Budget, Detector, Run, load_budget
from .results import RECORD, SCORES, write_results
from .splits import Splits

_CLAIM = "benchmark.json"


def run_benchmark(
    corpus: str | Path,
    output: str | Path,
    *,
    detectors: Sequence[str] = DETECTORS,
    tracks: Sequence[str] = ("raw", "matched"),
    protocols: Sequence[str] = (SHIFT,),
    folds: Sequence[int] = tuple(range(N_FOLDS)),
    seeds: int = 1,
    budget: str = "cpu",
    overrides: Sequence[str] = (),
) -> str:
    """Returns the results as Markdown. Calls with other detectors, tracks or protocols add to the same output."""
    corpus, output = Path(corpus).expanduser(), Path(output).expanduser()
    settings = load_budget(budget, list(overrides))
    runs = _plan(corpus, list(map(Detector.parse, detectors)), tracks, protocols, folds, seeds)
    recipes = {run: _recipe(run, settings, corpus, output) for run in runs}
    for recipe in {run.detector: recipe for run, recipe in recipes.items()}.values():
        training_arguments(recipe)  # these three checks fail before the first slow run
    claim_folder(  # results are comparable only on one corpus and one choice of rows
        output,
        _CLAIM,
        {
            "corpus": fingerprint(corpus),
            "rows": asdict(settings.rows),
            "contexts": settings.contexts,
            "finetuned_tokens": settings.finetuned_tokens,
        },
    )
    todo = [run for run in runs if not _is_done(output / "runs" / run.folder, recipes[run])]
    for detector in {run.detector for run in todo if run.detector.source}:
        load_encoder(detector, settings)

    splits = cache(lambda track: Splits(corpus, track, settings.rows))
    for number, run in enumerate(todo, start=1):
        print(f"[{number}/{len(todo)}] {run.folder}", file=sys.stderr, flush=True)
        folder, recipe = output / "runs" / run.folder, recipes[run]
        folder.mkdir(parents=True, exist_ok=True)
        record = asdict(run) | {"recipe": portable(recipe)}
        write_json(folder / RECORD, record)
        with (folder / "log.txt").open("a", buffering=1, encoding="utf-8") as log, redirect_stdout(log):
            outcome = run_detector(run, recipe, splits(run.track), settings, output / "embeddings")
        write_frame(outcome.scores, folder / SCORES)
        write_json(folder / RECORD, record | {"history": outcome.history})
        shutil.rmtree(folder / "trainer", ignore_errors=True)
    return write_results(output)


def _plan(
    corpus: Path,
    detectors: list[Detector],
    tracks: Sequence[str],
    protocols: Sequence[str],
    folds: Sequence[int],
    seeds: int,
) -> list[Run]:
    choices: dict[str, Any] = {
        "track": (tracks, TRACKS),
        "protocol": (protocols, PROTOCOLS),
        "fold": (folds, range(N_FOLDS)),
    }
    for name, (chosen, known) in choices.items():
        if unknown := [each for each in chosen if each not in known]:
            raise DatumwiseError(f"unknown {name} {unknown[0]!r}: choose from {', '.join(map(str, known))}")
    if seeds < 1:
        raise DatumwiseError("seeds must be 1 or more")
    tables = [name for name, files in list_corpus(corpus).items() if len(files) > 1]
    runs = [
        Run(protocol, track, detector, fold, seed, table)
        for protocol, detector, seed, fold, track in product(protocols, detectors, range(seeds), folds, tracks)
        for table in (tables if protocol == SAME_TABLE else [None])
        # A table-aware detector learns from whole tables, and a domain head needs several.
        if (protocol == SHIFT or detector.section != "table") and not (protocol == SAME_TABLE and detector.schedule)
    ]
    if not runs:
        raise DatumwiseError(f"nothing to run: trees and table-aware need {SHIFT}, and a domain head several tables")
    return list(dict.fromkeys(runs))


def _recipe(run: Run, budget: Budget, corpus: Path, output: Path) -> Recipe:
    recipe: Recipe = getattr(budget, run.detector.section)
    shared = output / "models" / replace(run, track="every-track").folder
    rows, batches = recipe.rows_per_epoch, recipe.batches
    if run.protocol != SHIFT:  # disguising the training tables only helps on other tables
        batches = replace(batches, drop_columns=0.0, rename_columns=0.0, rescale_columns=0.0)
    return replace(
        recipe,
        output=str(shared if run.detector.section == "table" else output / "runs" / run.folder / "trainer"),
        seed=run.seed,
        batches=batches,
        rows_per_epoch=rows and (round(rows * budget.same_table_share) if run.table else rows),
        corpus=replace(recipe.corpus, folder=str(corpus), fold=run.fold),
        adaptation=replace(recipe.adaptation, schedule=run.detector.schedule),
        trainer={"save_total_limit": 1, "disable_tqdm": not sys.stderr.isatty()} | recipe.trainer,
    )


def _is_done(folder: Path, recipe: Recipe) -> bool:
    if not (folder / RECORD).exists():
        return False
    record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    if record["recipe"] != portable(recipe):
        raise DatumwiseError(f"{folder} was run with another budget: delete it, or set a new output")
    return "history" in record
