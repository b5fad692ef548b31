"""Run a table of steps, a tile of rows at a time, so that each finds its input in the cache.

A step is a row of int64: its kind, three numbers, and four fields for each operand. Those are the
address, the stride of a row, and how far the address moves with the tile's first row and with the
part. `program.Program` writes the table, and says what the steps do.
"""

import math
from typing import Any

import numpy as np

from hyperloom.jit import compiled
from hyperloom.ops.compiled import losses
from hyperloom.ops.compiled.products import (
    add_sparse_transposed,
    dense_product,
    drop,
    gate,
    prefetch_rows,
    sparse_product,
)
from hyperloom.ops.compiled.vectors import FLOAT, pointer

DENSE, DENSE_TRANSPOSED, SPARSE, SPARSE_TRANSPOSED, DROP, THIN, GATE, SUM, COUNT_RIGHT = range(9)
LOSSES = {"softmax": 9, "squared": 10, "logistic": 11}
_SOFTMAX, _SQUARED, _ = LOSSES.values()
N_OPERANDS = 7

TILE = 96
_CACHED = 1 << 23
"""Rows that are picked from more bytes than this mostly come from memory."""
_DEPTH = 96
"""This many rows of a dense product's right side stay in the first-level cache."""


@compiled()
def run_tasks(table: np.ndarray, tasks: np.ndarray) -> None:
    """Run each task: its first step, the step after its last, its part, and its span of rows."""
    for task in range(len(tasks)):
        part, begin, end = tasks[task, 2], tasks[task, 3], tasks[task, 4]
        # A task without rows still has to clear its sums.
        for first in range(begin, max(end, begin + 1), TILE):
            for step in range(tasks[task, 0], tasks[task, 1]):
                fields = pointer(table.ctypes.data + step * table.strides[0], np.int64)
                _run_step(fields, part, first, min(TILE, end - first), first == begin)


@compiled()
def _operand(step: Any, slot: int, part: int, first: int) -> tuple[int, int]:
    at = 4 + 4 * slot
    return step[at] + first * step[at + 2] + part * step[at + 3], step[at + 1]


@compiled()
def _run_step(step: Any, part: int, first: int, n_rows: int, is_first: bool) -> None:
    kind, width, size, stride = step[0], step[1], step[2], step[3]
    slot = np.int64(0)  # A literal would be compiled apart for each value.
    out = _operand(step, slot, part, first)
    x = _operand(step, slot + 1, part, first)
    right = _operand(step, slot + 2, part, first)
    start = _operand(step, slot + 3, part, first)
    constants = _operand(step, slot + 4, part, first)[0]
    columns = _operand(step, slot + 5, part, first)
    values = _operand(step, slot + 6, part, first)

    if is_first and (kind == DENSE_TRANSPOSED or kind == SPARSE_TRANSPOSED):  # noqa: SIM109
        sums = pointer(out[0], np.float32)
        for cell in range(size * width):
            sums[cell] = 0
    if kind <= DENSE_TRANSPOSED:
        height, depth = n_rows, size
        if kind == DENSE_TRANSPOSED:
            height, depth, x, stride, start = size, n_rows, (x[0], stride), x[1], out
        # The last two operands are what the stage's next tile will need from memory.
        cells = max(height * min(depth, _DEPTH), 1)
        one = columns[0] + TILE * columns[1] if columns[0] else x[0], TILE * columns[1] // cells + 1
        other = values[0] + TILE * values[1] if values[0] else x[0], TILE * values[1] // cells + 1
        for done in range(0, max(depth, 1), _DEPTH):
            floor = constants + FLOAT * (done + _DEPTH < depth)
            left, below = (x[0] + done * stride, x[1]), (right[0] + done * right[1], right[1])
            block = min(_DEPTH, depth - done)
            dense_product(out, left, stride, below, start, height, block, width, floor, one, other)
            start = out
    elif kind == SPARSE:
        if size * right[1] > _CACHED:
            prefetch_rows(x, columns[0], right, n_rows, width)
        sparse_product(out, x, columns[0], values[0], right, start[0], n_rows, width, constants)
    elif kind == SPARSE_TRANSPOSED:
        if size * out[1] > _CACHED:
            prefetch_rows(x, columns[0], out, n_rows, width)
        add_sparse_transposed(out, x, columns[0], values[0], right, n_rows, width)
    elif kind == DROP:
        window = pointer(right[0], np.int64)
        offset = window[2] + first * size
        drop(out, x, window[0], window[1], offset, size, constants, n_rows, width)
    elif kind == THIN:
        _thin(out[0], x[0], right[0], constants, start[0], columns[0], values[0], n_rows, size)
    elif kind == GATE:
        gate(out, x, constants, n_rows, width)
    elif kind == SUM:
        _sum(out, stride, x, right[1], size, n_rows, width)
    elif kind == COUNT_RIGHT:
        pointer(out[0], np.float64)[0] += _count_right(x, right, n_rows, size)
    elif kind == _SOFTMAX:
        losses.softmax(out, x, right, start[0], columns, constants, values, n_rows, width)
    elif kind == _SQUARED:
        losses.squared(out, x, right, start[0], columns, constants, values, n_rows, width)
    else:
        losses.logistic(out, x, right, start[0], columns, constants, values, n_rows, width)


