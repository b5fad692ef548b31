"""The keywords of each model of nodes."""

from typing import Any, ClassVar

from hyperloom.settings.common import (
    BlendSettings,
    HypergraphSettings,
    NeighborSettings,
    NetworkSettings,
    SamplingSettings,
    TrainingSettings,
    ViewSettings,
)
from hyperloom.settings.rules import (
    AUTO,
    FLAG,
    INIT,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    SHARE,
    Rule,
    number,
    one_of,
    setting,
    settings,
    whole,
)

_EXPONENT = number("a number from -10 to 10", lambda v: abs(v) <= 10)
_MODULE = Rule(
    lambda v: v is None or callable(v),
    "a torch module, or a class or function that makes one from (n_features, n_classes)",
)


@settings
class AutoSettings(BlendSettings, HypergraphSettings):
    """The keywords of the default model.

    Parameters
    ----------
    hidden : int or "auto"
        The networks' width: 64, or up to 256 where there are many classes.
    epochs : int
        The most epochs of any network. Boosting takes at most half as many rounds again.
    """

    hidden: Any = setting("auto", whole(1) | AUTO)
    epochs: int = setting(200, whole(1))


@settings
class HGNNSettings(SamplingSettings, HypergraphSettings):
    """The keywords of HGNN.

    Parameters
    ----------
    residual : float or "auto"
        The share of its own value that a node keeps at each smoothing; 0 in the paper. "auto" is 0
        unless held-out labels show that smoothing washes out what the features tell.
    learn_edge_weights : bool
        Whether each hyperedge's weight is trained with the network. They end up in `hypergraph_`.
    init, bias_first
        The initial weights, and whether the bias is added before the smoothing. See `nn.HGNNConv`.
    """

    residual: Any = setting("auto", SHARE | AUTO)
    learn_edge_weights: bool = setting(False, FLAG)
    init: str = setting("default", INIT)
    bias_first: bool = setting(False, FLAG)


@settings
class ChebyshevSettings(SamplingSettings, HypergraphSettings):
    """The keywords of the network of Chebyshev filters.

    Parameters
    ----------
    order : int
        The degree K of the polynomial, which is how many hyperedges away a layer reaches.
    lambda_max : float
        The largest eigenvalue that the filter covers. A hypergraph has none above 1.
    """

    order: int = setting(2, whole(0))
    lambda_max: float = setting(1.0, POSITIVE)


@settings
class GCNSettings(SamplingSettings, ViewSettings):
    """The keywords of the graph convolutional network.

    Parameters
    ----------
    top_k : int or None
        Keep each row's links to this many nearest rows. None keeps all, as the paper does.
    bandwidth : "mean" or "squared"
        The `scale` of `build.probability_graph`.
    """

    top_k: int | None = setting(10, whole(1) | NONE)
    bandwidth: str = setting("mean", one_of("mean", "squared"))


@settings
class SpreadingSettings(HypergraphSettings):
    """The keywords of label spreading.

    Parameters
    ----------
    alpha : float or "auto"
        How far labels travel. "auto" picks 0.5, 0.9 or 0.99 on the validation rows.
    prior : float or "auto"
        Each class's column of F is scaled to the same mass, and then by its share of the labels to
        this power. 1 is close to the plain solution, which on skewed classes answers with the
        largest one everywhere. "auto" picks on the validation rows.
    """

    alpha: Any = setting("auto", RATE | AUTO)
    prior: Any = setting("auto", SHARE | AUTO)


