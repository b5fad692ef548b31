"""The rows whose vectors point most nearly the same way as a given one."""

from typing import NamedTuple

import numpy as np

from hyperloom.arrays import reciprocal
from hyperloom.errors import InputError, counted, notify

_CELLS_AT_ONCE = 1 << 23


class Nearest(NamedTuple):
    """One row's most similar `rows`, and the cosines of their vectors with its own."""

    rows: np.ndarray
    cosines: np.ndarray


def most_similar(
    vectors: np.ndarray, vector: np.ndarray, k: int, name: str, own_row: int | None = None
) -> Nearest:
    """Return the `k` rows nearest to the `vector` of one row, which messages call `name`."""
    if not vector.any():
        raise InputError(
            f"The vector of {name} is all zeros, so no row is nearer to it than another. "
            "Give it features or a hyperedge."
        )
    (found,) = nearest_to(
        vectors, vector[None], k, None if own_row is None else np.array([own_row])
    )
    if len(found.rows) < k:
        notify(f"The model has only {counted(len(found.rows), 'other row')} with a vector.")
    return found


def nearest_to(
    vectors: np.ndarray, queries: np.ndarray, count: int, own_rows: np.ndarray | None
) -> list[Nearest]:
    """Return the rows with the largest cosines for each query, without its own or any of zeros."""
    scales, query_scales = (
        reciprocal(np.sqrt(np.einsum("ij,ij->i", v, v))) for v in (vectors, queries)
    )
    without_vector, found = np.flatnonzero(scales == 0), []
    step = max(1, _CELLS_AT_ONCE // len(vectors))
    for block in (slice(start, start + step) for start in range(0, len(queries), step)):
        cosines = (queries[block] * query_scales[block, None]) @ vectors.T
        cosines *= scales
        cosines[:, without_vector] = cosines[query_scales[block] == 0] = -np.inf
        if own_rows is not None:
            cosines[np.arange(len(cosines)), own_rows[block]] = -np.inf
        found += [_largest(one, min(count, len(vectors))) for one in cosines]
    return found


def _largest(cosines: np.ndarray, count: int) -> Nearest:
    """Among equals, the earlier row comes first."""
    rows = np.flatnonzero(cosines >= max(np.partition(cosines, -count)[-count], -2))
    rows = rows[np.argsort(-cosines[rows].clip(-1, 1), kind="stable")[:count]]
    return Nearest(rows, cosines[rows].clip(-1, 1))
