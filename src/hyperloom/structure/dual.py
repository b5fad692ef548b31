"""The two hypergraphs of the dual-view network: the user's, and one built from attributes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom import build
from hyperloom.arrays import Matrix
from hyperloom.errors import InputError
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.structure.extension import Arrival, Extension
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.structure.neighbors import NeighborGroup
from hyperloom.structure.weighing import skill

STRUCTURE, ATTRIBUTES = "structure", "attributes"
_NEIGHBORS, _SHARED = "nearest neighbours", "shared attributes"
_RESIDUAL = 0.5


@dataclass
class SharedAttributes(FittedHypergraph):
    """A hyperedge for each column of the joined `views`: the rows in which it is positive.

    Encoding keeps counts and categories positive, and makes a flag or a number positive where it
    is above its mean. The hyperedges' ids are the columns.
    """

    views: tuple[str, ...] = ()

    @classmethod
    def fit(cls, views: Views, names: list[str]) -> "SharedAttributes":
        found = build.shared_attributes(views.join(names) > 0).group("attributes")
        if not found.n_edges:
            raise InputError(
                "builder='shared' found no attribute that two rows or more, and at most half of "
                "them, have in common. Use builder='knn'."
            )
        hypergraph = found.replace(groups=[Group(_SHARED, 0, found.n_edges)])
        return cls(hypergraph, {}, views=tuple(names))

    @property
    def given_groups(self) -> list[Group]:
        return []

    def attach(
        self, views: Views, matrices: Mapping[str, Matrix], request: Hypergraph | None, n_new: int
    ) -> Arrival:
        present = sp.csr_array(views.join(list(self.views), matrices) > 0, dtype=float)
        return Arrival(present[:, self.hypergraph.edges.astype(np.int64)])

    def state(self) -> dict[str, Any]:
        return super().state() | {"views": list(self.views)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "SharedAttributes":
        return cls(state["hypergraph"], {}, state["residual"], tuple(state["views"]))


def nearest_neighbors(
    views: Views, names: list[str], k: int, metric: str, device: Any, search: str = "auto"
) -> FittedHypergraph:
    """Return a hyperedge for each row of the joined views: itself and its nearest rows."""
    points = views.join(names)
    if metric == "auto":
        metric = "cosine" if sp.issparse(points) else "euclidean"
    group, incidence = NeighborGroup.fit(points, names, k, metric, False, device, search)
    hypergraph = Hypergraph(incidence, groups=[Group(_NEIGHBORS, 0, incidence.shape[1])])
    return FittedHypergraph(hypergraph, {_NEIGHBORS: group})


def feature_residual(views: Mapping[str, FittedHypergraph], labels: np.ndarray, seed: int) -> float:
    """Return the share of its own value that a node should keep at each smoothing.

    A half, unless labels spread much worse over the attributes than over the structure: a node's
    own features are then noise, which the network would learn by heart.
    """
    if len(views) == 1:
        return _RESIDUAL
    structure, attributes = (
        skill(views[name].operator(), labels, np.random.default_rng(seed))
        for name in (STRUCTURE, ATTRIBUTES)
    )
    return min(_RESIDUAL, (attributes / structure) ** 2)


@dataclass
class DualHypergraph:
    """`FittedHypergraph`'s methods for views that stay apart, with one result for each view."""

    views: dict[str, FittedHypergraph]
    residual: float

    def __post_init__(self) -> None:
        for view in self.views.values():
            view.residual = self.residual
        self._first = next(iter(self.views.values()))
        names = [group.name for view in self.views.values() for group in view.hypergraph.groups]
        if len(set(names)) < len(names):
            raise InputError(
                f"A given group of hyperedges is called {names[-1]!r}, like the built one. "
                "Rename it."
            )

    @cached_property
    def hypergraph(self) -> Hypergraph:
        """The groups of all views side by side, the user's first."""
        nodes = self._first.hypergraph.node_ids
        return build.join(
            {
                group.name: view.hypergraph.group(group.name).replace(nodes=nodes)
                for view in self.views.values()
                for group in view.hypergraph.groups
            }
        )

    @property
    def given_groups(self) -> list[Group]:
        return self._first.given_groups

    def group_weights(self, shares: np.ndarray) -> dict[str, float]:
        """Divide each view's share among its groups."""
        return {
            name: float(share * weight)
            for view, share in zip(self.views.values(), shares, strict=True)
            for name, weight in view.group_weights().items()
        }

    def isolated(self) -> np.ndarray:
        return np.all([view.isolated() for view in self.views.values()], axis=0)

    def operator(self) -> list[Operator]:
        return [view.operator() for view in self.views.values()]

    def membership_features(self, arrivals: list[Arrival] | None = None) -> Matrix:
        return self._first.membership_features(arrivals[0] if arrivals else None)

    def attach(
        self, views: Views, matrices: Mapping[str, Matrix], request: Hypergraph | None, n_new: int
    ) -> list[Arrival]:
        return [
            view.attach(views, matrices, request if view.given_groups else None, n_new)
            for view in self.views.values()
        ]

    def extension(self, arrivals: list[Arrival]) -> list[Extension]:
        pairs = zip(self.views.values(), arrivals, strict=True)
        return [view.extension(arrival) for view, arrival in pairs]

    def state(self) -> dict[str, Any]:
        parts = {name: view.state() for name, view in self.views.items()}
        return parts | {"residual": self.residual}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "DualHypergraph":
        views = {
            name: (SharedAttributes if "views" in part else FittedHypergraph).from_state(part)
            for name in (STRUCTURE, ATTRIBUTES)
            if (part := state.get(name))
        }
        return cls(views, state["residual"])
