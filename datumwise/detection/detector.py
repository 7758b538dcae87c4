"""A loaded checkpoint, which prepares a table and scores it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tqdm.auto import tqdm

from datumwise.checkpoints import load_checkpoint, locate
from modeling_datumwise.hardware import best_device
from modeling_datumwise.modeling import DatumwiseForSequenceClassification
from modeling_datumwise.scoring import score_rows, score_table
from tokenization_datumwise.table import AnyTable
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

from .processes import Processes
from .stages import Prepared, Scores
from .verdict import why_inconclusive


@dataclass(frozen=True)
class Detector:
    classifier: DatumwiseForSequenceClassification
    tokenizer: DatumwiseTokenizer
    bf16: bool | None = None

    def prepare(self, table: AnyTable) -> Prepared:
        chosen = self.tokenizer.prepare(table)
        profile = self.tokenizer.profile(chosen, prepared=True) if self.tokenizer.cell_features else None
        return Prepared(chosen, ~table.blank_rows(), profile)

    def score(self, prepared: Prepared, processes: Processes) -> Scores:
        with _progress_bar(prepared.table.n_rows, hidden=processes.rank > 0) as bar:
            own_rows = score_rows(
                self.classifier,
                self.tokenizer,
                prepared.table,
                profile=prepared.profile,
                bf16=self.bf16,
                part=(processes.rank, processes.size),
                on_progress=lambda rows: bar.update(rows * processes.size),
            )
        rows = processes.merge(own_rows)
        if prepared.profile is None or why_inconclusive(prepared.profile):
            return Scores(rows)
        return Scores(rows, *score_table(self.classifier, self.tokenizer, prepared.profile, bf16=self.bf16))


def load_detector(name: str | Path, bf16: bool | None = None) -> Detector:
    """The checkpoint on the best device, kept in memory until its files change."""
    folder = locate(name).resolve()
    version = tuple(sorted((path.name, path.stat().st_mtime_ns) for path in folder.iterdir()))
    return Detector(*_load(folder, version), bf16)


@lru_cache(maxsize=2)
def _load(folder: Path, _version: object) -> tuple[DatumwiseForSequenceClassification, DatumwiseTokenizer]:
    classifier, tokenizer = load_checkpoint(folder)
    return classifier.to(best_device()), tokenizer


def _progress_bar(n_rows: int, *, hidden: bool) -> tqdm:
    """Shown on a terminal only, and only after a second."""
    return tqdm(desc="Scoring", total=n_rows, unit="row", unit_scale=True, leave=False, disable=hidden or None, delay=1)
