"""Sets of nodes that are no hyperedges: the negative samples of hyperedge prediction.

The first three samplers are those of Patil et al. (2020). Each returns lists of node ids, none of
which is a hyperedge. A hypergraph that has too few such sets gives fewer than were asked for.
"""

from bisect import bisect
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph

__all__ = ["clique", "motif", "sized"]

_TRIES = 50


def sized(hypergraph: Hypergraph, n: int, random_state: Any = 0) -> list[list[Any]]:
    """SNS: the size of a random hyperedge, filled uniformly with nodes that are in some hyperedge.

    Examples
    --------
    >>> sized(Hypergraph.from_edges([["a", "b"], ["b", "c"]]), 1)
    [['a', 'c']]
    """
    return _with_ids(Sampler.sized, hypergraph, n, random_state)


def motif(hypergraph: Hypergraph, n: int, random_state: Any = 0) -> list[list[Any]]:
    """MNS: such a size, grown from a pair that shares a hyperedge along further such pairs."""
    return _with_ids(Sampler.motif, hypergraph, n, random_state)


def clique(hypergraph: Hypergraph, n: int, random_state: Any = 0) -> list[list[Any]]:
    """CNS: a hyperedge with one member replaced by a common neighbour of all the others."""
    return _with_ids(Sampler.clique, hypergraph, n, random_state)


def rows_of(matrix: sp.csr_array) -> list[np.ndarray]:
    """Return the columns of each row's entries."""
    return np.split(matrix.indices, matrix.indptr[1:-1])[: matrix.shape[0]]


class Sampler:
    """Draws sets of row positions from `members`, which has one row for each known hyperedge.

    A method makes one attempt, which may fail. No node-by-node matrix is formed.
    """

    def __init__(self, members: sp.csr_array, rng: np.random.Generator) -> None:
        members = members[np.diff(members.indptr) > 1]
        self._rng, self._edges, self._of_node = rng, rows_of(members), rows_of(members.T.tocsr())
        self._known = {frozenset(edge.tolist()) for edge in self._edges}
        self._nodes = np.unique(members.indices)
        sizes = np.diff(members.indptr).astype(float)
        self._pairs = np.cumsum(sizes * (sizes - 1))
        self._neighbors = lru_cache(maxsize=4096)(self._find_neighbors)

    def draw(self, attempt: Callable[["Sampler"], Iterable[int]], n: int) -> list[list[int]]:
        """Return `n` sets from one of the methods, or fewer if it keeps failing."""
        found: list[list[int]] = []
        failures = 0
        while self._edges and len(found) < n and failures < _TRIES * (len(found) + 4):
            if self._is_new(nodes := frozenset(map(int, attempt(self)))):
                found.append(sorted(nodes))
            else:
                failures += 1
        return found

    def sized(self) -> Iterable[int]:
        return self._rng.choice(self._nodes, len(self._any(self._edges)), replace=False)

    def motif(self) -> Iterable[int]:
        size, nodes = len(self._any(self._edges)), self._pair()
        ends = np.cumsum([len(self._neighbors(node)) for node in nodes]).tolist()
        for _ in range(_TRIES * size):
            if len(nodes) == size:
                return nodes
            # Each pair that leaves the set is as likely as any other.
            inner = nodes[bisect(ends, self._rng.random() * ends[-1])]
            if (outer := int(self._any(self._neighbors(inner)))) not in nodes:
                nodes.append(outer)
                ends.append(ends[-1] + len(self._neighbors(outer)))
        return ()

    def clique(self) -> Iterable[int]:
        gone, *rest = self._rng.permutation(self._any(self._edges)).tolist()
        common = reduce(_common, map(self._neighbors, rest))
        common = common[common != gone]
        return [*rest, self._any(common)] if len(common) else ()

    def swapped(self, real: Iterable[np.ndarray]) -> list[list[int]]:
        """Return each of the `real` sets that can have a member swapped for another's neighbour."""
        found = []
        for nodes in real:
            for _ in range(_TRIES):
                _, *rest = self._rng.permutation(nodes).tolist()
                near = self._neighbors(rest[0])
                new = int(self._any(near)) if len(near) else rest[0]
                if new not in nodes and self._is_new(frozenset([*rest, new])):
                    found.append(sorted([*rest, new]))
                    break
        return found

    def _pair(self) -> list[int]:
        """Return one of the distinct pairs that share a hyperedge, uniformly."""
        while True:
            edge = self._edges[self._pairs.searchsorted(self._rng.random() * self._pairs[-1])]
            pair = self._rng.permutation(edge)[:2].tolist()
            if self._rng.random() * len(_common(*(self._of_node[node] for node in pair))) < 1:
                return pair

    def _find_neighbors(self, node: int) -> np.ndarray:
        near = np.sort(np.concatenate([[node], *(self._edges[e] for e in self._of_node[node])]))
        return near[(near != node) & (np.diff(near, prepend=-1) > 0)]

    def _is_new(self, nodes: frozenset[int]) -> bool:
        return bool(nodes) and nodes not in self._known

    def _any(self, items: Any) -> Any:
        return items[int(self._rng.random() * len(items))]


def _common(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersect two sorted arrays, in time that follows the shorter."""
    short, long = sorted((some, others), key=len)
    return short[long.take(long.searchsorted(short), mode="clip") == short]


def _with_ids(attempt: Any, hypergraph: Hypergraph, n: int, random_state: Any) -> list[list[Any]]:
    if not isinstance(hypergraph, Hypergraph):
        raise InputError(f"Expected a Hypergraph, not {type(hypergraph).__name__}.")
    sampler = Sampler(hypergraph.transposed(), np.random.default_rng(random_state))
    return [hypergraph.nodes[rows].tolist() for rows in sampler.draw(attempt, n)]
