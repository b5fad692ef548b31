"""UniGCNII (Huang and Yang, IJCAI 2021)."""

import math

import torch
from torch import Tensor, nn

from hyperloom.nn.headed import Headed
from hyperloom.nn.linear import Linear
from hyperloom.ops.pooling import pools
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure, degree_power


class UniGCNIIConv(nn.Module):
    """``(1 - beta) S + beta S Theta``, where ``S = (1 - alpha) U + alpha X0``.

    ``u_i = d_i^-1/2 sum_e dbar_e^-1/2 y_e``. Here ``y_e`` is the mean of the members' rows, and
    ``dbar_e`` the mean of their degrees.
    """

    def __init__(self, features: int, alpha: float = 0.1, beta: float = 0.5) -> None:
        super().__init__()
        self.alpha, self.beta = alpha, beta
        self.theta = Linear(features, features, bias=False)

    def forward(self, x: Tensor, hypergraph: Structure, initial: Tensor | None = None) -> Tensor:
        """Map ``(n_nodes, features)`` to the same shape. X0 is `initial`, or else `x`."""
        to_edges, to_nodes = pools(hypergraph, x)
        edges = to_edges.mean(x) * degree_power(to_edges.mean(to_nodes.degrees), -0.5)
        heard = to_nodes.sum(edges) * degree_power(to_nodes.degrees, -0.5)
        mixed = heard.lerp(x if initial is None else initial, self.alpha)
        return torch.addmm(mixed, mixed, self.theta.weight, beta=1 - self.beta, alpha=self.beta)


class UniGCNII(Headed):
    """An affine map with ReLU, `layers` of `UniGCNIIConv` and a classifier. It returns logits.

    Layer l, from 1, has ``beta = log(1 + strength / l)``.
    """

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.2,
        input_dropout: float = 0.2,
        alpha: float = 0.1,
        strength: float = 0.5,
    ) -> None:
        super().__init__(hidden, out_features, dropout, input_dropout)
        self.encoder = Linear(in_features, hidden)
        self.layers = nn.ModuleList(
            UniGCNIIConv(hidden, alpha, math.log1p(strength / depth))
            for depth in range(1, layers + 1)
        )

    def embed(self, x: Operand, hypergraph: Structure) -> Tensor:
        out = initial = self.encoder(x).relu_()
        for layer in self.layers:
            out = layer(self.dropout(out), hypergraph, initial).relu_()
        return out
