"""The classifiers of nodes. Each one's keywords are in the settings class that it derives from."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
from torch import nn

from hyperloom.devices import resolve_device
from hyperloom.errors import InputError
from hyperloom.estimators.base import Attribute
from hyperloom.estimators.predictors import NodeClassifier
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.networks.pooling import pooling
from hyperloom.learners.networks.smoothing import builder
from hyperloom.learners.recipes import Recipe, network
from hyperloom.settings import nodes
from hyperloom.settings.rules import check_settings


class BlendAttributes:
    """What a fitted blend tells of its members.

    Attributes
    ----------
    leaderboard_ : DataFrame
        Each member's validation scores, its seconds, and its share of the weight. That share
        counts each weight times how much the member's answers vary.
    """

    leaderboard_ = Attribute(lambda m: pd.DataFrame.from_dict(m.fitted.standings, orient="index"))


class NetworkAttributes:
    """What a fitted network tells of itself.

    Attributes
    ----------
    network_ : torch.nn.Module
        A copy of the trained network.
    history_ : History
        The learning curves of the training that had the validation rows.
    """

    network_ = Attribute(lambda model: model.fitted.network())
    history_ = Attribute(lambda model: model.fitted.history)


class NodeNetworkAttributes(NetworkAttributes):
    """`residual_` is the residual in use, and `batch_size_` that of sampled batches or None."""

    residual_ = Attribute(lambda model: model.fitted.context.structure.residual)
    batch_size_ = Attribute(lambda model: model.fitted.batch_size)


class NetworkClassifier(NodeClassifier, NodeNetworkAttributes):
    """A classifier of nodes that trains one network."""


class AutoClassifier(NodeClassifier, BlendAttributes, nodes.AutoSettings, name="auto"):
    """Trains plain models, hypergraph networks and label spreading, and blends them.

    The weights come from held-out labels, so structure counts only as far as it helps, and
    `leaderboard_` shows how far that is. `embedding_` is that of the network with the most weight.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = AutoClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """


class HGNNClassifier(NetworkClassifier, nodes.HGNNSettings, name="hgnn"):
    """The hypergraph neural network of Feng et al. (AAAI 2019).

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = HGNNClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.predict([[4.8]]).tolist()
    ['high']
    """


class ChebyshevClassifier(NetworkClassifier, nodes.ChebyshevSettings, name="chebyshev"):
    """A network of `nn.ChebyshevConv` layers: spectral filters that HGNN cuts to first order."""


class GCNClassifier(NetworkClassifier, nodes.GCNSettings, name="gcn"):
    """The HGNN paper's baseline: a graph convolutional network (Kipf and Welling, 2017).

    Its graph is the one in ``hypergraph=build.neighborhoods(adjacency)``, or else the mean of the
    views' probability graphs.
    """


class SpreadingClassifier(NodeClassifier, nodes.SpreadingSettings, name="spreading"):
    """Label spreading over a hypergraph (Zhou, Huang and Schölkopf, 2007). It needs no features.

    It solves ``F = (1 - alpha) (I - alpha P)^-1 Y``. Features, where there are some, add a group of
    nearest-neighbour hyperedges. `alpha_` is the value in use.
    """

    alpha_ = Attribute(lambda model: model.fitted.alpha)


class DHGNNClassifier(NetworkClassifier, nodes.DHGNNSettings, name="dhgnn"):
    """The dynamic hypergraph neural network of Jiang et al. (IJCAI 2019).

    Each dynamic layer gives a node a hyperedge of its nearest neighbours and one of its k-means
    cluster, both from that layer's input, and one drawn from `hypergraph_`.

    Attributes
    ----------
    k_, clusters_ : int
        The values in use.
    attention_ : dict
        The last layer's mean attention to "neighbors", "given" and "clusters".

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = DHGNNClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.dynamic_hypergraph().group("neighbors")
    Hypergraph(6 nodes, 6 hyperedges, 12 memberships)
    """

    k_ = Attribute(lambda model: model.fitted.settings.k)
    clusters_ = Attribute(lambda model: model.fitted.settings.clusters)
    attention_ = Attribute(lambda model: model.rows.outputs.edge_attention)
    _inference = Attribute(lambda model: model.fitted.inference)

    def dynamic_hypergraph(self, layer: int = -1) -> Hypergraph:
        """Return the hyperedges that a dynamic layer reads, with a group for each kind.

        Hyperedge j of a group is row j's, and a membership counts the slots that a node fills.
        """
        inference = self._inference(resolve_device(self.device))
        return inference.hypergraph(layer).replace(nodes=self.nodes_)


class DualViewAnswers(NamedTuple):
    """Class probabilities and the fused embedding, with what each view gave to them."""

    probabilities: np.ndarray
    embedding: np.ndarray
    view_embeddings: Any
    attention: Any


class DualViewClassifier(NetworkClassifier, nodes.DualViewSettings, name="dual-view"):
    """Learns over the given hypergraph and one built from the features, and fuses the two.

    It is after Wu et al. (Knowledge-Based Systems, 2021), with equations of our own.

    Attributes
    ----------
    view_embeddings_ : dict
        The embeddings of the views "structure" and "attributes". `embedding_` is their fusion.
    attention_ : array of shape (n_rows, n_views)
        Each row's weights for those views, in that order. `group_weights_` has their means.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> teams = Hypergraph.from_edges([[0, 1, 2], [3, 4, 5]])
    >>> model = DualViewClassifier().fit(X, ["low", None, None, None, None, "high"], teams)
    >>> list(model.view_embeddings_), model.attention_.shape
    (['structure', 'attributes'], (6, 2))
    """

    view_embeddings_ = Attribute(lambda model: model.rows.outputs.view_embeddings)
    attention_ = Attribute(lambda model: model.rows.outputs.view_attention)

    def predict_views(
        self, X: Any, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> DualViewAnswers:
        """Return the answers for new nodes with each view's part in them. See `transform`."""
        return DualViewAnswers(*self._outputs(X, hypergraph, no_structure)[:4])


