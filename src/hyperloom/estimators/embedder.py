"""Vectors for nodes and hyperedges, without labels."""

from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from hyperloom.data import align
from hyperloom.estimators.attributes import NodeAttributes
from hyperloom.estimators.base import Attribute, Estimator, check_named
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.embedding import FittedEmbedding, embedding_context, fit_embedding
from hyperloom.memory import explaining_exhaustion
from hyperloom.model import FittedRows, Model
from hyperloom.ops.primitives import as_operand
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.nodes import EmbedderSettings


class Embedder(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    Estimator,
    NodeAttributes,
    EmbedderSettings,
    name="embedder",
):
    """Gives each node and each hyperedge a unit vector, from features, hyperedges or both.

    Attributes
    ----------
    embedding_ : array of shape (n_nodes, dim)
        In the order of `nodes_`. A node with neither features nor hyperedges gets zeros.
    edge_embedding_ : array of shape (n_edges, dim)
        The direction of the mean member of each given hyperedge, or of each built one if none were
        given. They are the first hyperedges of `hypergraph_`.
    edge_groups_ : list of Group
        The names and the rows of the groups in `edge_embedding_`.
    loss_curve_ : list of float

    Examples
    --------
    >>> clubs = Hypergraph.from_edges({"chess": ["a", "b", "c"], "golf": ["d", "e", "f"]})
    >>> model = Embedder(dim=8).fit(None, hypergraph=clubs)
    >>> (model.embedding_ @ model.edge_embedding_.T).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    loss_curve_ = Attribute(lambda model: model.fitted.losses)
    edge_groups_ = Attribute(lambda model: model.context.main_groups)
    _n_features_out = Attribute(lambda model: model.settings.dim)

    def fit(self, X: Any = None, y: Any = None, hypergraph: Hypergraph | None = None) -> Self:
        """Embed all rows. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : array, sparse matrix, tensor, DataFrame, dict of those by view name, or None
            A DataFrame is joined to named nodes by its index; an array is taken in their order.
        y : ignored
        hypergraph : Hypergraph, optional
            Features add hyperedges of nearest neighbours to it, unless ``structure_views=()``.
        """
        check_named(X, y)
        settings, run = self._start()
        data = align(X, None, hypergraph, more_nodes=True)
        with explaining_exhaustion(), encoding_on(run.device, run.verbose):
            context = embedding_context(data, settings, run.seed)
        with self._training(run, lambda: [data.row_ids, data.hypergraph, context.views.matrices]):
            fitted = fit_embedding(settings, context, run)
            rows = FittedRows(data.row_ids, fitted.outputs(run.device))
        self.model_ = Model(self.model_name, settings, None, fitted, rows).knowing(data.whole)
        return self

    def fit_transform(self, X: Any = None, y: Any = None, hypergraph: Any = None) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, hypergraph).embedding_

    # scikit-learn's `set_output` wraps only a method that the class names itself.
    transform = Estimator.transform

    @property
    def edge_embedding_(self) -> np.ndarray:
        members = self.hypergraph_.transposed()[: self.edge_groups_[-1].stop]
        return F.normalize(as_operand(members) @ torch.from_numpy(self.embedding_)).numpy()

    def _restore(self, state: dict[str, Any], context: Any, task: Any) -> FittedEmbedding:
        return FittedEmbedding(context, **state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