@compiled()
def _thin(
    out: int,
    x: int,
    window: int,
    scale: int,
    to: int,
    columns: int,
    values: int,
    n_rows: int,
    gap: int,
) -> None:
    """See `Program.thin`. The kept columns go to `to`, and their values `gap` further."""
    kept_spans, spans = pointer(out, np.int32), pointer(x, np.int32)
    fields, factor = pointer(window, np.int64), pointer(scale, np.float32)[0]
    kept, period = pointer(fields[0], np.uint8), fields[1]
    for at in range(0, 3 * n_rows, 3):
        end = np.int64(spans[at + 1])
        flag = (fields[2] + end) % period
        for entry in range(end, spans[at + 2]):
            # Each entry is written, and the next overwrites a dropped one, so nothing branches.
            pointer(to, np.int32)[end] = pointer(columns, np.int32)[entry]
            pointer(to + gap, np.float32)[end] = factor * pointer(values, np.float32)[entry]
            end += kept[flag]
            flag = flag + 1 if flag + 1 < period else 0
        kept_spans[at + 2] = end


@compiled()
def _sum(out: Any, step: int, x: Any, gap: int, n_parts: int, n_rows: int, width: int) -> None:
    """Add up the parts of `x`, which are `gap` apart. The columns of `out` are `step` apart."""
    for row in range(n_rows):
        for column in range(width):
            total, cell = np.float32(0), x[0] + row * x[1] + column * FLOAT
            for part in range(n_parts):
                total += pointer(cell + part * gap, np.float32)[0]
            pointer(out[0] + row * out[1] + column * step, np.float32)[0] = total


@compiled()
def _count_right(outputs: Any, ideal: Any, n_rows: int, width: int) -> float:
    right = 0.0
    for row in range(n_rows):
        raw = pointer(outputs[0] + row * outputs[1], np.float32)
        best, top = 0, raw[0]
        for column in range(1, width):
            best, top = column if raw[column] > top else best, max(top, raw[column])
        right += pointer(ideal[0] + row * ideal[1], np.float32)[best]
    return right


@compiled()
def adam_update(
    parameter: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    count: np.ndarray,
    lr: float,
    weight_decay: float,
    eps: float,
    beta1: float,
    beta2: float,
) -> None:
    """Take a step of Adam with coupled weight decay. All arrays are flat, and of float32."""
    count[0] += 1
    root = math.sqrt(1 - math.pow(beta2, count[0]))
    rate, least = np.float32(lr * root / (1 - math.pow(beta1, count[0]))), np.float32(eps * root)
    decay, pull1, pull2 = np.float32(weight_decay), np.float32(1 - beta1), np.float32(1 - beta2)
    for i in range(len(parameter)):
        slope = gradient[i] + decay * parameter[i]
        mean[i] += pull1 * (slope - mean[i])
        square[i] = np.float32(beta2) * square[i] + pull2 * slope * slope
        parameter[i] -= rate * mean[i] / (math.sqrt(square[i]) + least)
