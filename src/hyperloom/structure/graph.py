"""The ordinary graph of the GCN baseline: the user's links, and probability graphs of the views."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense, rescaled, unit_rows
from hyperloom.build.probability import link_weights, probability_bandwidth, probability_graph
from hyperloom.errors import InputError
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.io.tree import fields_of
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.ops.operator import Operator
from hyperloom.structure.extension import Attachment, Extension
from hyperloom.structure.interface import Local, NewRows, Origin
from hyperloom.structure.surroundings import Links, Surroundings


@dataclass(frozen=True, eq=False)
class FittedGraph:
    """The mean of adjacency matrices with loops. Each link counts as a hyperedge."""

    hypergraph: Hypergraph
    """The user's graphs, as neighbourhoods; without hyperedges if there are none."""
    adjacency: Matrix
    bandwidths: dict[str, float]
    """One for each view that gives a probability graph."""
    top_k: int | None

    kind: ClassVar[str] = "graph"
    has_hyperedges: ClassVar[bool] = True
    residual: ClassVar[float] = 0.0

    @classmethod
    def fit(
        cls,
        views: Views,
        names: list[str],
        given: Hypergraph | None,
        top_k: int | None,
        scale: str,
        search: str = "auto",
    ) -> Self:
        if given is None and not names:
            raise InputError("gcn needs --edges, or features to build a graph from.")
        bandwidths = {
            name: probability_bandwidth(views.matrices[name], scale, search) for name in names
        }
        return cls._of(views, bandwidths, given, top_k, search)

    @classmethod
    def _of(
        cls,
        views: Views,
        bandwidths: dict[str, float],
        given: Hypergraph | None,
        top_k: int | None,
        search: str,
    ) -> Self:
        if given is not None and not all(group.graph for group in given.groups):
            raise InputError(
                "gcn learns on an ordinary graph, not on hyperedges. Give it --edges, or "
                "build.neighborhoods(adjacency) in Python, or use the model hgnn."
            )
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

    @property
    def given_groups(self) -> list[Group]:
        return [group for group in self.hypergraph.groups if group.graph]

    def with_residual(self, residual: float) -> Self:
        return self

    def group_weights(self, view_shares: np.ndarray | None = None) -> dict[str, float]:
        names = [*(group.name for group in self.given_groups), *self.bandwidths]
        return dict.fromkeys(names, 1 / len(names))

    def isolated(self) -> np.ndarray:
        return (self.adjacency > 0).sum(axis=1) <= 1

    @cached_property
    def operator(self) -> Operator:
        """``D^-1/2 A D^-1/2`` (Kipf and Welling, 2017)."""
        if sp.issparse(self.adjacency):
            return Operator([rescaled(self.adjacency, self._scale, self._scale)])
        scale = self._scale.astype(np.float32)
        return Operator([self.adjacency * scale * scale[:, None]])

    def membership_features(self, attachment: Attachment | None = None) -> Matrix:
        return unit_rows(
            sp.csr_array(self.adjacency) if attachment is None else attachment.memberships
        )

    def attach(self, new: NewRows, views: Views) -> Attachment:
        """Return the new rows' links to fitted nodes."""
        links, n_nodes = list(new.memberships.values()), self.hypergraph.n_nodes
        for name, bandwidth in self.bandwidths.items():
            if name not in self._indexes:
                self._indexes[name] = NeighborIndex(views.matrices[name])
            count = n_nodes if self.top_k is None else max(1, self.top_k - 1)
            found = self._indexes[name].search(count, new.matrices[name])
            links.append(found.by_query(n_nodes, link_weights(found.distances, bandwidth)))
        return Attachment(reduce(add, links) / len(links))

    def extension(self, attachment: Attachment) -> Extension:
        links = attachment.memberships
        loop = np.maximum(1, dense(links.max(axis=1)).ravel())
        degrees = links.sum(axis=1) + loop
        return Extension(Operator([rescaled(links, degrees**-0.5, self._scale)]), loop / degrees)

    def separate(self, views: Views, given: Hypergraph | None) -> Self:
        top_k = self.top_k and min(self.top_k, views.n_rows)
        return self._of(views, self.bandwidths, given, top_k, "auto")

    def links(self) -> Links:
        n_nodes = self.hypergraph.n_nodes
        far_ends = sp.eye_array(n_nodes, format="csr")
        return Links(sp.csr_array(self.adjacency), far_ends, np.ones(n_nodes), ())

    def links_with(self, new: NewRows, views: Views) -> Links:
        return self.links().with_new_row(self.attach(new, views))

    def origin(self, edge: int, row: int | NewRows) -> Origin:
        if isinstance(row, NewRows):
            groups = [name for name, links in row.memberships.items() if edge in links.indices]
        else:
            given = self.hypergraph.incidence()[[row]].indices
            groups = [group.name for group in self.given_groups if group.start + edge in given]
        kind = "loop" if edge == row else "link" if groups else "near"
        return Origin(kind, ", ".join(groups or self.bandwidths), edge)

    def local(self, around: Surroundings) -> Local:
        adjacency = around.cut_graph(around.links.by_node)
        cut = FittedGraph(Hypergraph(sp.csr_array((adjacency.shape[0], 0))), adjacency, {}, None)
        return Local(cut, around.graph_attachment, around.links.by_node, around.edges)

    def state(self) -> dict[str, Any]:
        return fields_of(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    @cached_property
    def _scale(self) -> np.ndarray:
        return self.adjacency.sum(axis=1, dtype=float) ** -0.5

    @cached_property
    def _indexes(self) -> dict[str, NeighborIndex]:
        return {}
