"""Matrices that stay on disk, as memory maps, and are worked on a block of rows at a time."""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from hyperloom.errors import InputError

LARGE = 1 << 26
"""A map of up to this many bytes is treated like any other array."""
_CELLS_AT_ONCE = 1 << 18
_BYTES_RESIDENT = 1 << 25


def on_disk(x: Any) -> bool:
    """Whether `x` is a large memory map, or a view of one."""
    return isinstance(x, np.ndarray) and x.nbytes > LARGE and _file_behind(x) is not None


def blocks(x: np.ndarray, width: int | None = None) -> Iterator[np.ndarray]:
    """Yield `x` in runs of rows that suit the cache. Pages read from a map are given back.

    With `width`, the runs suit rows of that many cells.
    """
    step, read = max(1, _CELLS_AT_ONCE // (width or x[:1].size or 1)), 0
    for start in range(0, len(x), step):
        yield (block := x[start : start + step])
        if (read := read + block.nbytes) > _BYTES_RESIDENT:
            read = 0
            _release(x)
    _release(x)


def take(x: Any, rows: np.ndarray) -> Any:
    """Return ``x[rows]``. Ascending rows of a map are read with little of it resident."""
    if not on_disk(x):
        return x[rows]
    out, done = np.empty((len(rows), *x.shape[1:]), x.dtype), 0
    stretches = rows.astype(np.int64) * x[0].nbytes // _BYTES_RESIDENT
    for part in np.split(rows, np.flatnonzero(np.diff(stretches) > 0) + 1):
        out[done : done + len(part)] = x[part]
        done += len(part)
        _release(x)
    return out


def product(x: Any, weights: np.ndarray) -> np.ndarray:
    """Return ``x @ weights``, without a whole copy of a dense `x` in the other's precision."""
    if not isinstance(x, np.ndarray) or not len(x):
        return x @ weights
    return np.vstack([block @ weights for block in blocks(x)])


def transformed(x: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return ``function(x)`` for a function of single rows: on disk, if `x` is."""
    return spilled(map(function, blocks(x))) if on_disk(x) else function(x)


def spilled(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Stack `parts` in a temporary file, which has no name and goes when its map does."""
    n_rows = 0
    try:
        with tempfile.TemporaryFile() as file:
            # Writing through a map would meet a full disk with a signal, not an error.
            for part in parts:
                file.write(np.ascontiguousarray(part).data)
                n_rows += len(part)
            file.flush()
            return np.asarray(np.memmap(file, part.dtype, "r+", shape=(n_rows, *part.shape[1:])))
    except OSError as error:
        raise InputError(
            f"Cannot keep a working copy of the features in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with room for them."
        ) from None


def _file_behind(x: Any) -> np.memmap | None:
    while isinstance(x, np.ndarray):
        if isinstance(x, np.memmap) and isinstance(x.base, mmap.mmap):
            return x
        x = x.base
    return None


def _release(x: np.ndarray) -> None:
    """Leave the pages to the system's cache, since job schedulers count them against a process."""
    file: Any = _file_behind(x)
    # A copy-on-write map would lose its changes.
    if file is not None and file.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        file.base.madvise(mmap.MADV_DONTNEED)
