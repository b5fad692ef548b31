"""Hyperedges of nearest neighbours."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal
from hyperloom.checks import check_choice, check_count, check_positive, features_and_ids
from hyperloom.errors import InputError
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.neighbors.approximate import AdaptiveIndex
from hyperloom.neighbors.search import Neighbors


def knn(
    X: Any,
    k: int | Iterable[int] = 10,
    metric: str = "euclidean",
    *,
    memberships: str = "binary",
    bandwidth: float = 1.0,
    search: str = "exact",
    device: Any = "cpu",
) -> Hypergraph:
    """Make hyperedge j from row j and its ``k - 1`` nearest rows, exactly unless asked.

    Parameters
    ----------
    X : array, sparse matrix, tensor or DataFrame of shape (n_nodes, n_features)
        A DataFrame's index becomes the node ids, unless it is 0, 1, 2, ...
    k : int or several
        The size of a hyperedge. One size gives the group ``knn``; several give ``knn5``,
        ``knn10`` and so on, from one search. Ties go to the lower row.
    metric : {"euclidean", "cosine"}
    memberships : {"binary", "gaussian"}
        Gaussian memberships are ``exp(-r^2 / (bandwidth * m)^2)``, where r is the distance from the
        centre, and m the centre's mean distance to all rows (Feng et al., 2019).
    bandwidth : float
    search : {"exact", "approximate", "auto"}
        "approximate" finds 95% of the neighbours or more, and a `Notice` gives the share that it
        measured. It stays exact where that is no slower. "auto" approximates only large searches,
        from about 100,000 rows of 64 features.
    device : str or torch.device
        Where dense rows are compared. "auto" is the CPU.

    Examples
    --------
    >>> knn([[0], [1], [10], [11]], k=2).members(2).tolist()
    [2, 3]
    """
    points, ids = features_and_ids(X)
    n_nodes = points.shape[0]
    sizes = list(k) if isinstance(k, Iterable) else [k]
    for size in sizes:
        check_count(size, "k", n_nodes)
    if not sizes or len(set(sizes)) < len(sizes):
        raise InputError(f"k must be one size, or several different ones, not {sizes}.")
    check_choice(memberships, "memberships", "binary", "gaussian")
    check_positive(bandwidth, "bandwidth")

    index = AdaptiveIndex(points, metric, device, search)
    indices, distances = index.search(max(sizes))
    if memberships == "gaussian":
        values = gaussian_memberships(distances, bandwidth * index.mean_distances())
    else:
        values = np.ones_like(distances)
    parts = [
        Neighbors(indices[:, :size], distances[:, :size]).incidence(n_nodes, values[:, :size])
        for size in sizes
    ]
    names = [f"knn{size}" for size in sizes] if len(sizes) > 1 else ["knn"]
    groups = [Group(name, i * n_nodes, (i + 1) * n_nodes) for i, name in enumerate(names)]
    return Hypergraph(sp.hstack(parts, format="csr"), nodes=ids, groups=groups)


def gaussian_memberships(distances: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return ``exp(-(distances / widths)^2)``, with one width for each row of `distances`."""
    values = np.exp(-np.square(distances * reciprocal(widths)[:, None]))
    # A member stays a member, in float32 too.
    return values.clip(min=np.finfo(np.float32).tiny)
