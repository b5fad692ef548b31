"""AllSetTransformer (Chien et al., ICLR 2022)."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.headed import Headed
from hyperloom.nn.linear import Linear, glorot
from hyperloom.nn.mlp import mlp
from hyperloom.ops.pooling import Pool, pools
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure


class SetAttention(nn.Module):
    """``LN(O + relu(MLP(O)))``, where O joins the heads of a set S and is normalised too.

    A head with the learnt query q gives ``q + sum_s softmax_s(leaky_relu(q . key(s))) value(s)``.
    """

    def __init__(self, in_features: int, out_features: int, heads: int) -> None:
        super().__init__()
        if heads < 1 or out_features % heads:
            raise InputError(
                f"{heads} heads cannot share a width of {out_features} equally. "
                "Make the width a multiple of heads."
            )
        self.query = glorot(heads, out_features // heads)
        self.key, self.value = Linear(in_features, out_features), Linear(in_features, out_features)
        self.mlp = mlp(out_features)
        self.first_norm, self.second_norm = nn.LayerNorm(out_features), nn.LayerNorm(out_features)

    def forward(self, x: Operand, pool: Pool) -> Tensor:
        """Return one row for each receiver of `pool`."""
        # With the queries folded into the keys' map, a score costs one dot product.
        weight, bias = (
            (part.unflatten(-1, self.query.shape) * self.query).sum(dim=-1)
            for part in self.key.parameters()
        )
        scores = F.leaky_relu(x @ weight + bias, 0.2)
        out = self.first_norm(pool.attend(self.value(x), scores) + self.query.flatten())
        return self.second_norm(out + self.mlp(out).relu_())


class AllSetConv(nn.Module):
    """`SetAttention` into hyperedges, ReLU and dropout, and `SetAttention` back into nodes."""

    def __init__(
        self, in_features: int, out_features: int, heads: int = 1, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.into_edges = SetAttention(in_features, out_features, heads)
        self.into_nodes = SetAttention(out_features, out_features, heads)
        self.dropout = Dropout(dropout)

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        to_edges, to_nodes = pools(hypergraph, self.into_edges.query)
        return self.into_nodes(self.dropout(self.into_edges(x, to_edges).relu_()), to_nodes)


class AllSetTransformer(Headed):
    """`layers` of `AllSetConv`, each with ReLU and dropout, and a classifier. It returns logits."""

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 1,
        dropout: float = 0.5,
        input_dropout: float = 0.2,
        heads: int = 4,
    ) -> None:
        super().__init__(hidden, out_features, dropout, input_dropout)
        shapes = pairwise([in_features, *[hidden] * layers])
        self.layers = nn.ModuleList(AllSetConv(*shape, heads, dropout) for shape in shapes)

    def embed(self, x: Operand, hypergraph: Structure) -> Tensor:
        first, *others = self.layers
        out = first(x, hypergraph).relu_()
        for layer in others:
            out = layer(self.dropout(out), hypergraph).relu_()
        return out
