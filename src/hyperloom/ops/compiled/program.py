"""Record operations on fixed arrays once, and run them again and again without the interpreter."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hyperloom.ops.compiled import steps
from hyperloom.ops.compiled.layout import MOST_PARTS, Sparse, padded, zeros
from hyperloom.ops.compiled.losses import LANES
from hyperloom.ops.compiled.stages import Stage, Step, Whole, assemble, summing
from hyperloom.ops.compiled.steps import TILE

_NEVER = -1e30
"""A logit. Minus infinity times an ideal of 0 would be NaN."""


class Program:
    """A sequence of stages, in each of which some steps go through the same rows together.

    A step may read what an earlier one of its stage wrote to the same row, and any row that an
    earlier stage wrote. Whatever it writes, and the `right` and `bias` of a product, must be
    padded, as by `layout.zeros`. Nothing is checked, and the arrays must stay where they are.

    A large stage is cut into parts, for threads to share. The cuts depend on its size alone, so the
    number of threads does not change the result.
    """

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._stages: list[Any] = []

    def stage(self, n_rows: int) -> None:
        """Begin a stage."""
        self._stages.append(Stage(n_rows, []))

    def call(self, function: Callable[[], object]) -> None:
        """Call Python between two stages."""
        self._stages.append(function)

    def product(
        self, out: np.ndarray, left: Any, right: np.ndarray, bias: Any = None, relu: bool = False
    ) -> None:
        """``out = left @ right + bias``, or its positive part. `left` is dense or `Sparse`."""
        depth, width = len(right), padded(right.shape[1])
        bias = np.zeros(width, np.float32) if bias is None else bias.reshape(-1)
        # The second is for the partial sums of a long product.
        floors = _constants(0 if relu else -np.inf, -np.inf)
        others = [Whole(right), Whole(bias), floors]
        self._add_product((steps.DENSE, steps.SPARSE), out, left, others, depth, width)

    def transposed_product(self, total: np.ndarray, left: Any, right: np.ndarray) -> None:
        """``total = left.T @ right``, over all of the stage's rows. `total` needs no padding."""
        others = [right, None, _constants(-np.inf, -np.inf)]
        kinds = (steps.DENSE_TRANSPOSED, steps.SPARSE_TRANSPOSED)
        self._add_product(kinds, None, left, others, len(total), padded(total.shape[1]), total)

    def column_sums(self, total: np.ndarray, x: np.ndarray) -> None:
        """``total = x.sum(axis=0)``."""
        self.transposed_product(total[None], np.broadcast_to(np.float32(1), (TILE, 1)), x)

    def drop(self, out: np.ndarray, x: np.ndarray, window: np.ndarray, scale: float) -> None:
        """``out = scale * x * kept``, where the cells of `x` meet consecutive flags of `kept`.

        `window` holds the address of `kept`, the length after which it repeats, and the first
        cell's place in it. A padded row must fit behind any of those places.
        """
        width, constants = padded(x.shape[-1]), _constants(scale)
        operands = [out, x, Whole(window), None, constants]
        self._add(steps.DROP, (width, x.shape[-1], 0), operands, width // 8)

    def thin(self, x: Sparse, window: np.ndarray, scale: float) -> Sparse:
        """Return `drop` of a sparse matrix's entries. Products skip those that are dropped."""
        columns, values = entries = np.zeros((2, len(x.values)), np.int32)
        out = Sparse(x.spans.copy(), columns, values.view(np.float32), x.shape)
        operands = [out.spans, x.spans, Whole(window), Whole(columns), _constants(scale)]
        operands += [Whole(x.columns), Whole(x.values)]
        self._add(steps.THIN, (0, entries[0].nbytes, 0), operands, 2 * _row_length(x))
        return out

    def gate(self, out: np.ndarray, x: np.ndarray, scale: float) -> None:
        """``out *= scale * (x > 0)``."""
        width, constants = padded(x.shape[-1]), _constants(scale)
        self._add(steps.GATE, (width, 0, 0), [out, x, None, None, constants], width // 8)

    def copy(self, out: np.ndarray, x: np.ndarray) -> None:
        """``out[:] = x``, as a stage of its own. Only `x` needs its columns next to each other."""
        self._stages.append(summing(out, x[None]))

    def loss(
        self,
        name: str,
        gradient: np.ndarray,
        outputs: np.ndarray,
        ideal: np.ndarray,
        weights: np.ndarray | None,
        offsets: np.ndarray | None,
        scale: float,
        count_right: bool = False,
    ) -> np.ndarray:
        """``gradient = scale * weights * (prediction - ideal)``, for one of `steps.LOSSES`.

        Each run adds to the array that is returned: the weighted loss to ``[:, 0]``, and the
        weighted squared error to ``[:, 1]``. With `count_right`, the number of rows whose largest
        output has an ideal of 1 goes to ``[:, 2]``.
        """
        width, sums = ideal.shape[1], np.zeros((MOST_PARTS, 3, LANES))
        (padded_ideal := zeros(*ideal.shape))[:] = ideal
        # In the padding, the prediction then is 0 too.
        shifts = np.full(padded(width), 0 if name == "squared" else _NEVER, np.float32)
        shifts[:width] = 0 if offsets is None else offsets
        weights = np.broadcast_to(np.float32(1), TILE) if weights is None else weights
        operands = [gradient, outputs, padded_ideal, Whole(shifts), _constants(scale)]
        operands += [weights.astype(np.float32, copy=False)[:, None], sums]
        self._add(steps.LOSSES[name], (width, 0, 0), operands, 40 + 3 * width)
        if count_right:
            self._add(steps.COUNT_RIGHT, (0, width, 0), [sums[:, 2:], outputs, padded_ideal], width)
        return sums

    def run(self) -> None:
        """Run all stages. None can be added afterwards."""
        for call in self._calls:
            call()

    def _add(self, *step: Any) -> None:
        self._stages[-1].steps.append(Step(*step))

    def _add_product(
        self, kinds: Any, out: Any, left: Any, others: Any, depth: int, width: int, *total: Any
    ) -> None:
        vectors = -(-width // 16)
        if isinstance(left, Sparse):
            operands = [out, left.spans, *others, Whole(left.columns), Whole(left.values)]
            work = (8 + 3 * _row_length(left)) * vectors
            self._add(kinds[1], (width, depth, 0), operands, work, *total)
        else:
            numbers = (width, depth, left.strides[-1])
            self._add(kinds[0], numbers, [out, left, *others], 1 + depth * vectors // 2, *total)

    @cached_property
    def _calls(self) -> list[Callable[[], object]]:
        return assemble(self._stages, self._n_threads)


def _row_length(matrix: Sparse) -> int:
    return int((matrix.spans[:, 2] - matrix.spans[:, 1]).sum()) // max(1, len(matrix.spans))


def _constants(*values: float) -> Whole:
    return Whole(np.array(values, np.float32))
