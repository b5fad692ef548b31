"""The networks that came after HGNN."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from hyperloom.arrays import Matrix, reciprocal, rescaled
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hyperedges import HypergraphClassifier
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import (
    FLAG,
    NON_NEGATIVE,
    RATE,
    SHARE,
    number,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.estimators.smoothing import SmoothingClassifier
from hyperloom.nn.allset import AllSetTransformer
from hyperloom.nn.edhnn import EDHNN
from hyperloom.nn.hgnn_plus import HGNNPlus
from hyperloom.nn.hnhn import HNHN
from hyperloom.nn.hypergcn import HyperGCN
from hyperloom.nn.unigcnii import UniGCNII
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand
from hyperloom.structure import newcomers
from hyperloom.structure.extension import Arrival, gather
from hyperloom.structure.receptive import ReceptiveField
from hyperloom.structure.singletons import WithSingletons
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History, Objective, Schedule, train
from hyperloom.training.tuned_hgnn import TunedHGNN

_EXPONENT = number("a number from -10 to 10", lambda v: abs(v) <= 10)


@settings
class PoolingClassifier(NetworkClassifier, HypergraphClassifier):
    """Trains a network that reads its hypergraph through `ops.pools` or `ops.smooth`.

    A subclass names its `network_type`, which is made as ``network_type(n_features, hidden,
    n_classes, layers, dropout, input_dropout)`` with the `network_keywords`, and has the `outputs`
    of `nn.Stack`. It also takes the keywords of `NetworkClassifier` and `HypergraphClassifier`.

    Parameters
    ----------
    self_loops : bool
        Whether every node gets a hyperedge of its own. An isolated node always does.
    """

    self_loops: bool = setting(True, FLAG)

    network_type: ClassVar[type[nn.Module]]
    network_keywords: ClassVar[tuple[str, ...]] = ()

    def _network(self, n_features: int, n_classes: int) -> Any:
        shape = (n_features, self.hidden, n_classes, self.layers)
        keywords = {name: getattr(self, name) for name in self.network_keywords}
        return self.network_type(*shape, self.dropout, self.input_dropout, **keywords)

    def _learn(self, given: Supervision, refits: bool) -> None:
        self._looped = WithSingletons(self.hypergraph_, self.self_loops)
        super()._learn(given, refits)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._looped = WithSingletons(self.hypergraph_, self.self_loops)

    def _optimize(
        self,
        network: Any,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        objective = self._objective(network, features, self._looped.hypergraph, given)
        return train(network, objective, schedule, title)

    def _adopt(self, weights: Mapping[str, np.ndarray], n_features: int) -> None:
        super()._adopt(weights, n_features)
        self._notes: dict[torch.device, list[Tensor]] = {}

    def _answer_fitted(self) -> Answers:
        return self._run(self._features(), self._looped.hypergraph)

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        parts = self._answer_in_parts(
            self._features(matrices, arrival), self._looped.admit(arrival)
        )
        return Answers(*map(np.vstack, zip(*parts, strict=True)))

    def _answer_in_parts(self, features: Matrix, arrival: Arrival) -> Iterator[Answers]:
        hypergraph = self._looped.hypergraph
        like = torch.empty(0, dtype=torch.float32, device=self._answering_device())
        notes = self._sent(arrival, like)
        for rows, batch in newcomers.batches(arrival):
            yield self._run(features[rows], newcomers.joining(hypergraph, batch, like, notes))

    def _sent(self, arrival: Arrival, like: Tensor) -> list[Tensor]:
        """Return what the fitted rows send, at least into the hyperedges of `arrival`."""
        if (notes := self._notes.get(like.device)) is None:
            notes = []
            self._run(self._features(), newcomers.noting(self._looped.hypergraph, like, notes))
            self._notes[like.device] = notes
        return notes


class _MessagesOnlyClassifier(PoolingClassifier):
    """For networks in which a node's own row reaches its output only through hyperedges."""

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        return ReceptiveField(network, self.layers, features, operator, given)


