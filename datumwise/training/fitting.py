"""Fitting any detector: the `Trainer`'s arguments, early stopping and resuming."""

import math
from pathlib import Path
from typing import Any

import torch
from transformers import EarlyStoppingCallback, TrainerCallback, TrainerState, TrainingArguments, set_seed
from transformers.trainer_utils import sort_checkpoints

from datumwise.errors import DatumwiseError
from modeling_datumwise.hardware import best_device, has_bf16

from .optimizer import MuonWithAdamW
from .recipe import Recipe
from .task import Task
from .trainer import DetectorTrainer

_EVAL_BATCH = {"row": 512, "table": 8, "base": 1}  # rows, bags and whole batches


def fit(
    task: Task, recipe: Recipe, args: TrainingArguments, callbacks: list[TrainerCallback] | None = None
) -> tuple[DetectorTrainer, list[dict[str, float]]]:
    """The trainer, which holds the model that did best in validation, and the figures after each epoch."""
    batches_per_step = args.world_size * args.gradient_accumulation_steps
    rows_per_step = recipe.batches.rows * batches_per_step
    args.eval_steps = args.save_steps = steps = math.ceil((recipe.rows_per_epoch or task.n_rows) / rows_per_step)
    args.max_steps = recipe.epochs * steps
    args.label_names = list(task.label_names)
    task.batches.length = args.max_steps * batches_per_step

    set_seed(recipe.seed)
    model = task.make_model()
    trainer = task.trainer_class(
        model=model,
        args=args,
        recipe=recipe,
        train_dataset=task.batches,
        eval_dataset=task.validation,
        data_collator=task.collator,
        compute_metrics=task.compute_metrics,
        optimizers=(MuonWithAdamW(model.to(args.device), args) if recipe.optimizer == "muon" else None, None),
        callbacks=[EarlyStoppingCallback(recipe.patience), *(callbacks or [])],
        processing_class=task.tokenizer,
    )
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(Path(str(args.output_dir))))
    epochs = [entry for entry in trainer.state.log_history if "eval_loss" in entry]
    return trainer, [{"rows": entry["step"] * rows_per_step, **figures(entry, "eval")} for entry in epochs]


def training_arguments(recipe: Recipe) -> TrainingArguments:
    device = torch.device("cpu") if recipe.trainer.get("use_cpu") else best_device()
    defaults: dict[str, Any] = {
        "use_cpu": device.type == "cpu",
        "bf16": has_bf16(device) and not recipe.trainer.get("fp16"),
        "per_device_eval_batch_size": _EVAL_BATCH[recipe.detector],
        "logging_steps": 50,
        "save_total_limit": 2,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": device.type == "cuda",
    }
    fixed: dict[str, Any] = {
        "output_dir": str(Path(recipe.output).expanduser()),
        "seed": recipe.seed,
        "max_steps": 1,  # these three are set once the corpus is counted
        "eval_steps": 1,
        "save_steps": 1,
        "num_train_epochs": 1,
        "per_device_train_batch_size": 1,
        "eval_strategy": "steps",
        "save_strategy": "steps",
        "metric_for_best_model": "loss" if recipe.detector == "base" else "auc",
        "greater_is_better": recipe.detector != "base",
        "load_best_model_at_end": True,
        "restore_callback_states_from_checkpoint": True,
        "remove_unused_columns": False,
    }
    if taken := sorted(fixed.keys() & recipe.trainer.keys()):
        raise DatumwiseError(
            f"trainer.{taken[0]} follows from the recipe's other keys, such as epochs and batches.rows"
        )
    try:
        args = TrainingArguments(**defaults | recipe.trainer | fixed)
    except (TypeError, ValueError) as error:
        raise DatumwiseError(f"cannot use the recipe's trainer section: {error}") from error
    # Without a launcher, `Trainer` would deal each batch out to all GPUs by `DataParallel`, which cuts packed tensors
    # apart. It has no public setting against that.
    args._n_gpu = min(1, args.n_gpu)
    return args


def _last_whole_checkpoint(output: Path) -> str | None:
    """`Trainer` writes its state last, so a checkpoint without a readable one was cut off."""
    for checkpoint in reversed(sort_checkpoints(str(output))):
        try:
            TrainerState.load_from_json(f"{checkpoint}/trainer_state.json")
        except OSError, ValueError:
            continue
        return checkpoint
    return None


def figures(metrics: dict[str, float], prefix: str) -> dict[str, float]:
    names: tuple[str, ...] = ("train_auc", "auc", "accuracy", "mixed_auc", "table_auc", "loss")
    names += ("masked_loss", "withheld_loss", "shown_loss")
    return {name: round(metrics[f"{prefix}_{name}"], 4) for name in names if f"{prefix}_{name}" in metrics}
