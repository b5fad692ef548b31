"""Rank shortlisted points in float64, and prove that nothing nearer was left out."""

import numpy as np

from hyperloom.neighbors.metrics import Rows
from hyperloom.neighbors.screens import Screen, Shortlist


class Ranking:
    """The `k` nearest points of every query, as far as they are known."""

    def __init__(self, queries: Rows, points: Rows, k: int) -> None:
        self.queries, self.points, self.k = queries, points, k
        self.indices = np.empty((queries.count, k), dtype=np.intp)
        self.gaps = np.empty((queries.count, k))
        self._settled = np.zeros(queries.count, dtype=bool)

    @property
    def pending(self) -> np.ndarray:
        """The queries whose answer is not yet proved."""
        return np.flatnonzero(~self._settled)

    def screen(self, screen: Screen, width: int, rows: np.ndarray, slack: float = 0) -> None:
        shortlist = screen.shortlist(self.queries, rows, min(width, self.points.count))
        self.settle(rows, shortlist, slack)

    def settle(self, rows: np.ndarray, shortlist: Shortlist, slack: float = 0) -> None:
        """Answer the queries `rows` from their shortlists, where those are long enough.

        With `slack`, a point that was left out may be nearer than the k-th by that share.
        """
        order = np.argsort(shortlist.bounds)
        indices = np.take_along_axis(shortlist.indices, order, axis=1)
        bounds = np.take_along_axis(shortlist.bounds, order, axis=1) - self.points.noise
        gaps = np.full(bounds.shape, np.inf)

        def measure(start: int, wanted: np.ndarray) -> None:
            query, place = np.nonzero(wanted)
            pairs = query, start + place
            gaps[pairs] = self.queries.gaps(rows[query], self.points, indices[pairs])

        # The first k set a radius, which spares most of the others.
        measure(0, np.ones((len(rows), self.k), dtype=bool))
        measure(self.k, bounds[:, self.k :] <= gaps[:, : self.k].max(axis=1, keepdims=True))
        self._keep(rows, indices, gaps)
        complete = bounds.shape[1] == self.points.count
        self._settled[rows] = complete | (self.gaps[rows, -1] < bounds[:, -1] * (1 + slack))

    def settle_by_products(self, rows: np.ndarray) -> None:
        """Answer from a product that is exact, at a cost that ties do not raise."""
        gaps = self.queries.gaps_from_products(rows, self.points)
        radii = np.partition(gaps, self.k - 1)[:, self.k - 1]
        indices = np.empty((len(rows), self.k), dtype=np.intp)
        for chosen, row, radius in zip(indices, gaps, radii, strict=True):
            inside, tied = (row < radius).nonzero()[0], (row == radius).nonzero()[0]
            chosen[: len(inside)], chosen[len(inside) :] = inside, tied[: self.k - len(inside)]
        self._keep(rows, indices, np.take_along_axis(gaps, indices, axis=1))
        self._settled[rows] = True

    def _keep(self, rows: np.ndarray, indices: np.ndarray, gaps: np.ndarray) -> None:
        best = np.lexsort((indices, gaps))[:, : self.k]
        self.indices[rows] = np.take_along_axis(indices, best, axis=1)
        self.gaps[rows] = np.take_along_axis(gaps, best, axis=1)
