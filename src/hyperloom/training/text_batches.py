"""The objective of a network that reads packed batches of texts."""

from collections.abc import Iterator
from dataclasses import dataclass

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
    term_rates: Tensor
    """How fast each term's embedding learns, as a column of factors."""
    rng: np.random.Generator
    share: Share = everything

    state_attributes = ("rng",)

    def gradients(self) -> Iterator[Tensor]:
        self.network.train()
        embedding = self.network.embedding
        for batch in np.array_split(self.rng.permutation(self.split.train), self.n_batches):
            texts = self.share(batch)
            targets = self.split.batch(texts, embedding.device)
            with torch.enable_grad():
                outputs = self.network(self.documents.pack(texts))
                loss = self.split.task.loss.total(outputs, targets) / len(batch)
            loss.backward()
            assert embedding.grad is not None
            embedding.grad._values().mul_(self.term_rates[embedding.grad._indices()[0]])
            yield loss

    def validation(self) -> tuple[Tensor, ...] | None:
        if not len(self.split.validation):
            return None
        texts = self.share(self.split.validation)
        self.network.eval()
        outputs = torch.cat([self.network(batch) for batch in self.documents.batches(texts)])
        return self.split.batch(texts, outputs.device).after(outputs)
