"""The most similar rows of the first rows on a map, as ``hyperloom similar`` lists them."""

from typing import NamedTuple

import numpy as np

from hyperloom.arrays import reciprocal
from hyperloom.parallel import spans

_MOST_ENTRIES, _USUAL_COUNT, _SHORT_COUNT = 100_000, 10, 5
_CELLS_AT_ONCE, _USUAL_WIDTH = 1 << 23, 64


class Nearest(NamedTuple):
    """One row's most similar `rows`, and the cosines of their vectors with its own."""

    rows: np.ndarray
    cosines: np.ndarray


def nearest_rows(vectors: np.ndarray, rows: np.ndarray, most_pairs: int) -> list[Nearest]:
    """Compare each of the first `rows` with all `vectors`, until `most_pairs` are compared."""
    n_rows, width = vectors.shape
    count = _USUAL_COUNT if _USUAL_COUNT * n_rows <= _MOST_ENTRIES else _SHORT_COUNT
    affordable = most_pairs * _USUAL_WIDTH // (n_rows * max(width, _USUAL_WIDTH))
    rows = rows[: min(affordable, _MOST_ENTRIES // count)]
    scales = reciprocal(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
    without_vector, found = np.flatnonzero(scales == 0), []
    for block in (rows[span] for span in spans(len(rows), max(1, _CELLS_AT_ONCE // n_rows))):
        cosines = (vectors[block] * scales[block, None]) @ vectors.T
        cosines *= scales
        cosines[:, without_vector] = cosines[scales[block] == 0] = -np.inf
        cosines[np.arange(len(block)), block] = -np.inf
        found += [_largest(one, min(count, n_rows)) for one in cosines]
    return found


def _largest(cosines: np.ndarray, count: int) -> Nearest:
    """Among equals, the earlier row comes first."""
    rows = np.flatnonzero(cosines >= max(np.partition(cosines, -count)[-count], -2))
    rows = rows[np.argsort(-cosines[rows].clip(-1, 1), kind="stable")[:count]]
    return Nearest(rows, cosines[rows].clip(-1, 1))
