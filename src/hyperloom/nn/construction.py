"""Dynamic construction: each node's nearest-neighbour and k-means hyperedges."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hyperloom.neighbors.lloyd import closest_centres, lloyd
from hyperloom.nn.randomness import generator
from hyperloom.nn.sampling import quantiles

_COLD_STEPS, _WARM_STEPS = 10, 2


def neighbor_members(x: Tensor, rows: Tensor, pool: Tensor, k: int, metric: str) -> Tensor:
    """Return ``(len(rows), 1, k)``: each row, then its nearest others in `pool`, nearest first."""
    queries, points = x[rows], x[pool]
    if metric == "cosine":
        queries, points = F.normalize(queries), F.normalize(points)
    found = pool[closest_centres(queries, points, min(k, len(pool)))]
    # A row that found itself skips that place, and any other leaves out its last.
    passed = (found == rows[:, None]).cumsum(dim=1)[:, :-1]
    others = torch.where(passed > 0, found[:, 1:], found[:, :-1])
    # Slots that a small pool cannot fill go to the row itself.
    own = rows[:, None].expand(-1, k - others.shape[1])
    return torch.cat([own, others], dim=1)[:, None]


class Clusters(nn.Module):
    """k-means that goes on from its last centres. They are saved with the weights."""

    centres: Tensor

    def __init__(self, count: int, features: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(count, features))

    @property
    def started(self) -> bool:
        return bool(self.centres.any())

    def follow(self, points: Tensor) -> None:
        """Move the centres after `points`. One that has lost all its points restarts at a point."""
        steps, centres = _WARM_STEPS if self.started else _COLD_STEPS, self.centres
        idle = torch.ones(len(centres), dtype=torch.bool, device=centres.device)
        if self.started:
            idle[closest_centres(points, centres)] = False
        restarts = torch.randperm(len(points), generator=generator())[: int(idle.sum())]
        centres[idle.nonzero()[: len(restarts), 0]] = points[restarts]
        centres.copy_(lloyd(points, centres, steps))

    def members(self, x: Tensor, rows: Tensor, pool: Tensor, k: int, count: int) -> Tensor:
        """Return ``(len(rows), count, k)``: each row, then draws from each of its closest clusters.

        The clusters are those of the rows in `pool`, and the empty ones are skipped.
        """
        clusters, order = closest_centres(x[pool], self.centres)[:, 0].sort(stable=True)
        used, sizes = clusters.unique_consecutive(return_counts=True)
        steps = torch.as_tensor(quantiles(k - 1), device=x.device)
        places = (sizes.cumsum(0) - sizes)[:, None] + (sizes[:, None] * steps).long()
        closest = closest_centres(x[rows], self.centres[used], min(count, len(used)))
        drawn = pool[order[places]][closest[:, torch.arange(count) % len(used)]]
        return torch.cat([rows[:, None, None].expand(-1, count, 1), drawn], dim=2)
