"""The two steps of message passing: from nodes into hyperedges, and from those back to nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import rescaled
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.kernels import segment_total
from hyperloom.ops.primitives import SparseMatrix, segment_softmax
from hyperloom.ops.smoothing import Structure, degree_power


class Pool:
    """Gives each receiver one row, made from the rows of its senders; zeros if it has none.

    Parameters
    ----------
    matrix : SparseMatrix of shape (n_receivers, n_senders)
        The weight ``a_rs`` of each sender s for each receiver r.
    sender_degrees : Tensor of shape (n_senders, 1)
    """

    def __init__(self, matrix: SparseMatrix, sender_degrees: Tensor) -> None:
        self.matrix = matrix
        self.sender_degrees = sender_degrees
        self._means: dict[float, SparseMatrix] = {}

    @cached_property
    def degrees(self) -> Tensor:
        """``sum_s a_rs``, as a column."""
        return self.matrix @ torch.ones_like(self.sender_degrees)

    @cached_property
    def sizes(self) -> Tensor:
        """The number of each receiver's senders, as a column."""
        return self.matrix.index.offsets.diff()[:, None].to(self.sender_degrees)

    def sum(self, x: Tensor) -> Tensor:
        """Return ``sum_s a_rs x_s``."""
        return self.matrix @ x

    def mean(self, x: Tensor, power: float = 0.0) -> Tensor:
        """Return the mean of `x`, weighted by ``a_rs`` times the sender's degree to the `power`."""
        if power not in self._means:
            shares = segment_softmax(self.matrix.index, self.logits(self.degree_scores(power)))
            self._means[power] = self.matrix.with_values(shares[:, 0])
        return self._means[power] @ x

    def attend(self, x: Tensor, scores: Tensor) -> Tensor:
        """Return the mean of `x`, weighted by ``a_rs exp(scores_s)``.

        `scores` has one column for each head, and the heads divide the columns of `x` equally.
        """
        shares = segment_softmax(self.matrix.index, self.logits(scores)).unbind(dim=1)
        heads = zip(shares, x.unflatten(1, (len(shares), -1)).unbind(dim=1), strict=True)
        return torch.cat([self.matrix.with_values(share) @ part for share, part in heads], dim=1)

    def ends(self, scores: Tensor) -> "Pool":
        """Return the pool of only the lowest and highest scoring sender of each receiver.

        `scores` is a column. Among equals, the first is the lowest and the last is the highest.
        """
        index = self.matrix.index
        values = self._per_entry(scores.detach())[:, 0]
        places = torch.arange(len(values), dtype=torch.float64, device=values.device)

        def extreme(which: str, never: float) -> Tensor:
            tied = places.where(values == segment_total(index, values, which), never)
            return places == segment_total(index, tied, which)

        kept = extreme("min", torch.inf) | extreme("max", -torch.inf)
        return Pool(self.matrix.with_values(self.matrix.values * kept), self.sender_degrees)

    def logits(self, scores: Tensor) -> Tensor:
        """Return ``log a_rs + scores_s`` for each entry of the matrix."""
        return self._per_entry(scores) + self.matrix.values.log()[:, None]

    def degree_scores(self, power: float) -> Tensor:
        """Return the scores with which `attend` gives `mean`."""
        return torch.xlogy(power, self.sender_degrees)

    def _per_entry(self, scores: Tensor) -> Tensor:
        if scores.ndim != 2 or len(scores) != self.matrix.shape[1]:
            raise InputError(
                f"Expected a matrix with {self.matrix.shape[1]} rows, got {tuple(scores.shape)}."
            )
        return scores.index_select(0, self.matrix.index.columns)


@dataclass(frozen=True)
class Pools:
    """``H^T`` and ``H W`` as pools, whose `degrees` are those of the hyperedges and of the nodes.

    Layers take it in place of a hypergraph.
    """

    to_edges: Pool
    to_nodes: Pool

    def __iter__(self) -> Iterator[Pool]:
        return iter((self.to_edges, self.to_nodes))

    def __call__(self, x: Tensor) -> Tensor:
        """Return ``P x``, which is what `smooth` asks of a stand-in for a hypergraph."""
        scale = degree_power(self.to_nodes.degrees, -0.5)
        return scale * self.to_nodes.sum(self.to_edges.mean(scale * x))


_pools: WeakKeyDictionary[Hypergraph, dict[object, Pools]] = WeakKeyDictionary()


def pools(hypergraph: Structure | Iterator[Pools], like: Tensor) -> Pools:
    """Return the pools into hyperedges and into nodes, in the dtype and on the device of `like`.

    They are made once for each hypergraph. A hyperedge of weight 0 counts as empty. An iterator
    gives each layer that asks its own pools.

    Examples
    --------
    >>> x = torch.tensor([[0.0], [2.0], [8.0]])
    >>> to_edges, to_nodes = pools(Hypergraph.from_edges([[0, 1], [1, 2]]), x)
    >>> to_nodes.mean(to_edges.mean(x)).T
    tensor([[1., 3., 5.]])
    """
    if isinstance(hypergraph, Pools):
        return hypergraph
    if isinstance(hypergraph, Iterator):
        return next(hypergraph)
    if not isinstance(hypergraph, Hypergraph):
        raise InputError(
            f"This layer needs a Hypergraph, not {type(hypergraph).__name__}. "
            "Make one with Hypergraph.from_edges or Hypergraph.from_incidence."
        )
    cache, key = _pools.setdefault(hypergraph, {}), (like.dtype, like.device)
    if key not in cache:
        weights = hypergraph.edge_weights
        members = rescaled(hypergraph.transposed(), rows=weights > 0).copy()
        members.eliminate_zeros()
        inward = SparseMatrix.from_scipy(members, *key)
        outward = SparseMatrix.from_scipy(rescaled(members, rows=weights).T, *key)
        cache[key] = Pools(
            Pool(inward, like.new_tensor(hypergraph.node_degrees[:, None])),
            Pool(outward, like.new_tensor(hypergraph.edge_degrees[:, None])),
        )
    return cache[key]


def to_scipy(matrix: SparseMatrix) -> sp.csr_array:
    """Return a copy of `matrix` without its stored zeros."""
    parts = (matrix.values, matrix.index.columns, matrix.index.offsets)
    copy = sp.csr_array(tuple(part.cpu().numpy() for part in parts), matrix.shape, copy=True)
    copy.eliminate_zeros()
    return copy
