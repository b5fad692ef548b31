"""Narrow many points down for a few queries, by one product over the points as they are stored."""

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense, reciprocal


class Sweep:
    """Points that need no copy and no index, so that the first query is as cheap as any."""

    def __init__(self, points: Matrix, metric: str) -> None:
        self._points, self._cosine = points, metric == "cosine"
        self._squares = _squares(points)
        self._limits = np.finfo(points.dtype)
        self._terms = np.diff(points.indptr).max() if sp.issparse(points) else points.shape[1]

    def candidates(self, queries: Matrix, k: int) -> np.ndarray:
        """Return rows, in order, among which are each query's `k` nearest and all their ties."""
        wanted = np.zeros(len(self._squares), dtype=bool)
        with np.errstate(all="ignore"):
            vectors = dense(queries).astype(self._points.dtype)
            products = (self._points @ vectors.T).T
            terms = int(max(self._terms, np.count_nonzero(vectors, axis=1).max()))
            for row, square in zip(products, _squares(vectors), strict=True):
                gaps, errors = self._gaps(row, square, terms)
                radius = np.partition(gaps + errors, k - 1)[k - 1]
                # Written so that a NaN, from an overflow, rules nothing out.
                wanted |= ~(gaps - errors > radius)
        return np.flatnonzero(wanted)

    def _gaps(
        self, products: np.ndarray, square: float, terms: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a query's gaps to all points, and the most that rounding has moved each."""
        rounding = 4 * (terms + 8) * self._limits.eps
        underflow = self._limits.tiny / self._limits.eps
        sums = self._squares + square
        if not self._cosine:
            return sums - 2 * products, rounding * (sums + underflow)
        cosines = products * reciprocal(np.sqrt(self._squares) * np.sqrt(square))
        in_range = (np.minimum(self._squares, square) > underflow) & np.isfinite(sums)
        return 2 - 2 * cosines, np.where(in_range, 2 * rounding, np.inf)


def _squares(matrix: Matrix) -> np.ndarray:
    with np.errstate(all="ignore"):
        if sp.issparse(matrix):
            return matrix.power(2) @ np.ones(matrix.shape[1], matrix.dtype)
        return np.einsum("ij,ij->i", matrix, matrix)
