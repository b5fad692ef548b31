"""The one learner of networks over nodes. An `Architecture` says what sets each network apart."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from hyperloom.arrays import Matrix
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.learners.networks.inference import Inference
from hyperloom.nn.weights import load_weights, weights_of, with_weights
from hyperloom.settings.common import TrainingSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows
from hyperloom.structure.probe import Predict, Probe, Replay
from hyperloom.tasks import Split, Task
from hyperloom.training.loop import History, Objective, Schedule, train

_ROWS_TO_TRUST = 30
"""The best epoch on fewer validation rows than this is mostly luck."""
_ROWS_TO_CONTINUE, _EPOCHS_TO_CONTINUE = 2_000, 100
"""After so many validation rows and epochs, a refit that goes on from the weights for a quarter of
the epochs scores as one from the start does."""


class Trained(NamedTuple):
    """What a training leaves beside the network's weights."""

    history: History
    context: NodeContext
    batch_size: int | None = None
    """That of sampled batches, if it took them."""
    held_out: np.ndarray | None = None
    """The raw outputs of the validation rows, if the objective gives the exact ones."""


class Training(NamedTuple):
    """One training of a fresh `network`."""

    architecture: "Architecture"
    settings: Any
    network: Any
    context: NodeContext
    features: Matrix
    split: Split
    schedule: Schedule
    title: str | None
    previous: Mapping[str, np.ndarray] | None
    """In a refit, the weights that the first training left."""

    def minimize(self, objective: Objective) -> Trained:
        """Run the training loop."""
        history = train(self.network, objective, self.schedule, self.split.task.loss, self.title)
        return Trained(history, self.context)


class Architecture(NamedTuple):
    """The parts in which networks differ. The functions take the network's own settings."""

    name: str
    build: Callable[[Any, int, int], nn.Module]
    """Makes an untrained network for so many features and outputs."""
    train: Callable[[Training], Trained]
    inference: Callable[[Any, Any, NodeContext], Inference]
    """Says how the trained network answers for fitted and new rows."""
    choose: Callable[[Any, NodeContext, Split, int], dict[str, Any]] = lambda *_: {}
    """Gives values to the keywords that depend on the data, such as ``residual="auto"``."""
    hops: Callable[[Any], int] = attrgetter("layers")
    reruns_per_row: bool = False
    may_continue: Callable[[Any], bool] = lambda _: False
    """Whether a long refit may go on from the weights of the first training."""


