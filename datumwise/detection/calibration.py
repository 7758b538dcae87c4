"""The scores of real tables, from which a p-value comes.

A checkpoint stores them in lists under keys such as `unrelated/600`: a stratum, and the number of distinct rows to
which the tables were cut. A key without a stratum holds tables of every kind.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from tokenization_datumwise.table_profile import PART_ROWS, Profile

SIZES = (40, 80, 160, 320, 600, PART_ROWS)  # scores shift with the number of distinct rows
STRATA = RELATED, UNRELATED = "related", "unrelated"
DEFAULT_ALPHA, FALLBACK_ALPHA = 0.01, 0.05

_RELATED_FROM = 0.04  # about the median of `mean_sharer_overlap` over real training tables


def stratum_of(parts: Sequence[Profile]) -> str:
    """Whether the table's rows belong together. Those with unrelated rows look the most like generated ones."""
    overlap = np.mean([part.column_features["mean_sharer_overlap"].mean() for part in parts])
    return RELATED if overlap > _RELATED_FROM else UNRELATED


def tables_needed(alpha: float) -> int:
    """With n calibration tables no p-value is below 1 / (n + 1)."""
    return round(1 / alpha) - 1


def nearest_size(n_rows: int, sizes: Sequence[int]) -> int:
    return min(sizes, key=lambda size: abs(np.log(size / n_rows)))


def _size(key: str) -> int:
    return int(key.rpartition("/")[2])


class Calibration:
    def __init__(self, scores: Mapping[str, Sequence[float]]) -> None:
        self._scores = scores
        self.sizes = sorted(set(map(_size, scores)))

    @property
    def n_tables(self) -> int:
        """At the size that most of them reach."""
        counts = [sum(len(each) for key, each in self._scores.items() if _size(key) == size) for size in self.sizes]
        return max(counts, default=0)

    @property
    def default_alpha(self) -> float:
        """0.01 if there are enough tables for it at every size and in every stratum, and otherwise 0.05."""
        enough = min(map(len, self._scores.values())) >= tables_needed(DEFAULT_ALPHA)
        return DEFAULT_ALPHA if enough else FALLBACK_ALPHA

    def has_strata(self, n_rows: int) -> bool:
        return str(nearest_size(n_rows, self.sizes)) not in self._scores

    def p_value(self, logit: float, n_rows: int, stratum: str) -> float:
        """The share of real tables, counting this one, that score as high at about this size and in this stratum."""
        size = nearest_size(n_rows, self.sizes)
        scores = np.array(self._scores[f"{stratum}/{size}" if self.has_strata(n_rows) else str(size)])
        return float((1 + (scores >= logit).sum()) / (1 + len(scores)))
