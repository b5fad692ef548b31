"""A network made of one kind of layer."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn

from hyperloom.nn.dropout import Dropout
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


def layer_widths(in_features: int, hidden: int, out_features: int, layers: int) -> list[int]:
    """Return the widths before, between and after `layers` layers."""
    return [in_features, *[hidden] * (layers - 1), out_features]


class Stack(nn.Module):
    """Layers ``layer(in, out)`` of the given widths, with ReLU and dropout between them."""

    def __init__(
        self,
        layer: Callable[[int, int], nn.Module],
        widths: Sequence[int],
        dropout: float = 0.5,
        input_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(*shape) for shape in pairwise(widths))
        self.input_dropout = Dropout(input_dropout)
        self.dropout = Dropout(dropout)

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Return the last layer's output, one row per node."""
        return self.outputs(x, hypergraph)[0]

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        """Return the last layer's output, and the embedding that went into it."""
        first, *others = self.layers
        embedding = out = first(self.input_dropout(x), hypergraph)
        for layer in others:
            embedding = out.relu()
            out = layer(self.dropout(embedding), hypergraph)
        return out, embedding
