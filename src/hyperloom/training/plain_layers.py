"""The objective of a network whose layers are ``S X Theta + b``, for a fixed operator S.

Each product covers only the receptive field of the rows that the loss or the score reads, which is
exact. Without input dropout, dense features are smoothed once and for all.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import Matrix
from hyperloom.kernels import as_tensor, empty_rows
from hyperloom.nn.hgnn_plus import HGNNPlusConv
from hyperloom.nn.stack import Stack
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand
from hyperloom.tasks import Split
from hyperloom.training.full_batch import FullBatch
from hyperloom.training.loop import Objective

_COLUMNS_AT_ONCE = 64


class Layer(NamedTuple):
    """``S (X weight + inner_bias) + bias``. Either bias may be None."""

    weight: Any
    inner_bias: Any
    bias: Any

    @classmethod
    def of(cls, layer: Any) -> "Layer":
        # The means of HGNN+ leave a bias as it is, so it may as well come after them.
        inner = None if isinstance(layer, HGNNPlusConv) else layer.theta.bias
        return cls(layer.theta.weight, inner, layer.bias)


class Field(NamedTuple):
    """The features that some rows' outputs depend on, and each layer's operator, cut to suit."""

    x: Any
    """A SciPy matrix, or a tensor."""
    operators: list[Operator]
    """The first has no factors if `x` is smoothed already."""
    rows: np.ndarray | None = None
    """If only these rows of a sparse `x` are meant. Fields that share it need less of the cache."""


def plain_objective(
    network: Stack, features: Matrix, smoothing: Operator, split: Split
) -> Objective:
    """Return the compiled objective on the CPU, and else that of autograd."""
    like = next(network.parameters())
    fields = receptive_fields(network, features, smoothing, split)
    if like.device.type != "cpu" or like.dtype != torch.float32:
        return ByAutograd(network, *fields, split)
    # Numba takes a while to import, and answering from a saved model does not need it.
    from hyperloom.training.compiled_layers import CompiledLayers

    layers = [Layer.of(layer) for layer in network.layers]
    return CompiledLayers(network, layers, *fields, split)


def receptive_fields(
    network: Any, features: Matrix, smoothing: Operator, split: Split
) -> tuple[Field, Field | None]:
    """Return the fields of the training rows and of the validation rows, if there are any.

    Without input dropout, the second's first hidden layer begins with all rows of the first's.
    """
    first, n_later = Layer.of(network.layers[0]), len(network.layers) - 1
    like, fixed = first.weight.detach(), network.input_dropout.p == 0
    smooths_once = fixed and first.inner_bias is None and not sp.issparse(features)

    if sp.issparse(features):
        indices = (
            part.astype(np.int32, copy=False) for part in (features.indices, features.indptr)
        )
        features = sp.csr_array((features.data, *indices), features.shape)

    def later_layers(rows: np.ndarray) -> tuple[np.ndarray, list[Operator]]:
        operators: list[Operator] = []
        for _ in range(n_later):
            operator, rows = smoothing.restricted(rows)
            operators.insert(0, operator)
        return rows, operators

    def field(rows: np.ndarray, later: list[Operator]) -> Field:
        operator, needed = smoothing.restricted(rows)
        if smooths_once:
            operator = operator.reading(needed, len(features))
            return Field(_smoothed(features, operator, like), [Operator([]), *later])
        if fixed and sp.issparse(features):
            return Field(features, [operator, *later], needed)
        x = features[needed] if len(needed) < features.shape[0] else features
        return Field(
            x if sp.issparse(x) else as_tensor(x, like.dtype, like.device), [operator, *later]
        )

    own, later = later_layers(split.train)
    if not split.counts[1]:
        return field(own, later), None
    rows, held_out = later_layers(split.validation)
    if not (fixed and n_later):
        return field(own, later), field(rows, held_out)
    position = np.full(features.shape[0], -1)
    position[own] = np.arange(len(own))
    shared = np.concatenate([own, rows[position[rows] < 0]])
    position[shared] = np.arange(len(shared))
    held_out[0] = held_out[0].reading(position[rows], len(shared))
    validation = field(shared, held_out)
    if smooths_once:
        return Field(validation.x[: len(own)], [Operator([]), *later]), validation
    return field(own, later), validation


def _smoothed(features: np.ndarray, operator: Operator, like: Tensor) -> Tensor:
    """Return ``S X``, a few columns at a time, which keeps the hyperedges' sums small."""
    x = as_tensor(features, like.dtype, like.device)
    if x.shape[1] <= _COLUMNS_AT_ONCE:
        return operator(x)
    # Rows that are a power of two apart would compete for a few places in the cache.
    out = empty_rows(operator.factors[0].shape[0], x.shape[1] + 16, like)[:, : x.shape[1]]
    for source, target in zip(
        x.split(_COLUMNS_AT_ONCE, 1), out.split(_COLUMNS_AT_ONCE, 1), strict=True
    ):
        target.copy_(operator(source))
    return out


class ByAutograd:
    """The objective on any device. It drops the same units as the compiled one."""

    def __init__(self, network: Any, train: Field, validation: Field | None, split: Split) -> None:
        like = next(network.parameters())

        def batch(field: Field, rows: np.ndarray) -> FullBatch:
            x = field.x if field.rows is None else field.x[field.rows]
            x = as_operand(x, like.dtype, like.device) if sp.issparse(x) else x
            places = np.arange(len(rows))
            part = Split(split.task, split.targets[rows], places, places, split.weights_of(rows))
            outputs = lambda: _outputs(network, x, field.operators)  # noqa: E731
            return FullBatch(network, outputs, part._replace(totals=split.counts))

        self._train = batch(train, split.train)
        self._validation = None if validation is None else batch(validation, split.validation)

    def gradients(self) -> Iterator[Tensor]:
        return self._train.gradients()

    def validation(self) -> tuple[Tensor, ...] | None:
        return None if self._validation is None else self._validation.validation()


def _outputs(network: Any, x: Any, operators: list[Operator]) -> Tensor:
    for depth, (module, operator) in enumerate(zip(network.layers, operators, strict=True)):
        weight, inner_bias, bias = Layer.of(module)
        x = (network.dropout(x.relu()) if depth else network.input_dropout(x)) @ weight
        x = operator(x if inner_bias is None else x + inner_bias)
        x = x if bias is None else x + bias
    return x
