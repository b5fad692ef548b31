"""A message that depends on both its sender and its receiver, without a row kept for each pair."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from hyperloom.ops.primitives import SparseMatrix

_CELLS_AT_ONCE = 1 << 18


def rectified_sum(matrix: SparseMatrix, left: Tensor, right: Tensor) -> Tensor:
    """Return ``out[i] = sum_j matrix[i, j] * relu(left[i] + right[j])``, for a constant matrix."""
    return _RectifiedSum.apply(left, right, matrix)


class _RectifiedSum(torch.autograd.Function):
    """Both passes work through the entries in small blocks, and the second recomputes the sums."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(left, right)
        out = torch.zeros_like(left)
        for rows, _, weights, units in _blocks(matrix, left, right):
            out.index_add_(0, rows, units.mul_(weights))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        for_left, for_right = map(torch.zeros_like, ctx.saved_tensors)
        for rows, columns, weights, units in _blocks(ctx.matrix, *ctx.saved_tensors):
            passed = grad.index_select(0, rows).mul_(weights).mul_(units.sign_())
            for_left.index_add_(0, rows, passed)
            for_right.index_add_(0, columns, passed)
        return for_left, for_right, None


def _blocks(matrix: SparseMatrix, left: Tensor, right: Tensor) -> Iterator[tuple[Tensor, ...]]:
    step = max(1, _CELLS_AT_ONCE // left.shape[1])
    for start in range(0, len(matrix.values), step):
        block = slice(start, start + step)
        rows, columns = matrix.index.rows[block].long(), matrix.index.columns[block].long()
        units = left.index_select(0, rows).add_(right.index_select(0, columns)).relu_()
        yield rows, columns, matrix.values[block, None], units
