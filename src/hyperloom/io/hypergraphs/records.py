"""All that a hypergraph file can say, which is more than a `Hypergraph` holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from hyperloom.arrays import entry_rows
from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.cells import Cells, empty, factorize, normalized

LEVELS = ("node", "hyperedge", "membership")


@dataclass
class Records:
    """Nodes, hyperedges and memberships as a file lists them, with repeats and signs."""

    name: str
    """The file's name, for messages."""
    nodes: Sequence[Any]
    """The ids: a range from 0 for positions, and from 1 where the format numbers them."""
    edges: Sequence[Any]
    rows: np.ndarray
    """For each membership, the position of its node."""
    columns: np.ndarray
    """For each membership, the position of its hyperedge."""
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    """For those of `LEVELS` that have any, a weight for each record, or NaN."""
    attrs: dict[str, list[dict[str, Any] | None]] = field(default_factory=dict)
    """Likewise, the attributes."""
    directions: list[str | None] = field(default_factory=list)
    """For each membership, ``'head'``, ``'tail'`` or None. Empty if none has a direction."""
    header: dict[str, Any] = field(default_factory=dict)
    """HIF's ``network-type`` and ``metadata``."""
    order_inferred: bool = False
    repairs: list[str] = field(default_factory=list)

    @property
    def directed(self) -> bool:
        return bool(self.directions) or self.header.get("network-type") == "directed"

    def count(self, level: str) -> int:
        return len((self.nodes, self.edges, self.rows)[LEVELS.index(level)])

    def weights_of(self, level: str) -> np.ndarray:
        """Return the weight of each record, which is 1 unless it is given."""
        if level not in self.weights:
            return np.ones(self.count(level))
        return np.nan_to_num(self.weights[level], nan=1)

    def place(self, level: str, position: int) -> str:
        """Return how a message names one record."""
        if level == "membership":
            node, edge = self.nodes[self.rows[position]], self.edges[self.columns[position]]
            return f"node {node!r} in hyperedge {edge!r}"
        return f"{level} {(self.nodes if level == 'node' else self.edges)[position]!r}"

    def negative(self) -> str | None:
        """Return the message for the first negative weight of a hyperedge or a membership."""
        for level in ("hyperedge", "membership"):
            if level in self.weights and (negative := self.weights[level] < 0).any():
                place = self.place(level, int(negative.argmax()))
                return f"In {self.name}, {place} has a negative weight. Make it 0 or more."
        return None

    def magnitudes(self, level: str) -> np.ndarray:
        """Return the weights without their signs, and a notice if any is negative."""
        weights = self.weights_of(level)
        if (negative := np.flatnonzero(weights < 0)).size:
            notify(
                f"{self.name}: dropped the sign of {counted(len(negative), 'negative weight')}, "
                f"the first of {self.place(level, negative[0])}. Only HIF output keeps signs."
            )
        return np.abs(weights)

    def incidence(self) -> sp.csr_array:
        """Return the matrix of memberships, in which a repeated one has its largest weight."""
        weights, shape = self.magnitudes("membership"), (len(self.nodes), len(self.edges))
        matrix = sp.csr_array((weights, (self.rows, self.columns)), shape=shape)
        if repeats := len(weights) - matrix.nnz:
            keys = self.rows.astype(np.int64) * shape[1] + self.columns
            order = np.argsort(keys)
            starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            matrix.data = np.maximum.reduceat(weights[order], starts)
            kept = ", at the largest weight" if np.ptp(weights) else ""
            notify(f"{self.name}: counted {counted(repeats, 'repeated membership')} once{kept}.")
        if zeros := int((matrix.data == 0).sum()):
            notify(f"{self.name}: left out {counted(zeros, 'membership')} of weight 0.")
            matrix.eliminate_zeros()
        return matrix

    def extras(self) -> list[str]:
        """Return what there is beyond bare memberships, in the words that formats use for it."""
        ids = {"node": self.nodes, "hyperedge": self.edges}
        named = {level: ids for level, ids in ids.items() if not isinstance(ids, range)}
        found = {
            **{f"{level} ids": numbers_of(ids) is None for level, ids in named.items()},
            "id types": any(int in set(map(type, ids)) for ids in named.values()),
            **{f"{level} weights": (self.weights_of(level) != 1).any() for level in self.weights},
            **{
                # A hyperedge's attribute called weight is counted among the weights.
                f"{level} attributes": any(
                    one and (level != "hyperedge" or list(one) != ["weight"]) for one in attrs
                )
                for level, attrs in self.attrs.items()
            },
            "directions": self.directed,
            "metadata": self.header.get("metadata") or self.header.get("network-type") == "asc",
            "isolated nodes": not np.bincount(self.rows, minlength=len(self.nodes)).all(),
            "empty hyperedges": not np.bincount(self.columns, minlength=len(self.edges)).all(),
        }
        return [extra for extra, present in found.items() if present]


