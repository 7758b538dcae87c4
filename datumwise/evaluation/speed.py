"""`datumwise speed`: every interface on the same tables and threads, beside the plain build and BART-embd."""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, mean

import pandas as pd
import torch

from datumwise.checkpoints import BUNDLED
from datumwise.errors import DatumwiseError, ModelError
from datumwise.evaluation.baselines.encoders import TextEncoder, load_text_encoder
from datumwise.generators import make_generator
from datumwise.tables import read_frame, write_frame
from modeling_datumwise.hardware import best_device, has_bf16

from . import timings
from .benchmark.plan import BART
from .benchmark.results import markdown

Figures = dict[str, float]

_RATES = {"detect": timings.detect_rate, "pipeline": timings.pipeline_rate, "model": timings.bare_rate}
_BESIDE_BART = ("command", "detect")
_START_UP_ROWS = 20


def report_speed(files: Sequence[str], *, rows: Sequence[int], parts: Sequence[str], bf16: bool | None) -> None:
    """Print Markdown tables. With `rows`, each table is cut or grown to each of these lengths."""
    if min(rows, default=1) < 1:
        raise DatumwiseError("--rows must be 1 or more")
    frames = {file: _read(file) for file in files}
    device, encoder = best_device(), _load_bart() if "bart" in parts else None
    print(f"{torch.get_num_threads()} threads, {device}, {'bf16' if has_bf16(device) and bf16 is None else 'fp32'}")
    with tempfile.TemporaryDirectory() as scratch:
        for length in rows or [0]:
            found = {}
            for number, (file, frame) in enumerate(frames.items()):
                print(f"Timing {file}", file=sys.stderr, flush=True)
                folder = Path(scratch, f"{length}-{number}")
                found[file] = dict(_time_scoring(_resize(frame, length or len(frame)), folder, parts, encoder, bf16))
            _print(f"Scoring {length:,} rows" if length else "Scoring", found)
        if {"training", "corpus"} & set(parts):
            folders = (Path(scratch, str(number)) for number in range(len(frames)))
            found = {file: dict(_time_learning(frames[file], next(folders), parts, bf16)) for file in frames}
            _print("Building a corpus and training", found)


def _read(file: str) -> pd.DataFrame:
    try:
        return read_frame(file)
    except DatumwiseError as error:
        raise DatumwiseError(f"{file}: {error}") from error


def _load_bart() -> TextEncoder | None:
    try:
        return load_text_encoder(BART)
    except ModelError as error:
        print(f"datumwise: BART-embd is left out: {error}", file=sys.stderr)
        return None


def _resize(frame: pd.DataFrame, length: int) -> pd.DataFrame:
    """A copula makes the rows of a longer table. Copies would be scored once, and flatter the figures."""
    return frame[:length] if length <= len(frame) else make_generator("copula").fit(frame).sample(length)


def _time_scoring(
    frame: pd.DataFrame, folder: Path, parts: Sequence[str], encoder: TextEncoder | None, bf16: bool | None
) -> Iterator[tuple[str, float]]:
    folder.mkdir()
    file, head = folder / "table.csv", folder / "head.csv"
    write_frame(frame, file)
    write_frame(frame[:_START_UP_ROWS], head)
    frame = read_frame(file)
    plain = timings.plain_rate(frame)
    bart = encoder and timings.encoder_rate(frame, encoder)
    found = {name: dict(_time_model(name, frame, (file, head), parts, bf16)) for name in BUNDLED}
    plain = mean([plain, timings.plain_rate(frame)])  # before and after, as a shared machine's speed drifts
    yield from [("Rows", len(frame)), ("Columns", frame.shape[1]), ("Plain, rows/s", plain)]
    yield from [("BART-embd, rows/s", bart)] if bart else []
    for name, times in found.items():
        yield from ((f"{name}: {part}, s", times[part]) for part in ("command", "start-up") if part in times)
        rates = {part: len(frame) / seconds for part, seconds in times.items() if part != "start-up"}
        yield from ((f"{name}: {part}, x plain", rate / plain) for part, rate in rates.items())
        if bart:
            yield from ((f"{name}: {part}, x BART-embd", rates[part] / bart) for part in _BESIDE_BART if part in rates)
    if "report" in parts:
        yield "Report, s", timings.report_seconds(frame, folder, bf16)


def _time_model(
    name: str, frame: pd.DataFrame, files: tuple[Path, Path], parts: Sequence[str], bf16: bool | None
) -> Iterator[tuple[str, float]]:
    """Seconds for the whole table. `files` hold it and its first rows."""
    if "command" in parts:
        whole, start_up = (timings.command_seconds(file, name, bf16) for file in files)
        yield from [("command", whole), ("start-up", start_up)]
        if whole > 1.5 * start_up:  # or else the difference is mostly noise
            yield "command after start-up", whole - start_up
    for part in filter(parts.__contains__, _RATES):
        yield part, len(frame) / _RATES[part](frame, name, bf16)


def _time_learning(
    frame: pd.DataFrame, folder: Path, parts: Sequence[str], bf16: bool | None
) -> Iterator[tuple[str, float]]:
    source, corpus = folder / "source", folder / "corpus"
    source.mkdir(parents=True)
    write_frame(frame[:2000], source / "table.csv")
    yield "Corpus builder, s", timings.corpus_seconds(source, corpus)
    if "training" in parts:
        slow, fast = (timings.training_rate(corpus, folder / "run", bf16, plain=plain) for plain in (True, False))
        yield from [("Plain training, rows/s", slow), ("Training, rows/s", fast), ("Training, x plain", fast / slow)]


def _print(title: str, found: Mapping[str, Figures]) -> None:
    def short(figure: float) -> str:
        return (
            f"{figure:,.0f}" if figure >= 20 or figure % 1 == 0 else f"{figure:.1f}" if figure >= 1 else f"{figure:.2f}"
        )

    lines = []
    for measure in max(found.values(), key=len):
        figures = {file: each.get(measure) for file, each in found.items()}
        known = list(filter(None, figures.values()))
        overall = short(geometric_mean(known)) if len(known) == len(found) and "," in measure else ""
        cells = {file: short(figure) if figure else "" for file, figure in figures.items()}
        lines.append({"": measure, **cells, "Geometric mean": overall})
    print(f"\n## {title}\n\n{markdown(lines)}", flush=True)
