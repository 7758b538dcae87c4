"""A linear layer with what follows it, in one pass over memory where the processor allows."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .hardware import has_onednn

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def is_plain(module: nn.Module, kind: type[nn.Module] = nn.Linear) -> bool:
    """Whether calling the module would run `kind.forward` and no more, so that its weights may be read in its place.

    Adapters and quantisation change a module's class, and offloading replaces its `forward`.
    """
    hooked = any(getattr(module, name) or getattr(nn.modules.module, f"_global{name}") for name in _HOOKS)
    return type(module) is kind and "forward" not in vars(module) and not hooked


class Affine:
    """Weights made ready for inputs like `like`, once for the many blocks of a call.

    Without gradients, an x86 processor runs oneDNN's kernels. They apply the bias, the ReLU and the residual while the
    product is still in registers, and in fp32 on AMD they are twice as fast as the default ones.
    """

    def __init__(self, weight: Tensor, bias: Tensor, like: Tensor) -> None:
        self.fused = not torch.is_grad_enabled() and weight.numel() > 0 and has_onednn(like)
        self.weight, self.bias = (weight.to(like.dtype), bias.to(like.dtype)) if self.fused else (weight, bias)

    def __call__(self, inputs: Tensor, *, relu: bool = False) -> Tensor:
        if self.fused:
            return torch.ops.mkldnn._linear_pointwise(
                inputs, self.weight, self.bias, "relu" if relu else "none", [], ""
            )
        outputs = F.linear(inputs, self.weight, self.bias)
        return outputs.relu_() if relu else outputs

    def added_to(self, residual: Tensor, inputs: Tensor) -> Tensor:
        if self.fused:
            return torch.ops.mkldnn._linear_pointwise.binary(inputs, residual, self.weight, self.bias, "add")
        return self(inputs).add_(residual)
