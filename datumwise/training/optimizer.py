"""Muon for the weight matrices and AdamW for the rest, as one optimizer that `Trainer` can schedule and save."""

from typing import Any

import torch
from torch import nn
from transformers import TrainingArguments

_MIN_SIDE = 32  # thinner matrices are heads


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
            torch.optim.Muon(matrices, adjust_lr_fn="match_rms_adamw", **shared),
            torch.optim.AdamW(groups, betas=(args.adam_beta1, args.adam_beta2), fused=True, **shared),
        ]
        super().__init__([group for part in self.parts for group in part.param_groups], {})

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        groups = iter(self.param_groups)  # loading a checkpoint replaces these and the state
        for part in self.parts:
            part.param_groups, part.state = [next(groups) for _ in part.param_groups], self.state
            part.step()
