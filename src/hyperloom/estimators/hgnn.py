"""HGNN, and the two networks that its paper sets beside it."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from hyperloom.arrays import Matrix
from hyperloom.distributed.group import current_group
from hyperloom.errors import InputError, notify
from hyperloom.estimators.hyperedges import HypergraphClassifier, SearchingEstimator
from hyperloom.estimators.settings import (
    AUTO,
    FLAG,
    NONE,
    POSITIVE,
    SHARE,
    one_of,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.estimators.smoothing import SmoothingClassifier
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn import HGNN, ChebyshevNetwork, Stack
from hyperloom.ops.smoothing import smooth
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.structure.graph import FittedGraph
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History, Schedule, train


class _PlainClassifier(SmoothingClassifier):
    """Layers ``S X Theta + b``. HGNN and GCN differ only in the operator S."""

    def _network(self, n_features: int, n_classes: int) -> Stack:
        return HGNN(
            n_features, self.hidden, n_classes, self.layers, self.dropout, self.input_dropout
        )

    def _signals(self, extension: Any) -> list[Tensor]:
        if self._smoothed or not (signals := self._signals_on_demand(self.structure_.operator)):
            return super()._signals(extension)
        return signals.heard_by(extension.from_fitted.factors[-1])


@settings
class HGNNClassifier(_PlainClassifier, HypergraphClassifier, name="hgnn"):
    """The hypergraph neural network of Feng et al. (AAAI 2019).

    It also takes the keywords of `SmoothingClassifier` and `HypergraphClassifier`.

    Parameters
    ----------
    residual : float or "auto"
        The share of its own value that a node keeps at each smoothing; 0 in the paper. "auto" is 0
        unless held-out labels show that smoothing washes out what the features tell.
    learn_edge_weights : bool
        Whether each hyperedge's weight is trained with the network. They end up in `hypergraph_`.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = HGNNClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    >>> model.predict([[4.8]]).tolist()
    ['high']
    """

    residual: Any = setting("auto", SHARE | AUTO)
    learn_edge_weights: bool = setting(False, FLAG)

    @property
    def residual_(self) -> float:
        return float(self.structure_.residual)

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> FittedHypergraph:
        structure = super()._connect(hypergraph, sources, given)
        self._first_weights = structure.hypergraph.edge_weights
        self._settle_residual(structure, self.residual, given.labels)
        return structure

    def _optimize(
        self,
        network: Stack,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        if not self.learn_edge_weights:
            return super()._optimize(network, features, given, schedule, title)
        if self.batch_size not in ("auto", None):
            raise InputError("learn_edge_weights needs the full batch. Leave out batch_size.")
        if current_group():
            notify("With learn_edge_weights, the first process trains alone.")
        self.batch_size_ = None
        smoothing = _LearntSmoothing(self.structure_, self._first_weights).to(
            resolve_device(self.device)
        )
        objective = self._objective(network, features, smoothing, given)
        history = train(nn.ModuleList([network, smoothing]), objective, schedule, title)
        self.structure_ = replace(
            self.structure_, hypergraph=self.hypergraph_.replace(weights=smoothing.weights())
        )
        return history


class _LearntSmoothing(nn.Module):
    """Smoothing whose hyperedge weights are trained. Weight decay pulls them to their start."""

    first: Tensor
    own_share: Tensor

    def __init__(self, structure: FittedHypergraph, first: np.ndarray) -> None:
        super().__init__()
        self.hypergraph = structure.hypergraph
        self.log_factors = nn.Parameter(torch.zeros(len(first)))
        self.register_buffer("first", torch.tensor(first), persistent=False)
        self.register_buffer(
            "own_share", torch.tensor(structure.own_share()[:, None]).float(), persistent=False
        )

    def weights(self) -> Tensor:
        return self.first * self.log_factors.exp()

    def forward(self, x: Tensor) -> Tensor:
        return torch.lerp(smooth(x, self.hypergraph, self.weights()), x, self.own_share)


@settings
class ChebyshevClassifier(SmoothingClassifier, HypergraphClassifier, name="chebyshev"):
    """A network of `nn.ChebyshevConv` layers: spectral filters that HGNN cuts to their first order.

    Parameters
    ----------
    order : int
        The degree K of the polynomial, which is how many hyperedges away a layer reaches.
    lambda_max : float
    """

    order: int = setting(2, whole(0))
    lambda_max: float = setting(1.0, POSITIVE)

    _plain_layers: ClassVar[bool] = False

    def _hops(self) -> int:
        return self.layers * self.order

    def _network(self, n_features: int, n_classes: int) -> Stack:
        shape = (n_features, self.hidden, n_classes, self.layers)
        return ChebyshevNetwork(
            *shape, self.dropout, self.input_dropout, self.order, self.lambda_max
        )


@settings
class GCNClassifier(_PlainClassifier, SearchingEstimator, name="gcn"):
    """The HGNN paper's baseline: a graph convolutional network (Kipf and Welling, 2017).

    Its graph is the one in ``hypergraph=build.neighborhoods(adjacency)``, or else the mean of the
    views' probability graphs.

    Parameters
    ----------
    top_k : int or None
        Keep each row's links to this many nearest rows. None keeps all, as the paper does.
    bandwidth : "mean" or "squared"
        The `scale` of `build.probability_graph`.
    """

    top_k: int | None = setting(10, whole(1) | NONE)
    bandwidth: str = setting("mean", one_of("mean", "squared"))

    _structure_type: ClassVar[Any] = FittedGraph

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> FittedGraph:
        top_k = self.top_k and min(self.top_k, len(given.labels))
        return FittedGraph.fit(self.views_, sources, hypergraph, top_k, self.bandwidth, self.search)
