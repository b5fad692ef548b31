"""The objective that needs no labels: tell a node's companion on a random walk from strangers."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.arrays import rescaled
from hyperloom.hypergraph import Hypergraph
from hyperloom.training.weighted_sampling import WeightedSampler

_BATCH = 512
_WALK_LENGTH = 2
_TEMPERATURE = 0.5


class RandomWalk:
    """The walk of Zhou et al. (2007): from a node to one of its hyperedges, then to a member."""

    def __init__(self, hypergraph: Hypergraph) -> None:
        self._to_edge = WeightedSampler(
            rescaled(hypergraph.incidence(), columns=hypergraph.edge_weights)
        )
        self._to_node = WeightedSampler(hypergraph.transposed())

    def step(self, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return where a walker goes from each of `nodes`, none of which may be isolated."""
        return self._to_node.draw(self._to_edge.draw(nodes, rng), rng)


class WalkContrast:
    """The InfoNCE loss of one batch of nodes an epoch, each paired with the end of a short walk."""

    state_attributes = ("_rng",)

    def __init__(
        self, network: nn.Module, vectors: Tensor, hypergraph: Hypergraph, seed: int
    ) -> None:
        self._network, self._vectors = network, vectors
        self._walk = RandomWalk(hypergraph)
        self._connected = np.flatnonzero(hypergraph.node_degrees > 0)
        self._rng = np.random.default_rng(seed)

    def gradients(self) -> Iterator[Tensor]:
        size, device = min(_BATCH, len(self._connected)), self._vectors.device
        starts = ends = self._rng.choice(self._connected, size, replace=False)
        for _ in range(_WALK_LENGTH):
            ends = self._walk.step(ends, self._rng)
        rows = torch.as_tensor(np.concatenate([starts, ends]), device=device)
        self._network.train()
        with torch.enable_grad():
            left, right = self._network(self._vectors[rows]).chunk(2)
            loss = F.cross_entropy(left @ right.T / _TEMPERATURE, torch.arange(size, device=device))
        loss.backward()
        yield loss

    def validation(self) -> None:
        return None
