"""Hypergraph networks with hyperedge neurons (Dong, Sawin and Bengio, 2020)."""

from functools import partial

from torch import Tensor, nn

from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.pooling import pools
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


class HNHNConv(nn.Module):
    """``y_e = relu(mean_i (x_i Theta_1 + b_1))``, then ``mean_e (y_e Theta_2 + b_2)``.

    Parameters
    ----------
    in_features, out_features : int
    edge_features : int, optional
        The width of ``y_e``; `out_features` by default.
    alpha, beta : float
        The means weigh a hyperedge by its size to the power `alpha`, and a node by its degree to
        the power `beta`.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        edge_features: int | None = None,
        alpha: float = -1.5,
        beta: float = -0.5,
    ) -> None:
        super().__init__()
        self.alpha, self.beta = alpha, beta
        edge_features = edge_features or out_features
        self.node_theta = Linear(in_features, edge_features)
        self.edge_theta = Linear(edge_features, out_features)

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        messages = self.node_theta(x)
        to_edges, to_nodes = pools(hypergraph, messages)
        edges = to_edges.mean(messages, self.beta).relu_()
        return to_nodes.mean(self.edge_theta(edges), self.alpha)


class HNHN(Stack):
    """`layers` of `HNHNConv`, with ReLU and dropout between them. It returns logits.

    Hyperedges have `hidden` neurons. If `narrow`, those of the last layer have only `out_features`,
    which is faster and less accurate.
    """

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        alpha: float = -1.5,
        beta: float = -0.5,
        narrow: bool = False,
    ) -> None:
        widths = layer_widths(in_features, hidden, out_features, layers)
        layer = partial(HNHNConv, edge_features=None if narrow else hidden, alpha=alpha, beta=beta)
        super().__init__(layer, widths, dropout, input_dropout)
