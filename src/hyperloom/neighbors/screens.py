"""Shortlist each query's neighbours by a cheap lower bound on the gap."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from hyperloom.arrays import dense
from hyperloom.neighbors.metrics import Rows

_FILLED = 1 / 6
"""A column that more of the rows fill than this is faster to multiply as a dense one."""


class Shortlist(NamedTuple):
    """For each query, the points with the least lower bounds, in any order."""

    indices: np.ndarray
    bounds: np.ndarray


class Screen(Protocol):
    def shortlist(self, queries: Rows, rows: np.ndarray, width: int) -> Shortlist:
        """Return `width` points for each of `rows`. No other point is nearer than their bounds."""


class TreeScreen:
    """Bounds from a k-d tree, for few features."""

    def __init__(self, points: Rows) -> None:
        from scipy.spatial import KDTree

        self._origin = points.origin
        self._tree = KDTree(points.coordinates(slice(None), self._origin)[0])

    def shortlist(self, queries: Rows, rows: np.ndarray, width: int) -> Shortlist:
        vectors, squares = queries.coordinates(rows, self._origin)
        distances, indices = self._tree.query(vectors, width)
        gaps = np.square(distances)
        # A point's square is at most twice the sum of the gap and the query's square.
        return Shortlist(indices, gaps - 3 * queries.rounding * (gaps + squares[:, None]))


class ProductScreen:
    """Bounds from a float64 matrix product, in NumPy or SciPy."""

    def __init__(self, points: Rows) -> None:
        self._points = points
        vectors, self._squares = points.coordinates(slice(None), points.origin)
        self._transposed: Any = _Mixed(vectors) if points.sparse else vectors.T

    def gaps(self, queries: Rows, rows: slice | np.ndarray, slack: float = 0) -> Any:
        """Estimate the gaps from `rows` to every point, less `slack` times the two squares."""
        vectors, squares = queries.coordinates(rows, self._points.origin)
        return self._expand(-2 * vectors, squares * (1 - slack), self._squares * (1 - slack))

    def distances(self, queries: Rows, rows: slice | np.ndarray) -> np.ndarray:
        """Estimate the distances from `rows` to every point."""
        return queries.distances(self._to_numpy(self.gaps(queries, rows)).clip(min=0))

    def shortlist(self, queries: Rows, rows: np.ndarray, width: int) -> Shortlist:
        indices, bounds = self._smallest(self.gaps(queries, rows, queries.rounding), width)
        return Shortlist(self._to_numpy(indices), self._to_numpy(bounds))

    def _expand(self, vectors: Any, query_squares: Any, point_squares: Any) -> Any:
        gaps = (
            self._transposed.times(vectors) if self._points.sparse else vectors @ self._transposed
        )
        gaps += point_squares
        gaps += query_squares[:, None]
        return gaps

    def _smallest(self, bounds: Any, width: int) -> tuple[Any, Any]:
        indices = np.argpartition(bounds, width - 1)[:, :width]
        return indices, np.take_along_axis(bounds, indices, axis=1)

    def _to_numpy(self, values: Any) -> np.ndarray:
        return values


class _Mixed:
    """Sparse rows whose well-filled columns, such as an embedding beside words, go through BLAS."""

    def __init__(self, rows: Any) -> None:
        filled = np.bincount(rows.indices, minlength=rows.shape[1]) > _FILLED * rows.shape[0]
        self._filled, self._others = np.flatnonzero(filled), np.flatnonzero(~filled)
        self._dense = rows[:, self._filled].toarray().T
        self._sparse = rows[:, self._others].T.tocsr()

    def times(self, queries: Any) -> np.ndarray:
        """Return the product of each query with each row."""
        products = dense(queries[:, self._others] @ self._sparse)
        if len(self._filled):
            products += dense(queries[:, self._filled]) @ self._dense
        return products


class TorchScreen(ProductScreen):
    """The same product on a torch device. Neither TF32 nor autocast touches float64."""

    def __init__(self, points: Rows, device: Any) -> None:
        import torch

        super().__init__(points)
        self._transposed = torch.as_tensor(self._transposed, device=device)

    def _expand(self, *operands: Any) -> Any:
        return super()._expand(*map(self._transposed.new_tensor, operands))

    def _smallest(self, bounds: Any, width: int) -> tuple[Any, Any]:
        bounds, indices = bounds.topk(width, largest=False, sorted=False)
        return indices, bounds

    def _to_numpy(self, values: Any) -> np.ndarray:
        return values.cpu().numpy()
