"""How new nodes pass through any network that is written in pools.

The network first runs on the fitted nodes, and all that they send into hyperedges is recorded. It
then runs on the new nodes. Each has private copies of the hyperedges that it joins, in which it
meets what the fitted members sent at the same point, and never another new node.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.hypergraph import Hypergraph
from hyperloom.kernels import as_tensor
from hyperloom.ops.pooling import Pool, Pools, pools
from hyperloom.ops.primitives import SparseMatrix
from hyperloom.structure.extension import Attachment, OwnEdges, joined_hyperedges, own_hyperedges

_MEMBERSHIPS_AT_ONCE = 1 << 16
_TIE = 1e-5
"""Scores this close are tied, which a fitted node wins: rounding varies with the request's size."""


def recording(hypergraph: Hypergraph, like: Tensor, activations: list[Tensor]) -> Pools:
    """Return pools that add to `activations` whatever the nodes send into hyperedges."""
    to_edges, to_nodes = pools(hypergraph, like)
    return Pools(_RecordingPool(to_edges, activations), to_nodes)


def extended(
    hypergraph: Hypergraph, attachment: Attachment, like: Tensor, activations: list[Tensor]
) -> Pools:
    """Return the pools of the new nodes, for one run of the network that wrote `activations`."""
    memberships, members, weights = joined_hyperedges(hypergraph, attachment)
    entries = memberships.tocoo()
    kept = entries.data * weights[entries.col] > 0
    nodes, edges, values = entries.row[kept], entries.col[kept], entries.data[kept]
    private = Hypergraph(
        sp.coo_array((values, (nodes, np.arange(len(nodes)))), (entries.shape[0], len(nodes))),
        weights=weights[edges],
    )
    alone, to_nodes = pools(private, like)
    fitted = Pool(
        SparseMatrix.from_scipy(members, like.dtype, like.device),
        as_tensor(hypergraph.node_degrees[:, None], like.dtype, like.device),
    )
    to_edges = _ExtendedPool(
        alone, fitted, torch.as_tensor(edges, device=like.device), iter(activations)
    )
    return Pools(to_edges, Pool(to_nodes.matrix, to_edges.degrees))


def batches(attachment: Attachment) -> Iterator[tuple[slice, Attachment]]:
    """Split a request, so that the private copies of hyperedges take little memory."""
    counts = np.diff(attachment.memberships.indptr) + len(attachment.own_edges)
    if counts.sum() < _MEMBERSHIPS_AT_ONCE:
        yield slice(None), attachment
        return
    _, starts = np.unique(counts.cumsum() // _MEMBERSHIPS_AT_ONCE, return_index=True)
    for rows in map(slice, starts, [*starts[1:], len(counts)]):
        yield rows, select(attachment, rows)


def select(attachment: Attachment, rows: slice) -> Attachment:
    """Return the attachment of some of the new nodes."""
    own_edges = [OwnEdges(o.members[rows], o.center[rows], o.weight) for o in attachment.own_edges]
    return Attachment(attachment.memberships[rows], own_edges)


def with_new_nodes(hypergraph: Hypergraph, attachment: Attachment) -> Hypergraph:
    """Return `hypergraph` with the new nodes after its own, for a network that is a black box."""
    centers, own_members, own_weights = own_hyperedges(attachment)
    blocks = [[hypergraph.incidence(), own_members.T], [attachment.memberships, centers]]
    incidence = sp.block_array(blocks, format="csr")
    weights = np.concatenate([hypergraph.edge_weights, own_weights])
    kept = np.concatenate([np.ones(hypergraph.n_edges, dtype=bool), centers.sum(axis=0) > 0])
    return Hypergraph(incidence[:, kept], weights=weights[kept])


class _RecordingPool(Pool):
    def __init__(self, pool: Pool, activations: list[Tensor]) -> None:
        super().__init__(pool.matrix, pool.sender_degrees)
        self._activations = activations

    def sum(self, x: Tensor) -> Tensor:
        return super().sum(self._recorded(x))

    def mean(self, x: Tensor, power: float = 0.0) -> Tensor:
        return super().mean(self._recorded(x), power)

    def attend(self, x: Tensor, scores: Tensor) -> Tensor:
        return super().attend(self._recorded(x), self._recorded(scores))

    def ends(self, scores: Tensor) -> Pool:
        return _RecordingPool(super().ends(self._recorded(scores)), self._activations)

    def _recorded(self, values: Tensor) -> Tensor:
        self._activations.append(values.clone())  # The network may go on to change them in place.
        return values


class _ExtendedPool(Pool):
    """Pools into private hyperedges: copy c holds one new node and `fitted`'s row ``edges[c]``."""

    def __init__(
        self, alone: Pool, fitted: Pool, edges: Tensor, activations: Iterator[Tensor]
    ) -> None:
        super().__init__(alone.matrix, alone.sender_degrees)
        self._fitted, self._edges, self._activations = fitted, edges, activations
        self._nodes = alone.matrix.index.columns

    @cached_property
    def degrees(self) -> Tensor:
        return self._fitted.degrees[self._edges] + self.matrix.values[:, None]

    @cached_property
    def sizes(self) -> Tensor:
        return self._fitted.sizes[self._edges] + 1

    def sum(self, x: Tensor) -> Tensor:
        return self._fitted.sum(next(self._activations))[self._edges] + super().sum(x)

    def mean(self, x: Tensor, power: float = 0.0) -> Tensor:
        fitted_scores = self._fitted.degree_scores(power)
        return self._blend(x, self.degree_scores(power), next(self._activations), fitted_scores)

    def attend(self, x: Tensor, scores: Tensor) -> Tensor:
        return self._blend(x, scores, next(self._activations), next(self._activations))

    def ends(self, scores: Tensor) -> Pool:
        """Add each new node to the fitted ends that it lies beyond. Those stay, being frozen."""
        recorded, own = next(self._activations), scores[self._nodes]
        values = recorded[self._fitted.matrix.index.columns]
        low, high = (self._reduce(values, which)[self._edges] for which in ("amin", "amax"))
        margin = _TIE * torch.maximum(low.abs(), high.abs())
        kept = (self.sizes <= 2) | (own < low - margin) | (own > high + margin)
        alone = Pool(self.matrix.with_values(self.matrix.values * kept[:, 0]), self.sender_degrees)
        return _ExtendedPool(alone, self._fitted.ends(recorded), self._edges, self._activations)

    def _blend(self, x: Tensor, scores: Tensor, fitted_x: Tensor, fitted_scores: Tensor) -> Tensor:
        """Move the fitted members' mean towards the new node, by its share of the softmax."""
        logits = self._fitted.logits(fitted_scores)
        top = self._reduce(logits, "amax")
        mass = self._reduce((logits - top[self._fitted.matrix.index.rows]).exp(), "sum")
        share = (self.logits(scores) - (top + mass.log())[self._edges]).sigmoid()
        return self._fitted.attend(fitted_x, fitted_scores)[self._edges].lerp(
            x[self._nodes], share.repeat_interleave(x.shape[1] // share.shape[1], dim=1)
        )

    def _reduce(self, values: Tensor, how: str) -> Tensor:
        """Reduce `values` over each hyperedge's fitted members, or give 0 if it has none."""
        index = self._fitted.matrix.index
        rows = index.rows.long()[:, None].expand_as(values)
        out = values.new_zeros(index.shape[0], values.shape[1])
        return out.scatter_reduce_(0, rows, values, how, include_self=False)
