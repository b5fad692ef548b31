"""Dropout that costs one multiplication."""

import torch
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.nn.randomness import generator
from hyperloom.ops.primitives import Operand, SparseMatrix

_WINDOWS = 1 << 16


class Dropout(nn.Module):
    """Inverted dropout for dense or sparse input, whose mask is a random window on one long draw.

    On a CPU, drawing a fresh mask takes longer than the rest of a layer. Within any window the
    units are still dropped independently with probability `p`, and a unit meets another part of
    the draw at each step.
    """

    def __init__(self, p: float) -> None:
        super().__init__()
        if not 0 <= p < 1:
            raise InputError(f"A dropout rate must be at least 0 and below 1, not {p}.")
        self.p = p
        self._draw = torch.empty(0)

    def forward(self, x: Operand) -> Operand:
        if not self.training or self.p == 0:
            return x
        if isinstance(x, SparseMatrix):
            return x.with_values(x.values * self.mask(x.values))
        return x * self.mask(x)

    def mask(self, like: Tensor) -> Tensor:
        """Return zeros and ``1 / (1 - p)`` in the shape of `like`."""
        size, draw = like.numel(), self._draw
        if len(draw) < size + _WINDOWS or (draw.dtype, draw.device) != (like.dtype, like.device):
            # Room to spare, so that batches of growing size do not each need a new draw.
            uniform = torch.rand(size + size // 4 + _WINDOWS, generator=generator())
            draw = self._draw = uniform.ge_(self.p).to(like).div_(1 - self.p)
        start = int(torch.randint(len(draw) - size + 1, (), generator=generator()))
        return draw[start : start + size].view(like.shape)

    def extra_repr(self) -> str:
        return f"p={self.p}"
