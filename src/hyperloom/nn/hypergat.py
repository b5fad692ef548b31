"""Hypergraph attention for texts, as released by Ding et al. (EMNLP 2020)."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.checks import check_choice
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.kernels import CSRIndex, as_tensor
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.linear import Linear, redraw
from hyperloom.nn.randomness import generator
from hyperloom.ops import gather_sum, incidence, segment_softmax
from hyperloom.text.documents import Packed

_SLOPE = 0.2


class Attention(NamedTuple):
    """What a layer computes on the way. Weights follow the entries of H^T and of H, row by row."""

    edges: Tensor
    """One vector for each hyperedge."""
    of_nodes: Tensor
    """alpha: the weight of each node in a hyperedge. A hyperedge's weights sum to 1."""
    of_edges: Tensor
    """beta: the weight of each hyperedge for a node. A node's weights sum to 1."""


class HyperGATConv(nn.Module):
    """Attention from nodes to hyperedges, and back.

    With keys ``k = x K``, values ``v = x V`` and rho a leaky ReLU::

        alpha_ie = softmax over i in e of rho(a . [c, k_i])       y_e  = sum_i alpha_ie v_i
        beta_ie  = softmax over e of i of rho(b . [k_i, y_e G])   x'_i = sum_e beta_ie y_e

    Only who is in which hyperedge matters, not the weights. A node in no hyperedge gets zeros.

    Parameters
    ----------
    in_features, out_features : int
    dropout : float
        Of the hyperedges' vectors, and of the scores before each softmax.
    weight_dropout : float
        Of the attention weights after each softmax.
    project : bool
        Whether there is a V. Without one, the two widths must be equal.
    attention : bool
        Without it, both steps are plain means.

    Examples
    --------
    >>> HyperGATConv(16, 7)(torch.ones(3, 16), Hypergraph.from_edges([[0, 1], [1, 2]])).shape
    torch.Size([3, 7])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        dropout: float = 0.0,
        weight_dropout: float = 0.0,
        project: bool = True,
        attention: bool = True,
    ) -> None:
        super().__init__()
        if not project and in_features != out_features:
            raise InputError(
                f"Only a projection turns {in_features} features into {out_features}. "
                "Pass project=True, or equal widths."
            )
        bound = out_features**-0.5
        self.in_features, self.attention = in_features, attention
        self.value = _uniform(bound, in_features, out_features) if project else None
        if attention:
            self.key = _uniform(bound, in_features, out_features)
            self.edge_key = _uniform(bound, out_features, out_features)
            self.context = _uniform(bound, out_features)
            self.node_query = _uniform(bound, 2, out_features)
            self.edge_query = _uniform(bound, 2, out_features)
        self.dropout, self.weight_dropout = Dropout(dropout), Dropout(weight_dropout)

    def forward(self, x: Tensor, hypergraph: Hypergraph) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        found = self.attend(x, hypergraph)
        by_node, _ = _by_edge(hypergraph, x).transposed
        return gather_sum(by_node, found.of_edges, found.edges)

    def attend(
        self, x: Tensor, hypergraph: Hypergraph | CSRIndex, rows: Tensor | None = None
    ) -> Attention:
        """Return the hyperedges' vectors and both kinds of weights.

        An index lists each hyperedge's nodes. With `rows`, node i has the features ``x[rows[i]]``.
        """
        by_edge = _by_edge(hypergraph, x)
        by_node, order = by_edge.transposed
        if rows is not None:
            by_edge = by_edge.reading(rows, len(x))
        if x.shape != (expected := (by_edge.shape[1], self.in_features)):
            raise InputError(f"Expected features of shape {expected}, got {tuple(x.shape)}.")

        # Plain means have weights too, and `HyperGAT.relevance` asks for their gradient.
        scores = x.new_zeros(len(order), requires_grad=not self.training and x.requires_grad)
        if self.attention:
            (for_context, for_member), (for_node, for_edge) = self.node_query, self.edge_query
            # Keys are only ever read through the queries, so they are never formed.
            queries = torch.stack([for_member, for_node]) @ self.key.T
            as_member, as_node = (x @ queries.T).index_select(0, by_edge.columns).T
            scores = as_member + self.context @ for_context
        of_nodes = self._weights(by_edge, scores)
        edges = gather_sum(by_edge, of_nodes, x)
        # Projecting after the sum is the same, and there are fewer hyperedges than nodes.
        edges = self.dropout(edges if self.value is None else edges @ self.value)

        if self.attention:
            as_edge = edges @ (self.edge_key @ for_edge)
            scores = as_node.index_select(0, order) + as_edge.index_select(0, by_node.columns)
        return Attention(edges, of_nodes, self._weights(by_node, scores))

    def _weights(self, index: CSRIndex, scores: Tensor) -> Tensor:
        scores = self.dropout(F.leaky_relu(scores, _SLOPE))
        return self.weight_dropout(segment_softmax(index, scores))


class HyperGAT(nn.Module):
    """Term embeddings, `layers` attention layers, a mean over each text's nodes, and logits.

    It reads the `Packed` batches of `hyperloom.text.documents.Documents`. The embedding's gradient
    is sparse: it holds the rows of the batch's terms alone.

    Parameters
    ----------
    n_terms, width, hidden, n_classes : int
        `width` is that of the embedding and of every layer but the last, which has `hidden`.
    layers, dropout, weight_dropout, attention
        See `HyperGATConv`. `dropout` also acts between layers.
    init : {"default", "paper"}
        By default the last maps start orthogonal, and the norm with a low gain. In the authors'
        code, the classifier and the norm's gain and bias start uniform within 0.1 of zero.
    norm_eps : float
        The epsilon of the layer norm. A tiny one blows up the noise of untrained embeddings.
    """

    def __init__(
        self,
        n_terms: int,
        width: int,
        hidden: int,
        n_classes: int,
        layers: int = 2,
        dropout: float = 0.3,
        weight_dropout: float = 0.0,
        attention: bool = True,
        init: str = "default",
        norm_eps: float = 1e-3,
    ) -> None:
        super().__init__()
        check_choice(init, "init", "default", "paper")
        self.embedding = _uniform(0.1, n_terms, width)
        self.vectors: Tensor | None
        self.register_buffer("vectors", None, persistent=False)
        rates = (dropout, weight_dropout)
        inner = [HyperGATConv(width, width, *rates, i > 0, attention) for i in range(layers - 1)]
        last = HyperGATConv(width, hidden, *rates, attention=attention)
        self.layers: Any = nn.ModuleList([*inner, last])
        self.dropout = Dropout(dropout)
        self.norm = nn.LayerNorm(hidden, eps=norm_eps)
        self.output = Linear(hidden, n_classes)
        if init == "paper":
            redraw(0.1, *self.norm.parameters(), *self.output.parameters())
            return
        # Orthogonal maps give each class a direction of its own, and a low gain keeps the loss
        # from vanishing once the training texts are merely on the right side.
        assert last.value is not None
        for weight in (last.value, self.output.weight):
            nn.init.orthogonal_(weight, generator=generator())
        nn.init.constant_(self.norm.weight, 2.4 / hidden**0.5)

    def add_vectors(self, vectors: Tensor) -> None:
        """Add a learnt linear map of these fixed vectors, one for each term, to the embedding.

        What is learnt of one term then carries over to terms with similar vectors.
        """
        self.vectors = vectors
        self.mapping = nn.Parameter(vectors.new_zeros(vectors.shape[1], self.embedding.shape[1]))

    def fold_vectors(self) -> None:
        """Merge the mapped vectors into the embedding, which changes no output."""
        if self.vectors is not None:
            self.embedding.data += self.vectors @ self.mapping.data
            self.vectors = None
            del self.mapping

    def forward(self, batch: Packed) -> Tensor:
        """Return one row of logits for each text."""
        return self.outputs(batch)[0]

    def outputs(self, batch: Packed) -> tuple[Tensor, Tensor]:
        """Return the logits, and the texts' embeddings that they were read from."""
        embedding = self.norm(self._pool(batch)[0])
        return self.output(embedding), embedding

    @torch.enable_grad()
    def relevance(self, batch: Packed, classes: Tensor, exclusive: bool = True) -> Tensor:
        """Return what each entry of ``batch.members`` adds to the log-odds of its text's class.

        That is its attention in the first layer, times the gradient for that attention while all
        other attention stays as it is. Unless the outputs are `exclusive`, it explains the logit.
        """
        pooled, found = self._pool(batch)
        attention, *later = (part for layer in found for part in (layer.of_nodes, layer.of_edges))
        for weights in later:
            if weights.requires_grad:
                weights.register_hook(torch.zeros_like)
        # The norm's scale is held fixed. Otherwise every text's contributions would sum to zero.
        scale = (pooled.detach().var(1, correction=0, keepdim=True) + self.norm.eps).rsqrt()
        centred = pooled - pooled.mean(1, keepdim=True)
        logits = self.output(centred * scale * self.norm.weight + self.norm.bias)
        log_odds = logits.gather(1, classes[:, None]).sum()
        if exclusive:
            log_odds = log_odds - logits.scatter(1, classes[:, None], -torch.inf).logsumexp(1).sum()
        return (torch.autograd.grad(log_odds, attention)[0] * attention).detach()

    def _embed(self, terms: Tensor) -> Tensor:
        x = F.embedding(terms, self.embedding, sparse=True)
        if self.vectors is None:
            return x
        return x.addmm(self.vectors.index_select(0, terms), self.mapping)

    def _pool(self, batch: Packed) -> tuple[Tensor, list[Attention]]:
        """Return the mean of each text's nodes, and each layer's attention."""
        device = self.embedding.device
        terms, rows = np.unique(batch.terms, return_inverse=True)
        by_edge = CSRIndex.from_scipy(batch.members, device)
        by_node, _ = by_edge.transposed
        x = self._embed(as_tensor(terms, torch.int64, device))
        found = self.layers[0].attend(x, by_edge, torch.from_numpy(rows))
        by_layer = [found]
        for layer in self.layers[1:]:
            x = self.dropout(F.elu(gather_sum(by_node, found.of_edges, found.edges)))
            by_layer.append(found := layer.attend(x, by_edge))

        # A mean over the last layer's nodes is a weighted sum of its hyperedges.
        n_edges = len(found.edges)
        shares = found.edges.new_zeros(n_edges).index_add(0, by_node.columns, found.of_edges)
        edges = torch.arange(n_edges, dtype=torch.int32)
        by_text = CSRIndex(as_tensor(batch.starts, torch.int32, "cpu"), edges, n_edges, device)
        sizes = as_tensor(batch.sizes.clip(1), x.dtype, device)
        return gather_sum(by_text, shares, found.edges) / sizes[:, None], by_layer


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator()))


def _by_edge(hypergraph: Hypergraph | CSRIndex, like: Tensor) -> CSRIndex:
    if isinstance(hypergraph, CSRIndex):
        return hypergraph
    return incidence(hypergraph, like.dtype, like.device).T.index
