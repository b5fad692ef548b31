"""How the compiled steps want their matrices laid out."""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperloom.ops.compiled.steps import TILE
from hyperloom.ops.compiled.vectors import FLOAT, LINE

MOST_PARTS = 16
"""A stage's rows are cut into at most this many parts, for threads to share."""
_LONG_ROW = 20


def padded(width: int) -> int:
    """Return the floats that a row takes: whole vectors, none of which straddles a cache line."""
    return 8 if width <= 8 else -(-width // 16) * 16


def room(n_rows: int, width: int) -> int:
    """Return how many floats `zeros` needs for a matrix, wherever they begin."""
    return n_rows * padded(width) + LINE // FLOAT


def zeros(*shape: int, within: np.ndarray | None = None) -> np.ndarray:
    """Return float32 with padded rows. An array that lies `within` another is not cleared."""
    *others, width = shape
    n_rows = math.prod(others)
    memory = np.zeros(room(n_rows, width), np.float32) if within is None else within
    start = -memory.ctypes.data % LINE // FLOAT
    whole = memory[start : start + n_rows * padded(width)]
    return whole.reshape(*others, padded(width))[..., :width]


def scratch(width: int) -> np.ndarray:
    """Return room for rows that no later stage reads. Only each part's current tile is kept."""
    return zeros(MOST_PARTS, TILE, width)


def is_padded(matrix: np.ndarray) -> bool:
    """Whether a matrix needs no padding."""
    return matrix.flags.c_contiguous and matrix.shape[1] == padded(matrix.shape[1])


class Sparse(NamedTuple):
    """A sparse matrix, with the order in which the rows of each tile are visited."""

    spans: np.ndarray
    """For each visit: the row's place in its tile, its first entry, and the one after its last."""
    columns: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any, rows: np.ndarray | None = None) -> "Sparse":
        """Return a SciPy matrix, or some `rows` of it. They share its entries."""
        matrix = matrix.tocsr()
        bounds = matrix.indptr[:-1], matrix.indptr[1:]
        starts, stops = bounds if rows is None else (bound[rows] for bound in bounds)
        n_rows = len(starts)
        # Among rows of one length, the processor foresees where each loop ends. Long rows gain
        # more from being read in the order in which they lie.
        lengths = np.full(-(-n_rows // TILE) * TILE, _LONG_ROW, np.uint8)
        lengths[:n_rows] = np.minimum(stops - starts, _LONG_ROW)
        places = lengths.reshape(-1, TILE).argsort(kind="stable")
        order = (places + np.arange(0, len(lengths), TILE)[:, None]).ravel()[:n_rows]
        spans = np.empty((n_rows, 3), np.int32)
        spans[:, 0], spans[:, 1], spans[:, 2] = places.ravel()[:n_rows], starts[order], stops[order]
        columns = np.ascontiguousarray(matrix.indices, np.int32)
        values = np.ascontiguousarray(matrix.data, np.float32)
        return cls(spans, columns, values, (n_rows, matrix.shape[1]))
