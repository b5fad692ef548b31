"""The hypergraph: sparse, immutable and free of torch."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.display import html_section, html_table, shown
from hyperloom.errors import InputError, counted
from hyperloom.incidence import (
    MAX_SIZE,
    aligned_weights,
    as_list,
    checked_ids,
    checked_incidence,
    checked_weights,
    distinct_members,
    frozen,
    frozen_matrix,
    index_of,
    rows_of,
)

_LISTED = 8


class Group(NamedTuple):
    """A named run of hyperedges, such as those of one file or one modality."""

    name: str
    start: int
    stop: int
    graph: bool = False
    """Whether its hyperedge j holds node j and that node's neighbours in an ordinary graph."""

    @property
    def span(self) -> slice:
        """The group's columns of the incidence matrix."""
        return slice(self.start, self.stop)


class Hypergraph:
    """Nodes and weighted hyperedges, with real-valued memberships and the user's own ids.

    Make one with `from_pairs`, `from_edges`, `from_incidence` or a function of `hyperloom.build`.

    Attributes
    ----------
    n_nodes, n_edges, n_memberships : int
    edge_weights : array of shape (n_edges,)
    groups : tuple of Group
        The named sets of hyperedges, such as all those of one file.

    Examples
    --------
    >>> hg = Hypergraph.from_edges([["a", "b"], ["b", "c"]], weights=[3, 1])
    >>> hg.nodes.tolist(), hg.node_degrees.tolist()
    (['a', 'b', 'c'], [3.0, 4.0, 1.0])
    """

    _by_node: sp.csr_array
    edge_weights: np.ndarray
    groups: tuple[Group, ...]
    node_ids: np.ndarray | None
    """The nodes' own ids, or None where nodes are row positions. See `nodes`."""
    edge_ids: np.ndarray | None
    """The hyperedges' own ids, or None where they are column positions. See `edges`."""
    order_inferred: bool
    """Whether the nodes stand in the order in which they happened to appear."""

    def __init__(
        self,
        incidence: Any,
        *,
        weights: Any = None,
        nodes: Iterable[Hashable] | None = None,
        edges: Iterable[Hashable] | None = None,
        groups: Sequence[Group] | None = None,
        order_inferred: bool = False,
    ) -> None:
        matrix = checked_incidence(incidence)
        n_nodes, n_edges = matrix.shape
        groups = tuple(groups or [Group("hyperedges", 0, n_edges)])
        _check_groups(groups, n_nodes, n_edges)
        edge_ids = checked_ids(edges, "hyperedge", n_edges, [group.span for group in groups])
        vars(self).update(
            _by_node=matrix,
            edge_weights=checked_weights(aligned_weights(weights, edge_ids), n_edges),
            groups=groups,
            node_ids=checked_ids(nodes, "node", n_nodes, [slice(None)]),
            edge_ids=edge_ids,
            order_inferred=order_inferred,
        )

    @classmethod
    def from_incidence(
        cls,
        incidence: Any,
        weights: Any = None,
        nodes: Iterable[Hashable] | None = None,
        edges: Iterable[Hashable] | None = None,
    ) -> "Hypergraph":
        """Build from a ``(n_nodes, n_edges)`` matrix of memberships: SciPy, NumPy or torch.

        `weights` is one number or one per hyperedge; `nodes` and `edges` are ids. A DataFrame
        brings its own: the index and the columns.
        """
        if hasattr(incidence, "columns"):
            nodes = incidence.index if nodes is None else nodes
            edges = incidence.columns if edges is None else edges
        return cls(incidence, weights=weights, nodes=nodes, edges=edges)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]],
        weights: Any = None,
        nodes: Iterable[Hashable] | None = None,
    ) -> "Hypergraph":
        """Build from each hyperedge's members: a list, or a dict or Series by hyperedge id.

        Without `nodes`, non-negative integer members are row positions, and other ids are ordered
        as they first appear. A member that is listed twice in a hyperedge counts once.
        """
        edge_ids = list(edges) if isinstance(edges, Mapping) else index_of(edges)
        lists = [
            distinct_members(edge)
            for edge in (edges.values() if isinstance(edges, Mapping) else edges)
        ]
        members = list(chain.from_iterable(lists))
        positional = nodes is None and all(
            isinstance(member, int | np.integer) and member >= 0 for member in members
        )
        if positional:
            ids, rows, n_nodes = None, members, int(max(members, default=-1)) + 1
            if n_nodes > MAX_SIZE:
                raise InputError(
                    f"Member {n_nodes - 1} is too large for a row position. "
                    "If the members are ids, list them in nodes=."
                )
        else:
            ids = list(dict.fromkeys(members)) if nodes is None else as_list(nodes)
            rows, n_nodes = rows_of(lists, ids), len(ids)
        offsets = np.cumsum([0, *map(len, lists)])
        incidence = sp.csc_array(
            (np.ones(len(rows)), np.array(rows, dtype=np.int64), offsets), (n_nodes, len(lists))
        )
        inferred = nodes is None and not positional
        return cls(incidence, weights=weights, nodes=ids, edges=edge_ids, order_inferred=inferred)

    @classmethod
    def from_pairs(cls, pairs: Any, nodes: Iterable[Hashable] | None = None) -> "Hypergraph":
        """Build from a table with one row for each membership, read as ``--members`` is.

        Parameters
        ----------
        pairs : DataFrame, or a list or array of (node, group)
            The columns ``node`` and ``group``, or else the first two. A column ``weight`` says how
            strong each membership is, and ``group_weight`` how much each group counts. Ids keep
            their type. A repeated pair counts once, and a row with half a pair is skipped.
        nodes : list of ids, optional
            All nodes in their order, with those that are in no group. By default they are ordered
            as they first appear.

        Examples
        --------
        >>> hg = Hypergraph.from_pairs([("ann", "chess"), ("bo", "chess"), ("bo", "golf")])
        >>> hg.nodes.tolist(), hg.edges.tolist(), hg.members(0).tolist()
        (['ann', 'bo'], ['chess', 'golf'], ['ann', 'bo'])
        """
        from hyperloom.io.pairs.members import read_pairs_in_memory  # It imports pandas and Arrow.

        listed = None if nodes is None else as_list(nodes)
        incidence, weights, ids, edges = read_pairs_in_memory(pairs, listed)
        return cls(incidence, weights=weights, nodes=ids, edges=edges, order_inferred=nodes is None)

    @classmethod
    def batch(cls, hypergraphs: Sequence["Hypergraph"]) -> tuple["Hypergraph", np.ndarray]:
        """Return the disjoint union, and for each of its nodes the hypergraph that it came from."""
        if not hypergraphs:
            raise InputError("A batch needs at least one hypergraph.")
        union = cls(
            sp.block_diag([part._by_node for part in hypergraphs], format="csr"),
            weights=np.concatenate([part.edge_weights for part in hypergraphs]),
        )
        return union, np.repeat(np.arange(len(hypergraphs)), [part.n_nodes for part in hypergraphs])

    @property
    def n_nodes(self) -> int:
        return int(self._by_node.shape[0])

    @property
    def n_edges(self) -> int:
        return int(self._by_node.shape[1])

    @property
    def n_memberships(self) -> int:
        return int(self._by_node.nnz)

    @property
    def nodes(self) -> np.ndarray:
        """The id of each row of the incidence matrix."""
        return frozen(np.arange(self.n_nodes)) if self.node_ids is None else self.node_ids

    @property
    def edges(self) -> np.ndarray:
        """The id of each column of the incidence matrix, unique within its group."""
        return frozen(np.arange(self.n_edges)) if self.edge_ids is None else self.edge_ids

    @cached_property
    def node_degrees(self) -> np.ndarray:
        """``d_i``: the sum of a node's memberships, each times its hyperedge's weight."""
        return frozen(self._by_node @ self.edge_weights)

    @cached_property
    def edge_degrees(self) -> np.ndarray:
        """``delta_e``: the sum of a hyperedge's memberships, which is its size if all are 1."""
        return frozen(self._by_node.T @ np.ones(self.n_nodes))

    @property
    def isolated_nodes(self) -> np.ndarray:
        """The positions of the nodes that are in no hyperedge of positive weight."""
        return np.flatnonzero(self.node_degrees == 0)

    @property
    def empty_edges(self) -> np.ndarray:
        """The positions of the hyperedges that have no member."""
        return np.flatnonzero(self.edge_degrees == 0)

    def incidence(self) -> sp.csr_array:
        """Return the ``(n_nodes, n_edges)`` matrix H. Its arrays are shared and read-only."""
        return sp.csr_array(self._by_node)

    def transposed(self) -> sp.csr_array:
        """Return the transpose of H as CSR, one row per hyperedge, likewise shared."""
        return sp.csr_array(self._by_edge)

    def members(self, edge: int) -> np.ndarray:
        """Return the ids of the nodes in the hyperedge at position `edge`."""
        edge = range(self.n_edges)[edge]
        rows = self._by_edge.indices[self._by_edge.indptr[edge] : self._by_edge.indptr[edge + 1]]
        return rows if self.node_ids is None else self.node_ids[rows]

    def group(self, name: str) -> "Hypergraph":
        """Return the hyperedges of one group, over all the nodes."""
        group = next((group for group in self.groups if group.name == name), None)
        if group is None:
            names = [group.name for group in self.groups]
            raise InputError(f"There is no group {name!r}. The groups are {names}.")
        return self.replace(
            incidence=self._by_node[:, group.span],
            weights=self.edge_weights[group.span],
            edges=None if self.edge_ids is None else self.edge_ids[group.span],
            groups=[Group(name, 0, group.stop - group.start, group.graph)],
        )

    def subset(self, nodes: Iterable[Hashable]) -> "Hypergraph":
        """Return the hypergraph of some nodes, in their order, without the hyperedges they leave.

        Nodes and hyperedges keep their ids, or get their former positions as ids. Of a graph, the
        links among the nodes remain.

        Examples
        --------
        >>> part = Hypergraph.from_edges({"x": ["a", "b"], "y": ["b", "c"]}).subset(["a"])
        >>> part.nodes.tolist(), part.edges.tolist()
        (['a'], ['x'])
        """
        wanted, row_of = as_list(nodes), {node: at for at, node in enumerate(self.nodes.tolist())}
        if any(isinstance(node, bool) for node in wanted):
            raise InputError("subset takes ids, not a mask. Pass hypergraph.nodes[mask].")
        if unknown := [node for node in wanted if node not in row_of]:
            raise InputError(f"The hypergraph has no node {unknown[0]!r}. Check the id's type too.")
        return self.take(np.array([row_of[node] for node in wanted], dtype=np.int64), by_id=False)

    def take(self, rows: np.ndarray, as_new: bool = False, by_id: bool = True) -> "Hypergraph":
        """Return the `subset` at some positions.

        With `as_new`, a graph gives the rows' links to all nodes, as `predict` takes them. With
        `by_id`, named hyperedges are sorted, so that the other rows do not even decide their order.
        """
        incidence, groups, blocks, columns = self._by_node[rows], list[Group](), [], []
        filled = np.bincount(incidence.indices, minlength=self.n_edges) > 0
        for name, start, stop, graph in self.groups:
            graph = graph and not as_new
            kept = start + (rows if graph else np.flatnonzero(filled[start:stop]))
            if by_id and not graph and self.edge_ids is not None:
                kept = kept[np.argsort([*map(str, self.edge_ids[kept])], kind="stable")]
            columns.append(kept)
            block = incidence[:, kept]
            blocks.append(with_centers(block) if graph and len(rows) else block)
            end = groups[-1].stop if groups else 0
            groups.append(Group(name, end, end + block.shape[1], graph))
        ids = self.edge_ids
        if ids is None:
            ids = np.concatenate([np.arange(group.stop - group.start) for group in self.groups])
        kept = np.concatenate(columns)
        return Hypergraph(
            sp.hstack(blocks, format="csr"),
            weights=self.edge_weights[kept],
            nodes=self.nodes[rows],
            edges=ids[kept],
            groups=groups,
        )

    def replace(self, **changes: Any) -> "Hypergraph":
        """Return a copy with other values for some of the constructor's arguments."""
        return Hypergraph(**(self.__getstate__() | changes))

    @cached_property
    def _by_edge(self) -> sp.csr_array:
        return frozen_matrix(self._by_node.T.tocsr())

    def __getstate__(self) -> dict[str, Any]:
        return {
            "incidence": self._by_node,
            "weights": self.edge_weights,
            "nodes": self.node_ids,
            "edges": self.edge_ids,
            "groups": self.groups,
            "order_inferred": self.order_inferred,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Hypergraph.__init__(self, **state)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Hypergraph is immutable: replace() returns a changed copy.")

    def __repr__(self) -> str:
        return f"Hypergraph({self._counts()})"

    def _repr_html_(self) -> str:
        sizes, rows = np.diff(self._by_edge.indptr), []
        for edge in np.argsort(-sizes, kind="stable")[:_LISTED].tolist():
            group = next(group.name for group in self.groups if edge < group.stop)
            name = f"{group}: " * (len(self.groups) > 1) + shown(self.edges[edge])
            first = ", ".join(shown(node, 40) for node in self.members(edge)[:_LISTED])
            weight = f"{self.edge_weights[edge]:.3g}"
            rows.append(
                [name, f"{sizes[edge]:,}", weight, first + ", …" * int(sizes[edge] > _LISTED)]
            )
        title = "The largest hyperedges" if self.n_edges > _LISTED else "Hyperedges"
        table = html_table(title, ["id", "size", "weight", "members"], rows)
        return html_section([f"Hypergraph: {self._counts()}"], [table] if rows else [])

    def _counts(self) -> str:
        parts = [
            counted(self.n_nodes, "node"),
            counted(self.n_edges, "hyperedge"),
            counted(self.n_memberships, "membership"),
        ]
        if isolated := len(self.isolated_nodes):
            parts.append(counted(isolated, "isolated node"))
        if empty := len(self.empty_edges):
            parts.append(counted(empty, "empty hyperedge"))
        return ", ".join(parts)


def with_centers(links: sp.csr_array) -> sp.csr_array:
    """Put each node into its own neighbourhood, with the weight of its heaviest link, or 1."""
    links = links - sp.diags_array(links.diagonal())
    heaviest = links.max(axis=1).toarray().ravel()
    return links + sp.diags_array(np.where(heaviest > 0, heaviest, 1))


def _check_groups(groups: tuple[Group, ...], n_nodes: int, n_edges: int) -> None:
    starts, stops = [group.start for group in groups], [group.stop for group in groups]
    if [0, *stops] != [*starts, n_edges] or starts != sorted(starts):
        raise InputError(f"Groups must cover the {n_edges} hyperedges in order, without gaps.")
    if len({group.name for group in groups}) < len(groups):
        raise InputError(f"Group names must differ: {[group.name for group in groups]}.")
    if any(group.graph and group.stop - group.start != n_nodes for group in groups):
        raise InputError("A group of graph neighbourhoods needs one hyperedge for each node.")