@settings
class HGNNPlusClassifier(SmoothingClassifier, PoolingClassifier, name="hgnn+"):
    """HGNN+ (Gao et al., 2023). See `PoolingClassifier` and `SmoothingClassifier`."""

    network_type = HGNNPlus

    def _operator(self) -> Operator:
        looped = self._looped.hypergraph
        to_nodes = rescaled(
            looped.incidence(), reciprocal(looped.node_degrees), looped.edge_weights
        )
        return Operator([to_nodes, rescaled(looped.transposed(), reciprocal(looped.edge_degrees))])

    def _sent(self, arrival: Arrival, like: Tensor) -> list[Tensor]:
        if not (signals := self._signals_on_demand(self._operator)):
            return super()._sent(arrival, like)
        return signals.heard_by(gather(self._looped.hypergraph, arrival)[1])

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        if not isinstance(operator, Operator):
            if self.layers != 2:
                return ReceptiveField(network, self.layers, features, operator, given)
            operator = self._operator()
        return super()._objective(network, features, operator, given)


@settings
class HNHNClassifier(_MessagesOnlyClassifier, name="hnhn"):
    """HNHN (Dong et al., 2020). See `nn.HNHNConv` and `nn.HNHN` for its own keywords."""

    alpha: float = setting(-1.5, _EXPONENT)
    beta: float = setting(-0.5, _EXPONENT)
    narrow: bool = setting(False, FLAG)
    self_loops: bool = setting(False, FLAG)
    input_dropout: float = setting(0.5, RATE)

    network_type = HNHN
    network_keywords = ("alpha", "beta", "narrow")


@settings
class HyperGCNClassifier(PoolingClassifier, name="hypergcn"):
    """HyperGCN with mediators (Yadati et al., 2019). See `nn.HyperGCN` for `fast`."""

    fast: bool = setting(True, FLAG)
    self_loops: ClassVar[bool] = False  # type: ignore[misc]  # Its graph has loops of its own.

    network_type = HyperGCN
    network_keywords = ("fast",)

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        if self.fast:
            x = as_operand(features, device=resolve_device(self.device))
            operator = network.graph(x, operator).operator()
            if self.layers == 2:
                return TunedHGNN(network, features, operator, given)
        return super()._objective(network, features, operator, given)


@settings
class UniGCNIIClassifier(PoolingClassifier, name="unigcnii"):
    """UniGCNII (Huang and Yang, 2021). See `nn.UniGCNII` for `alpha` and `strength`.

    Parameters
    ----------
    layer_decay : float
        The weight decay of the layers' square matrices, in place of `weight_decay`.
    """

    alpha: float = setting(0.1, SHARE)
    strength: float = setting(0.5, NON_NEGATIVE)
    layer_decay: float = setting(0.01, NON_NEGATIVE)
    dropout: float = setting(0.2, RATE)
    input_dropout: float = setting(0.2, RATE)

    network_type = UniGCNII
    network_keywords = ("alpha", "strength")

    def _optimize(
        self,
        network: Any,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        extra = self.layer_decay - schedule.weight_decay
        for theta in network.layers.parameters():
            theta.register_post_accumulate_grad_hook(lambda p: _decay(p, extra))
        return super()._optimize(network, features, given, schedule, title)


def _decay(parameter: Any, rate: float) -> None:
    parameter.grad.add_(parameter.detach(), alpha=rate)


@settings
class AllSetClassifier(_MessagesOnlyClassifier, name="allset"):
    """AllSetTransformer (Chien et al., 2022). `hidden` is a multiple of `heads`."""

    heads: int = setting(4, whole(1))
    layers: int = setting(1, whole(1))
    input_dropout: float = setting(0.5, RATE)

    network_type = AllSetTransformer
    network_keywords = ("heads",)


@settings
class EDHNNClassifier(PoolingClassifier, name="ed-hnn"):
    """ED-HNN (Wang et al., 2023). See `nn.EDHNNConv` for `alpha` and `mlps`."""

    alpha: float = setting(0.0, SHARE)
    mlps: bool = setting(False, FLAG)
    layers: int = setting(1, whole(1))
    input_dropout: float = setting(0.5, RATE)

    network_type = EDHNN
    network_keywords = ("alpha", "mlps")
