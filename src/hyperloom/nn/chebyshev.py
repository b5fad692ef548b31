"""The spectral convolution from which HGNN's layer is derived."""

from functools import partial

import torch
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure, smooth


class ChebyshevConv(nn.Module):
    """``sum_k T_k(M) X Theta_k + b`` for k up to `order`, where ``M = 2 L / lambda_max - I``.

    The spectrum of a hypergraph's Laplacian L lies in [0, 1], hence the default `lambda_max`. With
    ``order=1``, ``lambda_max=2``, ``Theta_0 = 0`` and ``Theta_1 = -Theta`` this is `HGNNConv`.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        order: int = 2,
        lambda_max: float = 1.0,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if order < 0 or lambda_max <= 0:
            raise InputError(f"Need order >= 0 and lambda_max > 0, got {order} and {lambda_max}.")
        self.lambda_max = lambda_max
        self.thetas = nn.ModuleList(
            Linear(in_features, out_features, bias=False) for _ in range(order + 1)
        )
        self.bias = nn.Parameter(torch.zeros(out_features)) if bias else None

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""

        def shifted(signal: Tensor) -> Tensor:
            return (signal - smooth(signal, hypergraph)) * (2 / self.lambda_max) - signal

        # Clenshaw's recurrence sums the series from its last term. M is applied `order` times, at
        # the output's width, and sparse input stays sparse.
        terms = [theta(x) for theta in self.thetas]
        out, before = terms.pop(), torch.zeros(())
        while terms:
            term = terms.pop()
            out, before = term + (2 if terms else 1) * shifted(out) - before, out
        return out if self.bias is None else out + self.bias


class ChebyshevNetwork(Stack):
    """`layers` Chebyshev convolutions, with ReLU and dropout between them. It returns logits."""

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        order: int = 2,
        lambda_max: float = 1.0,
    ) -> None:
        widths = layer_widths(in_features, hidden, out_features, layers)
        layer = partial(ChebyshevConv, order=order, lambda_max=lambda_max)
        super().__init__(layer, widths, dropout, input_dropout)
