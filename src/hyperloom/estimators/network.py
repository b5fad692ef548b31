"""The classifiers that train a network."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hyperloom.arrays import Matrix
from hyperloom.errors import counted
from hyperloom.estimators.base import NodeClassifier
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.memory import free_bytes, require_memory
from hyperloom.estimators.settings import (
    AUTO,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.nn.randomness import seeded
from hyperloom.nn.stack import Stack
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.structure.extension import Arrival, Extension
from hyperloom.structure.signals import Signals
from hyperloom.training.full_batch import FullBatch, Supervision
from hyperloom.training.loop import History, Objective, Schedule, train

_ROWS_TO_TRUST = 30
"""The best epoch on fewer held-out rows than this is mostly luck."""
_FEW_ROWS = 10_000
"""One run on this many fitted rows costs no more than finding those that a new row hears."""


@settings
class NetworkClassifier(NodeClassifier):
    """A `NodeClassifier` that trains a network.

    Parameters
    ----------
    hidden, layers : int
    dropout, input_dropout : float
    lr : float
    weight_decay : float or "auto"
        Adam's coupled L2 term. "auto" is 0.25 over the number of training rows, and at most 0.002.
    epochs : int
    patience : int or None
        Stop after this many epochs without a better validation score. The best epoch is kept.

    Attributes
    ----------
    network_ : torch.nn.Module
    history_ : History
        The learning curves of the run that chose.
    """

    hidden: int = setting(64, whole(1))
    layers: int = setting(2, whole(1))
    dropout: float = setting(0.5, RATE)
    input_dropout: float = setting(0.0, RATE)
    lr: float = setting(0.01, POSITIVE)
    weight_decay: Any = setting("auto", NON_NEGATIVE | AUTO)
    epochs: int = setting(300, whole(1))
    patience: int | None = setting(40, whole(1) | NONE)

    def _network(self, n_features: int, n_classes: int) -> Stack:
        """Return an untrained network."""
        raise NotImplementedError

    def _hops(self) -> int:
        """Return how many hyperedges away a node hears others."""
        return self.layers

    def _objective(
        self, network: Stack, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        x = as_operand(features, device=resolve_device(self.device))
        return FullBatch(network, lambda: network(x, operator), given)

    def _check_memory(self, n_rows: int) -> None:
        super()._check_memory(n_rows)
        if self.layers > 1 and resolve_device(self.device).type == "cpu":
            width = sum(self.views_.matrices[name].shape[1] for name in self.feature_views_)
            # A weight has a gradient and Adam's two means, and a hidden value at least two copies.
            weights = width + (self.layers - 2) * self.hidden + len(self.classes_)
            per_unit = 4 * weights + 3 * n_rows * (self.layers - 1)
            fitting = max(1, free_bytes() // (16 * per_unit))
            what = f"A network of width {self.hidden:,} on {counted(n_rows, 'row')}"
            require_memory(per_unit * self.hidden, what, f"Try --set hidden={min(fitting, 64)}.")

    def _choose(self, given: Supervision, final: bool) -> np.ndarray:
        self.history_ = self._train(given, self.epochs, "Training" if final else "Choosing")
        self.n_epochs_: int = len(self.history_.loss)
        if final:
            self._keep(self._answer_fitted())
        return self.history_.answers

    def _learn_from_all(self, given: Supervision) -> None:
        trusted = len(self.history_.answers) >= _ROWS_TO_TRUST
        self._train(
            given, self.history_.best_epoch if trusted else self.epochs, "Learning from every label"
        )
        self._keep(self._answer_fitted())

    def _train(self, given: Supervision, epochs: int, title: str) -> History:
        features = self._features()
        network = self._network(features.shape[1], len(self.classes_)).to(
            resolve_device(self.device)
        )
        decay = (
            min(2e-3, 0.25 / len(given.train)) if self.weight_decay == "auto" else self.weight_decay
        )
        schedule = Schedule(self.lr, decay, epochs, self.patience, deadline=self._deadline)
        history = self._optimize(
            network, features, given, schedule, title if self.verbose else None
        )
        self._adopt(weights_of(network), features.shape[1])
        return history

    def _optimize(
        self,
        network: Stack,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        objective = self._objective(network, features, self._operator(), given)
        return train(network, objective, schedule, title)

    def _operator(self) -> Any:
        """Return the structure's operator, which is kept until the fitted rows are answered."""
        if "_kept_operator" not in vars(self):
            self._kept_operator = self.structure_.operator()
        return self._kept_operator

    def _adopt(self, weights: Mapping[str, np.ndarray], n_features: int) -> None:
        """Make `network_` from its weights alone, so that it holds nothing left from training."""
        with seeded(0):
            self.network_: nn.Module = self._network(n_features, len(self.classes_)).float().eval()
        load_weights(self.network_, weights)
        self.n_inputs_ = n_features
        self._smoothed: list[Tensor] = []
        self._on_demand: Signals | None = None

    def _answer_fitted(self) -> Answers:
        """Run the network on the fitted rows, noting each signal that it smooths."""
        signals = []

        def noting(operator: Operator) -> Structure:
            def smooth(x: Tensor) -> Tensor:
                signals.append(x)
                return operator(x)

            return smooth

        operator = self.__dict__.pop("_kept_operator", None) or self.structure_.operator()
        answers = self._run(self._features(), self._each(noting, operator))
        self._smoothed[:] = signals
        return answers

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        extensions = self.structure_.extension(arrival)
        signals = iter(self._signals(extensions))

        def meeting(extension: Extension) -> Structure:
            # Each time the network smooths, new rows meet what the fitted rows held at that point.
            extension = extension.with_echo() if self.layers > 1 else extension
            return lambda x: extension(next(signals).to(x.device), x)

        return self._run(self._features(matrices, arrival), self._each(meeting, extensions))

    def _signals(self, extension: Any) -> list[Tensor]:
        """Return what the network smooths, at least for the fitted rows that `extension` reads."""
        if not self._smoothed:
            self._answer_fitted()
        return self._smoothed

    def _signals_on_demand(self, operator: Callable[[], Operator]) -> Signals | None:
        """Return the signals of plain layers, unless running on all fitted rows is as quick."""
        if self.hypergraph_.n_nodes <= _FEW_ROWS or self._answering_device().type != "cpu":
            return None
        network: Any = self.network_.cpu()
        if vars(self).get("_on_demand") is None:
            self._on_demand = Signals(network.layers, self._features(), operator())
        return self._on_demand

    def _each(self, wrap: Callable[[Any], Structure], operators: Any) -> Any:
        """Wrap the structure's one operator. A network that has several wraps them all."""
        return wrap(operators)

    def _answering_device(self) -> torch.device:
        return resolve_device(self.device)

    def _input(self, features: Matrix) -> Any:
        """Return `features` as the trained network reads them."""
        return as_operand(features, device=self._answering_device())

    @torch.no_grad()
    def _run(self, features: Matrix, structure: Any) -> Answers:
        network: Any = self.network_.to(self._answering_device())
        logits, embedding = network.outputs(self._input(features), structure)
        return Answers(logits.double().softmax(dim=1).cpu().numpy(), embedding.cpu().numpy())

    def _state(self) -> dict[str, Any]:
        weights = weights_of(self.network_)
        return super()._state() | {"network_": weights, "history_": vars(self.history_)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.history_ = History(**state["history_"])
        self._adopt(state["network_"], state["n_inputs_"])
