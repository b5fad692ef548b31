"""Send many rows through small trees."""

import numpy as np

from hyperloom.jit import compiled

_ROWS_AT_ONCE = 512


@compiled()
def sum_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Return each row's sum of leaves. `x` is columns by rows.

    Every split is put to every row. That is more tests than a walk makes, but they are vectorised.
    """
    sums, at = np.zeros(x.shape[1]), np.empty(_ROWS_AT_ONCE, np.uint32)
    for first in range(0, len(sums), _ROWS_AT_ONCE):
        block = sums[first : first + _ROWS_AT_ONCE]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            stop = roots[tree + 1] if tree + 1 < len(roots) else len(values)
            for node in range(roots[tree], stop):
                left, right, here = children[node, 0], children[node, 1], np.uint32(node)
                if left != here:
                    cells, threshold = x[columns[node], first:], thresholds[node]
                    for row in range(len(block)):
                        below = right if cells[row] > threshold else left
                        at[row] = below if at[row] == here else at[row]
            for row in range(len(block)):
                block[row] += values[at[row]]
    return sums
