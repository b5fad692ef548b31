"""The ordinary graph of the GCN baseline: the user's links, and probability graphs of the views."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense, rescaled, unit_rows
from hyperloom.build.probability import link_weights, probability_bandwidth, probability_graph
from hyperloom.errors import InputError
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.ops.operator import Operator
from hyperloom.structure.extension import Arrival, Extension
from hyperloom.structure.matching import Matcher


@dataclass
class FittedGraph:
    """The mean of adjacency matrices with loops, behind the methods of `FittedHypergraph`."""

    hypergraph: Hypergraph
    """The user's graphs, as neighbourhoods; without hyperedges if there are none."""
    adjacency: Matrix
    bandwidths: dict[str, float]
    """One for each view that gives a probability graph."""
    top_k: int | None

    def __post_init__(self) -> None:
        self.given_groups: list[Group] = [group for group in self.hypergraph.groups if group.graph]
        self._matcher = Matcher(self.hypergraph, self.given_groups)
        self._scale = self.adjacency.sum(axis=1, dtype=float) ** -0.5
        self._indexes: dict[str, NeighborIndex] = {}

    @classmethod
    def fit(
        cls,
        views: Views,
        names: list[str],
        given: Hypergraph | None,
        top_k: int | None,
        scale: str,
        search: str = "auto",
    ) -> "FittedGraph":
        if given is not None and not all(group.graph for group in given.groups):
            raise InputError(
                "gcn learns on an ordinary graph, not on hyperedges. Give it --edges, or "
                "build.neighborhoods(adjacency) in Python, or use the model hgnn."
            )
        if given is None and not names:
            raise InputError("gcn needs --edges, or features to build a graph from.")
        bandwidths = {
            name: probability_bandwidth(views.matrices[name], scale, search) for name in names
        }
        graphs = [
            probability_graph(
                views.matrices[name], top_k=top_k, bandwidth=width, search=search
            ).astype(np.float32)
            for name, width in bandwidths.items()
        ]
        if given is None:
            given = Hypergraph(sp.csr_array((graphs[0].shape[0], 0)))
        else:
            graphs += [given.incidence()[:, group.span] for group in given.groups]
        return cls(given, reduce(add, graphs) / len(graphs), bandwidths, top_k)

    def group_weights(self) -> dict[str, float]:
        names = [*(group.name for group in self.given_groups), *self.bandwidths]
        return dict.fromkeys(names, 1 / len(names))

    def isolated(self) -> np.ndarray:
        return (self.adjacency > 0).sum(axis=1) <= 1

    def operator(self) -> Operator:
        """Return ``D^-1/2 A D^-1/2`` (Kipf and Welling, 2017)."""
        if sp.issparse(self.adjacency):
            return Operator([rescaled(self.adjacency, self._scale, self._scale)])
        scale = self._scale.astype(np.float32)
        return Operator([self.adjacency * scale * scale[:, None]])

    def membership_features(self, arrival: Arrival | None = None) -> Matrix:
        return unit_rows(sp.csr_array(self.adjacency) if arrival is None else arrival.memberships)

    def attach(
        self, views: Views, matrices: Mapping[str, Matrix], request: Hypergraph | None, n_new: int
    ) -> Arrival:
        """Return the new rows' links to fitted nodes."""
        given, n_nodes = self._matcher.memberships(request, n_new), self.hypergraph.n_nodes
        links = [given[:, group.span] for group in self.given_groups]
        for name, bandwidth in self.bandwidths.items():
            if name not in self._indexes:
                self._indexes[name] = NeighborIndex(views.matrices[name])
            count = n_nodes if self.top_k is None else max(1, self.top_k - 1)
            found = self._indexes[name].search(count, matrices[name])
            links.append(
                found.incidence(n_nodes, link_weights(found.distances, bandwidth)).T.tocsr()
            )
        return Arrival(reduce(add, links) / len(links))

    def extension(self, arrival: Arrival) -> Extension:
        links = arrival.memberships
        loop = np.maximum(1, dense(links.max(axis=1)).ravel())
        degrees = links.sum(axis=1) + loop
        return Extension(Operator([rescaled(links, degrees**-0.5, self._scale)]), loop / degrees)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "FittedGraph":
        return cls(**state)
