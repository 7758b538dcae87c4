"""Muon for the weight matrices and AdamW for the rest, as one optimizer that `Trainer` can schedule and save."""

from typing import Any

import torch
from torch import nn
from transformers import TrainingArguments

from modeling_datumwise.hardware import has_bf16

_MIN_SIDE = 32  # thinner matrices are heads
# From Jordan et al., "Muon: An optimizer for hidden layers in neural networks" (2024)
_MOMENTUM, _NEWTON_SCHULZ_STEPS, _COEFFICIENTS = 0.95, 5, (3.4445, -4.775, 2.0315)
_ADAM_RMS = 0.2  # the usual size of AdamW's updates, which Liu et al. (2025) give to Muon's


class Muon(torch.optim.Optimizer):
    """As `torch.optim.Muon`, which always computes in bf16. A processor that emulates bf16 takes ten times as long."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(_orthogonalise(update), alpha=group["lr"] * _ADAM_RMS * max(weight.shape) ** 0.5)


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix.bfloat16() if has_bf16(matrix.device) else matrix
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp(min=1e-7), _COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class MuonWithAdamW(torch.optim.Optimizer):
    def __init__(self, model: nn.Module, args: TrainingArguments) -> None:
        linear = [module.weight for module in model.modules() if isinstance(module, nn.Linear)]
        matrices = [weight for weight in linear if min(weight.shape) >= _MIN_SIDE]
        rest = [parameter for parameter in model.parameters() if not any(parameter is each for each in matrices)]
        groups: list[dict[str, Any]] = [
            {"params": [parameter for parameter in rest if parameter.ndim > 1]},
            {"params": [parameter for parameter in rest if parameter.ndim == 1], "weight_decay": 0.0},
        ]
        shared: dict[str, Any] = {"lr": args.learning_rate, "weight_decay": args.weight_decay}
        self.parts = [
            Muon(matrices, shared),
            torch.optim.AdamW(groups, betas=(args.adam_beta1, args.adam_beta2), fused=True, **shared),
        ]
        super().__init__([group for part in self.parts for group in part.param_groups], {})

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        groups = iter(self.param_groups)  # loading a checkpoint replaces these and the state
        for part in self.parts:
            part.param_groups, part.state = [next(groups) for _ in part.param_groups], self.state
            part.step()
