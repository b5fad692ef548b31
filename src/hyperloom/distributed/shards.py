"""An operator whose nodes are shared out, so that each process applies its own part.

With ``S = L R``, a process sums its own nodes into the hyperedges that it touches. Only a hyperedge
that crosses shards needs more: its partial sums go to the process that owns it, and the total comes
back.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.distributed.group import ProcessGroup
from hyperloom.ops.operator import Operator, select_columns, used_columns


class Exchange:
    """Turns partial sums into totals. The map is symmetric, so it is its own gradient.

    The rows are the `n_own` hyperedges that this process owns, then `foreign[q]` for each other
    owner q. `borrowed[q]` lists the own hyperedges that process q touches, in its order.
    """

    def __init__(
        self, group: ProcessGroup, n_own: int, foreign: list[int], borrowed: list[np.ndarray]
    ) -> None:
        self._group, self._n_own, self._foreign, self._borrowed = group, n_own, foreign, borrowed
        self._pick = Operator([sp.eye_array(n_own, format="csr")[np.concatenate(borrowed)]])

    @property
    def T(self) -> "Exchange":
        return self

    def __matmul__(self, sums: Tensor) -> Tensor:
        return _Exchanged.apply(sums, self)

    def totals(self, sums: Tensor) -> Tensor:
        own, foreign, lent = sums[: self._n_own], self._foreign, [*map(len, self._borrowed)]
        own = self._pick.adjoint(self._group.swap(sums[self._n_own :], foreign, lent)).add_(own)
        return torch.cat([own, self._group.swap(self._pick(own), lent, foreign)])

    def among(self, kept: np.ndarray) -> "Exchange":
        """Return the exchange of the rows in the mask `kept`, on which all processes agree."""
        own, *foreign = np.split(kept, np.cumsum([self._n_own, *self._foreign[:-1]]))
        position = np.cumsum(own) - 1
        borrowed = [position[rows[own[rows]]] for rows in self._borrowed]
        return Exchange(self._group, int(own.sum()), [int(f.sum()) for f in foreign], borrowed)


class _Exchanged(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sums: Tensor, exchange: Exchange) -> Tensor:
        ctx.exchange = exchange
        return exchange.totals(sums)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.exchange.totals(grad), None


class ShardedOperator(Operator):
    """The factors ``[L, exchange, R]`` of one shard. All processes make the same calls on it."""

    @classmethod
    def of(cls, shard: dict[str, Any], group: ProcessGroup) -> "ShardedOperator":
        """Return the operator of a shard that a `Sharder` gave."""
        return cls([shard["left"], Exchange(group, *shard["exchange"]), shard["right"]])

    def restricted(self, rows: np.ndarray) -> tuple[Operator, np.ndarray]:
        left, exchange, right = self.factors
        left, heard = left[rows], torch.zeros(left.shape[1], 1)
        heard[used_columns(left)] = 1
        # A hyperedge that any process hears needs the partial sums of all.
        needed = (exchange @ heard)[:, 0].numpy() > 0
        edges = np.flatnonzero(needed)
        inward, rows = Operator([right]).restricted(edges)
        factors = [select_columns(left, edges), exchange.among(needed), *inward.factors]
        return ShardedOperator(factors), rows


class Sharder:
    """Gives each process its part of an operator, as plain values. `shards` are their nodes."""

    def __init__(self, smoothing: Operator, shards: list[np.ndarray]) -> None:
        self._sides, self._shards = two_sided(smoothing), shards
        self._touched = [
            np.union1d(*(used_columns(side[rows]) for side in self._sides)) for rows in shards
        ]
        self._owners = _owners(self._touched, self._sides[0].shape[1])

    def shard(self, rank: int) -> dict[str, Any]:
        owners, edges = self._owners, self._touched[rank]
        mine = owners[edges] == rank
        own, foreign = edges[mine], edges[~mine]
        order = np.concatenate([own, foreign[np.argsort(owners[foreign], kind="stable")]])
        left, right = (select_columns(side[self._shards[rank]], order) for side in self._sides)
        borrowed = [np.searchsorted(own, other[owners[other] == rank]) for other in self._touched]
        borrowed[rank] = borrowed[rank][:0]
        counts = np.bincount(owners[foreign], minlength=len(self._shards)).tolist()
        return {"left": left, "right": right.T.tocsr(), "exchange": (len(own), counts, borrowed)}


def two_sided(smoothing: Operator) -> tuple[sp.csr_array, sp.csr_array]:
    """Return L and the transpose of R, each with a row for each node.

    In a graph, the part of a hyperedge is played by the sum over one node's neighbours.
    """
    *left, right = map(sp.csr_array, smoothing.factors)
    return left[0] if left else sp.eye_array(right.shape[0], format="csr"), right.T.tocsr()


def _owners(touched: list[np.ndarray], n_edges: int) -> np.ndarray:
    """Give each hyperedge to one of the processes that touch it, about evenly."""
    counts = np.bincount(np.concatenate(touched), minlength=n_edges)
    turns = np.random.default_rng(0).integers(np.maximum(counts, 1))
    owners = np.zeros(n_edges, dtype=np.int32)
    for rank, edges in enumerate(touched):
        owners[edges[turns[edges] == 0]] = rank
        turns[edges] -= 1
    return owners
