"""A network that ends in an affine classifier."""

from torch import Tensor, nn

from hyperloom.nn.dropout import Dropout
from hyperloom.nn.linear import Linear
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


class Headed(nn.Module):
    """Input dropout, the subclass's `embed`, dropout and an affine map to the logits."""

    def __init__(
        self, hidden: int, out_features: int, dropout: float, input_dropout: float
    ) -> None:
        super().__init__()
        self.input_dropout = Dropout(input_dropout)
        self.dropout = Dropout(dropout)
        self.head = Linear(hidden, out_features)

    def embed(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, hidden)``."""
        raise NotImplementedError

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Return the logits, one row per node."""
        return self.outputs(x, hypergraph)[0]

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        """Return the logits, and the embedding that they were read from."""
        embedding = self.embed(self.input_dropout(x), hypergraph)
        return self.head(self.dropout(embedding)), embedding
