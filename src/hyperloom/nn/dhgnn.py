"""The dynamic hypergraph neural network of Jiang et al. (IJCAI 2019)."""

from itertools import pairwise
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from hyperloom.checks import check_choice, check_count
from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.aggregation import HyperedgeAttention, VertexConv
from hyperloom.nn.construction import Clusters, neighbor_members
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.hgnn import HGNNConv
from hyperloom.nn.linear import Linear
from hyperloom.nn.neighborhoods import NeighborhoodMean
from hyperloom.nn.sampling import draw_members, spread_rows
from hyperloom.nn.stack import layer_widths
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import Structure

Members: TypeAlias = dict[str, Tensor]
"""For each kind of hyperedge, row positions ``(n_rows, count, k)``. Slot 0 is the row itself."""


class DynamicConv(nn.Module):
    """Builds each node's hyperedges from the input, and returns ``drop(z) Theta + b``.

    `VertexConv` turns each hyperedge into a vector, and `HyperedgeAttention` joins those into z.
    No gradient passes through the choice of members.

    Parameters
    ----------
    in_features, out_features : int
    k : int
        The size of a neighbour or cluster hyperedge, the node itself included.
    clusters, nearest_clusters : int
        The number of k-means centres (0 for none), and how many of their clusters a node reads.
    given_k : int, optional
        The slots that are filled from a given hypergraph: `k` by default.
    metric : {"euclidean", "cosine"}
        For the neighbours. k-means is Euclidean.
    refresh : int or None
        In training, rebuild at every `refresh`-th call, or only once for None. In evaluation every
        call rebuilds, and the centres stay where they are.
    candidates : int, optional
        Take neighbours and clusters from about this many rows, which makes the time linear.
    dropout : float
    dynamic, plain_means : bool
        The paper's ablations: given hyperedges alone; means in place of both aggregations.
    init : {"default", "paper"}
        See `VertexConv`.

    Attributes
    ----------
    members : dict of Tensor of shape (n_nodes, count, k)
        The hyperedges of the last call, by kind: "neighbors", "given" and "clusters".

    Examples
    --------
    >>> layer = DynamicConv(1, 4, k=2, clusters=2)
    >>> layer(torch.tensor([[0.0], [1.0], [10.0], [11.0]])).shape
    torch.Size([4, 4])
    >>> layer.members["neighbors"][:, 0].tolist()
    [[0, 1], [1, 0], [2, 3], [3, 2]]
    """

    n_kinds: Tensor
    """How many of the layer's kinds have been phased in, in the order of the authors' code."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        k: int = 10,
        *,
        clusters: int = 16,
        nearest_clusters: int = 1,
        given_k: int | None = None,
        metric: str = "euclidean",
        refresh: int | None = 1,
        candidates: int | None = None,
        dropout: float = 0.0,
        dynamic: bool = True,
        plain_means: bool = False,
        init: str = "default",
    ) -> None:
        super().__init__()
        check_count(k, "k")
        check_choice(metric, "metric", "euclidean", "cosine")
        if clusters:
            check_count(clusters, "clusters")
            check_count(nearest_clusters, "nearest_clusters", clusters, "cluster")
        for name, value in {
            "given_k": given_k,
            "refresh": refresh,
            "candidates": candidates,
        }.items():
            if value is not None:
                check_count(value, name)
        self.k, self.given_k, self.nearest_clusters = k, given_k or k, nearest_clusters
        self.metric, self.refresh, self.candidates = metric, refresh, candidates
        self.dynamic = dynamic
        self.clusters = Clusters(clusters, in_features) if dynamic and clusters else None

        sizes = {"neighbors": k, "given": self.given_k} if dynamic else {"given": self.given_k}
        if self.clusters is not None:
            sizes["clusters"] = k
        self.convolutions = nn.ModuleDict(
            {
                kind: _Mean() if plain_means else VertexConv(in_features, size, init)
                for kind, size in sizes.items()
            }
        )
        self.attention = None if plain_means else HyperedgeAttention(in_features)
        self.dropout = Dropout(dropout)
        self.theta = Linear(in_features, out_features)
        self.register_buffer("n_kinds", torch.tensor(len(sizes)))
        self.members: Members = {}
        self._built_for: tuple[object, ...] = ()
        self._age = 0

    def forward(self, x: Tensor, hypergraph: Hypergraph | None = None) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        self._check(x, hypergraph)
        # What evaluation built, perhaps from other rows, must not serve for training.
        case = (self.training, len(x), x.device, hypergraph)
        if not self.training or case != self._built_for or self._age == self.refresh:
            rows = torch.arange(len(x), device=x.device)
            given = self.draws(hypergraph, x.device)
            self.members = self.select(x, rows, self.pool(len(x), x.device), given, self.training)
            self._built_for, self._age = case, 0
        self._age += 1
        return self.output(self.aggregate(x, self.members)[0])

    def pool(self, n_nodes: int, device: torch.device) -> Tensor:
        """Return the rows that neighbours and clusters are taken from."""
        return torch.as_tensor(spread_rows(n_nodes, self.candidates), device=device)

    def draws(
        self, hypergraph: Hypergraph | None, device: torch.device, joined: Any = None
    ) -> Tensor | None:
        """Return the members that the nodes, or new ones, read from a given hypergraph."""
        if hypergraph is None:
            return None
        return torch.as_tensor(draw_members(hypergraph, self.given_k, joined), device=device)

    @torch.no_grad()
    def select(
        self, x: Tensor, rows: Tensor, pool: Tensor, given: Tensor | None, follow: bool
    ) -> Members:
        """Return the hyperedges of `rows`. With `follow`, the centres move first."""
        members = {}
        if self.dynamic:
            members["neighbors"] = neighbor_members(x, rows, pool, self.k, self.metric)
        if given is not None:
            members["given"] = given[rows, None]
        if self.clusters is not None and len(members) < self.n_kinds:
            if follow or not self.clusters.started:
                self.clusters.follow(x[pool])
            members["clusters"] = self.clusters.members(
                x, rows, pool, self.k, self.nearest_clusters
            )
        return dict(list(members.items())[: int(self.n_kinds)])

    def aggregate(self, x: Tensor, members: Members) -> tuple[Tensor, Tensor]:
        """Return z for each row of `members`, and the attention that it gave each hyperedge."""
        y = torch.cat([self.convolutions[kind](x, slots) for kind, slots in members.items()], dim=1)
        if self.attention is None:
            return y.mean(dim=1), y.new_full(y.shape[:2], 1 / y.shape[1])
        return self.attention.attend(y)

    def output(self, z: Tensor) -> Tensor:
        return self.theta(self.dropout(z))

    def _check(self, x: Tensor, hypergraph: Hypergraph | None) -> None:
        width = len(self.theta.weight)
        dense = isinstance(x, Tensor) and x.layout == torch.strided and x.is_floating_point()
        if not dense or x.shape[1:] != (width,) or not len(x):
            raise InputError(
                f"x must be a dense floating-point tensor of shape (n_nodes, {width})."
            )
        if hypergraph is None and not self.dynamic:
            raise InputError("With dynamic=False the layer builds nothing. Pass it a hypergraph.")
        if hypergraph is not None and hypergraph.n_nodes != len(x):
            raise InputError(
                f"x has {counted(len(x), 'row')}, but the hypergraph has "
                f"{counted(hypergraph.n_nodes, 'node')}. Give one row for each."
            )
        centres = 0 if self.clusters is None else len(self.clusters.centres)
        if self.dynamic and max(self.k, centres) > len(x):
            notify(
                f"k={self.k} and clusters={centres} need more than {counted(len(x), 'row')}: "
                "a node fills its spare slots itself, and spare clusters stay empty."
            )


class _Mean(nn.Module):
    def forward(self, x: Tensor, members: Tensor) -> Tensor:
        means = nn.functional.embedding_bag(members.flatten(0, 1), x, mode="mean")
        return means.unflatten(0, members.shape[:2])


class DHGNN(nn.Module):
    """`layers` layers with ReLU between them, of which all but the first are `DynamicConv`.

    It returns logits. Further keywords go to each `DynamicConv`.

    Parameters
    ----------
    static_layer : bool or "mean"
        True makes the first of several layers an `HGNNConv`; without a hypergraph that is an affine
        map. "mean" makes it the mean over each node and its neighbours, as in the authors' code.
        With False all layers are dynamic, as in the paper, and the features must be dense.

    Examples
    --------
    >>> network = DHGNN(4, 16, 3, layers=3, k=5, clusters=4)
    >>> network(torch.randn(20, 4)).shape
    torch.Size([20, 3])
    >>> network.layers[-1].members["clusters"].shape
    torch.Size([20, 1, 5])
    """

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        static_layer: bool | str = True,
        **options: Any,
    ) -> None:
        super().__init__()
        check_count(layers, "layers")
        shapes = list(pairwise(layer_widths(in_features, hidden, out_features, layers)))
        self.input_dropout = Dropout(input_dropout)
        self.static: HGNNConv | NeighborhoodMean | None = None
        if static_layer == "mean" and layers > 1:
            self.static = NeighborhoodMean(*shapes.pop(0), dropout)
        elif static_layer and layers > 1:
            self.static = HGNNConv(*shapes.pop(0))
        # Dropout is for hidden units. The features have a rate of their own.
        rates = [dropout if self.static else 0.0, *[dropout] * (len(shapes) - 1)]
        self.layers: Any = nn.ModuleList(
            DynamicConv(*shape, dropout=rate, **options)
            for shape, rate in zip(shapes, rates, strict=True)
        )

    def forward(self, x: Operand, hypergraph: Hypergraph | None = None) -> Tensor:
        """Map ``(n_nodes, in_features)`` to ``(n_nodes, out_features)``."""
        first, *others = self.layers
        out = first(self.encode(x, hypergraph), hypergraph)
        for layer in others:
            out = layer(out.relu(), hypergraph)
        return out

    def encode(self, x: Operand, structure: Structure | None) -> Any:
        """Return the input of the first dynamic layer."""
        x = self.input_dropout(x)
        if self.static is None:
            return x
        return self.static(x, nn.Identity() if structure is None else structure).relu()
