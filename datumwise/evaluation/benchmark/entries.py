"""One line of the results: a detector on one track under one protocol, over its folds and seeds."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from datumwise.corpus.folder import REAL
from datumwise.training.metrics import measure

from .plan import Detector


@dataclass(frozen=True, eq=False)
class Entry:
    protocol: str
    track: str
    detector: Detector
    scores: pd.DataFrame  # the test rows of every run, with its fold and seed
    histories: list[list[dict[str, float]]]

    @cached_property
    def by_fold(self) -> pd.DataFrame:
        """AUC and accuracy over each fold's pooled test tables, as in the paper."""
        return _measure_by(self.scores, "fold", "logit")

    def by_table(self, logit: str = "logit", seeds: set[int] | None = None) -> pd.Series:
        scores = self.scores[self.scores.seed.isin(seeds)] if seeds else self.scores
        return _measure_by(scores, "table", logit).auc

    @cached_property
    def by_generator(self) -> pd.Series:
        """A generator's rows against the real ones of their table, on average over the tables."""
        aucs = {}
        for generator in sorted(set(self.scores.generator) - {REAL}):
            tables = self.scores.table[self.scores.generator == generator]
            scores = self.scores[self.scores.generator.isin([REAL, generator]) & self.scores.table.isin(tables)]
            aucs[generator] = _measure_by(scores, "table", "logit").auc.mean()
        return pd.Series(aucs)

    def to_dict(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "track": self.track,
            "detector": self.detector.label,
            **asdict(self.detector),
            **self.by_fold.mean().to_dict(),
            "by_fold": self.by_fold.to_dict("index"),
            "auc_by_table": self.by_table().to_dict(),
            "auc_by_generator": self.by_generator.to_dict(),
            "histories": self.histories,
        }


def _measure_by(scores: pd.DataFrame, key: str, logit: str) -> pd.DataFrame:
    """Scores of different models are never pooled: each is measured alone, and the figures are averaged."""
    groups = scores.groupby(list(dict.fromkeys([key, "fold", "seed"])))
    each = {keys: measure(rows[logit].to_numpy(), rows.label.to_numpy()) for keys, rows in groups}
    return pd.DataFrame(each).T.groupby(level=0).mean()
