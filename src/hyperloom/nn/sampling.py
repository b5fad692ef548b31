"""Fill a fixed number of slots from hyperedges of any size.

The draws are spread evenly instead of at random. They follow the same law with less noise, and a
node's draws depend on no seed and on no other node.
"""

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal, rescaled
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.operator import select_columns, used_columns

_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples cover the unit interval evenly, and fall in step with no order of the rows."""


def spread_rows(n_rows: int, count: int | None) -> np.ndarray:
    """Return about `count` rows from all over a table, in order; all of them for None."""
    return np.flatnonzero(np.arange(n_rows) * _GOLDEN % 1 < (count or n_rows) / n_rows)


def quantiles(count: int) -> np.ndarray:
    """Return `count` even steps through (0, 1). Being irrational, they never land on a tie."""
    return (np.arange(count) + _GOLDEN) / count


def draw_members(hypergraph: Hypergraph, k: int, joined: sp.csr_array | None = None) -> np.ndarray:
    """Return ``(n_nodes, k)`` rows: each node, then ``k - 1`` that share a hyperedge with it.

    A draw picks one of the node's hyperedges by weight, and one of its members by membership. In a
    graph, it picks from the node's closed neighbourhood. An isolated node fills its own slots.

    With `joined`, the memberships of new nodes, the draws are theirs. They are numbered from
    ``n_nodes`` on.
    """
    first = 0 if joined is None else hypergraph.n_nodes
    joined = hypergraph.incidence() if joined is None else joined
    own = first + np.arange(joined.shape[0])[:, None]
    used = used_columns(joined)
    weights = hypergraph.edge_weights[used] * (hypergraph.edge_degrees[used] > 0)
    choices = rescaled(select_columns(joined, used), columns=weights)
    linked = np.flatnonzero(choices.sum(axis=1) > 0)

    steps = quantiles(k - 1)
    edges = _pick(choices, linked[:, None], steps)
    drawn = np.repeat(own, k, axis=1)
    # The same steps in another order, so that the member does not follow from the hyperedge.
    slots = np.arange(k - 1)
    members = _members_at(hypergraph, used, steps[np.argsort(slots * _GOLDEN % 1)])
    drawn[linked, 1:] = members[edges, slots]
    return drawn


def _members_at(hypergraph: Hypergraph, edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the member at each of the `shares` of each of the `edges`, or 0 if it is empty."""
    members = np.zeros((len(edges), len(shares)), dtype=np.intp)
    filled = np.flatnonzero(hypergraph.edge_degrees[edges] > 0)
    for group in hypergraph.groups:
        inside = filled[(group.start <= edges[filled]) & (edges[filled] < group.stop)]
        if group.graph:
            # Being in a graph's hyperedge j is a link to node j.
            members[inside] = edges[inside, None] - group.start
        else:
            by_edge = hypergraph.transposed()[edges[inside]]
            members[inside] = _pick(by_edge, np.arange(len(inside))[:, None], shares)
    return members


def _pick(weights: sp.csr_array, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the column at which each of `rows` reaches that share of its sum."""
    totals = np.cumsum(rescaled(weights, rows=reciprocal(weights.sum(axis=1))).data)
    starts, stops = weights.indptr[rows], weights.indptr[rows + 1]
    found = np.searchsorted(totals, np.append(0, totals)[starts] + shares)
    return weights.indices[np.minimum(found, stops - 1)]
