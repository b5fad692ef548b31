"""Dropout that costs one multiplication."""

import torch
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.kernels import empty_rows
from hyperloom.nn.randomness import generator, place
from hyperloom.ops.primitives import Operand, SparseMatrix

_WINDOWS = 1 << 16
_PERIOD = 4_194_319
"""A prime, so that a longer mask, in which the draw repeats, never repeats a row."""


class Dropout(nn.Module):
    """Inverted dropout for dense or sparse input, whose mask is a random window on one long draw.

    On a CPU, drawing a fresh mask takes longer than the rest of a layer. Within any window the
    units are still dropped independently with probability `p`, and a unit meets another part of
    the draw at each step.
    """

    state_attributes = ("_kept",)

    def __init__(self, p: float) -> None:
        super().__init__()
        if not 0 <= p < 1:
            raise InputError(f"A dropout rate must be at least 0 and below 1, not {p}.")
        self.p = p
        self._kept, self._factors = torch.empty(0, dtype=torch.bool), torch.empty(0)

    def forward(self, x: Operand) -> Operand:
        if not self.training or self.p == 0:
            return x
        if isinstance(x, SparseMatrix):
            return x.with_values(x.values * self.mask(x.values))
        return x * self.mask(x)

    def window(self, size: int) -> tuple[Tensor, int]:
        """Return the draw, which is read round and round, and where `size` units' flags start."""
        before, total = place(size)
        if len(self._kept) < min(total + _WINDOWS, _PERIOD):
            # Room to spare, so that batches of growing size do not each need a new draw.
            length = min(total + total // 4 + _WINDOWS, _PERIOD)
            self._kept = torch.rand(length, generator=generator()) >= self.p
            self._factors = torch.empty(0)
        length = len(self._kept)
        windows = length if total + _WINDOWS > length else length - total + 1
        start = int(torch.randint(windows, (), generator=generator()))
        return self._kept, (start + before) % length

    def mask(self, like: Tensor) -> Tensor:
        """Return zeros and ``1 / (1 - p)`` in the shape of `like`."""
        kept, start = self.window(size := like.numel())
        length, factors = len(kept), self._factors
        alike = (factors.dtype, factors.device) == (like.dtype, like.device)
        if not alike or len(factors) < start + size:
            factors = kept.to(like).div_(1 - self.p)
            if start + size > length:
                factors = empty_rows(2 + size // length, length, like).copy_(factors).view(-1)
            self._factors = factors
        return factors[start : start + size].view(like.shape)

    def extra_repr(self) -> str:
        return f"p={self.p}"
