"""Turn recorded stages into the tables of `steps.run_tasks`, and share them out among threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from hyperloom.ops.compiled import steps
from hyperloom.ops.compiled.layout import MOST_PARTS, is_padded, zeros
from hyperloom.ops.compiled.steps import N_OPERANDS, TILE, run_tasks

_PART_WORK = 250_000
"""In cycles. A smaller part would be done before another thread had woken up."""
_CACHED, _WIDEST_AHEAD = 1 << 20, 1 << 11
"""In bytes: an array that is worth fetching ahead is larger, and its rows are not."""


class Whole(NamedTuple):
    """An operand of which each tile may read any row."""

    array: np.ndarray


class Step(NamedTuple):
    kind: int
    numbers: tuple[int, int, int]
    """The width of the rows that it writes, a further size, and the stride of some columns."""
    operands: Sequence[Any]
    """Each is None, a `Whole`, a matrix whose rows are the stage's, or a matrix for each part."""
    work: int
    """About the cycles for one row."""
    total: np.ndarray | None = None
    """Where a sum over the stage's rows goes. The parts' own sums become the first operand."""


class Stage(NamedTuple):
    n_rows: int
    steps: list[Step]
    n_parts: int = 1


def summing(out: np.ndarray, parts: np.ndarray) -> Stage:
    """Return the stage of ``out = parts.sum(axis=0)``."""
    numbers = out.shape[1], len(parts), out.strides[1]
    operands = [out, parts[0], Whole(parts[:, :1, 0])]
    return Stage(len(out), [Step(steps.SUM, numbers, operands, len(parts) * out.shape[1])])


def assemble(recorded: Sequence[Any], n_threads: int) -> list[Callable[[], object]]:
    """Return the calls that run some stages, and the Python functions among them."""
    stages = [one for entry in recorded for one in ([entry] if callable(entry) else _cut(entry))]
    helpers, calls = ThreadPoolExecutor(max(1, n_threads - 1)), list[Callable[[], object]]()

    def is_serial(stage: Any) -> bool:
        return not callable(stage) and 1 in (stage.n_parts, n_threads)

    for serial, group in groupby(stages, is_serial):
        if serial:
            calls.append(_Table(list(group)).run)
            continue
        calls += [
            stage if callable(stage) else partial(_Table([stage]).share, helpers, n_threads)
            for stage in group
        ]
    return calls


class _Table:
    """Some stages as addresses. It keeps the arrays behind those alive."""

    def __init__(self, stages: list[Stage]) -> None:
        self.stages = stages
        rows: list[list[int]] = []
        tasks = []
        for n_rows, recorded, n_parts in stages:
            n_tiles, own = -(-n_rows // TILE), (len(rows), len(rows) + len(recorded))
            cuts = [min(n_rows, n_tiles * part // n_parts * TILE) for part in range(n_parts + 1)]
            tasks += [(*own, part, *span) for part, span in enumerate(pairwise(cuts))]
            for kind, numbers, operands, *_ in recorded:
                fields = [field for operand in operands for field in _fields(operand)]
                rows.append(
                    [kind, *numbers, *fields, *_fields(None) * (N_OPERANDS - len(operands))]
                )
        self._steps, self._tasks = np.array(rows, np.int64, ndmin=2), np.array(tasks, np.int64)

    def run(self) -> None:
        run_tasks(self._steps, self._tasks)

    def share(self, helpers: ThreadPoolExecutor, n_threads: int) -> None:
        """Let each thread take the next part that is left, so that none waits for a late one."""
        left = iter(list(self._tasks[:, None]))

        def work() -> None:
            for task in left:
                run_tasks(self._steps, task)

        helping = [helpers.submit(work) for _ in range(min(n_threads, len(self._tasks)) - 1)]
        try:
            work()
        finally:
            # Even after Ctrl-C, no thread may go on with arrays that are about to be freed.
            for future in helping:
                if not future.cancel():
                    future.result()


def _cut(stage: Stage) -> list[Stage]:
    """Return a stage with its number of parts, and then those that add up the parts' sums."""
    totals = sum(step.total.size for step in stage.steps if step.total is not None)
    most = stage.n_rows * sum(step.work for step in stage.steps) // (_PART_WORK + 16 * totals)
    n_parts = min(2 ** max(0, most.bit_length() - 1), MOST_PARTS)
    finished, later = [], []
    for step in _fetching_ahead(stage.steps):
        if (total := step.total) is not None:
            parts = total[None]
            if n_parts > 1 or not is_padded(total):
                parts = zeros(n_parts, *total.shape)
                later += _cut(summing(total, parts))
            step = step._replace(operands=[parts, *step.operands[1:]])
        finished.append(step)
    return [Stage(stage.n_rows, finished, n_parts), *later]


def _fetching_ahead(recorded: list[Step]) -> list[Step]:
    """Let the longest dense product fetch the next tile of the stage's two largest arrays."""
    dense = [step for step in recorded if step.kind in (steps.DENSE, steps.DENSE_TRANSPOSED)]
    large = {
        id(array): array
        for step in dense
        for array in step.operands
        if isinstance(array, np.ndarray) and array.ndim == 2 and array.nbytes > _CACHED
        if array.strides[1] < array.strides[0] <= _WIDEST_AHEAD
    }
    if not large:
        return recorded
    ahead = sorted(large.values(), key=lambda array: array.nbytes)[-2:]
    longest = max(dense, key=lambda step: step.work)
    fetching = longest._replace(operands=[*longest.operands, *ahead])
    return [fetching if step is longest else step for step in recorded]


def _fields(operand: Any) -> tuple[int, int, int, int]:
    if operand is None:
        return 0, 0, 0, 0
    if isinstance(operand, Whole):
        array = operand.array
        return array.ctypes.data, array.strides[0] if array.ndim == 2 else 0, 0, 0
    if operand.ndim == 3:
        return operand.ctypes.data, operand.strides[1], 0, operand.strides[0]
    return operand.ctypes.data, operand.strides[0], operand.strides[0], 0
