"""What networks minimise.

Each loss goes with its canonical link, so its gradient is the prediction less the target.
"""

from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor


class Batch(NamedTuple):
    """Some rows' targets on a device, and their sample weights if there are any."""

    targets: Tensor
    weights: Tensor | None = None


class Loss(Protocol):
    """A loss over a network's raw `outputs`, of shape ``(n_rows, n_outputs)``."""

    score_name: str

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        """Return the weighted sum of the rows' losses."""

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return `total` and the prediction, for a gradient that is written out by hand."""

    def validate(self, outputs: Tensor, targets: Tensor) -> list[float]:
        """Return the error that picks the epoch, the mean loss and the score, in one host copy."""


class CrossEntropy:
    """The loss of one class for each row."""

    score_name = "accuracy"

    def total(self, outputs: Tensor, batch: Batch) -> Tensor:
        return self._total(outputs.log_softmax(dim=1), batch)

    def total_and_prediction(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        log_probabilities = outputs.log_softmax(dim=1)
        return self._total(log_probabilities, batch), log_probabilities.exp_()

    def validate(self, outputs: Tensor, targets: Tensor) -> list[float]:
        # The Brier score (less 1) picks the epoch. Accuracy moves in steps on few rows, and the log
        # loss turns up on a handful of confident errors while the other answers still improve.
        loss, probabilities = self.total_and_prediction(outputs, Batch(targets))
        flat = probabilities.view(-1)
        brier = flat @ flat + 2 * F.nll_loss(probabilities, targets, reduction="sum")
        right = (outputs.argmax(dim=1) == targets).sum(dtype=outputs.dtype)
        return [total / len(targets) for total in torch.stack([brier, loss, right]).tolist()]

    def _total(self, log_probabilities: Tensor, batch: Batch) -> Tensor:
        if batch.weights is None:
            return F.nll_loss(log_probabilities, batch.targets, reduction="sum")
        return F.nll_loss(log_probabilities, batch.targets, reduction="none") @ batch.weights
