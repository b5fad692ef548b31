"""Exact nearest neighbours.

A screen shortlists each query's candidates by a lower bound, and float64 ranks them. A query is
settled once its k-th gap lies below the bound of every point that was left out. The others go round
again with a longer list, so the answer never depends on the screen.
"""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense
from hyperloom.checks import check_choice, check_count
from hyperloom.errors import InputError, counted
from hyperloom.neighbors.duplicates import DistinctRows
from hyperloom.neighbors.metrics import METRICS, Rows
from hyperloom.neighbors.ranking import Ranking
from hyperloom.neighbors.screens import ProductScreen, Screen, TorchScreen, TreeScreen
from hyperloom.neighbors.sweep import Sweep
from hyperloom.parallel import cut, in_parallel, spans

if TYPE_CHECKING:
    from hyperloom.neighbors.tiles import TileScreen

PAIR_COST = 160
"""What selection costs for each pair of rows, in multiplications."""

LARGE_SEARCH = 2**34
"""The multiplications above which a search repays loading Numba."""

MANY_POINTS, FEW_QUERIES = 2**16, 64
"""Among more points than this, so few queries do not repay preparing them all."""


class Neighbors(NamedTuple):
    """Each query's neighbours, nearest first, as arrays of shape ``(n_queries, k)``."""

    indices: np.ndarray
    distances: np.ndarray

    def incidence(self, n_points: int, memberships: np.ndarray | None = None) -> sp.csr_array:
        """Return the ``(n_points, n_queries)`` matrix whose column j holds query j's neighbours.

        `memberships` has the shape of `indices`, and is all ones by default.
        """
        return self._unsorted(n_points, memberships).T.tocsr()

    def by_query(self, n_points: int, memberships: np.ndarray | None = None) -> sp.csr_array:
        """Return the transpose of `incidence`, in a time that does not grow with `n_points`."""
        return self._unsorted(n_points, memberships).sorted_indices()

    def _unsorted(self, n_points: int, memberships: np.ndarray | None) -> sp.csr_array:
        n_queries, k = self.indices.shape
        values = np.ones(n_queries * k) if memberships is None else memberships.ravel()
        rows = (values, self.indices.ravel(), np.arange(n_queries + 1) * k)
        return sp.csr_array(rows, shape=(n_queries, n_points))


