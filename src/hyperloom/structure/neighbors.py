"""A group of nearest-neighbour hyperedges that new rows can join."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.build.neighbors import gaussian_memberships
from hyperloom.neighbors.approximate import AdaptiveIndex
from hyperloom.neighbors.search import NeighborIndex, Neighbors

_CANDIDATES = 3
"""A new row tries the hyperedges of this many times k rows; those further off rarely reach it."""


@dataclass
class NeighborGroup:
    """Hyperedge j holds row j and its ``k - 1`` nearest rows, in the joined `views`."""

    views: list[str]
    k: int
    metric: str
    radii: np.ndarray
    """The distance from each hyperedge's centre to its furthest member."""
    widths: np.ndarray | None
    """Each centre's mean distance to all rows, for Gaussian memberships."""
    search: str = "exact"

    @classmethod
    def fit(
        cls,
        points: Matrix,
        views: list[str],
        k: int,
        metric: str,
        gaussian: bool,
        device: Any,
        search: str = "auto",
        seconds: float = math.inf,
    ) -> tuple["NeighborGroup", sp.csr_array]:
        """Return the group and its incidence matrix. `AdaptiveIndex` explains the last two."""
        index = AdaptiveIndex(points, metric, device, search, seconds)
        found = index.search(k)
        widths = index.mean_distances() if gaussian else None
        values = None if widths is None else gaussian_memberships(found.distances, widths)
        group = cls(views, k, metric, found.distances[:, -1].copy(), widths, search)
        return group, found.incidence(points.shape[0], values)

    def index(self, points: Matrix) -> NeighborIndex:
        """Return the index for `attach`, which takes mean distances as the fit did."""
        return AdaptiveIndex(points, self.metric, search=self.search)

    def attach(self, index: NeighborIndex, queries: Matrix) -> tuple[sp.csr_array, sp.csr_array]:
        """Return the hyperedges that each new row would be in, and the members of its own."""
        n_nodes = len(self.radii)
        found = index.search(min(_CANDIDATES * self.k, n_nodes), queries)
        nearest = Neighbors(found.indices[:, : self.k - 1], found.distances[:, : self.k - 1])
        # The margin keeps rounding from deciding a tie, which a fitted row wins.
        joins = (found.distances < self.radii[found.indices] * (1 - 1e-6)).astype(float)
        own = None
        if self.widths is not None:
            values = gaussian_memberships(
                found.distances.reshape(-1, 1), self.widths[found.indices.ravel()]
            )
            joins *= values.reshape(joins.shape)
            own = gaussian_memberships(nearest.distances, index.mean_distances(queries))
        joined = found.incidence(n_nodes, joins).T.tocsr()
        joined.eliminate_zeros()
        return joined, nearest.incidence(n_nodes, own).T.tocsr()