class HGNNPlusClassifier(NetworkClassifier, nodes.HGNNPlusSettings, name="hgnn+"):
    """HGNN+ (Gao et al., 2023)."""


class HNHNClassifier(NetworkClassifier, nodes.HNHNSettings, name="hnhn"):
    """HNHN (Dong et al., 2020)."""


class HyperGCNClassifier(NetworkClassifier, nodes.HyperGCNSettings, name="hypergcn"):
    """HyperGCN with mediators (Yadati et al., 2019)."""


class UniGCNIIClassifier(NetworkClassifier, nodes.UniGCNIISettings, name="unigcnii"):
    """UniGCNII (Huang and Yang, 2021)."""


class AllSetClassifier(NetworkClassifier, nodes.AllSetSettings, name="allset"):
    """AllSetTransformer (Chien et al., 2022)."""


class EDHNNClassifier(NetworkClassifier, nodes.EDHNNSettings, name="ed-hnn"):
    """ED-HNN (Wang et al., 2023)."""


class PoolingClassifier(NetworkClassifier, nodes.PoolingSettings):
    """Trains a user's network that reads its hypergraph through `ops.pools` or `ops.smooth`.

    A subclass names its `network_type`, which is made as ``network_type(n_features, hidden,
    n_classes, layers, dropout, input_dropout)`` with the `network_keywords`, and has the `outputs`
    of `nn.Stack`.
    """

    model_name: ClassVar[str] = "pooling"
    network_type: ClassVar[type[nn.Module]]
    network_keywords: ClassVar[tuple[str, ...]] = ()

    @property
    def recipe(self) -> Recipe:
        return network(pooling("pooling", builder(self.network_type, *self.network_keywords)))


class ModuleClassifier(NetworkClassifier, nodes.ModuleSettings, name="module"):
    """Trains any torch module for which ``module(x, hypergraph)`` gives each node's logits.

    Nothing is assumed of how it reads the hypergraph, so each new row costs one run on the fitted
    hypergraph with that row added. A model file holds the weights but no code: see `with_module`.
    """

    def with_module(self, module: Any) -> Self:
        """Give a loaded model the `module` that it was fitted with, so that it can predict."""
        check_is_fitted(self)
        check_settings(type(self)(module=module))
        keywords = vars(self.model_.settings) | {"module": module}
        whole = type(self)()._open(self.model_.content(keywords))
        try:
            whole.network_  # noqa: B018
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit this module. Give the one used at fit. {error}"
            ) from None
        self.module, self.model_ = module, whole.model_
        return self
