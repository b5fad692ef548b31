"""HyperGCN with mediators (Yadati et al., NeurIPS 2019)."""

import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hyperloom.arrays import rescaled
from hyperloom.nn.linear import Linear
from hyperloom.nn.randomness import generator
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.operator import Operator
from hyperloom.ops.pooling import pools, to_scipy
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


class MediatorGraph:
    """The map ``D^-1/2 (A + I) D^-1/2`` of the graph that stands for a hypergraph.

    In each hyperedge, the two members with the extreme `scores` (a column) are linked to each other
    and to all the rest. The link i-j has the weight ``w_e H_ie H_je / (2 |e| - 3)``.
    """

    def __init__(self, scores: Tensor, hypergraph: Structure) -> None:
        self._members, to_nodes = pools(hypergraph, scores)
        self._ends = self._members.ends(scores)
        sizes, back = self._members.sizes, to_nodes.matrix
        strengths = ((sizes > 1) / (2 * sizes - 3))[:, 0].index_select(0, back.index.columns)
        links, end_memberships = back.values * strengths, self._ends.matrix.T.values
        # An end hears the whole hyperedge less itself, and a mediator hears the two ends.
        self._to_ends = back.with_values(links * (end_memberships > 0))
        self._to_mediators = back.with_values(links * (end_memberships == 0))
        self._own = 1 - back.with_values(links * end_memberships) @ torch.ones_like(sizes)
        self._scale = self._adjacent(torch.ones_like(self._own)).rsqrt()

    def __call__(self, x: Tensor) -> Tensor:
        return self._scale * self._adjacent(self._scale * x)

    def operator(self) -> Operator:
        """Return the map as one matrix, with at most four entries a membership and the loops."""
        own, scale = (column[:, 0].cpu().numpy() for column in (self._own, self._scale))
        of_ends = to_scipy(self._to_ends) @ to_scipy(self._members.matrix)
        of_mediators = to_scipy(self._to_mediators) @ to_scipy(self._ends.matrix)
        return Operator([rescaled(of_ends + of_mediators + sp.diags_array(own), scale, scale)])

    def _adjacent(self, x: Tensor) -> Tensor:
        heard = self._to_ends @ self._members.sum(x) + self._to_mediators @ self._ends.sum(x)
        return heard.addcmul_(self._own, x)


class HyperGCNConv(nn.Module):
    """A graph convolution ``S X Theta + b`` on the `MediatorGraph` S of ``X Theta``.

    The members furthest apart are taken to be the extremes along a random `direction`, which is
    drawn once and saved with the weights. Given a `MediatorGraph`, the layer uses that.
    """

    direction: Tensor

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.theta = Linear(in_features, out_features, bias=False)
        self.bias = nn.Parameter(torch.zeros(out_features)) if bias else None
        self.register_buffer("direction", torch.randn(out_features, 1, generator=generator()))

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        messages = self.theta(x)
        smoothed = _graph(messages, self.direction, hypergraph)(messages)
        return smoothed if self.bias is None else smoothed + self.bias


class HyperGCN(Stack):
    """`layers` of `HyperGCNConv`, with ReLU and dropout between them. It returns logits.

    With `fast`, all layers share the graph of the input features.
    """

    direction: Tensor

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        fast: bool = True,
    ) -> None:
        widths = layer_widths(in_features, hidden, out_features, layers)
        super().__init__(HyperGCNConv, widths, dropout, input_dropout)
        self.fast = fast
        self.register_buffer("direction", torch.randn(in_features, 1, generator=generator()))

    def graph(self, x: Operand, hypergraph: Structure) -> MediatorGraph | Operator:
        """Return the graph of `x`. It can stand in for the hypergraph while `x` stays the same."""
        return _graph(x, self.direction, hypergraph)

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        return super().outputs(x, self.graph(x, hypergraph) if self.fast else hypergraph)


def _graph(x: Operand, direction: Tensor, hypergraph: Structure) -> MediatorGraph | Operator:
    if isinstance(hypergraph, MediatorGraph | Operator):
        return hypergraph
    return MediatorGraph((x @ direction).detach(), hypergraph)
