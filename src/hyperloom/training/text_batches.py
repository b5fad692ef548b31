"""The objective of a network that reads packed batches of texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hyperloom.nn.hypergat import HyperGAT
from hyperloom.tasks import Split
from hyperloom.text.documents import Documents
from hyperloom.training.loop import Share, everything


@dataclass
class TextBatches:
    """The mean loss on the training texts, shuffled into `n_batches` each epoch."""

    network: HyperGAT
    documents: Documents
    split: Split
    n_batches: int
    term_rates: Tensor | None
    """How fast each term's embedding learns, as a column of factors.

    With None its gradient is made dense, so that Adam trains it like any other weight.
    """
    rng: np.random.Generator
    share: Share = everything
    weighted_mean: bool = False
    """Whether a batch's loss is divided by the sum of its weights, in place of its size."""

    state_attributes = ("rng",)

    def gradients(self) -> Iterator[Tensor]:
        self.network.train()
        embedding = self.network.embedding
        for batch in np.array_split(self.rng.permutation(self.split.train), self.n_batches):
            texts = self.share(batch)
            targets = self.split.batch(texts, embedding.device)
            weights = self.split.weights_of(batch) if self.weighted_mean else None
            size = len(batch) if weights is None else float(weights.sum())
            with torch.enable_grad():
                outputs = self.network(self.documents.pack(texts))
                loss = self.split.task.loss.total(outputs, targets) / size
            loss.backward()
            assert embedding.grad is not None
            terms, values = embedding.grad._indices()[0], embedding.grad._values()
            if self.term_rates is None:
                embedding.grad = self._dense_gradient.zero_().index_add_(0, terms, values)
            else:
                values.mul_(self.term_rates[terms])
            yield loss

    def validation(self) -> tuple[Tensor, ...] | None:
        if not len(self.split.validation):
            return None
        texts = self.share(self.split.validation)
        self.network.eval()
        outputs = torch.cat([self.network(batch) for batch in self.documents.batches(texts)])
        return self.split.batch(texts, outputs.device).after(outputs)

    @cached_property
    def _dense_gradient(self) -> Tensor:
        # Fresh pages at every step would cost more than the step.
        return torch.empty_like(self.network.embedding)
