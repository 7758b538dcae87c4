"""A row written token by token, as MOSTLY AI's model and the language-model generators do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .neural import NeuralGenerator
from .sampling import Bins

_MAX_DIGITS = 8


class _Nade(nn.Module):
    """Each token is predicted from the sum of the earlier tokens' embeddings (Larochelle and Murray, 2011)."""

    log_marginals: Tensor

    def __init__(self, tokens: Tensor, width: int) -> None:
        super().__init__()
        length, self.size = tokens.shape[1], int(tokens.max()) + 1
        counts = torch.stack([column.bincount(minlength=self.size) for column in tokens.T])
        self.register_buffer("log_marginals", (counts / len(tokens)).log()[:, None])
        # Embeddings start out ordered like their tokens, so that neighbouring bins act alike from the first step.
        ranks = ((counts.cumsum(1) - counts / 2) / len(tokens) - 0.5).cpu()
        start = ranks[:, :, None] * torch.randn(length, 1, width) + 0.05 * torch.randn(length, self.size, width)
        self.embeddings = nn.Parameter(start.flatten(0, 1) * 3 / length**0.5)
        self.bias = nn.Parameter(torch.zeros(length, 1, width))
        self.output = nn.Parameter(torch.zeros(length, width, self.size))

    def embed(self, tokens: Tensor, places: Tensor) -> Tensor:
        """[places, rows] -> [places, rows, width]"""
        return F.embedding(tokens + self.size * places[:, None], self.embeddings)

    def predict(self, earlier: Tensor, places: slice) -> Tensor:
        """[places, rows, width] -> logits [places, rows, size]"""
        return torch.baddbmm(self.log_marginals[places], (earlier + self.bias[places]).relu(), self.output[places])


@dataclass(kw_only=True)
class Autoregressive(NeuralGenerator):
    """A number is written as its `digits`, or as a bin, and is then drawn evenly within it (`bins`) or from the real
    `values` in it. A `temperature` below 1 favours common tokens, as language models are often made to."""

    encoding: Literal["bins", "values", "digits"] = "bins"
    bins: int = 24
    width: int = 48
    temperature: float = 1.0

    VARIED: ClassVar = {
        "encoding": ["bins", "values", "digits", "digits"],
        "bins": [16, 24, 40],
        "temperature": [1.0, 1.0, 0.85, 0.7],
    }

    def _train(self, matrix: np.ndarray) -> None:
        columns = [self._tokenize(values, numeric) for values, numeric in zip(matrix.T, self.numeric, strict=True)]
        self._decoders = [(tokens.shape[1], decode) for tokens, decode in columns]
        tokens = self._tensor(np.hstack([tokens for tokens, _ in columns]), torch.long)
        self._model = model = _Nade(tokens, self.width).to(self._device)
        self._places = torch.arange(tokens.shape[1], device=self._device)

        def loss(rows: Tensor, _: float) -> Tensor:
            batch = tokens[rows].T
            embedded = model.embed(batch, self._places)
            logits = model.predict(embedded.cumsum(0) - embedded, slice(None))
            return F.cross_entropy(logits.flatten(0, 1), batch.flatten())

        steps = np.clip(len(matrix) / 6, 80, 1500)  # some 20 epochs, before it learns rows by heart
        self._optimise(model, loss, n_rows=len(matrix), steps=steps, batch=128, rate=0.02)

    def _tokenize(self, values: np.ndarray, numeric: bool) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """A column's tokens, [rows, tokens], and the way back."""
        if not numeric:
            return values[:, None], lambda tokens: tokens[:, 0]
        if self.encoding != "digits":
            bins = Bins(values, self.bins, equal_width=False)
            draw = bins.uniform if self.encoding == "bins" else bins.observed
            return bins.codes[:, None], lambda tokens: draw(tokens[:, 0], self.rng)
        top = int(np.floor(np.log10(np.abs(values).max())))
        exponents = range(top, top - _MAX_DIGITS, -1)
        last = next(
            (e for e in exponents if np.allclose(values / 10.0**e, (values / 10.0**e).round(), 0, 1e-6)), exponents[-1]
        )
        powers = 10 ** np.arange(top - last, -1, -1)
        units = np.minimum(np.abs(values / 10.0**last).round(), 10 * powers[0] - 1)
        tokens = np.column_stack([values < 0, units[:, None] // powers % 10])
        return tokens, lambda tokens: (1 - 2 * tokens[:, 0]) * (tokens[:, 1:] @ powers) * 10.0**last

    def _generate(self, n_rows: int) -> np.ndarray:
        earlier = torch.zeros(1, n_rows, self.width, device=self._device)
        drawn = []
        for place in range(len(self._places)):
            logits = self._model.predict(earlier, slice(place, place + 1))[0]
            drawn.append(torch.multinomial((logits / max(self.temperature, 1e-3)).softmax(1), 1)[:, 0])
            earlier += self._model.embed(drawn[-1][None], self._places[place : place + 1])
        blocks = torch.stack(drawn, 1).cpu().split([length for length, _ in self._decoders], 1)
        columns = [decode(block.numpy()) for block, (_, decode) in zip(blocks, self._decoders, strict=True)]
        return np.column_stack(columns).astype(float)
