"""Which process gets which nodes: equal shares, with few hyperedges across them."""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse.csgraph import reverse_cuthill_mckee

from hyperloom.distributed.shards import two_sided
from hyperloom.ops.operator import Operator, used_columns

_SMALL = 10_000
"""Up to this many nodes, traffic is no concern."""
_SMOOTHINGS = 16
_WORTHWHILE = 0.9


def partition(smoothing: Operator, count: int) -> list[np.ndarray]:
    """Return the nodes of each of `count` shards.

    They are runs of the rows as they stand, unless another order clearly cuts fewer hyperedges.
    Runs are preferred since they draw the dropout masks of a single process.
    """
    n_nodes = smoothing.factors[0].shape[0]
    runs = np.array_split(np.arange(n_nodes), count)
    if n_nodes <= _SMALL:
        return runs
    _, memberships = two_sided(smoothing)
    n_edges = len(used_columns(memberships))

    def crossings(shards: list[np.ndarray]) -> int:
        return sum(len(used_columns(memberships[rows])) for rows in shards) - n_edges

    orders = _by_community(smoothing, count), _by_distance(memberships)
    cuts = [[np.sort(rows) for rows in np.array_split(order, count)] for order in orders]
    costs = [*map(crossings, cuts)]
    return cuts[int(np.argmin(costs))] if min(costs) < _WORTHWHILE * crossings(runs) else runs


def _by_community(smoothing: Operator, count: int) -> np.ndarray:
    """Halve the nodes again and again on smoothed noise, which is nearly even in a community."""
    n_nodes, halvings = smoothing.factors[0].shape[0], (count - 1).bit_length()
    x = torch.randn(n_nodes, 1 + halvings, generator=torch.Generator().manual_seed(0))
    x[:, 0] = 1
    for _ in range(_SMOOTHINGS):
        x = smoothing(x)
    # The first column holds what the degrees alone make of a signal.
    noise = (x[:, 1:] / x[:, :1]).nan_to_num_().numpy()

    def halved(rows: np.ndarray, shards: int, depth: int) -> list[np.ndarray]:
        if shards == 1:
            return [rows]
        rows, few = rows[np.argsort(noise[rows, depth])], shards // 2
        low, high = np.split(rows, [len(rows) * few // shards])
        return halved(low, few, depth + 1) + halved(high, shards - few, depth + 1)

    return np.concatenate(halved(np.arange(n_nodes), count, 0))


def _by_distance(memberships: sp.csr_array) -> np.ndarray:
    """Order the nodes breadth first, which suits hypergraphs that stretch out, or have hubs."""
    pattern = memberships.astype(bool)
    bipartite = sp.block_array([[None, pattern], [pattern.T, None]], format="csr")
    order = reverse_cuthill_mckee(bipartite, symmetric_mode=True)
    return order[order < memberships.shape[0]]
