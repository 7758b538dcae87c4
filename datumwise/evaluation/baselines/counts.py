"""Two baselines that only count: decimal digits, and character trigrams."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.feature_extraction.text import HashingVectorizer
from torch import Tensor, nn

from datumwise.training.rows import Record
from tokenization_datumwise.canonical import NUMBER

from .encoders import row_text

_BUCKETS = 1 << 17
_VECTORIZER = HashingVectorizer(
    analyzer="char", ngram_range=(3, 3), n_features=_BUCKETS, alternate_sign=False, dtype=np.float32
)


def mean_decimals(values: Sequence[str]) -> float:
    """The digits after the point, on average over a row's numbers."""
    counts = [len(value.partition("e")[0].partition(".")[2]) for value in values if NUMBER.fullmatch(value)]
    return sum(counts) / max(1, len(counts))


def trigram_inputs(records: Sequence[Record]) -> dict[str, Tensor]:
    """Each row's hashed trigram counts, scaled to unit length, as a sparse matrix."""
    counts = _VECTORIZER.transform(map(row_text, records))
    arrays = {"trigrams": counts.indices, "starts": counts.indptr[:-1], "counts": counts.data}
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


class Trigrams(nn.Module):
    """A weight for each trigram. Under a linear head, that is logistic regression."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.EmbeddingBag(_BUCKETS, 1, mode="sum")
        nn.init.zeros_(self.weights.weight)

    def forward(self, trigrams: Tensor, starts: Tensor, counts: Tensor) -> Tensor:
        return self.weights(trigrams, starts, counts)
