"""Share out work that releases the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (It loads a second BLAS, which `_blas` must find.)
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

T = TypeVar("T")
R = TypeVar("R")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Return NumPy's thread count, which follows `OMP_NUM_THREADS` and `threadpool_limits`."""
    return min((library["num_threads"] for library in _blas().info()), default=os.cpu_count() or 1)


def one_thread() -> AbstractContextManager[object]:
    """Within this block, BLAS and `in_parallel` use one thread."""
    return _blas().limit(limits=1)


def spans(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into runs of `size`, or of 1 if `size` is 0."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut `rows` into runs of `size`."""
    return [rows[span] for span in spans(len(rows), size)]


def in_parallel(work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """Return what `work` gives for each task."""
    if len(tasks) < 2 or (n_threads := thread_count()) < 2:
        return [work(task) for task in tasks]
    # Each worker has a core, so its products must not ask for more.
    with one_thread(), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tasks))
