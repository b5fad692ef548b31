"""Hyperedges of k-means clusters."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.checks import check_count, features_and_ids
from hyperloom.hypergraph import Group, Hypergraph

MAX_STEPS = 100


def kmeans(
    X: Any, n_clusters: int, *, nearest: int = 1, random_state: Any = 0, device: Any = "cpu"
) -> Hypergraph:
    """Make a hyperedge from each k-means cluster that has a member.

    Parameters
    ----------
    X : array, sparse matrix, tensor or DataFrame of shape (n_nodes, n_features)
    n_clusters : int
    nearest : int
        Each row joins the clusters of this many closest centres.
    random_state : int, numpy.random.Generator or None
        Seeds the k-means++ start.
    device : str or torch.device
        "auto" is the CPU, as for `knn`.

    Examples
    --------
    >>> kmeans([[0], [1], [10], [11]], 2).edge_degrees.tolist()
    [2.0, 2.0]
    """
    # Both take seconds to import, and the other builders need neither.
    import torch
    from sklearn.cluster import kmeans_plusplus

    from hyperloom.neighbors.lloyd import closest_centres, lloyd

    points, ids = features_and_ids(X)
    n_nodes = points.shape[0]
    check_count(n_clusters, "n_clusters", n_nodes)
    check_count(nearest, "nearest", n_clusters, "cluster")
    if sp.issparse(points):
        entries = points.tocoo()
        places = torch.from_numpy(np.stack(entries.coords))
        x = torch.sparse_coo_tensor(places, entries.data, points.shape, check_invariants=False)
        x = x.coalesce()
    else:
        points = points - points.mean(axis=0)
        x = torch.from_numpy(points)
    x = x.to("cpu" if device == "auto" else device)
    seed = int(np.random.default_rng(random_state).integers(2**32))
    start, _ = kmeans_plusplus(points, n_clusters, random_state=seed)
    centres = lloyd(x, torch.as_tensor(start, device=x.device), MAX_STEPS)
    chosen = closest_centres(x, centres, nearest).cpu().numpy()
    used, columns = np.unique(chosen.ravel(), return_inverse=True)
    incidence = sp.csr_array((np.ones(chosen.size), columns, np.arange(n_nodes + 1) * nearest))
    return Hypergraph(incidence, nodes=ids, groups=[Group("kmeans", 0, len(used))])
