"""An inverted file: faiss divides the points into cells, and a query reads only the nearest cells.

The cells are read by the exact search's 16-bit screen, which is several times as fast as faiss's
own scan and cannot be misled by rounding.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np
import scipy.sparse as sp

from hyperloom.neighbors.metrics import Rows
from hyperloom.neighbors.screens import Shortlist
from hyperloom.neighbors.simd import LANES
from hyperloom.neighbors.tiles import TileScreen
from hyperloom.parallel import in_parallel, spans

_ROWS_A_CENTRE, _STEPS = 48, 8
"""What k-means learns from, and for how long."""


class CellScreen:
    """Bounds that hold only among the points in a query's `n_probes` nearest cells."""

    def __init__(self, points: Rows, n_cells: int) -> None:
        self.n_probes = 1
        self._origin = points.origin
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(points.count)[: _ROWS_A_CENTRE * n_cells])
        self._unit = abs(points.coordinates(rows[::_ROWS_A_CENTRE], self._origin)[0]).max() or 1.0
        sample = np.vstack(
            [self._vectors(points, rows[span]) for span in _spans(points, len(rows))]
        )
        kmeans = faiss.Kmeans(points.n_features, n_cells, niter=_STEPS, min_points_per_centroid=1)
        with _one_thread():
            kmeans.train(sample)
        self._centres = kmeans.index

        cells = np.empty(points.count, dtype=np.intp)

        def assign(span: slice) -> None:
            cells[span] = self._nearest_cells(points, np.arange(span.start, span.stop), 1)[:, 0]

        in_parallel(assign, _spans(points, points.count))
        self._sizes = np.bincount(cells, minlength=n_cells)
        self.order = np.argsort(cells, kind="stable")
        """The points, cell by cell. Queries in this order share most of their cells."""
        padding = -self._sizes % LANES
        self._starts = np.cumsum([0, *(self._sizes + padding)])
        padded = np.insert(self.order, np.repeat(self._sizes.cumsum(), padding), -1)
        self.tiles = TileScreen(points, padded)

    def shortlist(self, queries: Rows, rows: np.ndarray, width: int) -> Shortlist:
        cells = self._nearest_cells(queries, rows, self.n_probes)
        entries = np.ones(cells.size, bool), cells.ravel(), np.arange(len(rows) + 1) * self.n_probes
        visits = sp.csr_array(entries, shape=(len(rows), len(self._sizes))).tocsc()
        return self.tiles.shortlist_bands(queries, rows, width, self._starts, visits)

    def shares_read(self, queries: Rows) -> np.ndarray:
        """Return the share of the points that a usual query meets with 1, 2, 3, ... probes."""
        cells = self._nearest_cells(queries, np.arange(queries.count), len(self._sizes))
        return self._sizes[cells].mean(axis=0).cumsum() / self._sizes.sum()

    def _nearest_cells(self, source: Rows, rows: np.ndarray, count: int) -> np.ndarray:
        blocks = (self._vectors(source, rows[span]) for span in _spans(source, len(rows)))
        with _one_thread():
            return np.vstack([self._centres.search(block, count)[1] for block in blocks])

    def _vectors(self, source: Rows, rows: np.ndarray) -> np.ndarray:
        """Return coordinates whose squares fit in float32."""
        vectors = source.coordinates(rows, self._origin)[0]
        limit = 1e12 * self._unit
        return (vectors.clip(-limit, limit, out=vectors) / self._unit).astype(np.float32)


def _spans(source: Rows, count: int) -> list[slice]:
    return spans(count, 2**18 // source.n_features)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep faiss's rounding the same for any thread count. The setting is this thread's own."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
