"""A frozen encoder's embeddings, each computed once and kept on disk."""

import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from tqdm.auto import tqdm

from datumwise.files import atomic
from datumwise.training.rows import Record
from modeling_datumwise.hardware import best_device, mixed_precision

from .encoders import TextEncoder

_BATCH, _SHARD = 8, 256  # rows


class Given(nn.Module):
    """The encoder of rows whose features are known already."""

    def forward(self, features: Tensor) -> Tensor:
        return features


def embed(encoder: TextEncoder, records: Iterable[Record], cache: Path) -> np.ndarray:
    """[rows, width]. The cache goes by the encoder's weights and a row's tokens, so tracks and folds share it."""
    checksum = 0
    for name, weights in encoder.model.named_parameters():
        if ".pooler." not in name:  # unused, and random where a checkpoint has none
            checksum = zlib.crc32(weights.detach().cpu().contiguous().numpy().data, checksum)
    folder = cache / f"{checksum:08x}"
    folder.mkdir(parents=True, exist_ok=True)
    known = {key: vector for shard in folder.glob("*.safetensors") for key, vector in load_file(shard).items()}

    rows = list(map(encoder.tokenize, records))
    keys = [hashlib.sha256(repr(row).encode()).hexdigest()[:24] for row in rows]
    new = {key: row for key, row in zip(keys, rows, strict=True) if key not in known}
    todo = sorted(new, key=lambda key: len(new[key]["input_ids"]))
    device = best_device()
    model = encoder.model.to(device).eval()
    with tqdm(desc="Embedding", total=len(todo), unit="row", leave=False, disable=None if todo else True) as progress:
        for start in range(0, len(todo), _SHARD):
            shard, vectors = todo[start : start + _SHARD], []
            with torch.no_grad(), mixed_precision(device):
                for first in range(0, len(shard), _BATCH):
                    inputs = encoder.pad([new[key] for key in shard[first : first + _BATCH]])
                    vectors += list(
                        model(**{name: each.to(device) for name, each in inputs.items()}).float().cpu().numpy()
                    )
                    progress.update(len(inputs["input_ids"]))
            found = dict(zip(shard, vectors, strict=True))
            with atomic(folder / f"{shard[0]}.safetensors") as partial:
                save_file(found, partial)
            known |= found
    return np.stack([known[key] for key in keys])
