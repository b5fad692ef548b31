"""The network that self-supervised embedding trains."""

import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.nn.dropout import Dropout
from hyperloom.nn.linear import Linear


class Refiner(nn.Module):
    """Maps unit vectors to unit vectors, ``z + MLP(z)`` rescaled. Untrained, it changes nothing.

    It reads each row alone, so a training step costs the same on a hypergraph of any size.
    """

    def __init__(self, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.hidden = Linear(width, 2 * width)
        self.correction = Linear(2 * width, width)
        nn.init.zeros_(self.correction.weight)

    def forward(self, vectors: Tensor) -> Tensor:
        # Entries of about 1 let one learning rate suit every width.
        x = self.dropout(vectors * vectors.shape[1] ** 0.5)
        return F.normalize(x + self.correction(self.hidden(x).relu()))
