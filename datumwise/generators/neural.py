"""What the PyTorch generators share: the device, seeding and the training loop."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import trange

from datumwise.errors import DatumwiseError
from modeling_datumwise.hardware import best_device, has_bf16

from .base import Generator

_SAMPLE_ROWS = 4096


@dataclass(kw_only=True)
class NeuralGenerator(Generator):
    """Runs `_train` and `_generate` under seeds drawn from `self.rng`, and leaves PyTorch's global state as it was."""

    def _fit(self, matrix: np.ndarray) -> None:
        try:
            self._device = torch.empty(0, device=self.device or best_device()).device
        except (RuntimeError, AssertionError) as error:
            raise DatumwiseError(f"the device {self.device} is not available") from error
        with self._seeded():
            self._train(matrix)

    def _sample(self, n_rows: int) -> np.ndarray:
        with self._seeded(), torch.no_grad():
            return np.vstack([self._generate(min(_SAMPLE_ROWS, n_rows - i)) for i in range(0, n_rows, _SAMPLE_ROWS)])

    @abstractmethod
    def _train(self, matrix: np.ndarray) -> None: ...

    @abstractmethod
    def _generate(self, n_rows: int) -> np.ndarray: ...

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        with torch.random.fork_rng():
            torch.manual_seed(int(self.rng.integers(2**32)))
            yield

    def _tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self._device)

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=has_bf16(self._device))

    def _optimise(
        self,
        model: nn.Module,
        loss: Callable[[Tensor, float], Tensor],
        *,
        n_rows: int,
        steps: float,
        batch: int,
        rate: float,
    ) -> None:
        """Minimise `loss(row numbers, progress)` by Adam at a falling rate, for `steps` times the budget."""
        total = max(1, round(steps * self.budget))
        optimizer = torch.optim.Adam(model.parameters(), rate, betas=(0.9, 0.99), fused=True)
        for step in trange(total, desc=type(self).__name__, leave=False, disable=None, delay=2):
            optimizer.param_groups[0]["lr"] = rate * min(1 - step / total, (step + 1) / (0.02 * total))
            optimizer.zero_grad()
            loss(torch.randint(n_rows, (batch,), device=self._device), step / total).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