class NeighborIndex:
    """Points prepared for exact search. What a search sets up is kept for the next.

    Parameters
    ----------
    points : array or CSR matrix of shape (n_points, n_features)
        As `hyperloom.arrays.as_matrix` returns it. It may be shared, so it must not change.
    metric : {"euclidean", "cosine"}
        The cosine distance is ``1 - cos``, and 1 between a zero row and any other.
    device : str or torch.device
        Where dense points are screened. "auto" is the CPU, whose search is the tuned one.

    Examples
    --------
    >>> index = NeighborIndex(np.array([[0.0], [1.0], [10.0]]))
    >>> index.search(2, np.array([[8.0]])).indices.tolist()
    [[2, 1]]
    """

    def __init__(self, points: Matrix, metric: str = "euclidean", device: Any = "cpu") -> None:
        check_choice(metric, "metric", *METRICS)
        self.metric, self.device = metric, "cpu" if device == "auto" else device
        self.n_points, self.n_features = points.shape
        self._matrix = points

    def search(self, k: int, queries: Matrix | None = None) -> Neighbors:
        """Return each query's `k` nearest points, with ties going to the lower row.

        Without `queries` the points are the queries, and each is its own first neighbour.
        """
        check_count(k, "k", self.n_points)
        if queries is None:
            return _own_row_first(self._search(k, self._distinct, self._points))
        found = Neighbors(*(np.empty((queries.shape[0], k), kind) for kind in (np.intp, float)))
        batches, answer = self._batches(queries), self._search_batch
        if self.n_points > MANY_POINTS and queries.shape[0] <= FEW_QUERIES:
            batches, answer = spans(queries.shape[0], 8), self._search_few
        for span in batches:
            found.indices[span], found.distances[span] = answer(k, queries[span])
        return found

    def mean_distances(self, queries: Matrix | None = None) -> np.ndarray:
        """Return the mean distance from each query, or each point, to all the points."""
        if queries is None:
            return self._mean_distances(self._distinct, self._points)
        means = np.empty(queries.shape[0])
        for span in self._batches(queries):
            means[span] = self._mean_distances(*self._prepared(queries[span]))
        return means

    def _prepared(self, matrix: Matrix) -> tuple[DistinctRows, Rows]:
        matrix = sp.csr_array(matrix) if self._sparse else np.ascontiguousarray(dense(matrix))
        distinct = DistinctRows(matrix)
        return distinct, METRICS[self.metric](distinct.rows)

    def _batches(self, queries: Matrix) -> list[slice]:
        if queries.shape[1] != self.n_features:
            raise InputError(
                f"The queries have {counted(queries.shape[1], 'feature')}, but the points have "
                f"{self.n_features}. Give both the same columns."
            )
        # Sparse queries take the form of dense points a batch at a time.
        return spans(queries.shape[0], 2**16 if self._sparse else 2**25 // self.n_features)

    def _search_few(self, k: int, queries: Matrix) -> Neighbors:
        rows = self._sweep.candidates(queries, k)
        if len(rows) > self.n_points // 2:
            return self._search_batch(k, queries)
        narrowed = NeighborIndex(self._matrix[rows], self.metric)
        # The same form adds up a gap in the same order, so the answer is that of any other route.
        narrowed._sparse = self._sparse
        indices, distances = narrowed._search_batch(k, queries)
        return Neighbors(rows[indices], distances)

    def _search_batch(self, k: int, queries: Matrix) -> Neighbors:
        return self._search(k, *self._prepared(queries))

    def _search(self, k: int, distinct: DistinctRows, queries: Rows) -> Neighbors:
        ranking = Ranking(queries, self._points, min(k, self._points.count))
        self._settle(ranking)
        indices, gaps = self._distinct.unfold(ranking.indices, ranking.gaps, k)
        return Neighbors(indices[distinct.inverse], queries.distances(gaps)[distinct.inverse])

    def _settle(self, ranking: Ranking) -> None:
        points, queries = self._points, ranking.queries
        work = len(ranking.pending) * points.count * (self.n_features + PAIR_COST)
        if self._on_cpu and not self._sparse and work > LARGE_SEARCH:
            self._settle_most(ranking)
        if self._on_cpu and len(ranking.pending) and queries.has_exact_products(points):
            in_parallel(ranking.settle_by_products, self._blocks(ranking.pending))
        width = ranking.k + 4
        while len(pending := ranking.pending):
            in_parallel(partial(ranking.screen, self._product, width), self._blocks(pending))
            width *= 8

    def _settle_most(self, ranking: Ranking) -> None:
        """Use a screen that takes time to load, and may leave the queries with many near ties."""
        width, count = ranking.k * 5 // 4 + 8, self._points.count
        if 8 * width >= count:
            return
        blocks = cut(ranking.pending, max(2**13 // width, 128))
        screen: Screen
        # A tree prunes well only while the points far outnumber the corners of their box.
        if count > 4 ** (self.n_features + 1):
            screen = self._tree
            in_parallel(partial(ranking.screen, screen, ranking.k + 1), blocks)
        elif ranking.queries is self._points and 2 * len(ranking.pending) > count:
            screen, shortlist = self._tiles, self._tiles.shortlist_own(width)
            in_parallel(lambda rows: ranking.settle(rows, shortlist(rows)), blocks)
        else:
            screen = self._tiles
            in_parallel(partial(ranking.screen, screen, width), blocks)
        in_parallel(partial(ranking.screen, screen, 8 * width), cut(ranking.pending, 128))

    def _mean_distances(self, distinct: DistinctRows, queries: Rows) -> np.ndarray:
        screen, totals = self._product, np.empty(queries.count)

        def add_up(rows: np.ndarray) -> None:
            totals[rows] = screen.distances(queries, rows) @ self._distinct.counts

        in_parallel(add_up, self._blocks(np.arange(queries.count)))
        return totals[distinct.inverse] / self.n_points

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """Cut `rows` so that a block's gaps to all the points stay small."""
        return cut(rows, int(np.clip(2**21 // self._points.count, 16, 128)))

    @property
    def _on_cpu(self) -> bool:
        return self._sparse or str(self.device).partition(":")[0] == "cpu"

    @cached_property
    def _n_filled(self) -> int:
        if sp.issparse(self._matrix):
            return int(np.count_nonzero(self._matrix.data))
        return int(np.count_nonzero(self._matrix))

    @cached_property
    def _sparse(self) -> bool:
        """Whether the points are cheaper to search as a sparse matrix."""
        return self.n_features > 256 and self._n_filled < 0.05 * self.n_points * self.n_features

    @cached_property
    def _folded(self) -> tuple[DistinctRows, Rows]:
        return self._prepared(self._matrix)

    @property
    def _distinct(self) -> DistinctRows:
        return self._folded[0]

    @property
    def _points(self) -> Rows:
        return self._folded[1]

    @cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self._matrix, self.metric)

    @cached_property
    def _product(self) -> ProductScreen:
        if self._on_cpu:
            return ProductScreen(self._points)
        return TorchScreen(self._points, self.device)

    @cached_property
    def _tree(self) -> TreeScreen:
        return TreeScreen(self._points)

    @cached_property
    def _tiles(self) -> "TileScreen":
        from hyperloom.neighbors.tiles import TileScreen

        return TileScreen(self._points)


def _own_row_first(found: Neighbors) -> Neighbors:
    indices, distances = found
    rows = np.flatnonzero(indices[:, 0] != np.arange(len(indices)))
    # A row that its ties pushed off its own list takes the place of the last.
    leaving = indices[rows] == rows[:, None]
    leaving[:, -1] |= ~leaving.any(axis=1)
    for values in found:
        values[rows, 1:] = values[rows][~leaving].reshape(len(rows), indices.shape[1] - 1)
    indices[rows, 0], distances[:, 0] = rows, 0
    return found
