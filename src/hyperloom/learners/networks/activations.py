"""What fitted rows send into their hyperedges, worked out only where a new row reads it."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.kernels import empty_rows
from hyperloom.nn.hgnn import HGNN
from hyperloom.nn.hgnn_plus import HGNNPlus
from hyperloom.ops.operator import Operator, used_columns
from hyperloom.ops.primitives import as_operand
from hyperloom.parallel import cut

_CELLS_AT_ONCE = 1 << 20
_FEW_ROWS = 10_000


def has_plain_layers(network: Any) -> bool:
    """Whether each layer is ``S X Theta + b``, with ReLU between them."""
    return type(network) in (HGNN, HGNNPlus) and network.layers[0].bias is not None


def worth_sparing(network: Any, n_rows: int) -> bool:
    """Whether `LazyActivations` suit a network, and beat one run on all fitted rows."""
    on_cpu = next(network.parameters()).device.type == "cpu"
    return has_plain_layers(network) and n_rows > _FEW_ROWS and on_cpu


class LazyActivations:
    """Each layer's ``X Theta``, for a network that `has_plain_layers`, on the CPU.

    A request computes the rows of its receptive field that no earlier one has.
    """

    def __init__(self, layers: Any, features: Matrix, smoothing: Operator) -> None:
        theta = layers[0].theta
        table = _Table(features, theta.weight.shape[1], theta)
        self._tables = [table]
        last, *others = smoothing.factors
        for layer, following in pairwise(layers):
            for factor in reversed(others):
                table = table.through(factor, table.width)
            finish = partial(_passed_on, layer, following)
            table = table.through(last, following.theta.weight.shape[1], finish)
            self._tables.append(table)

    @torch.no_grad()
    def read_by(self, members: Matrix) -> list[Tensor]:
        """Return a tensor for each layer, in which the rows that `members` reads are set."""
        rows = used_columns(members)
        return [table.covering(rows) for table in self._tables]


class _Table:
    """``function(matrix)`` for a function of single rows, which may read the table `source`."""

    def __init__(
        self,
        matrix: Matrix,
        width: int,
        function: Callable[[Any], Tensor],
        source: "_Table | None" = None,
    ) -> None:
        self._matrix, self.width, self._function, self._source = matrix, width, function, source
        like = torch.empty(0, dtype=torch.float32, device="cpu")
        self._values = empty_rows(matrix.shape[0], width, like)
        self._missing = np.ones(matrix.shape[0], dtype=bool)

    def through(
        self, factor: Matrix, width: int, finish: Callable[[Tensor], Tensor] = lambda x: x
    ) -> "_Table":
        """Return the table of ``finish(factor @ self)``."""
        values = self._values
        return _Table(factor, width, lambda rows: finish(rows @ values), self)

    def covering(self, rows: np.ndarray) -> Tensor:
        """Return the whole table, of which only `rows` are sure to be set."""
        rows = rows[self._missing[rows]]
        if len(rows) and self._source is not None:
            self._source.covering(used_columns(self._matrix[rows]))
        row_size = self._matrix.size // len(self._missing) + self.width
        for block in cut(rows, _CELLS_AT_ONCE // row_size):
            found = self._function(as_operand(disk.take(self._matrix, block)))
            self._values.index_copy_(0, torch.from_numpy(block), found)
            self._missing[block] = False
        return self._values


def _passed_on(layer: Any, following: Any, smoothed: Tensor) -> Tensor:
    # HGNN+ has its bias in theta, so it was added before the smoothing.
    out = smoothed if layer.theta.bias is not None else smoothed.add_(layer.bias)
    return following.theta(out.relu_())
