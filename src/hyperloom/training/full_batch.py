"""The objective of any network that answers for all nodes at once."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from hyperloom.arrays import Matrix
from hyperloom.ops.primitives import as_operand
from hyperloom.tasks import Split


class FullBatch:
    """The mean loss of ``outputs()`` on the training rows, differentiated by autograd."""

    def __init__(self, network: nn.Module, outputs: Callable[[], Tensor], split: Split) -> None:
        device = next(network.parameters()).device
        self._network, self._outputs, self._loss = network, outputs, split.task.loss
        self._n_train, self._n_validation = split.counts
        self._train, self._validation = (
            (torch.as_tensor(rows, device=device), split.batch(rows, device))
            for rows in (split.train, split.validation)
        )

    def gradients(self) -> Iterator[Tensor]:
        rows, batch = self._train
        self._network.train()
        with torch.enable_grad():
            loss = self._loss.total(self._outputs().index_select(0, rows), batch) / self._n_train
        loss.backward()
        yield loss

    def validation(self) -> tuple[Tensor, ...] | None:
        if not self._n_validation:
            return None
        rows, batch = self._validation
        self._network.eval()
        return batch.after(self._outputs().index_select(0, rows))


def full_batch(network: nn.Module, features: Matrix, structure: Any, split: Split) -> FullBatch:
    """Return the objective of ``network(features, structure)``."""
    x = as_operand(features, device=next(network.parameters()).device)
    return FullBatch(network, lambda: network(x, structure), split)
