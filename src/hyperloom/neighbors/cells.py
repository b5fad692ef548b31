"""An inverted file: k-means divides the points into cells, and a query reads only the nearest.

The cells are read by the exact search's 16-bit screen, which cannot be misled by rounding.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.neighbors.lloyd import lloyd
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
        start = sample[rng.choice(len(sample), n_cells, replace=False)]
        with _one_thread():
            centres = lloyd(torch.from_numpy(sample), torch.from_numpy(start), _STEPS, centred=True)
        self._centres, self._squares = centres.numpy(), centres.square().sum(dim=1).numpy()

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
        cells = self._scores(queries, np.arange(queries.count)).argsort()
        return self._sizes[cells].mean(axis=0).cumsum() / self._sizes.sum()

    def _nearest_cells(self, source: Rows, rows: np.ndarray, count: int) -> np.ndarray:
        """Return each row's `count` nearest cells, in any order."""
        nearest = np.empty((len(rows), count), dtype=np.intp)
        # NumPy selects twice as fast as torch, in blocks that stay in the cache.
        for span in spans(len(rows), 2**18 // max(self._centres.shape)):
            scores = self._scores(source, rows[span])
            if count == 1:
                nearest[span, 0] = scores.argmin(axis=1)
            else:
                nearest[span] = np.argpartition(scores, count - 1)[:, :count]
        return nearest

    def _scores(self, source: Rows, rows: np.ndarray) -> np.ndarray:
        """Return the squared distances to the centres, less each row's own square."""
        scores = -2 * self._vectors(source, rows) @ self._centres.T
        return np.add(scores, self._squares, out=scores)

    def _vectors(self, source: Rows, rows: np.ndarray) -> np.ndarray:
        """Return coordinates whose squares fit in float32."""
        vectors = source.coordinates(rows, self._origin)[0]
        limit = 1e12 * self._unit
        return (vectors.clip(-limit, limit, out=vectors) / self._unit).astype(np.float32)


def _spans(source: Rows, count: int) -> list[slice]:
    return spans(count, 2**18 // source.n_features)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep torch's rounding the same for any thread count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
