"""The regressors. Each has the keywords, and the attributes, of the classifier of its name."""

from hyperloom.estimators.nodes import BlendAttributes, NodeNetworkAttributes
from hyperloom.estimators.predictors import NodeRegressor, TextRegressor
from hyperloom.estimators.texts import HyperGATAttributes
from hyperloom.settings import nodes, texts


class NetworkRegressor(NodeRegressor, NodeNetworkAttributes):
    """A regressor of nodes that trains one network."""


class AutoRegressor(NodeRegressor, BlendAttributes, nodes.AutoSettings, name="auto"):
    """The default model for numbers: a blend of plain models and models over the hypergraph.

    Examples
    --------
    >>> X = [[row] for row in range(40)]
    >>> model = AutoRegressor().fit(X, [100 + 2 * row for row in range(40)])
    >>> model.predict([[10.5]]).round().tolist()
    [121.0]
    """


class HGNNRegressor(NetworkRegressor, nodes.HGNNSettings, name="hgnn"):
    """The hypergraph neural network of Feng et al. (AAAI 2019), for numbers."""


class ChebyshevRegressor(NetworkRegressor, nodes.ChebyshevSettings, name="chebyshev"):
    """The network of Chebyshev filters, for numbers."""


class GCNRegressor(NetworkRegressor, nodes.GCNSettings, name="gcn"):
    """The graph convolutional network, for numbers."""


class DHGNNRegressor(NetworkRegressor, nodes.DHGNNSettings, name="dhgnn"):
    """Dynamic HGNN, for numbers."""


class HGNNPlusRegressor(NetworkRegressor, nodes.HGNNPlusSettings, name="hgnn+"):
    """HGNN+, for numbers."""


class HNHNRegressor(NetworkRegressor, nodes.HNHNSettings, name="hnhn"):
    """HNHN, for numbers."""


class HyperGCNRegressor(NetworkRegressor, nodes.HyperGCNSettings, name="hypergcn"):
    """HyperGCN, for numbers."""


class UniGCNIIRegressor(NetworkRegressor, nodes.UniGCNIISettings, name="unigcnii"):
    """UniGCNII, for numbers."""


class AllSetRegressor(NetworkRegressor, nodes.AllSetSettings, name="allset"):
    """AllSetTransformer, for numbers."""


class EDHNNRegressor(NetworkRegressor, nodes.EDHNNSettings, name="ed-hnn"):
    """ED-HNN, for numbers."""


class SpreadingRegressor(NodeRegressor, nodes.SpreadingSettings, name="spreading"):
    """Gives each node the mean of the labels that spread to it over the hypergraph."""


class AutoTextRegressor(TextRegressor, BlendAttributes, texts.AutoTextSettings, name="auto-text"):
    """The default model for numbers from texts: a blend of linear models and HyperGAT."""


class HyperGATRegressor(TextRegressor, HyperGATAttributes, texts.HyperGATSettings, name="hypergat"):
    """HyperGAT, for numbers."""
