"""HGNN+ (Gao et al., TPAMI 2023)."""

from torch import Tensor, nn

from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack, layer_widths
from hyperloom.ops.operator import Operator
from hyperloom.ops.pooling import pools
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


class HGNNPlusConv(nn.Module):
    """A mean into hyperedges and a mean back, ``Dv^-1 H W De^-1 H^T (X Theta + b)``."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.theta = Linear(in_features, out_features, bias)

    @property
    def bias(self) -> Tensor | None:
        """b, which passes through both means unchanged unless the node is isolated."""
        return self.theta.bias

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        messages = self.theta(x)
        if isinstance(hypergraph, Operator):  # Both means in one, as shards and samples come.
            return hypergraph(messages)
        to_edges, to_nodes = pools(hypergraph, messages)
        return to_nodes.mean(to_edges.mean(messages))


class HGNNPlus(Stack):
    """`layers` of `HGNNPlusConv`, with ReLU and dropout between them. It returns logits."""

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
        super().__init__(HGNNPlusConv, widths, dropout, input_dropout)
