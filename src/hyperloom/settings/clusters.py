"""The keywords of the clusterer."""

from typing import Any

from hyperloom.settings.common import NeighborSettings
from hyperloom.settings.rules import AUTO, POSITIVE, RATE, one_of, setting, settings, whole


@settings
class ClustererSettings(NeighborSettings):
    """The keywords of the clusterer.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. "auto" chooses it.
    max_clusters : int
        The most that "auto" tries.
    k : int or "auto"
        The size of a hyperedge of nearest neighbours: 7, or less for under 70 rows.
    metric : "auto", "euclidean" or "cosine"
        "auto" is "cosine" where every view has 100 features or more.
    dim : int
        The most principal components of the features, or eigenvectors of the hypergraph.
    alpha : float
        How far values spread. With 0 each node keeps its own.
    neighbor_weight : float
        How much the hyperedges built from features count, where the given ones count 1.
    n_init : int
        How often k-means starts afresh. The tightest result is kept.
    n_seeds : int
        The first seed gives the clusters, and the others measure their stability.
    """

    n_clusters: Any = setting("auto", whole(1) | AUTO)
    max_clusters: int = setting(50, whole(2))
    metric: str = setting("auto", one_of("auto", "euclidean", "cosine"))
    dim: int = setting(128, whole(2))
    alpha: float = setting(0.8, RATE)
    neighbor_weight: float = setting(0.15, POSITIVE)
    n_init: int = setting(10, whole(1))
    n_seeds: int = setting(3, whole(1))
