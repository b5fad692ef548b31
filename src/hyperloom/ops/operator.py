"""Linear operators kept as products of sparse factors, never multiplied out."""

from collections.abc import Sequence
from operator import is_

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import Matrix
from hyperloom.ops.primitives import Operand, as_operand

_MANY_COLUMNS, _NEARLY_ALL = 100_000, 0.98
"""Renumbering so many columns would cost more than leaving out the few others saves."""


class Operator:
    """``x -> factors[0] @ factors[1] @ ... @ x``, on any device and in the dtype of `x`.

    A factor is a NumPy or SciPy matrix, or else any object with ``@`` and ``.T`` for tensors.
    """

    def __init__(self, factors: Sequence[Matrix]) -> None:
        self.factors = tuple(factors)
        self._operands: dict[tuple[torch.dtype, torch.device], list[Operand]] = {}

    def __call__(self, x: Tensor) -> Tensor:
        for operand in reversed(self._operands_like(x)):
            x = operand @ x
        return x

    def adjoint(self, x: Tensor) -> Tensor:
        """Apply the transpose, which carries a gradient from the output back to the input."""
        for operand in self._operands_like(x):
            x = operand.T @ x
        return x

    def restricted(self, rows: np.ndarray) -> tuple["Operator", np.ndarray]:
        """Return the operator that gives only `rows`, and the rows of `x` that it is to be given.

        This is exact: the other rows of `x` lie outside the receptive field.
        """
        factors = []
        for factor in self.factors:
            if not (sp.issparse(factor) and _is_all(rows, factor.shape[0])):
                factor = factor[rows]
            rows = used_columns(factor)
            if len(rows) > max(_MANY_COLUMNS, _NEARLY_ALL * factor.shape[1]):
                rows = np.arange(factor.shape[1])
            factors.append(select_columns(factor, rows))
        unchanged = all(map(is_, factors, self.factors))
        return self if unchanged else Operator(factors), rows

    def reading(self, positions: np.ndarray, n_rows: int) -> "Operator":
        """Return the same map for an input of `n_rows` rows, with ``x[j]`` at ``positions[j]``."""
        if _is_all(positions, n_rows):
            return self
        last = self.factors[-1]
        if sp.issparse(last):
            moved = sp.csr_array(
                (last.data, positions.astype(np.int32)[last.indices], last.indptr),
                (last.shape[0], n_rows),
            )
        else:
            moved = np.zeros((len(last), n_rows), last.dtype)
            moved[:, positions] = last
        return type(self)([*self.factors[:-1], moved])

    def _operands_like(self, x: Tensor) -> list[Operand]:
        key = (x.dtype, x.device)
        if key not in self._operands:
            self._operands[key] = [
                as_operand(factor, *key) if hasattr(factor, "dtype") else factor
                for factor in self.factors
            ]
        return self._operands[key]


def used_columns(matrix: Matrix) -> np.ndarray:
    """Return the columns that have an entry, in order."""
    if not sp.issparse(matrix):
        return np.arange(matrix.shape[1])
    used = np.zeros(matrix.shape[1], dtype=bool)
    used[matrix.indices] = True
    return np.flatnonzero(used)


def select_columns(matrix: Matrix, used: np.ndarray) -> Matrix:
    """Return ``matrix[:, used]`` by renumbering, where the other columns have no entry."""
    if _is_all(used, matrix.shape[1]):
        return matrix
    position = np.zeros(matrix.shape[1], dtype=np.int32)
    position[used] = np.arange(len(used))
    arrays = (matrix.data, position.take(matrix.indices), matrix.indptr)
    return sp.csr_array(arrays, (matrix.shape[0], len(used)))


def _is_all(positions: np.ndarray, count: int) -> bool:
    return len(positions) == count and bool((positions[:-1] < positions[1:]).all())