class AnnotatedHypergraph(Hypergraph):
    """A `Hypergraph` with the `records` that it was read from, so that writing it loses nothing.

    Whatever is derived from it, as by `replace`, is a plain `Hypergraph`.
    """

    records: Records

    def __init__(self, records: Records) -> None:
        super().__init__(
            records.incidence(),
            weights=records.magnitudes("hyperedge"),
            nodes=records.nodes,
            edges=records.edges,
            order_inferred=records.order_inferred,
        )
        vars(self)["records"] = records

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.records,)


class SignedHypergraph(AnnotatedHypergraph):
    """What a file with a negative weight gives. It can be written again, but not computed with."""

    def __init__(self, records: Records) -> None:
        super().__init__(replace(records, weights={}))
        vars(self)["records"] = records
        notify(f"{records.negative()} Until then, the hypergraph can only be written again.")

    def _refuse(self) -> Any:
        raise InputError(self.records.negative())

    incidence = transposed = _refuse
    edge_weights = edge_degrees = property(_refuse)

    def __repr__(self) -> str:
        return f"Hypergraph({counted(self.n_nodes, 'node')}, with negative weights)"


def records_of(hypergraph: Hypergraph) -> Records:
    """Return the records that `hypergraph` was read from, or else its own."""
    if isinstance(hypergraph, AnnotatedHypergraph):
        return hypergraph.records
    if not isinstance(hypergraph, Hypergraph):
        raise InputError(f"Expected a Hypergraph, but got {type(hypergraph).__name__}.")
    nodes, edges = (
        range(count) if ids is None else ids.tolist()
        for ids, count in [
            (hypergraph.node_ids, hypergraph.n_nodes),
            (hypergraph.edge_ids, hypergraph.n_edges),
        ]
    )
    if len(groups := hypergraph.groups) > 1:
        notify(f"The {len(groups)} groups of hyperedges become one, with ids like 'GROUP/ID'.")
        edges = [f"{group.name}/{edge}" for group in groups for edge in edges[group.span]]
    matrix = hypergraph.transposed()
    weights = {"hyperedge": hypergraph.edge_weights, "membership": matrix.data}
    weights = {level: values for level, values in weights.items() if (values != 1).any()}
    return Records("The hypergraph", nodes, edges, matrix.indices, entry_rows(matrix), weights)


def numbers_of(ids: Sequence[Any]) -> np.ndarray | None:
    """Return the ids as integers if they are the numbers from 1, in any order."""
    if isinstance(ids, range):
        return np.arange(1, len(ids) + 1)
    texts = list(map(str, ids))
    return np.array(texts, int) if set(texts) == set(map(str, range(1, len(ids) + 1))) else None


def text_ids(ids: Sequence[Any], level: str, name: str) -> Cells:
    """Return the ids as a table would hold them: as trimmed text, which must tell them apart."""
    cells, trimmed = normalized(pa.array(map(str, ids), pa.large_string()))
    codes, distinct = factorize(cells)
    if len(distinct) < len(cells):
        first, second, *_ = np.flatnonzero(codes == np.bincount(codes).argmax()).tolist()
        raise InputError(
            f"{name} has the {level} ids {ids[first]!r} and {ids[second]!r}, which are the same "
            "as text. Rename one of them."
        )
    if empty(cells).any():
        raise InputError(f"{name} has an empty {level} id, which only HIF can hold. Name it.")
    if trimmed:
        notify(f"{name}: trimmed the spaces around {counted(trimmed, level + ' id')}.")
    return cells
