"""Tokenized rows, of any number of columns and tokens, stacked into one batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def stack_padded(arrays: Sequence[Any], fill: int = 0) -> np.ndarray:
    """Along a new first axis, with each of their own axes filled up to the longest."""
    arrays = [np.asarray(array) for array in arrays]
    shape = np.max([array.shape for array in arrays], axis=0).astype(int)
    kind = np.result_type(*{array.dtype for array in arrays})
    stacked = np.full((len(arrays), *shape), fill, {"f": np.float32, "i": np.int64}.get(kind.kind, kind))
    for place, array in enumerate(arrays):
        stacked[place, ...][tuple(map(slice, array.shape))] = array
    return stacked


def collate(rows: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    fields = rows if isinstance(rows, Mapping) else {name: [row[name] for row in rows] for name in rows[0]}
    if "datum_index" in fields:
        raise ValueError("packed output is a whole batch already: tokenize without packed=True to collate rows")
    return {name: stack_padded(values) for name, values in fields.items()}
