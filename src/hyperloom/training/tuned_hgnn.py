"""The objective of a two-layer HGNN, with its gradient written out.

It gives the loss and the gradients of `FullBatch`, several times faster:

- Each product covers only the receptive field of the rows that the loss or the score reads.
- Without input dropout, dense features are smoothed once, and the hidden layer computed for one
  epoch's validation also serves the next epoch's training step.
- The large buffers are written in place, epoch after epoch. Autograd would ask the operating system
  for fresh pages each time, which costs more than the arithmetic.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import Matrix
from hyperloom.kernels import as_tensor, empty_rows
from hyperloom.nn.stack import Stack
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import Operand, as_operand
from hyperloom.tasks import Split

_COLUMNS_AT_ONCE = 64


class TunedHGNN:
    """The mean loss of ``S drop(relu(S drop(X) W1 + b1)) W2 + b2``, for a fixed operator S."""

    def __init__(self, network: Stack, features: Matrix, smoothing: Operator, split: Split) -> None:
        first: Any
        second: Any
        first, second = network.layers
        self._network = network.train()
        self._parameters = (first.theta.weight, first.bias, second.theta.weight, second.bias)
        like = first.bias.detach()

        self._to_train, train_field = smoothing.restricted(split.train)
        self._to_validation, field = smoothing.restricted(split.validation)
        self._loss, self._batch = split.task.loss, split.batch(split.train, like.device)
        self._validation_batch = split.batch(split.validation, like.device)
        self._n_train, self._n_validation = split.counts
        self._ideal = torch.from_numpy(split.task.as_matrix(split.targets[split.train])).to(like)

        self._reuses_hidden = network.input_dropout.p == 0
        if self._reuses_hidden:
            # The training rows' field comes first, so that its part of the hidden layer is a slice.
            shared = np.concatenate(
                [train_field, np.setdiff1d(field, train_field, assume_unique=True)]
            )
            position = np.empty(features.shape[0], dtype=np.int64)
            position[shared] = np.arange(len(shared))
            self._to_validation = self._to_validation.reading(position[field], len(shared))
            field = shared
        if self._reuses_hidden and not sp.issparse(features):
            smoothed = _smoothed(features, smoothing, field, like)
            self._input, self._train_input = _Input(smoothed), _Input(smoothed[: len(train_field)])
        else:
            self._input = _pruned(features, smoothing, field, like)
            self._train_input = _pruned(features, smoothing, train_field, like)

        self._buffer = empty_rows(len(field), len(like), like)
        self._hidden_grad = empty_rows(len(train_field), len(like), like)
        self._ready: Tensor | None = None

    def gradients(self) -> Iterator[Tensor]:
        yield self._step()

    @torch.no_grad()
    def _step(self) -> Tensor:
        w1, b1, w2, b2 = self._parameters
        (x, smoothing), dropout = self._train_input, self._network.dropout
        x = self._network.input_dropout(x)
        if not self._reuses_hidden:
            hidden = self._hidden(x, smoothing)
        else:
            # Always over the whole field, so that a resumed fit rounds as an unbroken one does.
            hidden = self._hidden(*self._input) if self._ready is None else self._ready
            hidden = hidden[: len(self._hidden_grad)]
        self._ready = None
        if dropout.p:
            hidden.mul_(dropout.mask(hidden))
        outputs = self._to_train(hidden @ w2).add_(b2)
        total, prediction = self._loss.total_and_prediction(outputs, self._batch)

        grad = prediction.sub_(self._ideal).div_(self._n_train)
        if self._batch.weights is not None:
            grad.mul_(self._batch.weights[:, None])
        b2.grad = grad.sum(dim=0)
        grad = self._to_train.adjoint(grad)
        w2.grad = (grad.T @ hidden).T.contiguous()
        grad = torch.mm(grad, w2.T / (1 - dropout.p), out=self._hidden_grad)
        # A unit passes the gradient on if neither ReLU nor dropout has set it to zero.
        torch.ops.aten.threshold_backward.grad_input(grad, hidden, 0, grad_input=grad)
        b1.grad = grad.sum(dim=0)
        w1.grad = x.T @ (grad if smoothing is None else smoothing.adjoint(grad))
        return total / self._n_train

    @torch.no_grad()
    def validation(self) -> tuple[Tensor, ...] | None:
        if not self._n_validation:
            return None
        _, _, w2, b2 = self._parameters
        hidden = self._hidden(*self._input)
        if self._reuses_hidden:
            self._ready = hidden
        return self._validation_batch.after(self._to_validation(hidden @ w2).add_(b2))

    def _hidden(self, x: Any, smoothing: Operator | None) -> Tensor:
        w1, b1, _, _ = self._parameters
        if smoothing is None:
            return torch.addmm(b1, x, w1, out=self._buffer[: len(x)]).relu_()
        return smoothing(x @ w1).add_(b1).relu_()


class _Input(NamedTuple):
    """The features that some rows of the hidden layer depend on, and the smoothing still to do."""

    x: Operand
    smoothing: Operator | None = None


def _pruned(features: Matrix, smoothing: Operator, rows: np.ndarray, like: Tensor) -> _Input:
    restricted, needed = smoothing.restricted(rows)
    if len(needed) < features.shape[0]:
        features = features[needed]
    return _Input(as_operand(features, like.dtype, like.device), restricted)


def _smoothed(features: np.ndarray, smoothing: Operator, rows: np.ndarray, like: Tensor) -> Tensor:
    """Return `rows` of ``S X``, a few columns at a time, which keeps the hyperedges' sums small."""
    restricted, needed = smoothing.restricted(rows)
    restricted = restricted.reading(needed, len(features))
    x = as_tensor(features, like.dtype, like.device)
    if x.shape[1] <= _COLUMNS_AT_ONCE:
        return restricted(x)
    out = empty_rows(len(rows), x.shape[1], like)
    for source, target in zip(
        x.split(_COLUMNS_AT_ONCE, 1), out.split(_COLUMNS_AT_ONCE, 1), strict=True
    ):
        target.copy_(restricted(source))
    return out
