"""Encoding each distinct datum once: within a batch, and across batches."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

_CACHE_BYTES = 1 << 27


def pack_datums(input_ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[rows, columns, tokens] -> the distinct datums, their mask, and a [rows, columns] index with -1 for padding"""
    present = mask.any(2)
    input_ids, mask = input_ids[present], mask[present]
    places, _ = pd.factorize(_keys(input_ids, mask).astype(object))
    first = torch.from_numpy(np.unique(places, return_index=True)[1]).to(mask.device)
    return input_ids[first], mask[first], spread_out(torch.from_numpy(places).to(mask.device), present)


def spread_out(places: Tensor, present: Tensor) -> Tensor:
    """[present cells] and [rows, columns] -> [rows, columns], with -1 for padding"""
    return torch.full_like(present, -1, dtype=torch.long).masked_scatter(present, places)


def _keys(input_ids: Tensor, mask: Tensor) -> np.ndarray:
    """[datums, tokens] -> a byte string for each, which NumPy gives without the padding at its end"""
    tokens = torch.nn.functional.pad((input_ids.short() + 1) * mask, (0, 1)).cpu().contiguous().numpy()
    return tokens.view(f"S{tokens.shape[1] * tokens.itemsize}")[:, 0]


class DatumCache:
    """The embeddings of datums that one model has met, for batch after batch without gradients.

    It keeps the first 128 MB of them. Where rows come in random order, those include all common ones.
    """

    def __init__(self) -> None:
        self._places: dict[bytes, int] = {}
        self._embeddings: Tensor | None = None

    def read(self, input_ids: Tensor, mask: Tensor, encode: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """[datums, tokens] -> [datums, width], with `encode` called on the new ones alone"""
        keys, size = _keys(input_ids, mask), len(self._places)
        places = torch.tensor([self._places.get(key, -1) for key in keys.tolist()], dtype=torch.long)
        new = (places < 0).nonzero()[:, 0]
        encoded = encode(input_ids[new], mask[new])
        if self._embeddings is None:
            width = encoded.shape[1]
            with torch.inference_mode(False):  # or it could not be added to under `no_grad`
                self._embeddings = encoded.new_empty(_CACHE_BYTES // (width * encoded.itemsize), width)
        kept = min(len(new), len(self._embeddings) - size)
        self._embeddings[size : size + kept] = encoded[:kept]
        self._places.update(zip(keys[new[:kept].numpy()].tolist(), range(size, size + kept), strict=True))
        result = self._embeddings.index_select(0, places.clamp(min=0).to(encoded.device))
        return result.index_copy_(0, new.to(encoded.device), encoded.to(result.dtype))
