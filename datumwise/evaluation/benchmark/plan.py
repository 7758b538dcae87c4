"""What a benchmark runs: detectors, protocols and budgets."""

import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import yaml
from huggingface_hub.dataclasses import strict

from datumwise.errors import DatumwiseError
from datumwise.training.recipe import Recipe, load_settings

PROTOCOLS = SHIFT, CROSS_TABLE, SAME_TABLE = "cross-table-shift", "cross-table", "same-table"
BART, BERT = "facebook/bart-base", "google-bert/bert-base-uncased"
DETECTORS = (
    *("digits", "trigrams", "bart", "bert", "flat-text", "datum-wise", "datum-wise+da", "datum-wise+ganin"),
    *("bart-finetuned", "bart-finetuned+da", "trees", "table-aware"),
)
_ALIASES = {"bart": f"frozen:{BART}", "bert": f"tabert-input:{BERT}", "bart-finetuned": f"finetuned:{BART}"}
_SCHEDULES = {"+da": "cosine", "+ganin": "ganin"}

# kind -> its section of the budget, and its label, with a place for the source where it has one
_KINDS = {
    "digits": ("counts", "Decimal digits"),
    "trigrams": ("counts", "Trigrams"),
    "frozen": ("frozen", "{}, frozen"),
    "tabert-input": ("frozen", "{} on TaBERT's input"),
    "tabert": ("frozen", "TaBERT-embd ({})"),
    "flat-text": ("scratch", "Flat Text"),
    "datum-wise": ("scratch", "Datum-wise"),
    "finetuned": ("finetuned", "{}, fine-tuned"),
    "trees": ("table", "Boosted trees"),
    "table-aware": ("table", "Table-aware"),
}


@dataclass(frozen=True)
class Detector:
    kind: str
    source: str  # a pretrained model's name or folder, or empty
    schedule: str | None  # of the domain head

    @classmethod
    def parse(cls, text: str) -> Detector:
        """From `kind[:source][+da or +ganin]`, or one of the short names."""
        suffix = next(filter(text.endswith, _SCHEDULES), "")
        name = text.removesuffix(suffix)
        kind, _, source = _ALIASES.get(name, name).partition(":")
        if kind not in _KINDS or bool(source) != ("{}" in _KINDS[kind][1]):
            sourced = (f"{kind}:NAME" for kind, (_, label) in _KINDS.items() if "{}" in label)
            raise DatumwiseError(f"unknown detector {text!r}: choose from {', '.join([*DETECTORS, *sourced])}")
        detector = cls(kind, source, _SCHEDULES.get(suffix))
        if suffix and detector.section not in ("scratch", "finetuned") and kind != "table-aware":
            raise DatumwiseError(f"{name} trains no encoder, so {suffix} has nothing to adapt")
        return detector

    @property
    def section(self) -> str:
        return _KINDS[self.kind][0]

    @property
    def label(self) -> str:
        label = _KINDS[self.kind][1].format(self.source)
        label = {f"{BART}, frozen": "BART-embd", f"{BART}, fine-tuned": "Fine-tuned BART"}.get(label, label)
        return label + {None: "", "cosine": " + DA", "ganin": " + DA (Ganin)"}[self.schedule]

    @property
    def order(self) -> tuple[int, str]:
        return list(_KINDS).index(self.kind), self.label


@dataclass(frozen=True)
class Run:
    """One model, trained and tested."""

    protocol: str
    track: str
    detector: Detector
    fold: int
    seed: int
    table: str | None = None  # under the same-table protocol

    @property
    def folder(self) -> Path:
        name = re.sub(r"[^\w.+]+", "-", self.detector.label.replace(" + ", "+")).strip("-").lower()
        return Path(self.protocol, self.track, name, f"fold-{self.fold}-seed-{self.seed}", self.table or "")


@strict
@dataclass
class RowLimits:
    """For each table; none where not given."""

    train: int | None = None
    validation: int | None = None
    test: int | None = None
    frozen: int | None = None
    context: int | None = None


@strict
@dataclass
class Budget:
    """docs/benchmarks.md describes the keys."""

    rows: RowLimits = field(default_factory=RowLimits)
    same_table_share: float | int = 1
    finetuned_tokens: int = 1024
    scratch: Recipe = field(default_factory=Recipe)
    counts: Recipe = field(default_factory=Recipe)
    frozen: Recipe = field(default_factory=Recipe)
    finetuned: Recipe = field(default_factory=Recipe)
    table: Recipe = field(default_factory=Recipe)
    contexts: dict[str, str] = field(default_factory=dict)


def load_budget(name: str, overrides: list[str]) -> Budget:
    """`cpu`, `paper` or a YAML file."""
    package = files("datumwise.evaluation.benchmark")
    budget = load_settings(Budget, str(package / f"{name}.yaml") if name in ("cpu", "paper") else name, overrides)
    budget.contexts = yaml.safe_load((package / "contexts.yaml").read_text(encoding="utf-8")) | budget.contexts
    return budget
