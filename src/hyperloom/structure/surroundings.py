"""The part of a hypergraph that one node reads, beside a blank copy of the node's hyperedges.

The node is taken out, and comes back as a new row in many variants. To silence a hyperedge or a
member, a variant reads its blank copy, which has the same size and degrees but holds no evidence.
Taking it away instead would make the rest louder, and so give no credit to one that only agrees.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, reciprocal, rescaled
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.structure.extension import Attachment, OwnEdges, own_hyperedges

_BLANK_MEMBER = 0.5
"""A blank takes this much of a member's place. With all of it, one that dilutes the others would
rank high, and with none, a third of those that agree with the answer would count against it."""


class Links(NamedTuple):
    """The hyperedges that each node reads, and the members that each hyperedge reads."""

    by_node: sp.csr_array
    by_edge: sp.csr_array
    weights: np.ndarray
    groups: Sequence[Group]
    n_own: int | None = None
    """If the last node is a new row, how many of the last hyperedges are its own."""

    def with_new_row(self, attachment: Attachment, own_groups: Sequence[str] = ()) -> "Links":
        """Return the links with one more node. `own_groups` name its own hyperedges' groups."""
        joined, n_edges = attachment.memberships, len(self.weights)
        centers, members = sp.csr_array((1, 0)), sp.csr_array((0, self.by_node.shape[0]))
        weights = self.weights
        if attachment.own_edges:
            centers, members, own_weights = own_hyperedges(attachment)
            weights = np.concatenate([weights, own_weights])
        own = [Group(name, at, at + 1) for at, name in enumerate(own_groups, n_edges)]
        return Links(
            sp.block_array([[self.by_node, members.T], [joined, centers]], format="csr"),
            sp.block_array([[self.by_edge, joined.T], [members, centers.T]], format="csr"),
            weights,
            [*self.groups, *own],
            len(own),
        )

    def is_own(self, edges: np.ndarray) -> np.ndarray:
        """Return a mask of the `edges` that a new row brought."""
        return edges >= len(self.weights) - (self.n_own or 0)


class Variants(NamedTuple):
    """What each variant of the row keeps, in masks with one row a variant."""

    features: Matrix
    """Over the row's non-zero features. It may be sparse."""
    edges: Any
    """Over the row's hyperedges. With None, the row is in none."""
    members: np.ndarray | None = None
    opened: np.ndarray | None = None
    """The hyperedges in which the mask of `members` holds. Each variant gets copies of them."""

    def take(self, rows: slice) -> "Variants":
        features, edges, members = (None if mask is None else mask[rows] for mask in self[:3])
        return Variants(features, edges, members, self.opened)


