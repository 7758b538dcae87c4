"""A loaded checkpoint, which prepares a table and scores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from datumwise.checkpoints import load_checkpoint, locate
from datumwise.errors import ModelError
from modeling_datumwise.hardware import best_device
from modeling_datumwise.modeling import DatumwiseForSequenceClassification
from modeling_datumwise.scoring import SampleScores, score_rows, score_sample
from modeling_datumwise.workers import one_blas_thread
from tokenization_datumwise.sampling import draw_rows
from tokenization_datumwise.table import AnyTable
from tokenization_datumwise.table_profile import MAX_PARTS, MAX_ROWS, PART_ROWS, Profile
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

from .calibration import Calibration, stratum_of
from .processes import Processes
from .progress import OnProgress
from .stages import Prepared, Scores, TableScores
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

    def without(self, prepared: Prepared, rows: np.ndarray) -> Prepared:
        """The same table, with a profile in which these rows have no part."""
        drawn = draw_rows(prepared.table, 2 * MAX_PARTS * PART_ROWS)
        kept = drawn[~np.isin(drawn, rows)]
        profile = self.tokenizer.profile(prepared.table.take(kept), prepared=True)
        if why_inconclusive(profile):
            return prepared
        profile.sample_rows = kept[profile.sample_rows]
        return replace(prepared, profile=profile)

    def score(self, prepared: Prepared, processes: Processes, on_progress: OnProgress) -> Scores:
        profile = prepared.profile
        if profile is None or why_inconclusive(profile):
            return Scores(self._score_rows(prepared, processes, on_progress))
        calibration = self.classifier.config.calibration_scores
        size = Calibration(calibration).sizes[-1] if calibration else MAX_ROWS
        if profile.sample.n_rows <= size:  # the sample is the only part, and one pass scores both it and its rows
            output = score_sample(self.classifier, self.tokenizer, profile, bf16=self.bf16)
            table, rows = _average([profile], [output]), self._score_rows(prepared, processes, on_progress, output.rows)
        else:
            table, rows = self.score_table(profile, size), self._score_rows(prepared, processes, on_progress)
        return Scores(rows, table)

    def score_table(self, profile: Profile, size: int) -> TableScores:
        """From parts of at most `size` distinct rows. Their average is steadier than any one of them."""
        with one_blas_thread():
            parts = [part for part in profile.parts(size) if not why_inconclusive(part)] or [profile]
            outputs = [score_sample(self.classifier, self.tokenizer, part, bf16=self.bf16) for part in parts]
        return _average(parts, outputs)

    def _score_rows(
        self, prepared: Prepared, processes: Processes, on_progress: OnProgress, sample_scores: np.ndarray | None = None
    ) -> np.ndarray:
        n_done = 0

        def count(n_rows: int) -> None:
            nonlocal n_done
            n_done += n_rows * processes.size
            on_progress(min(1, n_done / prepared.table.n_rows))

        own_rows = score_rows(
            self.classifier,
            self.tokenizer,
            prepared.table,
            profile=prepared.profile,
            bf16=self.bf16,
            on_progress=count,
            part=(processes.rank, processes.size),
            sample_scores=sample_scores,
        )
        return processes.merge(own_rows)


def _average(parts: Sequence[Profile], outputs: Sequence[SampleScores]) -> TableScores:
    share_logits, origin_logits, _ = zip(*outputs, strict=True)
    return TableScores(
        share_logits=np.mean(share_logits, 0),
        origin_logits=None if origin_logits[0] is None else np.mean(origin_logits, 0),
        n_rows=parts[0].sample.n_rows,
        stratum=stratum_of(parts),
    )


def load_detector(name: str | Path, bf16: bool | None = None, *, on_cpu: bool = False) -> Detector:
    """The checkpoint on the best device, kept in memory until its files change."""
    folder = locate(name).resolve()
    version = tuple(sorted((path.name, path.stat().st_mtime_ns) for path in folder.iterdir()))
    return Detector(*_load(folder, torch.device("cpu") if on_cpu else best_device(), version), bf16)


@lru_cache(maxsize=2)
def _load(
    folder: Path, device: torch.device, _version: object
) -> tuple[DatumwiseForSequenceClassification, DatumwiseTokenizer]:
    classifier, tokenizer = load_checkpoint(folder)
    if not classifier.config.is_detector:
        raise ModelError(f"{folder.name} is no detector of synthetic rows: use one such as datumwise-table")
    return classifier.to(device), tokenizer
