"""The hypergraph neural network of Feng et al. (AAAI 2019)."""

from functools import partial

import torch
from torch import Tensor, nn

from hyperloom.checks import check_choice
from hyperloom.nn.linear import Linear, redraw
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure, smooth


class HGNNConv(nn.Module):
    """Hyperedge convolution, ``Dv^-1/2 H W De^-1 H^T Dv^-1/2 X Theta + b``.

    Parameters
    ----------
    in_features, out_features : int
    bias : bool
    init : {"default", "paper"}
        Glorot's uniform weights and a bias of zero, or as in the authors' code, both uniform
        within ``1 / sqrt(out_features)`` of zero.
    bias_first : bool
        Whether to smooth ``X Theta + b``, as the authors' code does. That scales the bias
        differently for each node.

    Examples
    --------
    >>> from hyperloom import Hypergraph
    >>> HGNNConv(16, 7)(torch.ones(3, 16), Hypergraph.from_edges([[0, 1], [1, 2]])).shape
    torch.Size([3, 7])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        init: str = "default",
        bias_first: bool = False,
    ) -> None:
        super().__init__()
        check_choice(init, "init", "default", "paper")
        self.theta = Linear(in_features, out_features, bias=bias and bias_first)
        self.bias = nn.Parameter(torch.zeros(out_features)) if bias and not bias_first else None
        if init == "paper":
            redraw(out_features**-0.5, *self.parameters())

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        smoothed = smooth(self.theta(x), hypergraph)
        return smoothed if self.bias is None else smoothed + self.bias


class HGNN(Stack):
    """`layers` hyperedge convolutions, with ReLU and dropout between them. It returns logits.

    For `init` and `bias_first`, see `HGNNConv`.
    """

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        init: str = "default",
        bias_first: bool = False,
    ) -> None:
        widths = layer_widths(in_features, hidden, out_features, layers)
        layer = partial(HGNNConv, init=init, bias_first=bias_first)
        super().__init__(layer, widths, dropout, input_dropout)
