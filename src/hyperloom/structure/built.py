"""Groups of hyperedges that are built from features, and that new rows join by theirs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import scipy.sparse as sp

from hyperloom import build
from hyperloom.arrays import Matrix
from hyperloom.build.neighbors import gaussian_memberships
from hyperloom.errors import InputError
from hyperloom.features import Views
from hyperloom.io.tree import fields_of
from hyperloom.neighbors.approximate import AdaptiveIndex
from hyperloom.neighbors.search import Neighbors
from hyperloom.structure.interface import Origin

_CANDIDATES = 3
"""A new row tries the hyperedges of this many times k rows; those further off rarely reach it."""


class BuiltGroup(Protocol):
    kind: ClassVar[str]

    def attach(
        self, views: Views, new: Mapping[str, Matrix]
    ) -> tuple[sp.csr_array, sp.csr_array | None]:
        """Return new rows' memberships, and the members of their own hyperedges if they get any."""

    def rebuilt(self, views: Views) -> tuple["BuiltGroup", sp.csr_array]:
        """Return the same kind of group among other rows, and its incidence matrix."""

    def origin(self, name: str, edge: int) -> Origin: ...

    def state(self) -> dict[str, Any]:
        """Return the keywords of the constructor."""


class Search(NamedTuple):
    """How nearest neighbours are found. `AdaptiveIndex` explains the last three."""

    k: int
    metric: str
    gaussian: bool = False
    device: Any = "auto"
    mode: str = "auto"
    seconds: float = math.inf


@dataclass(frozen=True, eq=False)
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

    kind: ClassVar[str] = "neighbors"

    @classmethod
    def fit(cls, points: Matrix, views: list[str], search: Search) -> tuple[Self, sp.csr_array]:
        """Return the group and its incidence matrix."""
        k, metric, gaussian, device, mode, seconds = search
        index = AdaptiveIndex(points, metric, device, mode, seconds)
        found = index.search(k)
        widths = index.mean_distances() if gaussian else None
        values = None if widths is None else gaussian_memberships(found.distances, widths)
        group = cls(views, k, metric, found.distances[:, -1].copy(), widths, mode)
        return group, found.incidence(points.shape[0], values)

    def attach(self, views: Views, new: Mapping[str, Matrix]) -> tuple[sp.csr_array, sp.csr_array]:
        if not self._index:
            points = views.join(self.views)
            self._index.append(AdaptiveIndex(points, self.metric, search=self.search))
        (index,), queries, n_nodes = self._index, views.join(self.views, new), len(self.radii)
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
        joined = found.by_query(n_nodes, joins)
        joined.eliminate_zeros()
        return joined, nearest.by_query(n_nodes, own)

    def rebuilt(self, views: Views) -> tuple[Self, sp.csr_array]:
        points, k = views.join(self.views), self.k
        if (n_rows := points.shape[0]) < len(self.radii):
            # Among few rows, a hyperedge of the fitted size would cover too many of them.
            k = min(k, n_rows, max(2, n_rows // 10))
        search = Search(k, self.metric, self.widths is not None, mode=self.search)
        return self.fit(points, self.views, search)

    def origin(self, name: str, edge: int) -> Origin:
        return Origin("neighbors", name, edge)

    def state(self) -> dict[str, Any]:
        return fields_of(self)

    @cached_property
    def _index(self) -> list[AdaptiveIndex]:
        """Holds the index of the fitted rows, from the first request on."""
        return []


@dataclass(frozen=True, eq=False)
class AttributeGroup:
    """A hyperedge for some `columns` of the joined `views`: the rows in which each is positive.

    Encoding keeps counts and categories positive, and makes a flag or a number positive where it
    is above its mean.
    """

    views: list[str]
    columns: np.ndarray

    kind: ClassVar[str] = "attributes"

    @classmethod
    def fit(cls, points: Matrix, views: list[str]) -> tuple[Self, sp.csr_array]:
        """Return the group and its incidence matrix."""
        found = build.shared_attributes(points > 0).group("attributes")
        if not found.n_edges:
            raise InputError(
                "builder='shared' found no attribute that two rows or more, and at most half of "
                "them, have in common. Use builder='knn'."
            )
        return cls(views, found.edges.astype(np.int64)), found.incidence()

    def attach(self, views: Views, new: Mapping[str, Matrix]) -> tuple[sp.csr_array, None]:
        return sp.csr_array(views.join(self.views, new)[:, self.columns] > 0, dtype=float), None

    def rebuilt(self, views: Views) -> tuple[Self, sp.csr_array]:
        return self, self.attach(views, views.matrices)[0]

    def origin(self, name: str, edge: int) -> Origin:
        return Origin("attribute", name, self.columns[edge], tuple(self.views))

    def state(self) -> dict[str, Any]:
        return fields_of(self)


BUILT_GROUPS: dict[str, Any] = {group.kind: group for group in (NeighborGroup, AttributeGroup)}
