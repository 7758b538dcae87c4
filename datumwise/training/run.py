"""One training run, from a recipe to a checkpoint folder."""

import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from transformers import TrainerCallback
from transformers.trainer_utils import sort_checkpoints

from datumwise.checkpoints import save_checkpoint
from datumwise.corpus.folder import fingerprint
from datumwise.files import claim_folder

from .fitting import figures, fit, training_arguments
from .pretraining import PretrainingTask
from .recipe import Recipe
from .rows import RowTask
from .tables import TableTask
from .task import Task, make_config

RECORD = "training.json"
_CLAIM = "run.json"
_TASKS = {"row": RowTask, "table": TableTask, "base": PretrainingTask}


def train(recipe: Recipe, callbacks: list[TrainerCallback] | None = None) -> dict[str, Any]:
    """Train, or go on where the same run stopped. The best model goes to `<output>/final`, with its record."""
    output = Path(recipe.output).expanduser()
    args = training_arguments(recipe)
    make_config(recipe, n_tables=1, num_cell_features=int(recipe.detector == "table"))  # fail before the slow part
    with args.main_process_first(local=False):
        if recipe.corpus.build_from:
            from datumwise.corpus.builder import build_corpus

            twins: dict[str, Any] = {"generators": recipe.corpus.generators, "habits": recipe.corpus.habits}
            report = build_corpus(recipe.corpus.build_from, recipe.corpus.folders[0], seed=recipe.seed, **twins)
            for file, cause in report.failures.items():
                warnings.warn(f"the corpus lacks {file}: {cause}", stacklevel=1)
        corpus = [fingerprint(folder) for folder in recipe.corpus.folders]
        record = {"recipe": portable(recipe), "corpus": corpus, "processes": args.world_size}
        holds_results = bool(sort_checkpoints(str(output))) or (output / "final").exists()
        claim_folder(output, _CLAIM, record, holds_results=holds_results)
        if (output / "final" / RECORD).exists():
            return json.loads((output / "final" / RECORD).read_text(encoding="utf-8"))
        task: Task = _TASKS[recipe.detector](recipe)

    trainer, history = fit(task, recipe, args, callbacks)
    best = max(history, key=lambda epoch: -epoch["loss"] if recipe.detector == "base" else epoch["auc"])
    record |= {
        "precision": trainer.accelerator.mixed_precision,
        "tables": task.tables,
        "history": history,
        "validation": {name: value for name, value in best.items() if name not in ("rows", "train_auc")},
    }
    if task.test:
        record["test"] = figures(trainer.predict(task.test).metrics or {}, "test")
    record |= task.finish(trainer)
    if trainer.is_world_process_zero():
        model = trainer.accelerator.unwrap_model(trainer.model)
        save_checkpoint(model, task.tokenizer, output / "final", {RECORD: json.dumps(record, indent=1) + "\n"})
    trainer.accelerator.end_training()
    return record


def portable(recipe: Recipe) -> dict[str, Any]:
    """What decides the result. Paths, progress bars and process counts for drawing bags do not."""
    settings = asdict(recipe)
    del settings["output"]
    for key in "folder", "build_from", "generators", "habits", "fabricated":  # the corpus is known by its hash
        del settings["corpus"][key]
    del settings["bags"]["jobs"], settings["bags"]["cache"]
    if recipe.detector != "base":
        del settings["pretraining"]
    if settings["start_from"]:
        settings["start_from"] = Path(settings["start_from"]).name
    settings["trainer"].pop("disable_tqdm", None)
    return settings
