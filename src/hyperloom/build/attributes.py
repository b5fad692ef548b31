"""Hyperedges of rows that share an attribute."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.checks import check_count, check_positive, features_and_ids
from hyperloom.errors import InputError
from hyperloom.hypergraph import Group, Hypergraph


def shared_attributes(X: Any, *, min_size: int = 2, max_share: float = 0.5) -> Hypergraph:
    """Make a hyperedge from each column: the rows in which it is not zero.

    These form the group ``attributes``, with the columns' positions or names as ids. A row that
    none of them holds gets a hyperedge of its own in the group ``singletons``.

    Parameters
    ----------
    X : array, sparse matrix, tensor or DataFrame of shape (n_nodes, n_features)
        Binary features or counts.
    min_size : int
        Columns with fewer members are left out.
    max_share : float
        So are columns that hold more than this share of the rows.

    Examples
    --------
    >>> shared_attributes([[1, 0, 1], [1, 0, 1], [0, 2, 1], [0, 1, 1]]).edges.tolist()
    [0, 1]
    """
    matrix, ids = features_and_ids(X)
    check_count(min_size, "min_size")
    check_positive(max_share, "max_share")
    if max_share > 1:
        raise InputError(f"max_share is a share of the rows, at most 1, not {max_share}.")
    n_nodes = matrix.shape[0]
    present = sp.csr_array(matrix != 0)
    sizes = present.sum(axis=0)
    kept = np.flatnonzero((sizes >= min_size) & (sizes / n_nodes <= max_share))
    shared = present[:, kept]
    alone = np.flatnonzero(shared.sum(axis=1) == 0)

    edges = (X.columns[kept] if hasattr(X, "columns") else kept).tolist()
    groups = [Group("attributes", 0, len(kept))]
    if len(alone):
        # No column has such an id, so a new row cannot join a singleton by accident.
        edges += [f"row {row} alone" for row in alone]
        groups.append(Group("singletons", len(kept), len(edges)))
    singletons = sp.eye_array(n_nodes, dtype=bool, format="csr")[:, alone]
    return Hypergraph(sp.hstack([shared, singletons]), nodes=ids, edges=edges, groups=groups)
