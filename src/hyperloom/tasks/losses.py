"""What networks minimise.

Each loss goes with its canonical link, so its gradient is the prediction less the target.
"""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


class Batch(NamedTuple):
    """Some rows' targets on a device, and their sample weights if there are any."""

    targets: Tensor
    weights: Tensor | None = None

    def after(self, outputs: Tensor) -> tuple[Tensor, ...]:
        """Return the rows' outputs and then this batch, as an objective's `validation` does."""
        return outputs, *(part for part in self if part is not None)


class Loss(Protocol):
    """A loss over a network's raw `outputs`, of shape ``(n_rows, n_outputs)``."""

    name: Literal["softmax", "squared", "logistic"]
    score_name: str

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        """Return the weighted sum of the rows' losses."""

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return `total` and the prediction."""

    def validate(self, outputs: Tensor, batch: Batch) -> list[float]:
        """Return the error that picks the epoch, the mean loss and the score, in one host copy."""


class CrossEntropy:
    """The loss of one class for each row."""

    name: Any = "softmax"
    score_name = "accuracy"

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        return self._total(outputs.log_softmax(dim=1), batch)

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        log_probabilities = outputs.log_softmax(dim=1)
        return self._total(log_probabilities, batch), log_probabilities.exp_()

    def validate(self, outputs: Tensor, batch: Batch) -> list[float]:
        # The Brier score (less 1) picks the epoch. Accuracy moves in steps on few rows, and the log
        # loss turns up on a handful of confident errors while the other answers still improve.
        (loss, probabilities), targets = self.total_and_prediction(outputs, batch), batch.targets
        if batch.weights is None:
            flat = probabilities.view(-1)
            brier = flat @ flat + 2 * self._total(probabilities, batch)
        else:
            brier = _weighted_sum(probabilities.square(), batch) + 2 * self._total(
                probabilities, batch
            )
        right = (outputs.argmax(dim=1) == targets).sum(dtype=outputs.dtype)
        return [total / len(targets) for total in torch.stack([brier, loss, right]).tolist()]

    def _total(self, log_probabilities: Tensor, batch: Batch) -> Tensor:
        if batch.weights is None:
            return F.nll_loss(log_probabilities, batch.targets, reduction="sum")
        return F.nll_loss(log_probabilities, batch.targets, reduction="none") @ batch.weights


class SquaredError:
    """The loss of one standardised number for each row."""

    name: Any = "squared"
    score_name = "R²"

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        return _weighted_sum((outputs - batch.targets).square(), batch) / 2

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.total(outputs, batch), outputs.clone()

    def validate(self, outputs: Tensor, batch: Batch) -> list[float]:
        return _validate(*self.total_and_prediction(outputs, batch), batch)


class BinaryCrossEntropy:
    """The loss of independent tags. Outputs of 0 mean the `offsets`: each tag's usual logit."""

    name: Any = "logistic"
    score_name = "Brier skill"

    def __init__(self, offsets: np.ndarray) -> None:
        self.offsets = torch.tensor(offsets, dtype=torch.float32)

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        logits = outputs + self.offsets.to(outputs)
        losses = F.binary_cross_entropy_with_logits(logits, batch.targets, reduction="none")
        return _weighted_sum(losses, batch)

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.total(outputs, batch), (outputs + self.offsets.to(outputs)).sigmoid_()

    def validate(self, outputs: Tensor, batch: Batch) -> list[float]:
        return _validate(*self.total_and_prediction(outputs, batch), batch)


def _weighted_sum(losses: Tensor, batch: Batch) -> Tensor:
    return losses.sum() if batch.weights is None else losses.sum(dim=1) @ batch.weights


def _validate(total: Tensor, prediction: Tensor, batch: Batch) -> list[float]:
    """Return the squared error, the mean loss, and the share of the variance that is explained."""
    targets = batch.targets
    squares = [
        _weighted_sum((part - targets).square(), batch)
        for part in (prediction, targets.mean(dim=0))
    ]
    error, variance, loss = torch.stack([*squares, total]).tolist()
    return [error / len(targets), loss / len(targets), 1 - error / variance if variance else 0.0]
