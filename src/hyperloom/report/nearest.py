"""The most similar rows of the first rows on a map, as ``hyperloom similar`` lists them."""

import numpy as np

from hyperloom.similarity import Nearest, nearest_to

_MOST_ENTRIES, _USUAL_COUNT, _SHORT_COUNT = 100_000, 10, 5
_USUAL_WIDTH = 64


def nearest_rows(vectors: np.ndarray, rows: np.ndarray, most_pairs: int) -> list[Nearest]:
    """Compare each of the first `rows` with all `vectors`, until `most_pairs` are compared."""
    n_rows, width = vectors.shape
    count = _USUAL_COUNT if _USUAL_COUNT * n_rows <= _MOST_ENTRIES else _SHORT_COUNT
    affordable = most_pairs * _USUAL_WIDTH // (n_rows * max(width, _USUAL_WIDTH))
    rows = rows[: min(affordable, _MOST_ENTRIES // count)]
    return nearest_to(vectors, vectors[rows], count, rows)
