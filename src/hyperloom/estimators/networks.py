"""The networks that came after HGNN, and a user's own."""

import copy
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from hyperloom.arrays import Matrix, dense, reciprocal, rescaled
from hyperloom.errors import InputError
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hyperedges import HypergraphClassifier
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import (
    FLAG,
    NON_NEGATIVE,
    RATE,
    SHARE,
    Rule,
    check_settings,
    number,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.nn.allset import AllSetTransformer
from hyperloom.nn.edhnn import EDHNN
from hyperloom.nn.hgnn import HGNN
from hyperloom.nn.hgnn_plus import HGNNPlus
from hyperloom.nn.hnhn import HNHN
from hyperloom.nn.hypergcn import HyperGCN
from hyperloom.nn.unigcnii import UniGCNII
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import Operand, as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.structure import newcomers
from hyperloom.structure.extension import Arrival
from hyperloom.structure.receptive import ReceptiveField
from hyperloom.structure.singletons import WithSingletons
from hyperloom.training.full_batch import FullBatch, Supervision
from hyperloom.training.loop import History, Objective, Schedule, train
from hyperloom.training.tuned_hgnn import TunedHGNN

_EXPONENT = number("a number from -10 to 10", lambda v: abs(v) <= 10)
_MODULE = Rule(
    lambda v: v is None or callable(v),
    "a torch module, or a class or function that makes one from (n_features, n_classes)",
)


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
        like = torch.empty(0, dtype=torch.float32, device=resolve_device(self.device))
        if (notes := self._notes.get(like.device)) is None:
            notes = []
            self._run(self._features(), newcomers.noting(hypergraph, like, notes))
            self._notes[like.device] = notes
        for rows, batch in newcomers.batches(arrival):
            yield self._run(features[rows], newcomers.joining(hypergraph, batch, like, notes))


class _MessagesOnlyClassifier(PoolingClassifier):
    """For networks in which a node's own row reaches its output only through hyperedges."""

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        return ReceptiveField(network, self.layers, features, operator, given)


class HGNNPlusClassifier(_MessagesOnlyClassifier, name="hgnn+"):
    """HGNN+ (Gao et al., 2023), with the keywords of `PoolingClassifier`."""

    network_type = HGNNPlus

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        if self.layers != 2:
            return super()._objective(network, features, operator, given)
        looped = self._looped.hypergraph
        means = [
            rescaled(looped.incidence(), reciprocal(looped.node_degrees), looped.edge_weights),
            rescaled(looped.transposed(), reciprocal(looped.edge_degrees)),
        ]
        return TunedHGNN(network, features, Operator(means), given)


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


@settings
class ModuleClassifier(PoolingClassifier, name="module"):
    """Trains any torch module for which ``module(x, hypergraph)`` gives each node's logits.

    Nothing is assumed of how it reads the hypergraph, so each new row costs one run on the fitted
    hypergraph with that row added. A model file holds the weights but no code: see `with_module`.

    Parameters
    ----------
    module : torch.nn.Module or callable, optional
        A module, which is copied, or what makes one from ``(n_features, n_classes)``. By default
        it is a two-layer `nn.HGNN`. If it has the `outputs` of `nn.Stack`, that gives the
        embeddings; otherwise they are the logits.
    sparse : bool
        Whether sparse features reach the module as an `ops.SparseMatrix`, which is faster, and
        which hyperloom's layers take but torch's do not.
    """

    module: Any = setting(None, _MODULE)
    sparse: bool = setting(False, FLAG)
    self_loops: bool = setting(False, FLAG)

    # These are the module's own business, and so are no keywords here.
    hidden: ClassVar[int]  # type: ignore[misc]
    layers: ClassVar[int]  # type: ignore[misc]
    dropout: ClassVar[float]  # type: ignore[misc]
    input_dropout: ClassVar[float]  # type: ignore[misc]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one safetensors file, with a name in place of the module."""
        check_is_fitted(self)
        named = type(self)()
        named.__dict__.update(vars(self))
        if callable(self.module):
            named.module = type(self.network_.module).__name__
        super(ModuleClassifier, named).save(path)

    def with_module(self, module: Any) -> Self:
        """Give a loaded model the `module` that it was fitted with, so that it can predict."""
        check_is_fitted(self)
        check_settings(type(self)(module=module))
        weights = {name: value.cpu().numpy() for name, value in self.network_.state_dict().items()}
        before = dict(vars(self))
        try:
            self.module = module
            self._adopt(weights, self.n_inputs_)
        except RuntimeError as error:
            self.__dict__.update(before)
            raise InputError(
                f"The saved weights do not fit this module. Give the one used at fit. {error}"
            ) from None
        return self

    def _network(self, n_features: int, n_classes: int) -> Any:
        if self.module is None:
            return _Wrapped(HGNN(n_features, 64, n_classes))
        if isinstance(self.module, nn.Module):
            return _Wrapped(copy.deepcopy(self.module))
        return _Wrapped(self.module(n_features, n_classes))

    def _features(
        self, matrices: Mapping[str, Matrix] | None = None, arrival: Arrival | None = None
    ) -> Matrix:
        features = super()._features(matrices, arrival)
        return features if self.sparse else dense(features)

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        x = as_operand(features, device=resolve_device(self.device))
        with torch.no_grad():
            logits = network.eval()(x, operator)
        wanted = (features.shape[0], len(self.classes_))
        if (found := getattr(logits, "shape", type(logits))) != wanted:
            raise InputError(
                f"The module must return logits of shape {wanted}, one for each node and class; "
                f"got {found}."
            )
        return FullBatch(network, lambda: network(x, operator), given)

    def _learn(self, given: Supervision, refits: bool) -> None:
        with self._own_random_state():
            super()._learn(given, refits)

    def _adopt(self, weights: Mapping[str, np.ndarray], n_features: int) -> None:
        if isinstance(self.module, str):
            self.network_ = _WeightsOnly(self.module, weights)
            return
        with self._own_random_state():
            super()._adopt(weights, n_features)

    def _answer_in_parts(self, features: Matrix, arrival: Arrival) -> Iterator[Answers]:
        fitted = self._features()
        stack = sp.vstack if sp.issparse(fitted) else np.vstack
        for row in range(features.shape[0]):
            alone = slice(row, row + 1)
            grown = newcomers.grown(self._looped.hypergraph, newcomers.select(arrival, alone))
            with self._own_random_state():
                answers = self._run(stack([fitted, features[alone]]), grown)
            yield Answers(*(part[-1:].copy() for part in answers))

    @contextmanager
    def _own_random_state(self) -> Iterator[None]:
        """Seed the global generators, which torch's own layers draw from, and then restore them."""
        device = resolve_device(self.device)
        gpus = [device] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus):
            torch.default_generator.manual_seed(self.seed_)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(self.seed_)
            yield


class _Wrapped(nn.Module):
    """A user's module, with the `outputs` of `nn.Stack`."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise InputError(
                f"module must give a torch.nn.Module with parameters to train; got {module!r}."
            )
        self.module: Any = module

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        return self.module(x, hypergraph)

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        if hasattr(self.module, "outputs"):
            return self.module.outputs(x, hypergraph)
        logits = self(x, hypergraph)
        return logits, logits


class _WeightsOnly(nn.Module):
    """What a model file holds of a user's module."""

    def __init__(self, name: str, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self._name, self._weights = name, weights

    def state_dict(self) -> dict[str, Tensor]:  # type: ignore[override]
        return {name: torch.tensor(value) for name, value in self._weights.items()}

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        raise InputError(
            f"The model file holds the weights of {self._name}, but never code. To answer for new "
            f"rows, supply it in Python: hyperloom.load(path).with_module({self._name})."
        )
