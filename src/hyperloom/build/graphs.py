"""Hyperedges of graph neighbourhoods."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import entry_rows
from hyperloom.checks import check_count, features_and_ids
from hyperloom.errors import InputError
from hyperloom.hypergraph import Group, Hypergraph, with_centers


def neighborhoods(adjacency: Any, hops: int = 1, *, weighted: bool = False) -> Hypergraph:
    """Make hyperedge j from node j and every node within `hops` links of it.

    Parameters
    ----------
    adjacency : array, sparse matrix, tensor or DataFrame of shape (n_nodes, n_nodes)
        Any entry above 0 is a link. Direction and loops are ignored.
    hops : int
    weighted : bool
        For one hop: a link's weight, the larger of its two directions, becomes the membership.
        The centre gets the weight of its heaviest link, or 1 if it has none.

    Examples
    --------
    >>> neighborhoods([[0, 1, 0], [0, 0, 1], [0, 0, 0]]).members(2).tolist()
    [1, 2]
    """
    check_count(hops, "hops")
    if weighted and hops > 1:
        raise InputError("Link weights apply to one hop only. Use hops=1, or weighted=False.")
    links, ids = _undirected_links(adjacency)
    n_nodes = links.shape[0]
    if weighted:
        reach = with_centers(links)
    else:
        reach = step = links.astype(bool) + sp.eye_array(n_nodes, dtype=bool)
        for _ in range(hops - 1):
            reach, before = reach @ step, reach.nnz
            if reach.nnz == before:
                break
    return Hypergraph(reach, nodes=ids, groups=[Group("neighborhoods", 0, n_nodes, hops == 1)])


def _undirected_links(adjacency: Any) -> tuple[sp.csr_array, Any]:
    matrix, ids = features_and_ids(adjacency, "The adjacency matrix")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"The adjacency matrix has shape {matrix.shape}, but it needs one row and one column "
            "for each node. For a list of links, use Hypergraph.from_edges."
        )
    if ids is not None and adjacency.columns.tolist() != list(range(len(ids))):
        if set(adjacency.columns) != set(ids):
            raise InputError("The adjacency table needs the same ids in its index and its columns.")
        matrix = matrix[:, adjacency.columns.get_indexer(ids)]
    links = sp.csr_array(matrix)
    if (negative := np.flatnonzero(links.data < 0)).size:
        first = negative[0]
        raise InputError(
            f"The link from node {entry_rows(links)[first]} to node {links.indices[first]} has the "
            f"negative weight {links.data[first]}. Weights must be 0 or more."
        )
    links = links.maximum(links.T)
    return links - sp.diags_array(links.diagonal()), ids
