"""The affine map that layers share."""

import torch
from torch import Tensor, nn

from hyperloom.nn.randomness import generator
from hyperloom.ops.primitives import Operand


def glorot(*shape: int) -> nn.Parameter:
    """Return a parameter drawn from Glorot's uniform law."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape), generator=generator()))


def redraw(bound: float, *parameters: Tensor) -> None:
    """Draw each parameter afresh, uniformly between ``-bound`` and `bound`."""
    for parameter in parameters:
        nn.init.uniform_(parameter, -bound, bound, generator=generator())


class Linear(nn.Module):
    """``x Theta + b`` for dense or sparse `x`. `weight` is ``(in, out)``, as in the papers."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = glorot(in_features, out_features)
        self.bias = nn.Parameter(torch.zeros(out_features)) if bias else None

    def forward(self, x: Operand) -> Tensor:
        if self.bias is None:
            return x @ self.weight
        if not isinstance(x, Tensor) or x.layout != torch.strided or x.ndim != 2:
            return x @ self.weight + self.bias
        return torch.addmm(self.bias, x, self.weight)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, {self.weight.shape[1]}, bias={self.bias is not None}"
