"""The probability graph, on which the HGNN paper runs its GCN baseline."""

from typing import Any

import numpy as np

from hyperloom.arrays import Matrix
from hyperloom.checks import check_choice, check_count, check_positive, features_and_ids
from hyperloom.errors import InputError, counted, notify
from hyperloom.neighbors.approximate import SEARCHES, AdaptiveIndex
from hyperloom.neighbors.metrics import Rows
from hyperloom.neighbors.screens import ProductScreen
from hyperloom.parallel import in_parallel, spans

MAX_DENSE_ROWS = 16_000
"""The dense graph then takes 2 GB."""

WEAKEST_LINK = float(np.finfo(np.float32).tiny)
"""Weaker links become 0: float32 would hold them only as subnormals, which are slow."""


def probability_graph(
    X: Any,
    *,
    top_k: int | None = None,
    scale: str = "mean",
    bandwidth: float | None = None,
    search: str = "exact",
) -> Matrix:
    """Return the adjacency ``A_ij = exp(-2 r_ij^2 / bandwidth)`` of Feng et al. (2019).

    r is the Euclidean distance. The diagonal is 1, so no degree is 0. A `Notice` counts the rows
    whose other links all underflow.

    Parameters
    ----------
    X : array, sparse matrix, tensor or DataFrame of shape (n_nodes, n_features)
    top_k : int, optional
        Keep a link only if one end is among the other's `top_k` nearest rows, itself included,
        and return a CSR matrix. Without it the result is a dense array.
    scale : {"mean", "squared"}
        The bandwidth is the mean distance, as published, or its square, which makes the graph
        independent of the features' unit.
    bandwidth : float, optional
        Use this one instead, such as an earlier result of `probability_bandwidth`.
    search : {"exact", "approximate", "auto"}
        As for `knn`.
    """
    points, _ = features_and_ids(X)
    n_nodes = points.shape[0]
    check_choice(search, "search", *SEARCHES)
    if top_k is not None:
        check_count(top_k, "top_k", n_nodes)
    elif n_nodes > MAX_DENSE_ROWS:
        raise InputError(
            f"A dense probability graph over {n_nodes:,} rows would take "
            f"{8 * n_nodes**2 / 1e9:.1f} GB. Pass top_k, such as top_k=10, for a sparse one."
        )
    if bandwidth is None:
        bandwidth = probability_bandwidth(points, scale, search)
    check_positive(bandwidth, "bandwidth")

    if top_k is None:
        graph = _dense_graph(Rows(points), bandwidth)
    else:
        found = AdaptiveIndex(points, search=search).search(top_k)
        graph = found.incidence(n_nodes, link_weights(found.distances, bandwidth))
        graph = graph.maximum(graph.T)
    if min(top_k or n_nodes, n_nodes) > 1 and (cut_off := ((graph > 0).sum(axis=1) == 1).sum()):
        notify(
            f"The probability graph leaves {counted(cut_off, 'row')} without a link, because the "
            "weights underflow. Scale the features down, or use scale='squared'."
        )
    return graph


def probability_bandwidth(X: Any, scale: str = "mean", search: str = "exact") -> float:
    """Return the mean distance over all ``n^2`` pairs of rows, or its square; 1 if that is 0."""
    check_choice(scale, "scale", "mean", "squared")
    mean = float(AdaptiveIndex(features_and_ids(X)[0], search=search).mean_distances().mean())
    return (mean if scale == "mean" else mean**2) or 1.0


def link_weights(distances: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the weights of links of these lengths. All of a remote row's may be 0."""
    weights = np.exp(-2 * np.square(distances) / bandwidth)
    return np.where(weights < WEAKEST_LINK, 0, weights)


def _dense_graph(points: Rows, bandwidth: float) -> np.ndarray:
    screen, graph = ProductScreen(points), np.empty((points.count, points.count))

    def fill(rows: slice) -> None:
        # Mirroring the upper triangle halves the work, and makes the symmetry exact.
        later = slice(rows.start, None)
        graph[rows, later] = link_weights(screen.distances(points, rows)[:, later], bandwidth)
        graph[rows, rows] = np.maximum(graph[rows, rows], graph[rows, rows].T)
        graph[later, rows] = graph[rows, later].T

    in_parallel(fill, spans(points.count, 128))
    np.fill_diagonal(graph, 1)
    return graph