@settings
class DHGNNSettings(NetworkSettings, HypergraphSettings):
    """The keywords of Dynamic HGNN. `k` and `metric` hold for its dynamic hyperedges too.

    Parameters
    ----------
    clusters : int or "auto"
        The number of k-means centres, or 0 for none. "auto" is one for each k rows, up to 400.
    nearest_clusters : int
        How many clusters a node reads.
    given_k : int or None
        The slots that are filled from `hypergraph_`: k by default.
    refresh : int or None
        Rebuild after this many epochs. None builds once, and again for the final answers.
    phase_in : int
        Start with the neighbours, and add the given hyperedge and then the clusters after this many
        epochs each.
    static_layer : bool or "mean"
        True makes the first layer HGNN's, over `hypergraph_`. "mean" makes it the mean over each
        node and its neighbours there, as in the authors' code. With False it is dynamic too, which
        makes sparse features dense.
    residual : float or "auto"
        For ``static_layer=True``, as in `HGNNClassifier`.
    init : "default" or "paper"
        The initial weights of the vertex convolutions. See `nn.VertexConv`.
    dynamic, plain_means : bool
        The paper's ablations: `hypergraph_` alone; means in place of both aggregations.
    batch_size : int
        An epoch is at most four batches, and at most 2,048 validation rows choose the best epoch.
    candidates : int or None
        In a larger table, neighbours and clusters come from about this many rows. None is all.
    """

    epochs: int = setting(100, whole(1))
    patience: int | None = setting(30, whole(1) | NONE)
    clusters: Any = setting("auto", whole(0) | AUTO)
    nearest_clusters: int = setting(1, whole(1))
    given_k: int | None = setting(None, whole(1) | NONE)
    refresh: int | None = setting(5, whole(1) | NONE)
    phase_in: int = setting(0, whole(0))
    static_layer: Any = setting(True, FLAG | one_of("mean"))
    init: str = setting("default", INIT)
    residual: Any = setting("auto", SHARE | AUTO)
    dynamic: bool = setting(True, FLAG)
    plain_means: bool = setting(False, FLAG)
    batch_size: int = setting(512, whole(1))
    candidates: int | None = setting(8192, whole(2) | NONE)


@settings
class DualViewSettings(NetworkSettings, ViewSettings):
    """The keywords of the dual-view network.

    Parameters
    ----------
    builder : "knn" or "shared"
        The attribute view has a hyperedge for each row's nearest neighbours, or for each feature:
        the rows that have it.
    k : int or "auto"
        The size of a nearest-neighbour hyperedge: 30, or less for under 600 rows.
    metric : "auto", "cosine" or "euclidean"
        "auto" is the cosine for sparse features, such as word counts.
    residual : float or "auto"
        The share of its own value that a node keeps at each smoothing. "auto" is a half, or less if
        held-out labels show that the features tell much less than the given hyperedges.
    shared_layers : int
        How many layers, counted from the last, have the same weights in both views.
    attention : bool
        Without it, all nodes weigh the views alike.
    weigh : bool
        Whether held-out labels shift the attention towards the view that predicts them better.
    agreement : float or "auto"
        The weight of the loss by which the views teach each other on unlabelled rows. "auto" is 240
        over the number of training rows, and at most 2.
    only : "structure", "attributes" or None
        Use a single view.
    """

    builder: str = setting("knn", one_of("knn", "shared"))
    k: Any = setting("auto", whole(1) | AUTO)
    metric: str = setting("auto", one_of("auto", "cosine", "euclidean"))
    residual: Any = setting("auto", SHARE | AUTO)
    shared_layers: int = setting(1, whole(0))
    attention: bool = setting(True, FLAG)
    weigh: bool = setting(True, FLAG)
    agreement: Any = setting("auto", NON_NEGATIVE | AUTO)
    only: str | None = setting(None, one_of("structure", "attributes", None))
    hidden: int = setting(32, whole(1))
    dropout: float = setting(0.3, RATE)
    input_dropout: float = setting(0.6, RATE)
    lr: float = setting(0.03, POSITIVE)
    epochs: int = setting(100, whole(1))
    patience: int | None = setting(None, whole(1) | NONE)


@settings
class PoolingSettings(NetworkSettings, HypergraphSettings):
    """The keywords of a network that passes messages through `ops.pools`.

    Parameters
    ----------
    self_loops : bool
        Whether every node gets a hyperedge of its own. An isolated node always does.
    """

    self_loops: bool = setting(True, FLAG)


@settings
class HGNNPlusSettings(SamplingSettings, PoolingSettings):
    """The keywords of HGNN+."""


