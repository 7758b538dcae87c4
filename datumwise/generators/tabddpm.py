"""TabDDPM (Kotelnikov et al., 2023): Gaussian diffusion for numbers and multinomial for categories, in one MLP."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from .diffusion import Denoiser, DiffusionGenerator

_TIMESTEPS = 100
_CATEGORY_WEIGHT = 10  # the paper has 1; one step's divergence is small beside the numbers' error
_EDGE = 5.5  # the quantile transform puts a column's extremes at ±5.2


@dataclass(kw_only=True)
class TabDdpm(DiffusionGenerator):
    width: int = 512

    VARIED: ClassVar = {"width": [128, 256, 512]}

    def _train(self, matrix: np.ndarray) -> None:
        numbers, codes = self._split(matrix)
        categories, self._n_numbers = self._categories, numbers.shape[1]
        self._beta = torch.linspace(0.1, 20, _TIMESTEPS, device=self._device)[:, None] / _TIMESTEPS
        self._kept = (1 - self._beta).cumprod(0)  # ᾱ
        self._kept_before = self._kept / (1 - self._beta)
        widths = [self.width, self.width, max(1, self.width // 2)]
        self._model = Denoiser(self._n_numbers + categories.total, widths).to(self._device)

        def loss(rows: Tensor, _: float) -> Tensor:
            time = torch.randint(_TIMESTEPS, rows.shape, device=self._device)
            kept, noise, truth = self._kept[time], torch.randn_like(numbers[rows]), codes[rows]
            noisy_numbers = kept.sqrt() * numbers[rows] + (1 - kept).sqrt() * noise
            survives = torch.rand(truth.shape, device=self._device) < kept
            noisy = categories.one_hot(torch.where(survives, truth, self._random_codes(len(rows))))
            predicted_noise, predicted = self._denoise(noisy_numbers, noisy, time)
            target, guess = (self._posterior(start, noisy, time) for start in (categories.one_hot(truth), predicted))
            divergence = (target * ((target + 1e-20).log() - (guess + 1e-20).log())).sum() / max(1, truth.numel())
            return (predicted_noise - noise).square().sum() / max(1, noise.numel()) + _CATEGORY_WEIGHT * divergence

        steps = np.clip(0.7 * len(matrix), 1500, 12000)  # with more, samples drift towards the training rows
        self._optimise(self._model, loss, n_rows=len(matrix), steps=steps, batch=256, rate=0.003)

    def _random_codes(self, n_rows: int) -> Tensor:
        sizes = self._categories.sizes
        return (torch.rand(n_rows, len(sizes), device=self._device) * sizes).long().minimum(sizes - 1)

    def _denoise(self, numbers: Tensor, one_hot: Tensor, time: Tensor) -> tuple[Tensor, Tensor]:
        """The noise in the numbers, and the probabilities of the original categories."""
        with self._mixed_precision():
            output = self._model(torch.cat([numbers, one_hot], 1), time[:, None] / _TIMESTEPS)
        # Pure noise is its own best estimate, so the network only has to add a correction.
        noise = (1 - self._kept[time]).sqrt() * numbers + self._kept[time].sqrt() * output[:, : self._n_numbers]
        return noise, self._categories.softmax(output[:, self._n_numbers :])

    def _posterior(self, start: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """q(x_{t-1} | x_t, x_0) of multinomial diffusion (Hoogeboom et al., 2021)."""
        uniform, beta, before = self._categories.uniform, self._beta[time], self._kept_before[time]
        return self._categories.normalise(noisy.lerp(uniform, beta) * uniform.lerp(start, before))

    def _generate(self, n_rows: int) -> np.ndarray:
        numbers, codes = torch.randn(n_rows, self._n_numbers, device=self._device), self._random_codes(n_rows)
        for time in torch.arange(_TIMESTEPS, device=self._device).flip(0)[:, None]:
            beta, kept, before = self._beta[time], self._kept[time], self._kept_before[time]
            noisy = self._categories.one_hot(codes)
            noise, predicted = self._denoise(numbers, noisy, time)
            start = ((numbers - (1 - kept).sqrt() * noise) / kept.sqrt()).clamp(-_EDGE, _EDGE)
            mean = (before.sqrt() * beta * start + (1 - beta).sqrt() * (1 - before) * numbers) / (1 - kept)
            numbers = mean + (beta * (1 - before).clamp(min=0) / (1 - kept)).sqrt() * torch.randn_like(mean)
            codes = self._categories.draw(self._posterior(predicted, noisy, time))
        return self._merge(numbers, codes)
