"""The objective of `plain_layers` on the CPU, with its gradient written out as a `Program`.

A step and a validation are each one call that releases the interpreter lock and allocates nothing.
Without input dropout, the first layer of one epoch's validation also serves the next epoch's step.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import cycle
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.nn.dropout import Dropout
from hyperloom.ops.compiled.layout import Sparse, is_padded, padded, room, scratch, zeros
from hyperloom.ops.compiled.program import Program
from hyperloom.ops.compiled.steps import adam_update
from hyperloom.tasks import Split

_FLAT_ROW = 64
_MANY_WEIGHTS = 1_000_000
"""From this many, Adam gains from torch's threads."""


class CompiledLayers:
    """`layers` are the network's `plain_layers.Layer`s, and the next two its receptive fields."""

    def __init__(
        self, network: Any, layers: Sequence[Any], train: Any, validation: Any, split: Split
    ) -> None:
        self._network, self._layers, self._split = network, layers, split
        self._train, self._validation = train, validation
        self._shares = validation is not None and len(layers) > 1 and not network.input_dropout.p
        self._first_layer_is_current = False
        self._gradients = {p: torch.empty_like(p) for p in network.parameters()}
        self._windows: list[_Window] = []
        # torch's own costs more to call, and leaves its threads spinning on the programs' cores.
        few = sum(parameter.numel() for parameter in self._gradients) < _MANY_WEIGHTS
        self.adam_update = adam_update if few else None

        # What a stage hands to the next lies in these two by turns, and so stays in the cache.
        fields = [field for field in (train, validation) if field is not None]
        size = max(
            room(n_rows, layer.weight.shape[1])
            for field in fields
            for layer, operator in zip(layers, field.operators, strict=True)
            for n_rows in (0, *(n for f in operator.factors for n in getattr(f, "shape", ())))
        )
        self._memories = cycle([np.zeros(size, np.float32) for _ in range(2)])
        self._first_hidden = zeros(_n_rows(fields[-1 if self._shares else 0], 0), self._width(0))

    def gradients(self) -> Iterator[Tensor]:
        program, sums = self._step
        if self._shares and not self._first_layer_is_current:
            self._validate()
        for window in self._windows:
            window.move()
        self._first_layer_is_current = False
        sums.fill(0)
        program.run()
        for parameter, gradient in self._gradients.items():
            parameter.grad = gradient
        yield torch.scalar_tensor(float(sums[:, 0].sum()) / self._split.counts[0])

    def validation(self) -> tuple[Tensor, ...] | None:
        if self._validation is None:
            return None
        self._validate()
        batch = self._split.batch(self._split.validation, torch.device("cpu"))
        return batch.after(torch.tensor(self._scoring[1]))

    def scores(self) -> list[float] | None:
        """Return what `Loss.validate` would make of `validation`."""
        if self._validation is None:
            return None
        self._validate()
        count = len(self._split.validation)
        loss, error, right = self._scoring[2].sum(axis=(0, 2)).tolist()
        if self._split.task.loss.name == "softmax":
            return [(error - self._total_weight) / count, loss / count, right / count]
        return [error / count, loss / count, 1 - error / self._variance if self._variance else 0.0]

    def _validate(self) -> None:
        program, _, sums = self._scoring
        sums.fill(0)
        program.run()
        self._first_layer_is_current = True

    @cached_property
    def _scoring(self) -> tuple[Program, np.ndarray, np.ndarray]:
        """The program of the validation rows, their outputs, and the sums of its loss."""
        program = Program(torch.get_num_threads())
        field, rows = self._validation, self._split.validation
        outputs = zeros(len(rows), self._width(-1))
        weights = [self._weights(program, layer) for layer in self._layers]
        x = _operand(field.x, field.rows)
        program.stage(x.shape[0])
        for depth, operator in enumerate(field.operators):
            if depth == len(self._layers) - 1:
                out = outputs
            else:
                out = self._first_hidden if self._shares and not depth else scratch(self._width(0))
            x = self._forward(program, depth, weights[depth], operator, x, out)
        return program, outputs, self._loss(program, scratch(self._width(-1)), outputs, rows)

    @cached_property
    def _step(self) -> tuple[Program, np.ndarray]:
        """The program that sets the gradients, and the sums of its loss."""
        program = Program(torch.get_num_threads())
        field, last = self._train, len(self._layers) - 1
        x, dropout = self._input(program), self._network.dropout
        skipped, scale = int(self._shares), 1 / (1 - dropout.p)
        weights = {i: self._weights(program, self._layers[i]) for i in range(skipped, last + 1)}
        transposed = {i: self._transposed(program, self._layers[i]) for i in range(1, last + 1)}

        inputs = [x]
        program.stage(_n_rows(field, 0) if self._shares else x.shape[0])
        for depth, operator in enumerate(field.operators):
            n_rows, width = _n_rows(field, depth), self._width(depth)
            if depth == last:
                out = scratch(width)
            else:
                out = zeros(n_rows, width) if depth else self._first_hidden[:n_rows]
            if depth >= skipped:
                self._forward(program, depth, weights[depth], operator, inputs[-1], out)
            if depth < last and dropout.p:
                program.drop(out, out, self._window(dropout, out.size, width), scale)
            inputs.append(out)

        grad = self._passing(field, last)
        sums = self._loss(program, grad, inputs.pop(), self._split.train)
        for depth in range(last, -1, -1):
            grad = self._backward(program, depth, field.operators[depth], inputs[depth], grad)
            if depth:
                below = self._passing(field, depth - 1)
                program.product(below, grad, transposed[depth])
                # A unit passes the gradient on if neither ReLU nor dropout has set it to zero.
                program.gate(below, inputs[depth], scale)
                grad = below
        return program, sums

    def _forward(
        self, program: Program, depth: int, weights: Any, operator: Any, x: Any, out: np.ndarray
    ) -> np.ndarray:
        """Add a layer that reads the current stage's `x`. The stage is then that of `out`."""
        (weight, inner_bias, bias), relu = weights, depth < len(self._layers) - 1
        if not operator.factors:
            program.product(out, x, weight, bias, relu)
            return out
        sent = self._handed_on(operator.factors[-1].shape[1], weight.shape[1])
        program.product(sent, x, weight, inner_bias)
        self._smooth(program, operator.factors[::-1], sent, out, bias, relu)
        return out

    def _backward(
        self, program: Program, depth: int, operator: Any, x: Any, grad: np.ndarray
    ) -> np.ndarray:
        """Add a layer's gradients. Return that of ``x @ weight``, whose stage is then current."""
        found: list[Any] = [
            p if p is None else self._gradients[p].numpy() for p in self._layers[depth]
        ]
        weight, inner_bias, bias = found
        if bias is not None:
            program.column_sums(bias, grad)
        if operator.factors:
            adjoint = [factor.T for factor in operator.factors]
            grad = self._smooth(program, adjoint, grad, scratch(weight.shape[1]))
        if inner_bias is not None:
            program.column_sums(inner_bias, grad)
        if depth and weight.shape[1] < len(weight):
            # The wider side fills the vectors better.
            program.transposed_product(weight.T, grad, x)
        else:
            program.transposed_product(weight, x, grad)
        return grad

    def _smooth(
        self, program: Program, factors: Sequence[Any], x: np.ndarray, out: np.ndarray, *finish: Any
    ) -> np.ndarray:
        """Apply `factors` in turn. `finish` is the bias and the ReLU of the last product."""
        for factor in factors[:-1]:
            if hasattr(factor, "dtype"):
                following = self._handed_on(factor.shape[0], x.shape[1])
                program.stage(len(following))
                program.product(following, _operand(factor), x)
                x = following
            else:
                program.call(partial(_exchange, factor, torch.from_numpy(x)))
        program.stage(factors[-1].shape[0])
        program.product(out, _operand(factors[-1]), x, *finish)
        return out

    def _input(self, program: Program) -> Any:
        """Return the training rows' features, after any dropout."""
        x, dropout = _operand(self._train.x, self._train.rows), self._network.input_dropout
        if not dropout.p:
            return x
        scale = 1 / (1 - dropout.p)
        if isinstance(x, Sparse):
            program.stage(x.shape[0])
            return program.thin(x, self._window(dropout, len(x.values)), scale)
        # The rows of features are not padded, so they are dropped from as one long run.
        whole, dropped = zeros(2, -(-x.size // _FLAT_ROW), _FLAT_ROW)
        whole.reshape(-1)[: x.size] = x.reshape(-1)
        program.stage(len(whole))
        program.drop(dropped, whole, self._window(dropout, x.size, _FLAT_ROW), scale)
        return dropped.reshape(-1)[: x.size].reshape(x.shape)

    def _window(self, dropout: Dropout, size: int, width: int = 0) -> np.ndarray:
        self._windows.append(_Window(dropout, size, padded(width)))
        return self._windows[-1].fields

    def _loss(self, program: Program, grad: Any, outputs: Any, rows: np.ndarray) -> np.ndarray:
        split, loss = self._split, self._split.task.loss
        ideal = split.task.as_matrix(split.targets[rows])
        offsets = loss.offsets.numpy() if hasattr(loss, "offsets") else None
        counts = loss.name == "softmax" and rows is split.validation
        options = split.weights_of(rows), offsets, 1 / max(1, split.counts[0]), counts
        return program.loss(loss.name, grad, outputs, ideal, *options)

    @cached_property
    def _total_weight(self) -> float:
        weights = self._split.weights_of(self._split.validation)
        return float(len(self._split.validation) if weights is None else weights.sum())

    @cached_property
    def _variance(self) -> float:
        split = self._split
        ideal = split.task.as_matrix(split.targets[split.validation]).astype(float)
        weights = 1 if split.weights is None else split.weights[split.validation, None]
        return float((weights * (ideal - ideal.mean(axis=0)) ** 2).sum())

    def _weights(self, program: Program, layer: Any) -> list[Any]:
        """Return a layer's parameters with padded rows, which the program copies if need be."""
        found: list[Any] = [p if p is None else np.atleast_2d(p.detach().numpy()) for p in layer]
        for place, array in enumerate(found):
            if array is not None and not is_padded(array):
                found[place] = zeros(*array.shape)
                program.copy(found[place], array)
        return found

    def _transposed(self, program: Program, layer: Any) -> np.ndarray:
        out = zeros(*layer.weight.shape[::-1])
        program.copy(out.T, layer.weight.detach().numpy())
        return out

    def _passing(self, field: Any, depth: int) -> np.ndarray:
        """Return room for the gradient of a layer's output."""
        if not field.operators[depth].factors:
            return scratch(self._width(depth))
        return self._handed_on(_n_rows(field, depth), self._width(depth))

    def _handed_on(self, n_rows: int, width: int) -> np.ndarray:
        return zeros(n_rows, width, within=next(self._memories))

    def _width(self, depth: int) -> int:
        return self._layers[depth].weight.shape[1]


class _Window:
    """Tells a program which of `size` units a `Dropout` keeps at this step."""

    def __init__(self, dropout: Dropout, size: int, width: int) -> None:
        self._dropout, self._size, self._width = dropout, size, width
        self._draw: Tensor | None = None
        self.fields = np.zeros(3, np.int64)

    def move(self) -> None:
        draw, self.fields[2] = self._dropout.window(self._size)
        if draw is not self._draw:
            self._draw, self._kept = draw, np.resize(draw.numpy(), len(draw) + self._width)
            self.fields[:2] = self._kept.ctypes.data, len(draw)


def _n_rows(field: Any, depth: int) -> int:
    """Return the rows of a layer's output."""
    return (field.operators[depth].factors or [field.x])[0].shape[0]


def _operand(matrix: Any, rows: np.ndarray | None = None) -> Any:
    return Sparse.of(matrix, rows) if sp.issparse(matrix) else np.asarray(matrix, np.float32)


def _exchange(factor: Any, x: Tensor) -> None:
    """Apply a square factor that is no matrix, such as the sum over processes."""
    x.copy_(factor @ x)
