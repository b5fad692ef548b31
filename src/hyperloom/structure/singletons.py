"""Hyperedges of one node, through which a node's own features reach its answer."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal, rescaled
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.structure.extension import Attachment, OwnEdges


class WithSingletons:
    """A fitted hypergraph plus a hyperedge for each isolated node, or for `everyone`.

    A singleton has the weight 1, and the other weights are scaled to a mean of 1, so that their
    unit does not matter.
    """

    def __init__(self, fitted: Hypergraph, everyone: bool) -> None:
        weights = fitted.edge_weights
        self._fitted, self._everyone = fitted, everyone
        self._unit = float(weights[weights > 0].mean()) if weights.any() else 1.0
        nodes = np.flatnonzero(self._gets_one(fitted.node_degrees))
        singletons = sp.eye_array(fitted.n_nodes, format="csr")[:, nodes]
        self.hypergraph = Hypergraph(
            sp.hstack([fitted.incidence(), singletons], format="csr"),
            weights=np.concatenate([weights / self._unit, np.ones(len(nodes))]),
        )

    @cached_property
    def mean_operator(self) -> Operator:
        """A mean into hyperedges and a mean back, ``Dv^-1 H W De^-1 H^T``."""
        whole = self.hypergraph
        to_nodes = rescaled(whole.incidence(), reciprocal(whole.node_degrees), whole.edge_weights)
        return Operator([to_nodes, rescaled(whole.transposed(), reciprocal(whole.edge_degrees))])

    def attach(self, attachment: Attachment) -> Attachment:
        """Return how new nodes attach to `hypergraph`, given how they attach to the fitted one."""
        joined, n_new = attachment.memberships, attachment.memberships.shape[0]
        own_edges = [own._replace(weight=own.weight / self._unit) for own in attachment.own_edges]
        degrees = joined @ self._fitted.edge_weights + sum(o.center * o.weight for o in own_edges)
        nobody = sp.csr_array((n_new, self._fitted.n_nodes))
        return Attachment(
            sp.csr_array(
                (joined.data, joined.indices, joined.indptr), (n_new, self.hypergraph.n_edges)
            ),
            [*own_edges, OwnEdges(nobody, self._gets_one(degrees).astype(float), 1.0)],
        )

    def _gets_one(self, degrees: np.ndarray) -> np.ndarray:
        return (degrees == 0) | self._everyone
