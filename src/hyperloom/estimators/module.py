"""A user's own torch module, under the estimator contract."""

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

from hyperloom.arrays import Matrix, dense
from hyperloom.errors import InputError
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.networks import PoolingClassifier
from hyperloom.estimators.settings import (
    FLAG,
    Rule,
    check_settings,
    resolve_device,
    setting,
    settings,
)
from hyperloom.nn.hgnn import HGNN
from hyperloom.nn.weights import weights_of
from hyperloom.ops.primitives import Operand, as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.structure import newcomers
from hyperloom.structure.extension import Arrival
from hyperloom.training.full_batch import FullBatch, Supervision
from hyperloom.training.loop import Objective

_MODULE = Rule(
    lambda v: v is None or callable(v),
    "a torch module, or a class or function that makes one from (n_features, n_classes)",
)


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
        weights = weights_of(self.network_)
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

    def _hops(self) -> int:
        return 2  # The module's depth is unknown, and this is the usual one.

    def _repeatable(self) -> bool:
        return False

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
