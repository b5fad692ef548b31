"""The objective of the dual-view network, in which the views teach each other."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import Operand
from hyperloom.tasks import Split

_TEMPERATURE = 0.3
_BALANCING_STEPS = 3
_WARM_UP_EPOCHS = 20
"""The first answers are noise, so agreeing with them gains its full weight only gradually."""
_CANDIDATES = 11


class CoTraining:
    """Cross-entropy of the fused embedding and of each view's, plus the views' disagreement.

    Without a loss of its own, one view is left untrained once the attention has turned to the
    other. The last term, weighed by `agreement`, draws each view towards their `consensus` on all
    nodes, labelled or not. With `weigh`, the validation labels choose the network's prior, as
    they do its sharpness. No gradient depends on either.
    """

    state_attributes = ("_epoch",)

    def __init__(
        self,
        network: DualViewHGNN,
        x: Operand,
        operators: Sequence[Operator],
        split: Split,
        agreement: float,
        weigh: bool,
    ) -> None:
        self._network, self._x, self._operators = network, x, operators
        self._agreement, self._weigh, self._epoch = agreement, weigh, 0
        self._loss, device = split.task.loss, network.prior.device
        self._train, self._validation = (
            (torch.as_tensor(rows, device=device), split.batch(rows, device))
            for rows in (split.train, split.validation)
        )
        sizes = np.bincount(split.targets[split.train], minlength=split.task.n_outputs) + 0.5
        self._class_shares = torch.from_numpy(sizes / sizes.sum()).to(network.prior)

    def gradients(self) -> Iterator[Tensor]:
        network, (rows, batch) = self._network.train(), self._train
        with torch.enable_grad():
            embeddings = network.embed(self._x, self._operators)
            labelled = embeddings.index_select(1, rows)
            fused = self._loss.total(network.fuse(labelled).logits, batch)
            alone = sum(self._loss.total(view, batch) for view in network.classify(labelled))
            loss = (fused + alone / len(labelled)) / (2 * len(rows))
            if weight := self._agreement * min(1, self._epoch / _WARM_UP_EPOCHS):
                loss = loss + weight * self._disagreement(embeddings)
        loss.backward()
        self._epoch += 1
        yield loss

    def validation(self) -> tuple[Tensor, ...] | None:
        network, (rows, batch) = self._network.eval(), self._validation
        if not len(rows):
            return None
        embeddings = network.embed(self._x, self._operators).index_select(1, rows)
        if self._weigh and len(embeddings) == 2:
            logits, scores = network.classify(embeddings), network.scores(embeddings)
            network.prior.copy_(choose_prior(logits, scores, batch.targets))
        logits = network.fuse(embeddings).logits / network.sharpness
        # Agreeing makes the views overconfident, which would stop training while it still helps.
        network.sharpness.copy_(choose_sharpness(logits, batch.targets))
        return batch.after(logits * network.sharpness)

    def _disagreement(self, embeddings: Tensor) -> Tensor:
        with torch.no_grad():
            logits = self._network.classifier(embeddings.mean(dim=0))
            targets = consensus(logits.T.contiguous(), self._class_shares)
        # With few classes, a softmax is several times faster when the nodes are the last axis.
        answers = self._network.classify(embeddings).mT.log_softmax(dim=1)
        return -(answers * targets).sum(dim=1).mean()


def consensus(logits: Tensor, class_shares: Tensor) -> Tensor:
    """Return sharpened probabilities, of shape ``(n_classes, n_nodes)`` like `logits`.

    They are drawn towards `class_shares`, or else a class that starts ahead would take every node.
    The steps go only part of the way, since the labelled rows may not be a fair sample.
    """
    targets = (logits / _TEMPERATURE).softmax(dim=0)
    for _ in range(_BALANCING_STEPS):
        targets *= (class_shares / targets.mean(dim=1).clamp(min=1e-12)).sqrt()[:, None]
        targets /= targets.sum(dim=0)
    return targets


def choose_prior(logits: Tensor, scores: Tensor, labels: Tensor) -> Tensor:
    """Return the log shares of two views, from their logits and attention scores."""
    first = torch.linspace(0.025, 0.975, _CANDIDATES).to(logits)
    shares = torch.stack([first, 1 - first], dim=1)
    attention = (scores + shares.log()[..., None]).softmax(dim=1)
    # The classifier is affine, so fusing logits is the same as fusing embeddings.
    fused = torch.lerp(logits[1].T, logits[0].T, attention[:, :1])
    return (_posterior(fused, labels) @ shares).log()


def choose_sharpness(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the factor, from 1/4 to 4, that calibrates `logits`."""
    exponents = torch.linspace(-2, 2, _CANDIDATES).to(logits)
    return (_posterior(exponents.exp2()[:, None, None] * logits.T, labels) @ exponents).exp2()


def _posterior(logits: Tensor, labels: Tensor) -> Tensor:
    """Weigh candidates ``(n_candidates, n_classes, n_rows)`` by the likelihood of `labels`.

    Unlike the best candidate, their weighted mean stays central while the rows are too few to tell.
    """
    losses = F.cross_entropy(logits, labels.expand(len(logits), -1), reduction="none")
    return losses.sum(dim=1).neg().softmax(dim=0)
