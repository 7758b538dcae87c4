"""CTGAN and TVAE (Xu et al., 2019) from the `ctgan` package, whose BUSL-1.1 licence makes it an optional extra."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import ctgan
import numpy as np
import pandas as pd
import torch
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor, nn

from .neural import NeuralGenerator

_BATCH = 500  # the package's default


@dataclass(kw_only=True)
class Ctgan(NeuralGenerator):
    """The package's defaults, with its 300 epochs cut to about `_MAX_STEPS` steps on large tables."""

    _MODEL: ClassVar[Any] = ctgan.CTGAN
    _MAX_STEPS: ClassVar[int] = 2400

    def _train(self, matrix: np.ndarray) -> None:
        frame = pd.DataFrame(matrix).rename(columns=str)
        epochs = min(300, self._MAX_STEPS / max(1, len(frame) // _BATCH))
        self._model = self._MODEL(epochs=max(1, round(self.budget * epochs)), enable_gpu=self._device.type != "cpu")
        self._model.set_random_state(int(self.rng.integers(2**32)))
        with parallel_config("sequential"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model.fit(frame, list(frame.columns[~self.numeric]))

    def _generate(self, n_rows: int) -> np.ndarray:
        return self._model.sample(n_rows).to_numpy(float)


@dataclass(kw_only=True)
class Tvae(Ctgan):
    _MODEL: ClassVar[Any] = ctgan.TVAE
    _MAX_STEPS: ClassVar[int] = 7200

    def _generate(self, n_rows: int) -> np.ndarray:
        """The package takes each column's likeliest category, and a gap seldom is. So gaps are drawn by their
        probability: the largest logit after adding Gumbel noise is a draw from the softmax."""
        if not self.gap_flags.any():
            return super()._generate(n_rows)
        widths = [sum(span.dim for span in spans) for spans in self._model.transformer.output_info_list]
        of_gaps = self._tensor(np.repeat(self.gap_flags, widths), torch.bool)

        def add_noise(
            decoder: nn.Module, latents: tuple[Tensor], output: tuple[Tensor, Tensor]
        ) -> tuple[Tensor, Tensor]:
            logits, deviations = output
            gumbel = -torch.empty_like(logits).exponential_().log()
            return torch.where(of_gaps, logits + gumbel, logits), deviations

        with self._model.decoder.register_forward_hook(add_noise):
            return super()._generate(n_rows)
