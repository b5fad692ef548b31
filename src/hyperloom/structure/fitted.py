"""A fitted model's hypergraph, with what it takes to attach new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, unit_rows
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.ops.operator import Operator
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.extension import Arrival, Extension, OwnEdges, extend
from hyperloom.structure.matching import Matcher
from hyperloom.structure.neighbors import NeighborGroup

NOTHING = Group("no hyperedges", 0, 0)
"""The only group of a structure that was neither given nor built."""


@dataclass
class FittedHypergraph:
    """The groups that the user gave, followed by those `built` from features."""

    hypergraph: Hypergraph
    built: dict[str, NeighborGroup]
    residual: float = 0.0

    def __post_init__(self) -> None:
        self._indexes: dict[str, NeighborIndex] = {}

    @property
    def given_groups(self) -> list[Group]:
        return [g for g in self.hypergraph.groups if g.name not in self.built and g != NOTHING]

    def group_weights(self) -> dict[str, float]:
        """Return each group's share of the degree of a node that takes part in all of them."""
        groups = self.hypergraph.groups
        degrees = (
            [typical_degree(self.hypergraph, group) for group in groups] if groups[1:] else [1.0]
        )
        return {
            group.name: d / (sum(degrees) or 1) for group, d in zip(groups, degrees, strict=True)
        }

    def isolated(self) -> np.ndarray:
        """Return a mask of the nodes that are in no hyperedge."""
        return self.hypergraph.node_degrees == 0

    def own_share(self) -> np.ndarray:
        """Return how much of its own value each node keeps: all of it, if it is isolated."""
        return np.where(self.isolated(), 1.0, self.residual)

    def operator(self) -> Operator:
        return smoothing_operator(self.hypergraph, self.own_share())

    def membership_features(self, arrival: Arrival | None = None) -> Matrix:
        """Return the features of nodes that have none: the hyperedges that they are in."""
        return unit_rows(self.hypergraph.incidence() if arrival is None else arrival.memberships)

    def attach(
        self, views: Views, matrices: Mapping[str, Matrix], request: Hypergraph | None, n_new: int
    ) -> Arrival:
        """Return the hyperedges of new rows, from their memberships and from their features."""
        given = self._matcher.memberships(request, n_new)
        parts, own_edges = [], []
        for group in self.hypergraph.groups:
            if group.name in self.built:
                built = self.built[group.name]
                if group.name not in self._indexes:
                    self._indexes[group.name] = built.index(views.join(built.views))
                joined, members = built.attach(
                    self._indexes[group.name], views.join(built.views, matrices)
                )
                own_edges.append(OwnEdges(members, np.ones(n_new), self._mean_weights[group.name]))
            else:
                joined = given[:, group.span]
                if group.graph:
                    # As in `build.neighborhoods`, the centre takes the weight of its heaviest link.
                    center = joined.max(axis=1).toarray().ravel()
                    center[center == 0] = 1
                    own_edges.append(OwnEdges(joined, center, self._mean_weights[group.name]))
            parts.append(joined)
        return Arrival(sp.hstack(parts, format="csr"), own_edges)

    def extension(self, arrival: Arrival) -> Extension:
        return extend(self.hypergraph, arrival, self.residual)

    def state(self) -> dict[str, Any]:
        built = {name: vars(group) for name, group in self.built.items()}
        return {"hypergraph": self.hypergraph, "built": built, "residual": self.residual}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "FittedHypergraph":
        built = {name: NeighborGroup(**group) for name, group in state["built"].items()}
        return cls(state["hypergraph"], built, state["residual"])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.hypergraph, self.given_groups)

    @cached_property
    def _mean_weights(self) -> dict[str, float]:
        weights = self.hypergraph.edge_weights
        return {
            g.name: float(weights[g.span].mean())
            for g in self.hypergraph.groups
            if g.stop > g.start
        }


def typical_degree(hypergraph: Hypergraph, group: Group) -> float:
    """Return the mean degree that one group gives to the nodes that it holds."""
    degrees = hypergraph.incidence()[:, group.span] @ hypergraph.edge_weights[group.span]
    return float(degrees.sum() / max(1, np.count_nonzero(degrees)))
