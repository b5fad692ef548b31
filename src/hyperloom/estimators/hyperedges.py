"""The estimators that learn over a hypergraph, given or built."""

import math
from typing import Any, ClassVar

import numpy as np

from hyperloom.estimators.base import NodeClassifier
from hyperloom.estimators.nodes import NodeEstimator
from hyperloom.estimators.settings import (
    AUTO,
    FLAG,
    one_of,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.hypergraph import Hypergraph
from hyperloom.neighbors.approximate import SEARCHES
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.structure.fusion import Recipe, fuse
from hyperloom.structure.weighing import choose_residual
from hyperloom.training.full_batch import Supervision


def usual_k(n_rows: int) -> int:
    """Return 10, unless a hyperedge of that size would cover much of a small table."""
    return min(10, max(2, n_rows // 10))


@settings
class SearchingEstimator(NodeEstimator):
    """A `NodeEstimator` that builds structure from nearest neighbours.

    Parameters
    ----------
    search : "auto", "exact" or "approximate"
        As for `build.knn`: "auto" approximates from about 100,000 rows, and says so.
    """

    search: str = setting("auto", one_of(*SEARCHES))


@settings
class HypergraphEstimator(SearchingEstimator):
    """A `SearchingEstimator` whose structure is a hypergraph.

    Parameters
    ----------
    k : int or "auto"
        The size of a nearest-neighbour hyperedge: 10, or less for under 100 rows.
    metric : "euclidean" or "cosine"
    memberships : "binary" or "gaussian"
    joined : bool
        Whether several views also give one group of hyperedges from their joined features.
    """

    k: Any = setting("auto", whole(1) | AUTO)
    metric: str = setting("euclidean", one_of("euclidean", "cosine"))
    memberships: str = setting("binary", one_of("binary", "gaussian"))
    joined: bool = setting(True, FLAG)

    _structure_type: ClassVar[Any] = FittedHypergraph

    def _fuse(
        self, hypergraph: Hypergraph | None, sources: list[str], labels: np.ndarray | None = None
    ) -> FittedHypergraph:
        """Return the user's hyperedges and those of the views `sources`, weighed on `labels`."""
        recipe = Recipe(
            feature_views=self.feature_views_,
            structure_views=sources,
            k=usual_k(len(self.nodes_)) if self.k == "auto" else self.k,
            metric=self.metric,
            gaussian=self.memberships == "gaussian",
            joined=self.joined,
            device=resolve_device(self.device),
            search=self.search,
            seconds=self._search_seconds(sources),
        )
        return fuse(self.views_, hypergraph, recipe, labels, self.seed_)

    def _search_seconds(self, sources: list[str]) -> float:
        """Return how long one view's search may be expected to take."""
        return math.inf


@settings
class HypergraphClassifier(HypergraphEstimator, NodeClassifier):
    """A `NodeClassifier` with the keywords of `HypergraphEstimator`.

    Parameters
    ----------
    weigh : bool
        Whether several groups and views are weighed by how well each predicts held-out labels.
    """

    weigh: bool = setting(True, FLAG)

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> FittedHypergraph:
        return self._fuse(hypergraph, sources, given.labels if self.weigh else None)

    def _settle_residual(
        self, structure: FittedHypergraph, residual: Any, labels: np.ndarray
    ) -> None:
        """Give `structure` the residual that a keyword names, or that held-out labels choose."""
        if residual != "auto":
            structure.residual = float(residual)
        elif self.feature_views_:
            rng = np.random.default_rng(self.seed_)
            structure.residual = choose_residual(
                self._features(), structure.operator(), labels, rng
            )
