"""The one training loop."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.errors import InputError
from hyperloom.training.adam import Adam
from hyperloom.training.progress import progress_bar


class Objective(Protocol):
    """What a model minimises, and how it is judged."""

    def gradients(self) -> Iterator[Tensor]:
        """For each step of an epoch, set the parameters' gradients and yield the loss."""

    def validation(self) -> tuple[Tensor, Tensor] | None:
        """Return the logits and the labels of the validation rows, if there are any."""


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


@dataclass
class History:
    """The learning curves, one value an epoch, and the epoch (from 1) whose weights were kept."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    best_epoch: int = 0
    answers: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The class codes predicted for the validation rows at that epoch."""


def train(
    network: nn.Module, objective: Objective, schedule: Schedule, title: str | None = None
) -> History:
    """Train `network`, and leave it in evaluation mode with the weights that validated best.

    With a `title`, a progress bar is drawn on standard error.
    """
    optimizer = Adam(network.parameters(), schedule.lr, schedule.weight_decay, schedule.sparse_lr)
    paces = (1 - step / schedule.decay_steps for step in count())
    state = list(network.state_dict().values())
    history = History()
    losses: list[Tensor] = []
    best_error, best_state, best_logits = math.inf, None, None
    with progress_bar(title, schedule.epochs) as advance:
        for epoch in range(1, schedule.epochs + 1):
            if losses and time.monotonic() > schedule.deadline:
                break
            steps = []
            for loss in objective.gradients():
                optimizer.step(next(paces))
                steps.append(loss.detach())
            losses.append(steps[0] if len(steps) == 1 else torch.stack(steps).mean())

            with torch.no_grad():
                held_out = objective.validation()
            if held_out is None:
                history.best_epoch = epoch
                advance("")
                continue
            error, validation_loss, accuracy = _scores(*held_out)
            history.validation_loss.append(validation_loss)
            history.validation_accuracy.append(accuracy)
            advance(f"validation {accuracy:.1%}")
            if error < best_error:
                best_error, history.best_epoch = error, epoch
                best_state, best_logits = [tensor.clone() for tensor in state], held_out[0]
            elif schedule.patience is not None and epoch - history.best_epoch >= schedule.patience:
                break

    for tensor, best in zip(state, best_state or state, strict=True):
        tensor.copy_(best)
    network.eval()
    if best_logits is not None:
        history.answers = best_logits.argmax(dim=1).cpu().numpy()
    history.loss = torch.stack(losses).tolist()
    if not history.best_epoch or not math.isfinite(history.loss[history.best_epoch - 1]):
        raise InputError(
            "Training diverged: the loss is not finite. Lower lr, or scale the features."
        )
    return history


def _scores(logits: Tensor, labels: Tensor) -> list[float]:
    """Return the Brier score less 1, the log loss and the accuracy, in one copy to the host.

    The Brier score picks the epoch. Accuracy moves in steps on few rows, and the log loss turns up
    on a handful of confident errors while the other answers still improve.
    """
    log_probabilities = logits.log_softmax(dim=1)
    probabilities = log_probabilities.exp()
    flat = probabilities.view(-1)
    totals = [
        flat @ flat + 2 * F.nll_loss(probabilities, labels, reduction="sum"),
        F.nll_loss(log_probabilities, labels, reduction="sum"),
        (logits.argmax(dim=1) == labels).sum(dtype=logits.dtype),
    ]
    return [total / len(labels) for total in torch.stack(totals).tolist()]
