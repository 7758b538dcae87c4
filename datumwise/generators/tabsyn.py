"""TabSyn (Zhang et al., 2024): a transformer VAE with a token per column, then EDM diffusion on its latents."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from .diffusion import Categories, Denoiser, DiffusionGenerator

_TOKEN = 4
_SIGMA_DATA, _SIGMA_MAX, _SIGMA_MIN, _RHO, _SAMPLING_STEPS = 0.5, 80.0, 0.002, 7, 50


class _Layer(nn.Module):
    """A pre-norm transformer layer with one head."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(_TOKEN), nn.Linear(_TOKEN, 3 * _TOKEN))
        self.mlp = nn.Sequential(
            nn.LayerNorm(_TOKEN), nn.Linear(_TOKEN, 32 * _TOKEN), nn.ReLU(inplace=True), nn.Linear(32 * _TOKEN, _TOKEN)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(tokens).chunk(3, 2)
        tokens = tokens + (query @ key.mT / _TOKEN**0.5).softmax(2) @ value
        return tokens + self.mlp(tokens)


class _Vae(nn.Module):
    """Numbers and one-hot categories enter and leave as one vector, of which each entry belongs to one token."""

    owner: Tensor

    def __init__(self, n_numbers: int, categories: Categories) -> None:
        super().__init__()
        owner = torch.block_diag(torch.eye(n_numbers), categories.membership.cpu())  # [entries, tokens]
        self.register_buffer("owner", owner[:, :, None])
        self.embedding = nn.Parameter(torch.randn(len(owner), 1, _TOKEN) / 2)
        self.token_bias = nn.Parameter(torch.randn(owner.shape[1], _TOKEN) / 2)
        self.readout = nn.Parameter(self.embedding.detach().clone())
        self.readout_bias = nn.Parameter(torch.zeros(len(owner)))
        self.mean, self.log_variance, self.decoder = (nn.Sequential(_Layer(), _Layer()) for _ in range(3))

    def tokenize(self, entries: Tensor) -> Tensor:
        return (entries @ (self.owner * self.embedding).flatten(1)).unflatten(1, (-1, _TOKEN)) + self.token_bias

    def decode(self, latents: Tensor) -> Tensor:
        return self.decoder(latents).flatten(1) @ (self.owner * self.readout).flatten(1).T + self.readout_bias


@dataclass(kw_only=True)
class TabSyn(DiffusionGenerator):
    width: int = 384

    VARIED: ClassVar = {"width": [128, 256, 384]}

    def _train(self, matrix: np.ndarray) -> None:
        numbers, codes = self._split(matrix)
        self._n_numbers = numbers.shape[1]
        latents = self._train_vae(numbers, codes)
        self._centre = latents.mean(0)
        latents = (latents - self._centre) / 2
        self._model = Denoiser(latents.shape[1], [self.width] * 3).to(self._device)

        def loss(rows: Tensor, _: float) -> Tensor:
            clean = latents[rows]
            sigma = (1.2 * torch.randn(len(rows), 1, device=self._device) - 1.2).exp()
            weight = (sigma**2 + _SIGMA_DATA**2) / (sigma * _SIGMA_DATA) ** 2
            return (weight * (self._denoise(clean + sigma * torch.randn_like(clean), sigma) - clean).square()).mean()

        steps = np.clip(2 * len(matrix), 3000, 16000)
        self._optimise(self._model, loss, n_rows=len(matrix), steps=steps, batch=256, rate=0.003)

    def _train_vae(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Returns the rows' latent means, flattened."""
        self._vae = vae = _Vae(self._n_numbers, self._categories).to(self._device)

        def entries(rows: Tensor) -> Tensor:
            return torch.cat([numbers[rows], self._categories.one_hot(codes[rows])], 1)

        def loss(rows: Tensor, progress: float) -> Tensor:
            tokens = vae.tokenize(entries(rows))
            mean, log_variance = vae.mean(tokens), vae.log_variance(tokens).clamp(-20, 10)
            output = vae.decode(mean + (log_variance / 2).exp() * torch.randn_like(mean))
            likelihoods = self._categories.softmax(output[:, self._n_numbers :]).gather(
                1, codes[rows] + self._categories.starts
            )
            errors = (output[:, : self._n_numbers] - numbers[rows]).square()
            divergence = (mean.square() + log_variance.exp() - 1 - log_variance).mean() / 2
            reconstruction = errors.sum() / max(1, errors.numel()) - likelihoods.log().sum() / max(
                1, likelihoods.numel()
            )
            return reconstruction + 0.01 * 0.1**progress * divergence

        self._optimise(vae, loss, n_rows=len(numbers), steps=np.clip(len(numbers) / 2, 1000, 3500), batch=96, rate=0.01)
        with torch.no_grad():
            chunks = torch.arange(len(numbers), device=self._device).split(1024)
            return torch.cat([vae.mean(vae.tokenize(entries(rows))).flatten(1) for rows in chunks])

    def _denoise(self, noisy: Tensor, sigma: Tensor) -> Tensor:
        """The clean latents, with the preconditioning of Karras et al. (2022)."""
        scale = (sigma**2 + _SIGMA_DATA**2).rsqrt()
        with self._mixed_precision():
            output = self._model(noisy * scale, sigma.log() / 16)
        return (_SIGMA_DATA * scale) ** 2 * noisy + sigma * _SIGMA_DATA * scale * output

    def _generate(self, n_rows: int) -> np.ndarray:
        ends = _SIGMA_MAX ** (1 / _RHO), _SIGMA_MIN ** (1 / _RHO)
        sigmas = (torch.linspace(*ends, _SAMPLING_STEPS, device=self._device) ** _RHO)[:, None, None]
        latents = _SIGMA_MAX * torch.randn(n_rows, len(self._centre), device=self._device)
        for sigma, following in pairwise(sigmas):  # Heun's method
            slope = (latents - self._denoise(latents, sigma)) / sigma
            guess = latents + (following - sigma) * slope
            latents = (
                latents + (following - sigma) * (slope + (guess - self._denoise(guess, following)) / following) / 2
            )
        latents = 2 * self._denoise(latents, sigmas[-1]) + self._centre
        output = self._vae.decode(latents.unflatten(1, (-1, _TOKEN)))
        numbers, logits = output[:, : self._n_numbers], output[:, self._n_numbers :]
        codes = self._categories.likeliest(logits)
        if self.gap_flags.any():  # a gap is seldom the likelier case, so it is drawn by its probability
            drawn = self._categories.draw(self._categories.softmax(logits))
            codes = torch.where(self._tensor(self.gap_flags[~self.numeric], torch.bool), drawn, codes)
        return self._merge(numbers, codes)
