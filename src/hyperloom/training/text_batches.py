"""The objective of a network that reads packed batches of texts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hyperloom.nn.hypergat import HyperGAT
from hyperloom.text.documents import Documents
from hyperloom.training.full_batch import Share, Supervision, whole


@dataclass
class TextBatches:
    """Weighted cross-entropy on the training texts, shuffled into `n_batches` each epoch."""

    network: HyperGAT
    documents: Documents
    given: Supervision
    n_batches: int
    class_weights: Tensor
    term_rates: Tensor
    """How fast each term's embedding learns, as a column of factors."""
    rng: np.random.Generator
    share: Share = whole

    state_attributes = ("rng",)

    def gradients(self) -> Iterator[Tensor]:
        self.network.train()
        embedding = self.network.embedding
        for batch in np.array_split(self.rng.permutation(self.given.train), self.n_batches):
            texts = self.share(batch)
            labels = self.given.labels_of(texts, embedding.device)
            with torch.enable_grad():
                logits = self.network(self.documents.pack(texts))
                # torch's weighted mean would undo the weights within a small batch.
                total = F.cross_entropy(logits, labels, self.class_weights, reduction="sum")
                loss = total / len(batch)
            loss.backward()
            assert embedding.grad is not None
            embedding.grad._values().mul_(self.term_rates[embedding.grad._indices()[0]])
            yield loss

    def validation(self) -> tuple[Tensor, Tensor] | None:
        if not len(self.given.validation):
            return None
        texts = self.share(self.given.validation)
        self.network.eval()
        logits = torch.cat([self.network(batch) for batch in self.documents.batches(texts)])
        return logits, self.given.labels_of(texts, logits.device)
