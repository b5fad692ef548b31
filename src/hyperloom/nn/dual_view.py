"""A dual-view hypergraph network, after Wu et al. (Knowledge-Based Systems, 2021)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.hgnn import HGNNConv
from hyperloom.nn.linear import Linear
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure

_ATTENTION_WIDTH = 16


class DualViewOutputs(NamedTuple):
    """All that the network computes for each node."""

    logits: Tensor
    embedding: Tensor
    """The fused embedding, of shape ``(n_nodes, hidden)``."""
    view_embeddings: Tensor
    """Of shape ``(n_views, n_nodes, hidden)``."""
    attention: Tensor
    """Of shape ``(n_views, n_nodes)``. Each node's weights sum to 1."""


class DualViewHGNN(nn.Module):
    """Hyperedge convolutions in each view, and attention that fuses the views' embeddings.

    Parameters
    ----------
    in_features, hidden, out_features, layers : int
    dropout, input_dropout : float
    shared_layers : int
        How many layers, counted from the last, have one set of weights for all views.
    attention : bool
        Without it, every node gives the views the weights of `prior`.
    n_views : int

    Attributes
    ----------
    prior : Tensor of shape (n_views,)
        A buffer that is added to every node's attention scores in evaluation mode. It is there to
        be set on held-out labels: the training loss favours whichever view overfits first.
    sharpness : Tensor
        Likewise, a factor on the logits that calibrates them.

    Examples
    --------
    >>> from hyperloom import Hypergraph
    >>> links, attributes = Hypergraph.from_edges([[0, 1], [1, 2]]), Hypergraph.from_edges([[0, 2]])
    >>> DualViewHGNN(16, 8, 7)(torch.ones(3, 16), (links, attributes)).shape
    torch.Size([3, 7])
    """

    prior: Tensor
    sharpness: Tensor

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        shared_layers: int = 1,
        attention: bool = True,
        n_views: int = 2,
    ) -> None:
        super().__init__()
        if layers < 1 or not 0 <= shared_layers <= layers:
            raise InputError(
                f"Got layers={layers} and shared_layers={shared_layers}. There must be a layer, "
                "and shared_layers must be from 0 to layers."
            )
        shapes = list(pairwise([in_features, *[hidden] * layers]))
        n_specific = layers - shared_layers
        self.specific = nn.ModuleList(
            nn.ModuleList(HGNNConv(*shape) for shape in shapes[:n_specific]) for _ in range(n_views)
        )
        self.shared = nn.ModuleList(HGNNConv(*shape) for shape in shapes[n_specific:])
        self.scorer = _scorer(hidden) if attention and n_views > 1 else None
        self.classifier = Linear(hidden, out_features)
        self.input_dropout = Dropout(input_dropout)
        self.dropout = Dropout(dropout)
        self.register_buffer("prior", torch.zeros(n_views))
        self.register_buffer("sharpness", torch.ones(()))

    def forward(self, x: Operand, hypergraphs: Sequence[Structure]) -> Tensor:
        """Return the logits, from the features and one hypergraph for each view."""
        return self.outputs(x, hypergraphs).logits

    def outputs(self, x: Operand, hypergraphs: Sequence[Structure]) -> DualViewOutputs:
        """Return the logits, the fused embedding, the views' embeddings and their weights."""
        return self.fuse(self.embed(x, hypergraphs))

    def embed(self, x: Operand, hypergraphs: Sequence[Structure]) -> Tensor:
        """Return the views' embeddings, of shape ``(n_views, n_nodes, hidden)``."""
        if not isinstance(hypergraphs, Sequence) or len(hypergraphs) != len(self.specific):
            raise InputError(f"Give a list of {len(self.specific)} hypergraphs, one for each view.")
        x, embeddings = self.input_dropout(x), []
        for specific, hypergraph in zip(self.specific, hypergraphs, strict=True):
            first, *others = *specific.children(), *self.shared
            out = first(x, hypergraph)
            for layer in others:
                out = layer(self.dropout(out.relu()), hypergraph)
            embeddings.append(out)
        return torch.stack(embeddings)

    def scores(self, embeddings: Tensor) -> Tensor:
        """Return the attention score of each view at each node, without the prior."""
        if self.scorer is None:
            return embeddings.new_zeros(embeddings.shape[:2])
        return self.scorer(embeddings)[..., 0]

    def fuse(self, embeddings: Tensor) -> DualViewOutputs:
        """Weigh the views' embeddings at each node, and classify their sum."""
        scores = self.scores(embeddings)
        attention = (scores if self.training else scores + self.prior[:, None]).softmax(dim=0)
        fused = (attention[..., None] * embeddings).sum(dim=0)
        return DualViewOutputs(self.classify(fused), fused, embeddings, attention)

    def classify(self, embedding: Tensor) -> Tensor:
        """Return the logits of the fused embedding, or of a view's own."""
        logits = self.classifier(self.dropout(embedding))
        return logits if self.training else logits * self.sharpness


def _scorer(hidden: int) -> nn.Module:
    return nn.Sequential(
        Linear(hidden, _ATTENTION_WIDTH), nn.Tanh(), Linear(_ATTENTION_WIDTH, 1, bias=False)
    )
