"""Compile a serial kernel that releases the interpreter lock."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Return a decorator like `numba.njit`, whose kernels are cached where that is possible."""

    def decorate(function: Any) -> Any:
        kernel = numba.njit(function, nogil=True, error_model="numpy", **options)
        # Without a writable folder, every process compiles for itself.
        with suppress(RuntimeError):
            kernel.enable_caching()
        return kernel

    return decorate
