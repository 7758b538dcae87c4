"""A training run as a YAML file, with `section.key=value` overrides."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

import yaml
from huggingface_hub.dataclasses import strict
from huggingface_hub.errors import StrictDataclassError

from datumwise.errors import DatumwiseError, one_line
from datumwise.generators import FAST_GENERATORS, HABITS

from .schedules import SCHEDULES


@strict
@dataclass
class CorpusOptions:
    folder: str | list[str] = "corpus"
    build_from: str | None = None
    generators: list[str] = field(default_factory=lambda: list(FAST_GENERATORS))
    habits: list[str] = field(default_factory=lambda: list(HABITS))
    fabricated: str | None = None
    tracks: list[str] = field(default_factory=lambda: ["raw"])
    rows_per_table: int | None = None
    fold: int | None = None
    validation_share: float = 0.2
    validation_rows: int | None = None
    siblings: list[list[str]] = field(default_factory=list)

    @property
    def folders(self) -> list[str]:
        return [self.folder] if isinstance(self.folder, str) else self.folder


@strict
@dataclass
class BatchOptions:
    rows: int = 64
    tables: int = 8
    drop_columns: float | int = 0.0
    rename_columns: float | int = 0.0
    rescale_columns: float | int = 0.0

    def validate_sizes(self) -> None:
        if min(self.tables, self.rows) < 1 or self.rows % (2 * self.tables):
            raise ValueError("batches.rows must be a multiple of twice batches.tables")


@strict
@dataclass
class BagOptions:
    per_generator: float | int = 3
    per_fabricated: float | int = 12
    scripts: int = 0
    weights: dict[str, float | int] = field(default_factory=dict)
    rows: int = 64
    validation_rows: int = 128
    without: list[str] = field(default_factory=list)
    calibration_tables: list[int] = field(default_factory=list)
    calibrate: bool = True
    rounds: int = 1
    jobs: int = -1
    cache: str | None = None


@strict
@dataclass
class HeadOptions:
    steps: int = 2000
    bags: int = 12_000
    learning_rate: float | int = 5e-3
    weight_decay: float | int = 0.1
    dropout: float | int = 0.25
    drop_columns: float | int = 0.5


@strict
@dataclass
class PretrainingOptions:
    masked: float | int = 0.5
    without_profile: float | int = 0.2
    masked_weight: float | int = 0.2
    shown_weight: float | int = 0.3
    ridge: float | int = 0.3
    shown_ridge: float | int = 0.03


@strict
@dataclass
class AdaptationOptions:
    schedule: str | None = None
    strength: float | int = 1.0

    def validate_schedule(self) -> None:
        if self.schedule not in (None, *SCHEDULES):
            raise ValueError(f"schedule must be {', '.join(SCHEDULES)} or null")


@strict
@dataclass
class Recipe:
    """docs/training.md describes every key."""

    detector: Literal["row", "table", "base"] = "row"
    output: str = "runs/datumwise"
    start_from: str | None = None
    seed: int = 0
    epochs: int = 10
    rows_per_epoch: int | None = None
    patience: int = 3
    optimizer: Literal["adamw", "muon"] = "adamw"
    corpus: CorpusOptions = field(default_factory=CorpusOptions)
    batches: BatchOptions = field(default_factory=BatchOptions)
    bags: BagOptions = field(default_factory=BagOptions)
    heads: HeadOptions = field(default_factory=HeadOptions)
    pretraining: PretrainingOptions = field(default_factory=PretrainingOptions)
    adaptation: AdaptationOptions = field(default_factory=AdaptationOptions)
    model: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)


def load_recipe(path: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    return load_settings(Recipe, path, overrides)


def load_settings[Settings](kind: type[Settings], path: str | Path, overrides: Sequence[str] = ()) -> Settings:
    """A YAML file as nested dataclasses."""
    try:
        settings = yaml.safe_load(Path(path).read_text(encoding="utf-8")) or {}
        for override in overrides:
            _override(settings, override)
        return _build(kind, settings, "")
    except (OSError, UnicodeError, yaml.YAMLError, StrictDataclassError) as error:
        raise DatumwiseError(f"cannot use the {kind.__name__.lower()} {path}: {one_line(error)}") from error


def _override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.removeprefix("--").partition("=")
    if not equals:
        raise DatumwiseError(f"an override reads key=value, such as trainer.learning_rate=0.001, not {override!r}")
    *sections, last = key.split(".")
    for section in sections:
        settings = settings.setdefault(section, {})
        if not isinstance(settings, dict):
            raise DatumwiseError(f"cannot set {key}: {section} is not a section")
    settings[last] = yaml.safe_load(value)


def _build(kind: Any, settings: Any, prefix: str) -> Any:
    if not isinstance(settings, dict):
        raise DatumwiseError(f"{prefix.rstrip('.') or 'a recipe'} must hold keys and values")
    types = {option.name: option.type for option in fields(kind)}
    if unknown := sorted(settings.keys() - types.keys()):
        raise DatumwiseError(f"unknown recipe key {prefix}{unknown[0]}: choose from {', '.join(types)}")
    return kind(
        **{
            key: _build(types[key], value, f"{prefix}{key}.") if is_dataclass(types[key]) else _numbers(value)
            for key, value in settings.items()
        }
    )


def _numbers(value: Any) -> Any:
    """YAML 1.1 reads `1e-5` as text, for want of a decimal point."""
    if isinstance(value, dict):
        return {key: _numbers(item) for key, item in value.items()}
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]+e-\d+", value) else value
