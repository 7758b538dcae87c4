"""Bags: a few rows of a random mixture, with the statistics that the whole mixture gives them.

Statistics cost far more than a training step, so bags are drawn once and cached, in a file per table.
"""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path
from joblib import Parallel, delayed
from safetensors import safe_open
from safetensors.numpy import save_file
from tqdm.auto import tqdm

from datumwise.corpus.folder import REAL, family
from datumwise.corpus.mixtures import MADE_UP, MadeUpFile, Mixer, Mixture, Scripts, Source
from datumwise.detection.verdict import why_inconclusive
from datumwise.files import atomic, file_hash
from tokenization_datumwise.table_profile import VERSION, statistic_names
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

from .recipe import BagOptions


@dataclass(frozen=True)
class Bag:
    table: str
    generators: list[str]
    track: str
    variation: str | None
    n_rows: int
    share: float
    labels: np.ndarray  # [rows], the real ones first, so that every stride through them keeps the share
    input_ids: np.ndarray  # [datums, tokens]
    datum_index: np.ndarray  # [rows, columns]
    cell_features: np.ndarray  # [rows, columns, features]
    column_features: np.ndarray  # [columns, features]


@dataclass(frozen=True)
class Order:
    """Bags to draw from one source: from a table's `files`, from one made-up file, or without files from scripts."""

    name: str
    files: Mapping[str, Path]
    per_weight: float  # bags for each unit of the source's weight

    def open(self, weights: Mapping[str, float]) -> Source:
        if REAL in self.files:
            return Mixer(self.files, weights)
        return MadeUpFile(self.files[MADE_UP]) if self.files else Scripts()


def table_tokenizer() -> DatumwiseTokenizer:
    """Without column names, on which no verdict should rest, and with every statistic but that of repeated rows."""
    cell, column = ([name for name in statistic_names(level) if "repeats" not in name] for level in ("cell", "column"))
    return DatumwiseTokenizer(0, 18, cell, column, VERSION)


def draw_bags(
    orders: Sequence[Order], tokenizer: DatumwiseTokenizer, options: BagOptions, rows: int, seed: int
) -> list[Bag]:
    """Bags of `rows` rows."""
    folder = cached_assets_path("datumwise", "bags", _code_hash(), assets_dir=options.cache)
    paths = []
    for order in orders:
        files = [(stem, file_hash(path), options.weights.get(family(stem))) for stem, path in order.files.items()]
        key = json.dumps([order.name, files, order.per_weight, tokenizer.settings, rows, seed])
        paths.append(folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors")
    todo = [(order, path) for order, path in zip(orders, paths, strict=True) if not path.exists()]
    jobs = Parallel(options.jobs, return_as="generator_unordered")(
        delayed(_store)(*job, tokenizer, options, rows, seed) for job in todo
    )
    for _ in tqdm(jobs, "Drawing bags", len(todo), unit="table", disable=None if todo else True):
        pass
    return [bag for path in paths for bag in _load(path)]


def _code_hash() -> str:
    """Of all the code that decides what a bag holds, so that no stale one is ever used."""
    packages = ("datumwise.corpus", "datumwise.generators.fabricator", "tokenization_datumwise")
    sources = [source for package in packages for source in sorted(Path(str(package_files(package))).glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in [*sources, Path(__file__)])).hexdigest()[:12]


def _store(order: Order, path: Path, tokenizer: DatumwiseTokenizer, options: BagOptions, rows: int, seed: int) -> None:
    rng = np.random.default_rng([seed, zlib.crc32(f"{order.name} {' '.join(order.files)}".encode())])
    source = order.open(options.weights)
    mixtures = (source.draw(rng) for _ in range(round(order.per_weight * source.weight)))
    bags = [bag for mixture in mixtures if mixture and (bag := make_bag(order.name, mixture, tokenizer, rows, rng))]
    fields = [{key: value for key, value in vars(bag).items() if not isinstance(value, np.ndarray)} for bag in bags]
    arrays = {
        f"{i}.{key}": np.ascontiguousarray(value)
        for i, bag in enumerate(bags)
        for key, value in vars(bag).items()
        if isinstance(value, np.ndarray)
    }
    with atomic(path) as partial:
        save_file(arrays, partial, {"bags": json.dumps(fields)})


def make_bag(
    name: str, mixture: Mixture, tokenizer: DatumwiseTokenizer, rows: int, rng: np.random.Generator
) -> Bag | None:
    profile = tokenizer.profile(mixture.table)
    if why_inconclusive(profile):
        return None
    n_rows = len(mixture.labels)
    by_label = np.lexsort([rng.random(n_rows), mixture.labels])
    chosen = by_label[((np.arange(rows) + rng.random()) * n_rows / rows).astype(int)]
    inputs = tokenizer(mixture.table.take(chosen), context=profile, packed=True, return_tensors="np")
    return Bag(
        name,
        mixture.generators,
        mixture.track,
        mixture.variation,
        n_rows,
        float(mixture.labels.mean()),
        mixture.labels[chosen].astype(np.int8),
        inputs["input_ids"].astype(np.int16),
        inputs["datum_index"].astype(np.int32),
        inputs["cell_features"].astype(np.float16),
        inputs["column_features"][0],
    )


def _load(path: Path) -> list[Bag]:
    with safe_open(path, "np") as file:
        fields = json.loads(file.metadata()["bags"])
        for key in file.keys():  # noqa: SIM118
            number, name = key.split(".")
            fields[int(number)][name] = file.get_tensor(key)
    return [Bag(**each) for each in fields]