@settings
class HNHNSettings(PoolingSettings):
    """The keywords of HNHN.

    Parameters
    ----------
    alpha, beta : float
        A mean weighs a hyperedge by its size, and a node by its degree, to these powers.
    narrow : bool
        Whether the last layer's hyperedges have only one neuron for each class, as in dhg.
    """

    alpha: float = setting(-1.5, _EXPONENT)
    beta: float = setting(-0.5, _EXPONENT)
    narrow: bool = setting(False, FLAG)
    self_loops: bool = setting(False, FLAG)
    input_dropout: float = setting(0.5, RATE)


@settings
class HyperGCNSettings(NetworkSettings, HypergraphSettings):
    """The keywords of HyperGCN.

    Parameters
    ----------
    fast : bool
        Whether one graph is built from the features. Otherwise each layer builds its own.
    """

    fast: bool = setting(True, FLAG)

    self_loops: ClassVar[bool] = False
    """Its graph has loops of its own."""


@settings
class UniGCNIISettings(PoolingSettings):
    """The keywords of UniGCNII.

    Parameters
    ----------
    alpha : float
        The share of the initial features that each layer mixes in.
    strength : float
        Layer l mixes in its matrix by ``log(1 + strength / l)``.
    layer_decay : float
        The weight decay of the layers' square matrices, in place of `weight_decay`.
    """

    alpha: float = setting(0.1, SHARE)
    strength: float = setting(0.5, NON_NEGATIVE)
    layer_decay: float = setting(0.01, NON_NEGATIVE)
    dropout: float = setting(0.2, RATE)
    input_dropout: float = setting(0.2, RATE)


@settings
class AllSetSettings(PoolingSettings):
    """The keywords of AllSetTransformer.

    Parameters
    ----------
    heads : int
        The number of attention heads. `hidden` must be a multiple of it.
    """

    heads: int = setting(4, whole(1))
    layers: int = setting(1, whole(1))
    input_dropout: float = setting(0.5, RATE)


@settings
class EDHNNSettings(PoolingSettings):
    """The keywords of ED-HNN.

    Parameters
    ----------
    alpha : float
        The share of the initial features that each layer mixes in.
    mlps : bool
        Whether all three maps are two-layer perceptrons. A hyperedge can then send each of its
        members a different message.
    """

    alpha: float = setting(0.0, SHARE)
    mlps: bool = setting(False, FLAG)
    layers: int = setting(1, whole(1))
    input_dropout: float = setting(0.5, RATE)


@settings
class ModuleSettings(TrainingSettings, HypergraphSettings):
    """The keywords of a user's own torch module.

    Parameters
    ----------
    module : torch.nn.Module or callable, optional
        A module, which is copied, or what makes one from ``(n_features, n_classes)``. By default
        it is a two-layer `nn.HGNN`. If it has the `outputs` of `nn.Stack`, that gives the
        embeddings; otherwise they are the logits.
    sparse : bool
        Whether sparse features reach the module as an `ops.SparseMatrix`, which is faster, and
        which hyperloom's layers take but torch's do not.
    self_loops : bool
        Whether every node gets a hyperedge of its own. An isolated node always does.
    """

    module: Any = setting(None, _MODULE)
    sparse: bool = setting(False, FLAG)
    self_loops: bool = setting(False, FLAG)


@settings
class EmbedderSettings(NeighborSettings):
    """The keywords of the embedder.

    Parameters
    ----------
    dim : int
        The length of a vector.
    method : "contrastive" or "spectral"
        "spectral" trains nothing. It spreads the features' principal components over the
        hypergraph, and fills the dimensions that are left with the hypergraph's eigenvectors.
        "contrastive" then trains a network to bring together the nodes that short walks connect.
    alpha : float
        How far values spread. With 0 each node keeps its own.
    neighbor_weight : float
        How much the hyperedges built from features count, where the given ones count 1.
    epochs, lr, dropout
        These train the network of "contrastive". An epoch is one step on at most 512 nodes.
    """

    dim: int = setting(128, whole(2))
    method: str = setting("contrastive", one_of("contrastive", "spectral"))
    alpha: float = setting(0.85, RATE)
    neighbor_weight: float = setting(0.3, POSITIVE)
    epochs: int = setting(50, whole(1))
    lr: float = setting(0.001, POSITIVE)
    dropout: float = setting(0.2, RATE)
