"""A linear layer with what follows it, in one pass over memory where the processor allows."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .hardware import has_onednn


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
