"""The rows that new nodes add to a smoothing operator.

Each new node is taken alone, and the fitted nodes keep their values. So an answer depends on no
other row of the request, and costs only as much as the hyperedges that it joins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import entry_rows, reciprocal
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.operator import Operator

_LARGEST_WITH_BACKFLOW = 50


class OwnEdges(NamedTuple):
    """For each new node, a hyperedge centred on it, as every fitted node has in some group."""

    members: sp.csr_array
    """Of shape ``(n_new, n_nodes)``."""
    center: np.ndarray
    """The new node's own membership."""
    weight: float


class Attachment(NamedTuple):
    """How new nodes attach: ``(n_new, n_edges)`` memberships, and hyperedges of their own."""

    memberships: sp.csr_array
    own_edges: Sequence[OwnEdges] = ()


class Extension(NamedTuple):
    """The smoothed value of new nodes is ``from_fitted(x_fitted) + own * x_new``."""

    from_fitted: Operator
    own: np.ndarray

    def __call__(self, x_fitted: Tensor, x_new: Tensor) -> Tensor:
        return torch.addcmul(
            self.from_fitted(x_fitted), torch.from_numpy(self.own).to(x_new)[:, None], x_new
        )

    def with_backflow(self) -> "Extension":
        """Return the extension for a network that smooths more than once.

        In a fit, a node's value reaches its neighbours in one layer and comes back in the next.
        Fitted nodes do not change, so the new node keeps that much more of its value instead.
        """
        scatter, *members = self.from_fitted.factors
        if members:
            # A large hyperedge sends back next to nothing, at a great cost in memory.
            small = np.diff(members[0].indptr) <= _LARGEST_WITH_BACKFLOW
            if not small.all():
                scatter, members = scatter[:, small], [members[0][small]]
            scatter = scatter @ members[0]
        backflow = np.bincount(entry_rows(scatter), scatter.data**2, len(self.own))
        return self._replace(own=np.sqrt(self.own**2 + backflow))


def joined_hyperedges(
    hypergraph: Hypergraph, attachment: Attachment
) -> tuple[sp.csr_array, sp.csr_array, np.ndarray]:
    """Return the new nodes' memberships, the fitted members and the weights of their hyperedges.

    These are the hyperedges that were joined, followed by the new nodes' own.
    """
    joined, own_edges = attachment
    n_new = joined.shape[0]
    used, columns = np.unique(joined.indices, return_inverse=True)
    memberships = sp.csr_array((joined.data, columns, joined.indptr), (n_new, len(used)))
    members, weights = hypergraph.transposed()[used], hypergraph.edge_weights[used]
    if not own_edges:
        return memberships, members, weights
    own_memberships, own_members, own_weights = own_hyperedges(attachment)
    return (
        sp.hstack([memberships, own_memberships], format="csr"),
        sp.vstack([members, own_members], format="csr"),
        np.concatenate([weights, own_weights]),
    )


def own_hyperedges(attachment: Attachment) -> tuple[sp.csr_array, sp.csr_array, np.ndarray]:
    """Return what `joined_hyperedges` does, for only the hyperedges of the new nodes' own."""
    members, centers, weights = zip(*attachment.own_edges, strict=True)
    values, n_new = np.column_stack(centers), len(centers[0])
    node, group = np.nonzero(values)
    entries = values[node, group], group * n_new + node, np.searchsorted(node, np.arange(n_new + 1))
    stacked = sp.vstack(members, format="csr") if members[1:] else members[0]
    return sp.csr_array(entries, (n_new, values.size)), stacked, np.repeat(weights, n_new)


def extend(hypergraph: Hypergraph, attachment: Attachment, residual: float = 0.0) -> Extension:
    """Return the new rows of ``(1 - residual) P + residual I``; an isolated one keeps all."""
    memberships, members, weights = joined_hyperedges(hypergraph, attachment)
    node, edge, values = entry_rows(memberships), memberships.indices, memberships.data
    sizes = np.bincount(entry_rows(members), members.data, len(weights))
    shares = values * weights[edge] / (sizes[edge] + values)
    degrees = memberships @ weights
    members.data = members.data * np.sqrt(reciprocal(hypergraph.node_degrees[members.indices]))

    memberships.data = shares * ((1 - residual) * np.sqrt(reciprocal(degrees)))[node]
    returning = np.bincount(node, shares * values, len(degrees)) * reciprocal(degrees)
    own = np.where(degrees > 0, residual + (1 - residual) * returning, 1.0)
    return Extension(Operator([memberships, members]), own)
