"""The differentiable sparse primitives that every layer is written in."""

import weakref
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom import disk, kernels
from hyperloom.arrays import Matrix
from hyperloom.errors import InputError
from hyperloom.kernels import HUGE, CSRIndex, as_tensor, empty_rows


class SparseMatrix:
    """A CSR matrix whose product ``matrix @ x`` is differentiable in `x` and in `values`."""

    def __init__(self, index: CSRIndex, values: Tensor) -> None:
        if values.shape != index.columns.shape:
            raise InputError(
                f"Got values of shape {tuple(values.shape)} for {len(index.columns)} entries."
            )
        self.index = index
        self.values = values
        self.shape = index.shape
        self._transpose: SparseMatrix | None = None
        self._origin: weakref.ref[SparseMatrix] | None = None

    @classmethod
    def from_scipy(
        cls, matrix: Any, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
    ) -> "SparseMatrix":
        matrix = matrix.tocsr()
        return cls(CSRIndex.from_scipy(matrix, device), as_tensor(matrix.data, dtype, device))

    @property
    def T(self) -> "SparseMatrix":
        """The transpose. It is kept for the next call, unless the values are being learnt."""
        if known := self._transpose or (self._origin and self._origin()):
            return known
        index, order = self.index.transposed
        transpose = SparseMatrix(index, self.values.index_select(0, order))
        if not self.values.requires_grad:
            # The way back is weak: a cycle would hold large tensors until the next collection.
            self._transpose, transpose._origin = transpose, weakref.ref(self)
        return transpose

    def with_values(self, values: Tensor) -> "SparseMatrix":
        """Return a matrix with the same entries and other values."""
        return SparseMatrix(self.index, values)

    def __matmul__(self, x: Tensor) -> Tensor:
        if x.ndim != 2 or x.shape[0] != self.shape[1]:
            raise InputError(f"Expected a matrix with {self.shape[1]} rows, got {tuple(x.shape)}.")
        if torch.is_grad_enabled() and (x.requires_grad or self.values.requires_grad):
            return _Product.apply(self.values, x, self)
        return kernels.gather_sum(self.index, self.values, x)


Operand: TypeAlias = Tensor | SparseMatrix
"""Anything that can stand on the left of ``@``."""


def as_operand(
    matrix: Matrix, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> Operand:
    """Return a NumPy array as a tensor, and a SciPy matrix as a `SparseMatrix`."""
    if sp.issparse(matrix):
        return SparseMatrix.from_scipy(matrix, dtype, device)
    return as_tensor(matrix, dtype, device)


class Streamed:
    """A large dense matrix, which a product without gradients reads a block of rows at a time."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix, self.shape = matrix, matrix.shape

    def __matmul__(self, x: Tensor) -> Tensor:
        out, done = empty_rows(self.shape[0], x.shape[1], x), 0
        for block in disk.blocks(self._matrix):
            torch.mm(as_tensor(block, x.dtype, x.device), x, out=out[done : done + len(block)])
            done += len(block)
        return out


def as_streamed(matrix: Matrix, device: torch.device | str = "cpu") -> Any:
    """Return `as_operand` of a matrix that is only multiplied, unless it is large and dense.

    Such a one may stay on disk, and its product gets the huge pages of `empty_rows`.
    """
    large = isinstance(matrix, np.ndarray) and matrix.nbytes > HUGE and str(device) == "cpu"
    return Streamed(matrix) if large or disk.on_disk(matrix) else as_operand(matrix, device=device)


def gather_sum(index: CSRIndex, weights: Tensor, x: Tensor) -> Tensor:
    """Return ``out[i] = sum_j weights[i, j] * x[j]`` over the entries ``(i, j)`` of `index`."""
    return SparseMatrix(index, weights) @ x


def pair_dot(index: CSRIndex, left: Tensor, right: Tensor) -> Tensor:
    """Return ``left[i] @ right[j]`` for each entry ``(i, j)`` of `index`."""
    if (len(left), len(right)) != index.shape or left.shape[1:] != right.shape[1:]:
        raise InputError(
            f"Expected {index.shape[0]} and {index.shape[1]} rows of one width, "
            f"got {tuple(left.shape)} and {tuple(right.shape)}."
        )
    return _PairDot.apply(left, right, index)


def segment_softmax(index: CSRIndex, scores: Tensor) -> Tensor:
    """Return the softmax within each row of `index`, of one score per entry (and head)."""
    if len(scores) != len(index.columns):
        raise InputError(f"Got {len(scores)} scores for {len(index.columns)} entries.")
    return _SegmentSoftmax.apply(scores, index)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, x: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        if values.requires_grad:
            ctx.save_for_backward(x)
        return kernels.gather_sum(matrix.index, values, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        for_values, for_x, _ = ctx.needs_input_grad
        return (
            pair_dot(ctx.matrix.index, grad, *ctx.saved_tensors) if for_values else None,
            ctx.matrix.T @ grad if for_x else None,
            None,
        )


class _PairDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, index: CSRIndex) -> Tensor:
        ctx.index = index
        ctx.save_for_backward(left, right)
        return kernels.pair_dot(index, left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        left, right = ctx.saved_tensors
        for_left, for_right, _ = ctx.needs_input_grad
        matrix = SparseMatrix(ctx.index, grad)
        return matrix @ right if for_left else None, matrix.T @ left if for_right else None, None


class _SegmentSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, index: CSRIndex) -> Tensor:
        weights = kernels.segment_softmax(index, scores)
        ctx.index = index
        ctx.save_for_backward(weights)
        return weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (weights,) = ctx.saved_tensors
        weighted = weights * grad
        return weighted - weights * kernels.segment_total(ctx.index, weighted), None
