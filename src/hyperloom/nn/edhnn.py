"""The equivariant diffusion network ED-HNN (Wang et al., ICLR 2023)."""

from torch import Tensor, nn

from hyperloom.nn.headed import Headed
from hyperloom.nn.linear import Linear
from hyperloom.nn.mlp import mlp
from hyperloom.ops.pooling import Pool, pools
from hyperloom.ops.primitives import Operand
from hyperloom.ops.rectified import rectified_sum
from hyperloom.ops.smoothing import Structure


class EDHNNConv(nn.Module):
    """``update((1 - alpha) u_i + alpha x0_i)``, where ``u_i = mean_e reply(x_i, y_e)``.

    ``y_e`` is the mean of ``send(x_i)`` over a hyperedge's members.

    Parameters
    ----------
    features : int
    alpha : float
    mlps : bool
        Whether `send`, `reply` and `update` are two-layer perceptrons, as the authors have them for
        Pubmed. Otherwise, as for their other citation sets, the first two pass on ``x_i`` and
        ``y_e``, and `update` is layer normalisation and an affine map.
    """

    def __init__(self, features: int, alpha: float = 0.0, mlps: bool = False) -> None:
        super().__init__()
        self.alpha = alpha
        self.send = mlp(features) if mlps else nn.Identity()
        self.reply = _MeanReply(features) if mlps else None
        self.update = (
            mlp(features)
            if mlps
            else nn.Sequential(nn.LayerNorm(features), Linear(features, features))
        )

    def forward(self, x: Tensor, hypergraph: Structure, initial: Tensor | None = None) -> Tensor:
        """Map ``(n_nodes, features)`` to the same shape. X0 is `initial`, or else `x`."""
        to_edges, to_nodes = pools(hypergraph, x)
        edges = to_edges.mean(self.send(x))
        heard = to_nodes.mean(edges) if self.reply is None else self.reply(x, edges, to_nodes)
        if self.alpha:
            heard = heard.lerp(x if initial is None else initial, self.alpha)
        return self.update(heard)


class _MeanReply(nn.Module):
    """``mean_e MLP([x_i, y_e])``. Only the ReLU needs the pair: both affine maps move out."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.of_node, self.of_edge = Linear(features, features), Linear(features, features, False)
        self.out = Linear(features, features)

    def forward(self, x: Tensor, edges: Tensor, to_nodes: Pool) -> Tensor:
        total = rectified_sum(to_nodes.matrix, self.of_node(x), self.of_edge(edges))
        connected = to_nodes.degrees > 0
        return self.out(total / to_nodes.degrees.where(connected, 1)) * connected


class EDHNN(Headed):
    """An affine map with ReLU, one `EDHNNConv` applied `layers` times, and a classifier."""

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 1,
        dropout: float = 0.5,
        input_dropout: float = 0.5,
        alpha: float = 0.0,
        mlps: bool = False,
    ) -> None:
        super().__init__(hidden, out_features, dropout, input_dropout)
        self.encoder = Linear(in_features, hidden)
        self.layer, self.steps = EDHNNConv(hidden, alpha, mlps), layers

    def embed(self, x: Operand, hypergraph: Structure) -> Tensor:
        out = initial = self.encoder(x).relu_()
        for _ in range(self.steps):
            out = self.layer(self.dropout(out), hypergraph, initial).relu_()
        return out