class Surroundings:
    """The nodes within `hops` hyperedges of `row`, or a sample of about `budget` for each hop.

    Attributes
    ----------
    edges, own : arrays
        The row's hyperedges, and its memberships in them.
    members : array
        The other nodes in those hyperedges.
    memberships : csr_array of shape (len(edges), len(members))
    nodes : array
        All nodes around the row, in order. In a `cut`, blank copies of `members` follow them.
    """

    def __init__(self, links: Links, row: int, hops: int, budget: int) -> None:
        self.links, (by_node, by_edge, *_) = links, links
        own = by_node[[row]]
        self.row, self.edges, self.own = row, own.indices, own.data
        self._all_edges, self.nodes = self.edges, np.array([row])
        edges = self.edges
        for hop in range(1, hops + 1):
            nodes = np.setdiff1d(_columns(by_edge, edges, budget), self.nodes)
            self.nodes = np.union1d(self.nodes, nodes)
            if hop < hops:
                edges = np.setdiff1d(_columns(by_node, nodes, budget), self._all_edges)
                self._all_edges = np.concatenate([self._all_edges, edges])
        if links.n_own is not None:
            # No fitted model has values for a new row. Any node keeps the cut from being empty.
            self.nodes = self.nodes[:-1] if len(self.nodes) > 1 else np.array([0])

        near = rescaled(by_edge[self._all_edges][:, self.nodes], columns=self.nodes != row)
        near.eliminate_zeros()
        self._places = np.unique(near[: len(self.edges)].indices)
        self.members = self.nodes[self._places]
        self.memberships = near[: len(self.edges)][:, self._places]
        self._by_edge = sp.block_diag([near, self.memberships], format="csr")

    @property
    def sources(self) -> np.ndarray:
        """The fitted node that each node of a `cut` is, or is a blank copy of."""
        return np.concatenate([self.nodes, self.members])

    def columns_in(self, part: Hypergraph) -> np.ndarray:
        """Return where the hyperedges of a `cut` stand in `part`, the row's first; or else -1.

        `part` has some of the groups that these surroundings were found in.
        """
        edges = np.concatenate([self._all_edges, self.edges])
        starts = {group.name: group.start for group in part.groups if group.stop > group.start}
        columns = np.full(len(edges), -1)
        for group in self.links.groups:
            if group.name in starts:
                inside = (edges >= group.start) & (edges < group.stop)
                columns[inside] = edges[inside] - group.start + starts[group.name]
        return columns

    def cut(self, part: Hypergraph, columns: np.ndarray) -> Hypergraph:
        """Return the surroundings in `part`. A loop gives each node the degree that it lost."""
        weights = np.zeros(len(columns))
        weights[columns >= 0] = part.edge_weights[columns[columns >= 0]]
        edges = np.concatenate([self._all_edges, self.edges])
        own = self.links.is_own(edges) & (columns >= 0)
        weights[own] = self.links.weights[edges[own]]
        incidence = rescaled(self._by_edge, rows=weights > 0).T
        usual = part.edge_weights[part.edge_weights > 0].mean() if weights.any() else 1.0
        loops = self._loops(part.node_degrees, incidence @ weights) / usual
        weights = np.concatenate([weights, np.full(loops.shape[1], usual)])
        incidence = sp.hstack([incidence, loops], format="csr")
        return Hypergraph(incidence, weights=weights)

    def cut_graph(self, adjacency: sp.csr_array) -> sp.csr_array:
        """Return what `cut` does, for an ordinary graph."""
        rows, others = adjacency[self.nodes], self.nodes != self.row
        near = rescaled(rows[:, self.nodes], others, others)
        near.resize((len(self.sources),) * 2)
        degrees = rows.sum(axis=1)
        lost = np.concatenate([degrees, degrees[self._places]]) - near.sum(axis=1)
        return sp.csr_array(near + sp.diags_array(lost))

    def attachment(self, cut: Hypergraph, variants: Variants) -> Attachment:
        """Return how variants of the row join a `cut`."""
        features, edges, members, opened = variants
        if edges is None:
            return Attachment(sp.csr_array((features.shape[0], cut.n_edges)))
        joins = cut.edge_weights[: len(self.edges)] > 0
        own_edges = []
        if members is not None and opened is not None:
            blanks = len(self.nodes) + np.arange(len(self.members))
            for edge in opened[joins[opened]]:
                inside = self.memberships[[edge]]
                at = inside.indices
                kept = np.where(members[:, at], self._places[at], blanks[at])
                values = inside.data * np.where(members[:, at], 1, _BLANK_MEMBER)
                center, weight = np.full(len(kept), self.own[edge]), cut.edge_weights[edge]
                own_edges.append(OwnEdges(_rows(values, kept, cut.n_nodes), center, weight))
            joins[opened] = False
        at = np.flatnonzero(joins)
        joined = np.where(edges[:, at], at, len(self._all_edges) + at)
        return Attachment(_rows(self.own[at], joined, cut.n_edges), own_edges)

    def graph_attachment(self, variants: Variants) -> Attachment:
        """Return what `attachment` does, for an ordinary graph: there a hyperedge is one link."""
        features, edges, members, _ = variants
        if edges is None:
            return Attachment(sp.csr_array((features.shape[0], len(self.sources))))
        by_member = self.memberships.T
        kept = edges @ self.memberships > 0 if members is None else members
        linked = np.where(kept, self._places, len(self.nodes) + np.arange(len(self.members)))
        return Attachment(_rows(by_member @ self.own, linked, len(self.sources)))

    def shares(self, weights: np.ndarray) -> sp.csr_array:
        """Return `memberships` with each hyperedge's row scaled to add up to its weight."""
        return rescaled(self.memberships, weights * reciprocal(self.memberships.sum(axis=1)))

    def _loops(self, degrees: np.ndarray, left: np.ndarray) -> sp.csr_array:
        lost = degrees[self.sources] - left
        return sp.diags_array(np.where(lost > 1e-9 * left, lost, 0), format="csr")


def _columns(matrix: sp.csr_array, rows: np.ndarray, budget: int) -> np.ndarray:
    """Return the columns of the entries in `rows`. Long rows are thinned evenly to fit `budget`."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    most = int(lengths.max(initial=0))
    while most > 2 and np.minimum(lengths, most).sum() > budget:
        most = most * 3 // 4
    counts = np.minimum(lengths, most)
    steps = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    # Rows start at different places, or all would keep the same first columns.
    phases = np.repeat(np.random.default_rng(0).random(len(rows)), counts)
    places = (steps + phases) * np.repeat(lengths / counts.clip(1), counts)
    return matrix.indices[np.repeat(starts, counts) + places.astype(np.int64)]


def _rows(values: np.ndarray, columns: np.ndarray, width: int) -> sp.csr_array:
    """Return a matrix whose row i has `values`, or their row i, at ``columns[i]``."""
    offsets = columns.shape[1] * np.arange(len(columns) + 1)
    entries = (np.broadcast_to(values, columns.shape).flatten(), columns.ravel(), offsets)
    return sp.csr_array(entries, (len(columns), width))
