"""DHGNN's two aggregations: members into a hyperedge, and a node's hyperedges into the node."""

import torch
from torch import Tensor, nn

from hyperloom.checks import check_choice, check_count
from hyperloom.errors import InputError
from hyperloom.nn.linear import Linear, glorot, redraw


class VertexConv(nn.Module):
    """Vertex convolution, ``c^T T R + c0`` with ``T_ij = softmax_j(R_i . A_ij + b_ij)``.

    R holds the rows of a hyperedge's `k` members (Jiang et al., IJCAI 2019). The parameters belong
    to slots, so the members' order matters. An untrained layer is close to their mean. With
    ``init="paper"``, A and c start as in the authors' code: from Glorot's uniform law with the fans
    of their convolutions, so that T is almost uniform and c is random.

    Examples
    --------
    >>> VertexConv(16, k=3)(torch.ones(5, 16), torch.tensor([[0, 1, 2], [4, 2, 2]])).shape
    torch.Size([2, 16])
    """

    def __init__(self, features: int, k: int, init: str = "default") -> None:
        super().__init__()
        check_count(k, "k")
        check_choice(init, "init", "default", "paper")
        self.transform = glorot(k, features, k)
        self.transform_bias = nn.Parameter(torch.zeros(k, 1, k))
        self.kernel = nn.Parameter(torch.full((k,), 1 / k))
        self.bias = nn.Parameter(torch.zeros(()))
        if init == "paper":
            redraw((6 / (features + k * k * features)) ** 0.5, self.transform)
            redraw((6 / (k + 1)) ** 0.5, self.kernel)

    def forward(self, x: Tensor, members: Tensor) -> Tensor:
        """Map ``(n_nodes, features)`` and row positions ``(..., k)`` to ``(..., features)``."""
        k, features, _ = self.transform.shape
        if x.shape[1:] != (features,) or members.shape[-1:] != (k,):
            raise InputError(
                f"Expected rows of {features} features and hyperedges of {k} members, got x of "
                f"shape {tuple(x.shape)} and members of shape {tuple(members.shape)}."
            )
        rows = x.index_select(0, members.flatten()).view(-1, k, features)
        # Hyperedges go last: torch vectorises a softmax over few slots only along another axis.
        scores = torch.baddbmm(self.transform_bias.mT, self.transform.mT, rows.permute(1, 2, 0))
        # Taking c^T T first spares the product T R, which is k times as large.
        weights = (self.kernel @ scores.softmax(dim=1).flatten(1)).view(k, -1)
        summed = torch.bmm(weights.T.contiguous()[:, None], rows)
        return summed.view(*members.shape[:-1], features) + self.bias


class HyperedgeAttention(nn.Module):
    """Hyperedge convolution, ``sum_s softmax_s(g(y_s)) y_s``, where g has one hidden layer.

    Examples
    --------
    >>> HyperedgeAttention(16)(torch.ones(5, 3, 16)).shape
    torch.Size([5, 16])
    """

    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden = Linear(features, max(4, features // 4))
        # A bias would cancel in the softmax.
        self.score = Linear(max(4, features // 4), 1, bias=False)

    def forward(self, hyperedges: Tensor) -> Tensor:
        """Map each node's hyperedges, ``(n_nodes, count, features)``, to one vector a node."""
        return self.attend(hyperedges)[0]

    def attend(self, hyperedges: Tensor) -> tuple[Tensor, Tensor]:
        """Return that vector, and the attention, ``(n_nodes, count)``, whose rows sum to 1."""
        width = len(self.hidden.weight)
        if hyperedges.ndim != 3 or hyperedges.shape[2] != width:
            raise InputError(
                f"Expected the shape (n_nodes, count, {width}), got {tuple(hyperedges.shape)}."
            )
        weights = self.score(self.hidden(hyperedges).relu()).softmax(dim=1)
        return (weights * hyperedges).sum(dim=1), weights.squeeze(2)
