"""The hypergraph neural network of Feng et al. (AAAI 2019)."""

import torch
from torch import Tensor, nn

from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure, smooth


class HGNNConv(nn.Module):
    """Hyperedge convolution, ``Dv^-1/2 H W De^-1 H^T Dv^-1/2 X Theta + b``.

    Examples
    --------
    >>> from hyperloom import Hypergraph
    >>> HGNNConv(16, 7)(torch.ones(3, 16), Hypergraph.from_edges([[0, 1], [1, 2]])).shape
    torch.Size([3, 7])
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.theta = Linear(in_features, out_features, bias=False)
        self.bias = nn.Parameter(torch.zeros(out_features)) if bias else None

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        smoothed = smooth(self.theta(x), hypergraph)
        return smoothed if self.bias is None else smoothed + self.bias


class HGNN(Stack):
    """`layers` hyperedge convolutions, with ReLU and dropout between them. It returns logits."""

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
    ) -> None:
        widths = layer_widths(in_features, hidden, out_features, layers)
        super().__init__(HGNNConv, widths, dropout, input_dropout)
