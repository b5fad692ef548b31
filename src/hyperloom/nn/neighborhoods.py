"""The mean over a node and its neighbours, which is the first layer of DHGNN's released code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hyperloom.arrays import entry_rows, reciprocal, rescaled
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.linear import Linear
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """The mean of a node's own value and of one value for each of its hyperedges.

    A link of a graph gives the value of the node at its other end, and any other hyperedge the mean
    of its members. The node counts as much as its average hyperedge, so in a graph without weights
    this is the plain mean over the closed neighbourhood.
    """

    shares: sp.csr_array
    """What each hyperedge counts for each node."""
    members: sp.csr_array
    """What each fitted node counts in each hyperedge."""
    own: np.ndarray
    """What each node counts for itself."""

    @classmethod
    def of(cls, hypergraph: Hypergraph) -> Self:
        """Return the means of the hypergraph's own nodes."""
        centres = np.full(hypergraph.n_edges, -1)
        for group in hypergraph.groups:
            if group.graph:
                centres[group.span] = np.arange(group.stop - group.start)
        links = np.flatnonzero(centres >= 0)
        scale = reciprocal(hypergraph.edge_degrees) * (centres < 0)
        members = rescaled(hypergraph.transposed(), rows=scale)
        members += sp.csr_array((np.ones(len(links)), (links, centres[links])), members.shape)
        joined = hypergraph.incidence().copy()
        # In a graph, hyperedge i stands for node i itself, which `own` counts.
        joined.data[centres[joined.indices] == entry_rows(joined)] = 0
        return cls._weighed(hypergraph, joined, members)

    def of_new(self, hypergraph: Hypergraph, joined: sp.csr_array) -> Self:
        """Return the means of new nodes, which have the memberships `joined`."""
        return self._weighed(hypergraph, joined, self.members)

    def __call__(self, x_fitted: Tensor, x_new: Tensor | None = None) -> Tensor:
        own = torch.from_numpy(self.own).to(x_fitted)[:, None]
        return torch.addcmul(self._operator(x_fitted), own, x_fitted if x_new is None else x_new)

    @classmethod
    def _weighed(cls, hypergraph: Hypergraph, joined: sp.csr_array, members: sp.csr_array) -> Self:
        weights = rescaled(joined, columns=hypergraph.edge_weights * (hypergraph.edge_degrees > 0))
        own = 1 / (1 + np.bincount(entry_rows(weights), weights.data > 0, weights.shape[0]))
        return cls(rescaled(weights, (1 - own) * reciprocal(weights.sum(axis=1))), members, own)

    @cached_property
    def _operator(self) -> Operator:
        return Operator([self.shares, self.members])


class NeighborhoodMean(nn.Module):
    """``drop(relu(X Theta + b))``, and then its mean over each of the `Neighborhoods`."""

    def __init__(self, in_features: int, out_features: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.theta = nn.Sequential(Linear(in_features, out_features), nn.ReLU(), Dropout(dropout))

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        means = Neighborhoods.of(hypergraph) if isinstance(hypergraph, Hypergraph) else hypergraph
        return means(self.theta(x))
