"""Communities of nodes, without labels."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from hyperloom.data import align
from hyperloom.errors import InputError, counted
from hyperloom.estimators.attributes import NodeAttributes
from hyperloom.estimators.base import Attribute, Estimator, check_named
from hyperloom.explanation.clusters import describe_clusters
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.clustering.learner import FittedClusters, fit_clusters
from hyperloom.learners.clustering.vectors import cluster_context
from hyperloom.model import FittedRows, Model
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.clusters import ClustererSettings


class Clusterer(ClusterMixin, Estimator, NodeAttributes, ClustererSettings, name="clusterer"):
    """Puts each node into one cluster, by its features, its hyperedges or both.

    Attributes
    ----------
    labels_ : array of shape (n_nodes,)
        In the order of `nodes_`. Cluster 0 is the largest. A node with neither features nor
        hyperedges gets -1.
    n_clusters_ : int
    clusters_ : list of Cluster
        Each one's name, size, stability, telling groups and features, and typical rows.
    stability_ : float or None
        The mean adjusted Rand index with the clusters of other seeds: 1 is the same, 0 is chance.
    tried_ : list of Candidate
        The numbers of clusters that "auto" tried, with their silhouette and modularity.

    Examples
    --------
    >>> clubs = Hypergraph.from_edges({"chess": ["a", "b", "c", "d"], "golf": ["e", "f", "g"]})
    >>> model = Clusterer().fit(None, hypergraph=clubs)
    >>> model.labels_.tolist(), [cluster.name for cluster in model.clusters_]
    ([0, 0, 0, 0, 1, 1, 1], ['chess', 'golf'])
    """

    labels_ = Attribute(lambda model: model.rows.outputs.prediction[:, 0])
    n_clusters_ = Attribute(lambda model: len(model.fitted.partition.centers))
    clusters_ = Attribute(describe_clusters)
    stability_ = Attribute(lambda model: model.fitted.stability)
    tried_ = Attribute(lambda model: model.fitted.tried)

    def fit(self, X: Any = None, y: Any = None, hypergraph: Hypergraph | None = None) -> Self:
        """Cluster all rows. The arguments are those of `Embedder.fit`."""
        check_named(X, y)
        settings, run = self._start()
        data = align(X, None, hypergraph, more_nodes=True)
        if settings.n_clusters != "auto" and settings.n_clusters > data.n_rows:
            raise InputError(
                f"{counted(data.n_rows, 'row')} cannot form {settings.n_clusters:,} clusters. "
                "Ask for fewer, or let the number be chosen."
            )
        with self._training(run, None), encoding_on(run.device, run.verbose):
            fitted = fit_clusters(settings, cluster_context(data, settings, run.seed), run)
            rows = FittedRows(data.row_ids, fitted.outputs(run.device))
        self.model_ = Model(self.model_name, settings, None, fitted, rows).knowing(data.whole)
        return self

    def fit_predict(self, X: Any = None, y: Any = None, hypergraph: Any = None) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(X, y, hypergraph).labels_

    def predict(
        self,
        X: Any = None,
        hypergraph: Any = None,
        no_structure: bool = False,
        separate: bool = False,
    ) -> Any:
        """Return the clusters of new rows. The arguments are those of `transform`."""
        if separate:
            self._separate(X, hypergraph, no_structure)  # It says why that cannot be done.
        return self._outputs(X, hypergraph, no_structure).prediction[:, 0]

    def predict_table(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> Any:
        """Return `predict` as a DataFrame with the column ``cluster``."""
        return pd.DataFrame({"cluster": self.predict(X, hypergraph, no_structure, separate)})

    def _restore(self, state: dict[str, Any], context: Any, task: Any) -> FittedClusters:
        return FittedClusters.from_state(state, context)
