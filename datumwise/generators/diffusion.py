"""What TabDDPM and TabSyn share: numbers on a normal scale, one-hot categories, and the denoising network."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from sklearn.preprocessing import QuantileTransformer
from torch import Tensor, nn

from .neural import NeuralGenerator


class Categories:
    """All categorical columns side by side in one [rows, categories] tensor, with operations within each column."""

    def __init__(self, sizes: Tensor) -> None:
        self.sizes, self.starts, self.total = sizes, sizes.cumsum(0) - sizes, int(sizes.sum())
        self.column = torch.arange(len(sizes), device=sizes.device).repeat_interleave(sizes)
        self.membership = (self.column[:, None] == torch.arange(len(sizes), device=sizes.device)).float()
        self.uniform = 1 / sizes[self.column]

    def one_hot(self, codes: Tensor) -> Tensor:
        return torch.zeros(len(codes), self.total, device=codes.device).scatter_(1, codes + self.starts, 1)

    def normalise(self, weights: Tensor) -> Tensor:
        return weights / (weights @ self.membership @ self.membership.T)

    def softmax(self, logits: Tensor) -> Tensor:
        return self.normalise(logits.clamp(-30, 30).exp())

    def draw(self, probabilities: Tensor) -> Tensor:
        """Each column's probabilities sum to 1, so column j owns the stretch from j to j + 1 of the running sum."""
        points = torch.rand(len(probabilities), len(self.sizes), device=self.sizes.device)
        points += torch.arange(len(self.sizes), device=self.sizes.device)
        codes = torch.searchsorted(probabilities.cumsum(1), points) - self.starts
        return codes.clamp(min=0).minimum(self.sizes - 1)

    def likeliest(self, logits: Tensor) -> Tensor:
        parts = [part.argmax(1, keepdim=True) for part in logits.split(self.sizes.tolist(), 1)] if self.total else []
        return torch.cat([logits[:, :0].long(), *parts], 1)


class Denoiser(nn.Module):
    """An MLP whose first layer also receives a sinusoidal embedding of the noise level."""

    def __init__(self, size: int, widths: list[int]) -> None:
        super().__init__()
        self.frequencies: Tensor = nn.Buffer(torch.logspace(0, 2, 16))  # made on the CPU, as MPS has no `logspace`
        self.input = nn.Linear(size, widths[0])
        self.time = nn.Sequential(nn.Linear(32, 64), nn.SiLU(), nn.Linear(64, widths[0]))
        layers = [layer for pair in pairwise([*widths, size]) for layer in (nn.SiLU(), nn.Linear(*pair))]
        self.body = nn.Sequential(*layers)

    def forward(self, noisy: Tensor, time: Tensor) -> Tensor:
        """`time` is [rows or 1, 1], of the order of 1."""
        angles = time * self.frequencies
        return self.body(self.input(noisy) + self.time(torch.cat([angles.sin(), angles.cos()], 1))).float()


@dataclass(kw_only=True)
class DiffusionGenerator(NeuralGenerator):
    def _split(self, matrix: np.ndarray) -> tuple[Tensor, Tensor]:
        """The numbers after a quantile transform, and the category codes."""
        self._categories = Categories(self._tensor(self.levels[~self.numeric], torch.long))
        numbers = matrix[:, self.numeric]
        if self.numeric.any():
            n_quantiles = int(np.clip(len(matrix) // 30, 10, 1000))
            self._quantiles = QuantileTransformer(n_quantiles=n_quantiles, output_distribution="normal", subsample=None)
            numbers = self._quantiles.fit_transform(numbers)
        return self._tensor(numbers), self._tensor(matrix[:, ~self.numeric], torch.long)

    def _merge(self, numbers: Tensor, codes: Tensor) -> np.ndarray:
        rows = np.empty((len(numbers), len(self.levels)))
        rows[:, ~self.numeric] = codes.cpu().numpy()
        if self.numeric.any():
            rows[:, self.numeric] = self._quantiles.inverse_transform(numbers.cpu().double().numpy())
        return rows
