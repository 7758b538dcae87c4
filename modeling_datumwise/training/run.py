"""One training run, from a recipe to a checkpoint folder."""

import json
import math
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from transformers import EarlyStoppingCallback, TrainerCallback, TrainerState, TrainingArguments, set_seed
from transformers.trainer_utils import sort_checkpoints

from datumwise.checkpoints import save_checkpoint
from datumwise.corpus.folder import fingerprint
from datumwise.errors import DatumwiseError
from datumwise.files import write_json
from datumwise.hardware import best_device, has_bf16

from .optimizer import MuonWithAdamW
from .recipe import Recipe
from .rows import RowTask
from .tables import TableTask
from .task import Task, make_config
from .trainer import DetectorTrainer

RECORD = "training.json"


def train(recipe: Recipe, callbacks: list[TrainerCallback] | None = None) -> dict[str, Any]:
    """Train, or go on where the same run stopped. The best model goes to `<output>/final`, with its record."""
    output = Path(recipe.output).expanduser()
    args = _arguments(recipe, output)
    make_config(recipe, n_tables=1, num_cell_features=int(recipe.detector == "table"))  # fail before the slow part
    with args.main_process_first(local=False):
        if recipe.corpus.build_from:
            from datumwise.corpus.builder import build_corpus

            report = build_corpus(recipe.corpus.build_from, recipe.corpus.folders[0], seed=recipe.seed)
            for file, cause in report.failures.items():
                warnings.warn(f"the corpus lacks {file}: {cause}", stacklevel=1)
        corpus = [fingerprint(folder) for folder in recipe.corpus.folders]
        record = {"recipe": _portable(recipe), "corpus": corpus, "processes": args.world_size}
        _claim(output, record)
        if (output / "final" / RECORD).exists():
            return json.loads((output / "final" / RECORD).read_text(encoding="utf-8"))
        task: Task = TableTask(recipe) if recipe.detector == "table" else RowTask(recipe)

    batches_per_step = args.world_size * args.gradient_accumulation_steps
    rows_per_step = recipe.batches.rows * batches_per_step
    args.eval_steps = args.save_steps = steps = math.ceil((recipe.rows_per_epoch or task.n_rows) / rows_per_step)
    args.max_steps = recipe.epochs * steps
    args.label_names = list(task.label_names)
    task.batches.length = args.max_steps * batches_per_step

    set_seed(recipe.seed)
    model = task.make_model()
    trainer = DetectorTrainer(
        model=model,
        args=args,
        adaptation=recipe.adaptation,
        train_dataset=task.batches,
        eval_dataset=task.validation,
        data_collator=task.collator,
        processing_class=task.tokenizer,
        compute_metrics=task.compute_metrics,
        optimizers=(MuonWithAdamW(model.to(args.device), args) if recipe.optimizer == "muon" else None, None),
        callbacks=[EarlyStoppingCallback(recipe.patience), *(callbacks or [])],
    )
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(output))

    history = [entry for entry in trainer.state.log_history if "eval_auc" in entry]
    record |= {
        "precision": trainer.accelerator.mixed_precision,
        "tables": task.tables,
        "history": [{"rows": each["step"] * rows_per_step, **_figures(each, "eval")} for each in history],
        "validation": _figures(max(history, key=lambda entry: entry["eval_auc"]), "eval"),
    }
    if task.test:
        record["test"] = _figures(trainer.predict(task.test).metrics or {}, "test")
    task.finish(trainer)
    if trainer.is_world_process_zero():
        save_checkpoint(model, task.tokenizer, output / "final", {RECORD: json.dumps(record, indent=1) + "\n"})
    trainer.accelerator.end_training()
    return record


def _arguments(recipe: Recipe, output: Path) -> TrainingArguments:
    device = torch.device("cpu") if recipe.trainer.get("use_cpu") else best_device()
    defaults: dict[str, Any] = {
        "use_cpu": device.type == "cpu",
        "bf16": has_bf16(device) and not recipe.trainer.get("fp16"),
        "per_device_eval_batch_size": 8 if recipe.detector == "table" else 512,
        "logging_steps": 50,
        "save_total_limit": 2,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": device.type == "cuda",
    }
    fixed: dict[str, Any] = {
        "output_dir": str(output),
        "seed": recipe.seed,
        "max_steps": 1,  # these three are set once the corpus is counted
        "eval_steps": 1,
        "save_steps": 1,
        "num_train_epochs": 1,
        "per_device_train_batch_size": 1,
        "eval_strategy": "steps",
        "save_strategy": "steps",
        "metric_for_best_model": "auc",
        "greater_is_better": True,
        "load_best_model_at_end": True,
        "restore_callback_states_from_checkpoint": True,
        "remove_unused_columns": False,
    }
    if taken := sorted(fixed.keys() & recipe.trainer.keys()):
        raise DatumwiseError(
            f"trainer.{taken[0]} follows from the recipe's other keys, such as epochs and batches.rows"
        )
    try:
        return TrainingArguments(**defaults | recipe.trainer | fixed)
    except (TypeError, ValueError) as error:
        raise DatumwiseError(f"cannot use the recipe's trainer section: {error}") from error


def _portable(recipe: Recipe) -> dict[str, Any]:
    """What decides the result. Paths and process counts for drawing bags do not, and should not be published."""
    settings = asdict(recipe)
    del settings["output"], settings["corpus"]["folder"], settings["corpus"]["build_from"], settings["bags"]["jobs"]
    return settings


def _claim(output: Path, record: dict[str, Any]) -> None:
    """Make sure that whatever the folder holds comes from this very run."""
    claim = output / "run.json"
    if claim.exists() and (sort_checkpoints(str(output)) or (output / "final").exists()):
        if json.loads(claim.read_text(encoding="utf-8")) != record:
            raise DatumwiseError(f"{output} holds a run with another recipe, corpus or process count: set a new output")
    elif not claim.exists() and output.exists() and any(output.iterdir()):
        raise DatumwiseError(f"{output} is not empty: set a new output")
    else:
        output.mkdir(parents=True, exist_ok=True)
        write_json(claim, record)


def _last_whole_checkpoint(output: Path) -> str | None:
    """`Trainer` writes its state last, so a checkpoint without a readable one was cut off."""
    for checkpoint in reversed(sort_checkpoints(str(output))):
        try:
            TrainerState.load_from_json(f"{checkpoint}/trainer_state.json")
        except (OSError, ValueError):
            continue
        return checkpoint
    return None


def _figures(metrics: dict[str, float], prefix: str) -> dict[str, float]:
    names = ("auc", "accuracy", "mixed_auc", "table_auc", "loss")
    return {name: round(metrics[f"{prefix}_{name}"], 4) for name in names if f"{prefix}_{name}" in metrics}
