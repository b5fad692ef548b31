"""The losses of `tasks.losses` with their gradients, over one tile of rows. See `Program.loss`."""

import math
from typing import Any

from hyperloom.ops.compiled.vectors import FLOAT, Code, Operand, Value, Variable, emitted

LANES = 8
_LEAST_EXPONENT = -60.0
"""Smaller probabilities would lead to subnormal numbers, on which some processors are slow."""


def _loss(predict: Any) -> Any:
    """Return the kernel of a loss. `predict` yields each vector's column, prediction and loss."""

    def kernel(
        code: Code,
        out: Operand,
        outputs: Operand,
        ideal: Operand,
        offsets: Value,
        weights: Operand,
        scale: Value,
        sums: Operand,
        n_rows: Value,
        width: Value,
    ) -> None:
        losses, errors = Variable(code.zeros(LANES)), Variable(code.zeros(LANES))
        for row in code.range(0, n_rows):
            weight = code.repeated(weights.at(row), LANES)
            parts = _Row(code, width, outputs.at(row), offsets, ideal.at(row), out.at(row))
            for column, prediction, loss in predict(parts):
                miss = prediction - parts.ideal(column)
                losses.add(weight * loss)
                errors.add(weight * miss * miss)
                parts.store(column, weight * miss * code.repeated(scale, LANES))
        code.add_to_doubles(sums.address, losses.get())
        code.add_to_doubles(sums.address + sums.stride, errors.get())

    kernel.__name__ = predict.__name__
    return emitted(kernel)


class _Row:
    """One row's vectors, by their column."""

    def __init__(self, code: Code, width: Value, *addresses: Value) -> None:
        self.code, self._width = code, width
        self._outputs, self._offsets, self._ideal, self._out = addresses

    def columns(self) -> Any:
        return self.code.range(0, self._width, LANES)

    def logits(self, column: Value) -> Value:
        return self._load(self._outputs, column) + self._load(self._offsets, column)

    def ideal(self, column: Value) -> Value:
        return self._load(self._ideal, column)

    def stored(self, column: Value) -> Value:
        return self._load(self._out, column)

    def store(self, column: Value, vector: Value) -> None:
        self.code.store(self._out + column * FLOAT, vector)

    def _load(self, address: Value, column: Value) -> Value:
        return self.code.load(address + column * FLOAT, LANES)


@_loss
def softmax(row: _Row) -> Any:
    zeros = row.code.zeros(LANES)
    tops, totals = Variable(zeros - math.inf), Variable(zeros)
    for column in row.columns():
        tops.set(row.logits(column).at_least(tops.get()))
    top = tops.get().across_lanes(Value.at_least)
    for column in row.columns():
        row.store(column, odds := _exp(row.logits(column) - top))
        totals.add(odds)
    total = totals.get().across_lanes(Value.__add__)
    log_total = _log(total)
    for column in row.columns():
        surprise = top - row.logits(column) + log_total
        yield column, row.stored(column) / total, row.ideal(column) * surprise


@_loss
def squared(row: _Row) -> Any:
    for column in row.columns():
        miss = row.logits(column) - row.ideal(column)
        yield column, row.logits(column), miss * miss * 0.5


@_loss
def logistic(row: _Row) -> Any:
    for column in row.columns():
        logit = row.logits(column)
        positive_part = logit.at_least(0.0)
        odds = _exp(logit - positive_part * 2.0)
        loss = _log(odds + 1.0) + (positive_part - logit * row.ideal(column))
        yield column, (logit < 0.0).choose(odds, 1.0) / (odds + 1.0), loss


def _exp(x: Value) -> Value:
    """For x up to 0. LLVM would call the C library once for each lane."""
    power = x.at_least(_LEAST_EXPONENT) * math.log2(math.e)
    whole = (power - 0.5).truncated()
    series = [math.log(2) ** n / math.factorial(n) for n in range(8)]
    return _polynomial(power - whole, series) * whole.power_of_two()


def _log(x: Value) -> Value:
    """For x from 1, by the series of ``log m = 2 artanh((m - 1) / (m + 1))``."""
    exponent = x.exponent()
    power = exponent.power_of_two()
    ratio = (x - power) / (x + power)
    series = [2 / (2 * n + 1) for n in range(7)]
    return ratio * _polynomial(ratio * ratio, series) + exponent * math.log(2)


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]
