"""How long each interface takes on one table, and the plain build and a frozen encoder beside them."""

import io
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
import torch
from datasets import DatasetDict
from transformers import TrainerCallback

from datumwise.corpus.builder import build_corpus
from datumwise.corpus.dataset import load_corpus
from datumwise.detection.detector import load_detector
from datumwise.detection.flow import detect
from datumwise.errors import DatumwiseError
from datumwise.evaluation.baselines.encoders import TextEncoder
from datumwise.evaluation.baselines.plain import PlainDatumwise
from datumwise.report.page import write_report
from datumwise.training.fitting import fit, training_arguments
from datumwise.training.recipe import Recipe
from datumwise.training.rows import RowTask, tokenize
from modeling_datumwise.hardware import mixed_precision
from modeling_datumwise.pipeline import SyntheticRowDetectionPipeline
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

# These three treat each batch alone, so their rate does not depend on the table's length.
_PLAIN_ROWS, _ENCODER_ROWS, _BARE_ROWS = 128, 32, 4096
_PLAIN_BATCH, _ENCODER_BATCH, _BARE_BATCH = 32, 8, 512
_SHORT_SECONDS = 3
_TRAINING_SECONDS, _TRAINING_STEPS = 10, 4  # at least


def seconds(work: Callable[[], object]) -> float:
    """The median of three runs, or one long run."""
    times: list[float] = []
    while len(times) < 3 and max(times, default=0) < _SHORT_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


@torch.no_grad()
def _rate(score: Callable[[pd.DataFrame], torch.Tensor], rows: pd.DataFrame, batch: int) -> float:
    return len(rows) / seconds(
        lambda: [score(rows[start : start + batch]).cpu() for start in range(0, len(rows), batch)]
    )


def _scored_cells(frame: pd.DataFrame) -> pd.DataFrame:
    table = load_detector("datumwise-row").tokenizer.prepare(frame[:2000])
    if not table.columns:
        raise DatumwiseError("the table has no usable columns")
    return table.to_frame()


def plain_rate(frame: pd.DataFrame) -> float:
    detector = load_detector("datumwise-row")
    model, tokenizer = detector.classifier, detector.tokenizer
    plain = PlainDatumwise(model).to(model.device)

    def score(rows: pd.DataFrame) -> torch.Tensor:
        return plain(**tokenizer(rows, return_tensors="pt").to(model.device)).logits

    return _rate(score, _scored_cells(frame)[:_PLAIN_ROWS], _PLAIN_BATCH)


def encoder_rate(frame: pd.DataFrame, encoder: TextEncoder) -> float:
    device = load_detector("datumwise-row").classifier.device
    model = encoder.model.to(device).eval()

    def embed(rows: pd.DataFrame) -> torch.Tensor:
        inputs = encoder.inputs([{"names": list(rows), "values": values} for values in rows.to_numpy()])
        return model(**{name: each.to(device) for name, each in inputs.items()})

    return _rate(embed, _scored_cells(frame)[:_ENCODER_ROWS], _ENCODER_BATCH)


def command_seconds(file: Path, name: str, bf16: bool | None) -> float:
    command = [
        sys.executable,
        "-m",
        "datumwise",
        "detect",
        str(file),
        "--model",
        name,
        *["--no-bf16"] * (bf16 is False),
    ]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def detect_rate(frame: pd.DataFrame, name: str, bf16: bool | None) -> float:
    load_detector(name)
    return len(frame) / seconds(partial(detect, frame, model=name, bf16=bf16))


def pipeline_rate(frame: pd.DataFrame, name: str, bf16: bool | None) -> float:
    tokenizer: Any  # Transformers annotates only its Python backend
    detector = load_detector(name)
    model, tokenizer = detector.classifier, detector.tokenizer
    pipeline = SyntheticRowDetectionPipeline(model, tokenizer, device=model.device, bf16=bf16)
    return len(frame) / seconds(partial(pipeline, frame))


def bare_rate(frame: pd.DataFrame, name: str, bf16: bool | None) -> float:
    """`model(**tokenizer(rows))`, batch by batch. A table model's profile is made beforehand."""
    detector = load_detector(name)
    model, tokenizer = detector.classifier, detector.tokenizer
    profile = tokenizer.profile(frame) if tokenizer.cell_features else None

    def score(rows: pd.DataFrame) -> torch.Tensor:
        with mixed_precision(model.device, bf16):
            return model(**tokenizer(rows, context=profile, return_tensors="pt").to(model.device)).logits

    return _rate(score, frame[:_BARE_ROWS], _BARE_BATCH)


def report_seconds(frame: pd.DataFrame, folder: Path, bf16: bool | None) -> float:
    return seconds(partial(write_report, detect(frame, bf16=bf16), folder / "report.html"))


def corpus_seconds(source: Path, output: Path) -> float:
    """For one real table and a twin from each fast generator."""
    start = time.perf_counter()
    build_corpus(source, output)
    return time.perf_counter() - start


class _PlainTask(RowTask):
    def __init__(self, recipe: Recipe, parts: DatasetDict) -> None:
        super().__init__(recipe, parts, partial(tokenize, DatumwiseTokenizer(), packed=False))

    def make_model(self) -> Any:
        return PlainDatumwise(super().make_model())


class _Stopwatch(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.times.append(time.perf_counter())
        if len(self.times) >= _TRAINING_STEPS and self.times[-1] - self.times[0] >= _TRAINING_SECONDS:
            control.should_training_stop = True


def training_rate(corpus: Path, output: Path, bf16: bool | None, *, plain: bool) -> float:
    """Of the paper's model in the `Trainer`, over the second half of a short run."""
    settings = {"disable_tqdm": True} | ({"bf16": False} if plain or bf16 is False else {})
    recipe = Recipe(output=str(output), rows_per_epoch=10**7, epochs=1, trainer=settings)
    rows, watch = load_corpus(corpus), _Stopwatch()
    task = (_PlainTask if plain else RowTask)(recipe, DatasetDict(train=rows, validation=rows))
    with redirect_stdout(io.StringIO()):
        fit(task, recipe, training_arguments(recipe), [watch])
    times = watch.times[(len(watch.times) - 1) // 2 :]
    return recipe.batches.rows * (len(times) - 1) / (times[-1] - times[0])
