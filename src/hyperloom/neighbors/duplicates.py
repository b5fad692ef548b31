"""Fold identical rows into one, so that a search meets each of them once."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.parallel import cut

_LARGE, _STRAY = 2**24, 4


class DistinctRows:
    """The distinct `rows` of a matrix in order of appearance, and where their copies are."""

    def __init__(self, matrix: Matrix) -> None:
        firsts = _first_copies(matrix)
        # A few stray copies cost a search less than a second matrix would.
        if matrix.size > _LARGE and np.bincount(firsts).max() <= _STRAY:
            firsts = np.arange(len(firsts))
        distinct = firsts == np.arange(len(firsts))
        self.inverse = (np.cumsum(distinct) - 1)[firsts]
        self.counts = np.bincount(self.inverse)
        self._copies = np.argsort(self.inverse, kind="stable")
        self._starts = np.cumsum(self.counts) - self.counts
        self._folded = not distinct.all()
        self.rows = matrix[np.flatnonzero(distinct)] if self._folded else matrix

    def unfold(
        self, indices: np.ndarray, distances: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn each query's nearest distinct rows into its `k` nearest rows of the matrix."""
        if not self._folded:
            return indices, distances
        # A row can fill only the places that strictly nearer rows, and earlier ties, leave.
        counts = self.counts[indices]
        farther = np.diff(distances, prepend=0) > 0
        nearer = np.maximum.accumulate((counts.cumsum(axis=1) - counts) * farther, axis=1)
        counts = np.clip(k - np.maximum(nearer, np.arange(indices.shape[1])), 0, counts)
        source = np.repeat(np.arange(counts.size), counts.ravel())
        copy = np.arange(len(source)) - np.searchsorted(source, source)
        rows, distances = (
            self._copies[self._starts[indices.flat[source]] + copy],
            distances.flat[source],
        )
        query = source // indices.shape[1]
        firsts = np.searchsorted(query, np.arange(len(indices)))
        chosen = np.lexsort((rows, distances, query))[firsts[:, None] + np.arange(k)]
        return rows[chosen], distances[chosen]


def _first_copies(matrix: Matrix) -> np.ndarray:
    """Return the first row that equals each row. Only the rows' hashes are held."""
    if sp.issparse(matrix):
        keys = (
            matrix.indices[start:stop].tobytes() + matrix.data[start:stop].tobytes()
            for start, stop in pairwise(matrix.indptr.tolist())
        )
    else:
        keys = (row.tobytes() for row in matrix)
    hashes = np.fromiter(map(hash, keys), np.int64, matrix.shape[0])
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = firsts[inverse]
    for rows in cut(np.flatnonzero(firsts != np.arange(len(firsts))), 2**12):
        collided = rows[(matrix[rows] != matrix[firsts[rows]]).sum(axis=1) > 0]
        firsts[collided] = collided
    return firsts
