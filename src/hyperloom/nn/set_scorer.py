"""The network that tells real sets of nodes from false ones."""

import torch
from torch import Tensor, nn

from hyperloom.nn.dropout import Dropout
from hyperloom.nn.linear import Linear

_POOLED = 16


class SetScorer(nn.Module):
    """Pools its members' embeddings by mean and by range, and reads them with the set's statistics.

    A member's input is its smoothed features, so the first layer completes an HGNN layer.
    """

    def __init__(self, n_statistics: int, n_inputs: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.embed = Linear(n_inputs, _POOLED)
        self.hidden = Linear(n_statistics + 2 * _POOLED, hidden)
        self.output = Linear(hidden, 2)

    def forward(self, statistics: Tensor, members: Tensor, sizes: Tensor) -> Tensor:
        """Return the logits of false and real. `members` has the rows of one set after another."""
        z = self.embed(self.dropout(members)).relu()
        mean, most, least = (
            torch.segment_reduce(z, how, lengths=sizes) for how in ("mean", "max", "min")
        )
        pooled = self.dropout(torch.cat([mean, most - least], dim=1))
        return self.output(self.hidden(torch.cat([statistics, pooled], dim=1)).relu())
