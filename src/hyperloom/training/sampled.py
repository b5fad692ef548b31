"""Mini-batches for networks that smooth, each of which reads a bounded sample of the hypergraph."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.nn.randomness import generator
from hyperloom.ops.operator import Operator
from hyperloom.tasks import Split
from hyperloom.training.loop import Objective, Share, everything
from hyperloom.training.weighted_sampling import SampledMatrix, WeightedSampler

_STEPS_AN_EPOCH = 8
_RECENCY = 4
_VALIDATION_ROWS = 1_024
"""This many rows, read through the same sample each time, tell which epoch is best."""


class Sampling(NamedTuple):
    """A batch's rows, how often the network smooths, and the entries kept of each factor's row."""

    batch_size: int
    hops: int
    fan_out: int


class Sampler:
    """Cuts small operators out of a large one, which agree with it on average."""

    def __init__(self, smoothing: Operator, hops: int, fan_out: int) -> None:
        self._samplers = [WeightedSampler(sp.csr_array(factor)) for factor in smoothing.factors]
        self._hops, self._fan_out = hops, fan_out

    def around(self, rows: np.ndarray, seed: int) -> tuple[Operator, np.ndarray]:
        """Return an operator on the nodes that `rows` read in so many hops, and those nodes."""
        rng = np.random.default_rng(seed)
        samples = [
            SampledMatrix(sampler, self._fan_out, *rng.random(2)) for sampler in self._samplers
        ]
        reached = np.zeros(self._samplers[0].matrix.shape[0], dtype=bool)
        reached[rows] = True
        for _ in range(max(1, self._hops)):
            receivers = np.flatnonzero(reached)
            sample, senders = Operator(samples).restricted(receivers)
            reached[senders] = True
        nodes, factors = np.flatnonzero(reached), list(sample.factors)
        # The outermost nodes are only read, so their rows stay empty.
        starts = factors[0].indptr[np.searchsorted(receivers, np.append(nodes, np.inf))]
        arrays = (factors[0].data, factors[0].indices, starts)
        factors[0] = sp.csr_array(arrays, (len(nodes), factors[0].shape[1]))
        return Operator(factors).reading(np.searchsorted(nodes, senders), len(nodes)), nodes


class SampledBatches:
    """A full-batch objective, made afresh for each batch on the nodes that it has sampled.

    An epoch goes through the training rows, or through a random eight batches if there are more.
    Between epochs the network holds a running mean of its weights, which cancels their noise.
    """

    state_attributes = ("_epochs", "_set_aside")

    def __init__(
        self,
        network: nn.Module,
        objective: Callable[[Matrix, Operator, Split], Objective],
        features: Matrix,
        smoothing: Operator,
        split: Split,
        sampling: Sampling,
        share: Share = everything,
    ) -> None:
        self._objective, self._features, self._split = objective, features, split
        self._sampler = Sampler(smoothing, sampling.hops, sampling.fan_out)
        self._batch_size, self._share = sampling.batch_size, share
        self._validation_seed, self._epochs = _seed(), 0
        self._weights = [parameter.detach() for parameter in network.parameters()]
        self._set_aside = [weight.clone() for weight in self._weights]

    def gradients(self) -> Iterator[Tensor]:
        self._swap()
        for batch in self._batches(self._split.train, _STEPS_AN_EPOCH * self._batch_size, _seed()):
            yield from self._on(batch, batch[:0], _seed()).gradients()
        self._epochs += 1
        # Early weights are soon outgrown, so the mean covers about the last quarter of the epochs.
        for mean, weight in zip(self._set_aside, self._weights, strict=True):
            mean.lerp_(weight, min(1, _RECENCY / self._epochs))
        self._swap()

    def validation(self) -> tuple[Tensor, ...] | None:
        seed = self._validation_seed
        batches = self._batches(self._split.validation, _VALIDATION_ROWS, seed)
        found = [held for rows in batches if (held := self._on(rows[:0], rows, seed).validation())]
        return tuple(map(torch.cat, zip(*found, strict=True))) or None

    def _swap(self) -> None:
        """Exchange the weights that take the steps and their running mean."""
        held = [weight.clone() for weight in self._weights]
        for weight, other in zip(self._weights, self._set_aside, strict=True):
            weight.copy_(other)
        self._set_aside = held

    def _batches(self, rows: np.ndarray, most: int, seed: int) -> list[np.ndarray]:
        rows = np.random.default_rng(seed).choice(rows, min(most, len(rows)), replace=False)
        return np.array_split(rows, -(-len(rows) // self._batch_size)) if len(rows) else []

    def _on(self, train: np.ndarray, validation: np.ndarray, seed: int) -> Objective:
        own = self._share(train), self._share(validation)
        smoothing, nodes = self._sampler.around(np.concatenate(own), seed)
        split = self._split._replace(train=own[0], validation=own[1])
        split = split.among(nodes)._replace(totals=(len(train), len(validation)))
        return self._objective(disk.take(self._features, nodes), smoothing, split)


def _seed() -> int:
    return int(torch.randint(2**62, (), generator=generator()))
