"""Runs of uneven length, laid end to end: run i goes from ``starts[i]`` to ``starts[i + 1]``."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp


def sum_rows(matrix: sp.csr_array, starts: np.ndarray) -> sp.csr_array:
    """Add up the rows from each of `starts` to the next."""
    rows = np.arange(matrix.shape[0], dtype=np.int32)
    return ones_at(rows, starts, len(rows)) @ matrix


def ones_at(columns: Sequence[int] | np.ndarray, starts: np.ndarray, width: int) -> sp.csr_array:
    """Return the matrix whose row i has a 1 at each of ``columns[starts[i]:starts[i + 1]]``."""
    index = (np.asarray(part, dtype=np.int32) for part in (columns, starts))
    return sp.csr_array((np.ones(len(columns), np.float32), *index), (len(starts) - 1, width))


def runs(starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions in the `chosen` runs, one after another, and where each run starts."""
    lengths = starts[chosen + 1] - starts[chosen]
    offsets = np.append(0, np.cumsum(lengths))
    return np.repeat(starts[chosen] - offsets[:-1], lengths) + np.arange(offsets[-1]), offsets
