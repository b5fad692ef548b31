"""The objective of any network that answers for all nodes at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

Share: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""Gives the part of a batch that falls to this process."""


def whole(rows: np.ndarray) -> np.ndarray:
    """The `Share` of a process that works alone."""
    return rows


class Supervision(NamedTuple):
    """Each node's class (-1 if it has none), the rows to learn from and the rows to choose with."""

    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    totals: tuple[int, int] | None = None
    """How many rows train and choose in all, where these are one process's part of them."""

    @property
    def counts(self) -> tuple[int, int]:
        return self.totals or (len(self.train), len(self.validation))

    def without_validation(self) -> "Supervision":
        """Return the supervision in which every labelled row trains."""
        return Supervision(self.labels, np.flatnonzero(self.labels >= 0), self.validation[:0])

    def among(self, rows: np.ndarray) -> "Supervision":
        """Return the part that falls on `rows`, with positions among them."""
        position = np.full(len(self.labels), -1)
        position[rows] = np.arange(len(rows))
        train, validation = position[self.train], position[self.validation]
        return Supervision(
            self.labels[rows], train[train >= 0], validation[validation >= 0], self.counts
        )

    def labels_of(self, rows: np.ndarray, device: torch.device) -> Tensor:
        return torch.as_tensor(self.labels[rows], dtype=torch.int64, device=device)


class FullBatch:
    """Mean cross-entropy on the training rows of ``logits()``, differentiated by autograd."""

    def __init__(
        self, network: nn.Module, logits: Callable[[], Tensor], given: Supervision
    ) -> None:
        device = next(network.parameters()).device
        self._network = network
        self._logits = logits
        self._n_train, self._n_validation = given.counts
        self._train, self._validation = (
            (torch.as_tensor(rows, device=device), given.labels_of(rows, device))
            for rows in (given.train, given.validation)
        )

    def gradients(self) -> Iterator[Tensor]:
        rows, labels = self._train
        self._network.train()
        with torch.enable_grad():
            logits = self._logits().index_select(0, rows)
            loss = F.cross_entropy(logits, labels, reduction="sum") / self._n_train
        loss.backward()
        yield loss

    def validation(self) -> tuple[Tensor, Tensor] | None:
        rows, labels = self._validation
        self._network.eval()
        return (self._logits().index_select(0, rows), labels) if self._n_validation else None
