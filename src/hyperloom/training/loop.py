"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.nn.randomness import generator
from hyperloom.progress import progress_bar
from hyperloom.settings.common import AdamSettings
from hyperloom.tasks.losses import Batch, Loss
from hyperloom.training.adam import Adam
from hyperloom.training.checkpoints import Record, current_checkpointer
from hyperloom.training.state import as_tensors, load_state_dict, state_dict

Share: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""Gives the part of a batch that falls to this process."""


def everything(rows: np.ndarray) -> np.ndarray:
    """The `Share` of a process that works alone."""
    return rows


class Objective(Protocol):
    """What a model minimises, and how it is judged. For its state, see `training.state`.

    It may also have quicker ways of its own: `scores`, which returns `Loss.validate` of its
    `validation`, and `adam_update` for `Adam`.
    """

    def gradients(self) -> Iterator[Tensor]:
        """For each step of an epoch, set the parameters' gradients and yield the loss."""

    def validation(self) -> tuple[Tensor, ...] | None:
        """Return the validation rows' raw outputs, targets and any weights, or None for no rows."""


class Schedule(NamedTuple):
    """How long and how fast to train. `patience` counts epochs that validate no better."""

    lr: float
    weight_decay: float
    epochs: int
    patience: int | None = None
    sparse_lr: float = 0.0
    """The rate of parameters with sparse gradients. See `Adam`."""
    decay_steps: float = math.inf
    """The rates fall in a straight line, and would reach zero after this many steps."""
    deadline: float = math.inf
    """No further epoch starts after this value of `time.monotonic`."""
    milestones: Sequence[int] = ()
    """The rates are multiplied by `factor` once each of these numbers of epochs is done."""
    factor: float = 0.1
    eps: float = 1e-8
    """Adam's epsilon."""

    def pace(self, epochs_done: int, steps_done: int) -> float:
        """Return the factor on the rates at the next step."""
        drops = sum(epochs_done >= milestone for milestone in self.milestones)
        return self.factor**drops * (1 - steps_done / self.decay_steps)

    def with_keywords(self, settings: AdamSettings) -> "Schedule":
        """Return the schedule with a model's milestones and epsilon."""
        return self._replace(
            milestones=settings.lr_milestones or (),
            factor=settings.lr_factor,
            eps=settings.adam_eps,
        )


@dataclass
class History:
    """The learning curves, one value an epoch, and the epoch (from 1) whose weights were kept."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    """The score that `Loss.score_name` names, which for classes is the accuracy."""
    best_epoch: int = 0


def train(
    network: nn.Module,
    objective: Objective,
    schedule: Schedule,
    loss: Loss | None = None,
    title: str | None = None,
) -> History:
    """Train `network`, and leave it in evaluation mode with the weights that validated best.

    `loss` scores the validation rows. With a `title`, a progress bar is drawn on standard error.
    """
    run, checkpointer = _Run(network, objective, schedule, loss), current_checkpointer()
    if (record := checkpointer.next_record()) is not None:
        run.resume(record)
    with progress_bar(title, schedule.epochs, len(run.losses)) as advance:
        while run.goes_on():
            advance(run.epoch())
            checkpointer.save_if_due(run.record)
    history = run.finish()
    checkpointer.close_training(run.record)
    return history


class _Run:
    """A training under way."""

    def __init__(
        self, network: nn.Module, objective: Objective, schedule: Schedule, loss: Loss | None
    ) -> None:
        self._loss = loss
        self._network, self._objective, self._schedule = network, objective, schedule
        self._optimizer = Adam(
            network.parameters(),
            schedule.lr,
            schedule.weight_decay,
            schedule.sparse_lr,
            schedule.eps,
            getattr(objective, "adam_update", None),
        )
        self._weights = list(network.state_dict().values())
        self._history, self._steps, self._finished = History(), 0, False
        self._least_error = math.inf
        self._best_weights: list[Tensor] = []
        self.losses: list[Tensor] = []

    def goes_on(self) -> bool:
        done, schedule = len(self.losses), self._schedule
        return not (
            self._finished
            or done >= schedule.epochs
            or done - self._history.best_epoch >= (schedule.patience or math.inf)
            or (done and time.monotonic() > schedule.deadline)
        )

    def epoch(self) -> str:
        """Train for one epoch, and return how it validated."""
        losses, history = [], self._history
        for loss in self._objective.gradients():
            self._optimizer.step(self._schedule.pace(len(self.losses), self._steps))
            self._steps += 1
            losses.append(loss.detach())
        self.losses.append(losses[0] if len(losses) == 1 else torch.stack(losses).mean())

        if (scores := self._scores()) is None or self._loss is None:
            history.best_epoch = len(self.losses)
            return ""
        error, validation_loss, score = scores
        history.validation_loss.append(validation_loss)
        history.validation_accuracy.append(score)
        if error < self._least_error:
            self._least_error, history.best_epoch = error, len(self.losses)
            self._best_weights = [tensor.clone() for tensor in self._weights]
        return f"validation {self._loss.score_name} {score:.1%}"

    def _scores(self) -> list[float] | None:
        if hasattr(self._objective, "scores"):
            return self._objective.scores()
        with torch.no_grad():
            held_out = self._objective.validation()
        if held_out is None or self._loss is None:
            return None
        return self._loss.validate(held_out[0], Batch(*held_out[1:]))

    def finish(self) -> History:
        history, self._finished = self._history, True
        _copy(self._best_weights, self._weights)
        self._best_weights = []
        self._network.eval()
        history.loss = torch.stack(self.losses).tolist()
        if not history.best_epoch or not math.isfinite(history.loss[history.best_epoch - 1]):
            raise InputError(
                "Training diverged: the loss is not finite. Lower lr, or scale the features."
            )
        return history

    def record(self) -> Record:
        """Return all that the rest of this training, and of the fit, depends on."""
        history = self._history
        return {
            "history": [*map(list, (history.validation_loss, history.validation_accuracy))],
            "best": state_dict([history.best_epoch, self._best_weights]),
            "progress": [self._finished, self._steps, self._least_error],
            "losses": state_dict(torch.stack(self.losses)),
            "tensors": state_dict(self._tensors()),
            "stateful": state_dict(self._stateful()),
        }

    def resume(self, record: Record) -> None:
        history = self._history
        history.validation_loss, history.validation_accuracy = map(list, record["history"])
        history.best_epoch, self._best_weights = as_tensors(record["best"])
        self._finished, self._steps, self._least_error = record["progress"]
        self.losses = list(as_tensors(record["losses"]).to(self._weights[0].device))
        _copy(as_tensors(record["tensors"]), self._tensors())
        for part, state in zip(self._stateful(), record["stateful"], strict=True):
            load_state_dict(part, state)

    def _tensors(self) -> list[Tensor]:
        return self._weights + ([] if self._finished else self._optimizer.moments)

    def _stateful(self) -> list[Any]:
        # Without its wrapper, an objective's record suits any number of processes.
        objective = getattr(self._objective, "part", self._objective)
        return [generator(), *([] if self._finished else [objective, *self._network.modules()])]


def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources or targets, targets, strict=True):
        target.copy_(source)
