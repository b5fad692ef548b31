"""Fold identical rows into one, so that a search meets each of them once."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix


class DistinctRows:
    """The distinct `rows` of a matrix in order of appearance, and where their copies are."""

    def __init__(self, matrix: Matrix) -> None:
        if sp.issparse(matrix):
            keys = (
                matrix.indices[start:stop].tobytes() + matrix.data[start:stop].tobytes()
                for start, stop in pairwise(matrix.indptr.tolist())
            )
        else:
            keys = (row.tobytes() for row in matrix)
        seen: dict[bytes, int] = {}
        self.inverse = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)
        self.counts = np.bincount(self.inverse)
        self._copies = np.argsort(self.inverse, kind="stable")
        self._starts = np.cumsum(self.counts) - self.counts
        self._folded = len(seen) < matrix.shape[0]
        self.rows = matrix[self._copies[self._starts]] if self._folded else matrix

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