@dataclass(frozen=True)
class NetworkLearner:
    architecture: Architecture
    settings: TrainingSettings

    def fit(self, context: NodeContext, split: Split, run: Run) -> "FittedNetwork":
        chosen = self.architecture.choose(
            self.settings, context, split.without_validation(), run.seed
        )
        return self._train(chosen, context, split, run, self.settings.epochs)

    def refit(
        self, fitted: "FittedNetwork", context: NodeContext, split: Split, run: Run
    ) -> "FittedNetwork":
        trusted = bool(fitted.history.validation_loss) and len(split.validation) >= _ROWS_TO_TRUST
        epochs = fitted.history.best_epoch if trusted else self.settings.epochs
        continues = (
            trusted
            and len(split.validation) >= _ROWS_TO_CONTINUE
            and epochs >= _EPOCHS_TO_CONTINUE
            and self.architecture.may_continue(self.settings)
            and context.features().shape[1] == fitted.n_inputs
        )
        split, run = split.with_all_training(), run._replace(deadline=math.inf)
        # With so few labels, those that were held out add much to any choice.
        again = partial(self.architecture.choose, self.settings, context, split, run.seed)
        chosen, epochs = fitted.chosen if trusted else again(), epochs // 4 if continues else epochs
        final = self._train(chosen, context, split, run, epochs, fitted.weights, continues)
        return replace(final, history=fitted.history)

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> "FittedNetwork":
        state = state | {"history": History(**state["history"])}
        return FittedNetwork(self, _with_residual(context, state["chosen"]), task, **state)

    def _train(
        self,
        chosen: Mapping[str, Any],
        context: NodeContext,
        split: Split,
        run: Run,
        epochs: int,
        previous: Mapping[str, np.ndarray] | None = None,
        continues: bool = False,
    ) -> "FittedNetwork":
        settings, architecture = replace(self.settings, **chosen), self.architecture
        context = _with_residual(context, chosen)
        features = context.features()
        network = architecture.build(settings, features.shape[1], split.task.n_outputs)
        if continues and previous is not None:
            load_weights(network, previous)
        decay = settings.weight_decay
        decay = min(2e-3, 0.25 / len(split.train)) if decay == "auto" else decay
        schedule = Schedule(settings.lr, decay, epochs, settings.patience, deadline=run.deadline)
        schedule = schedule.with_keywords(settings)
        title = run.title("Training" if previous is None else "Training on every label")
        parts = (network.to(run.device), context, features, split, schedule, title, previous)
        training = Training(architecture, settings, *parts)
        history, context, batch_size, held_out = architecture.train(training)
        trained = (chosen, features.shape[1], weights_of(network), history, batch_size)
        validated = None if held_out is None else (split.validation, held_out)
        return FittedNetwork(self, context, split.task, *trained, validated)


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    learner: NetworkLearner
    context: NodeContext
    task: Task
    chosen: Mapping[str, Any]
    """What `Architecture.choose` gave."""
    n_inputs: int
    weights: Mapping[str, np.ndarray]
    history: History
    """Of the training that had the validation rows."""
    batch_size: int | None
    validated: tuple[np.ndarray, np.ndarray] | None = None
    """The validation rows and their raw outputs, which spare `held_out` a run on all rows."""

    @cached_property
    def settings(self) -> Any:
        return replace(self.learner.settings, **self.chosen)

    @cached_property
    def summary(self) -> Summary:
        architecture = self.learner.architecture
        return Summary(
            reads_fitted_rows=self.context.structure.has_hyperedges or architecture.reruns_per_row,
            hops=max(1, architecture.hops(self.settings)),
            reruns_per_row=architecture.reruns_per_row,
            n_epochs=len(self.history.loss),
            curves={"": self.history},
        )

    def network(self) -> Any:
        """Return a copy of the trained network, on the CPU."""
        shape = (self.n_inputs, self.task.n_outputs)
        build = self.learner.architecture.build
        return with_weights(lambda: build(self.settings, *shape), self.weights)

    def inference(self, device: torch.device) -> Any:
        # What was too large for a GPU's full batch is answered on the host.
        device = device if self.batch_size is None else torch.device("cpu")
        if device not in self._inferences:
            parts = (self.settings, self.network().to(device), self.context)
            self._inferences[device] = self.learner.architecture.inference(*parts)
        return self._inferences[device]

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._linked(self.inference(device).fitted_rows(rows))

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        return self._linked(self.inference(device).new_rows(*self.context.attach(new)))

    def replay(self, probe: Probe, device: torch.device) -> Replay:
        def within(context: NodeContext) -> Predict:
            answer = self.inference(device).within(context, probe.around)
            return lambda *variants: self._linked(answer(*variants)).prediction

        return probe.replay(self.context.structure, within)

    def state(self) -> dict[str, Any]:
        return {
            "chosen": self.chosen,
            "n_inputs": self.n_inputs,
            "weights": self.weights,
            "history": vars(self.history),
            "batch_size": self.batch_size,
        }

    def _linked(self, raw: Outputs) -> Outputs:
        return raw._replace(prediction=self.task.link.predict(raw.prediction))

    @cached_property
    def _inferences(self) -> dict[torch.device, Inference]:
        return {}


def _with_residual(context: NodeContext, chosen: Mapping[str, Any]) -> NodeContext:
    return context.over(context.structure.with_residual(chosen.get("residual", 0.0)))
