"""Nearest neighbours among many rows: approximate where that is faster, at a measured recall."""

import math
from bisect import bisect_left
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hyperloom.arrays import Matrix
from hyperloom.checks import check_choice
from hyperloom.errors import counted, notify
from hyperloom.neighbors.ranking import Ranking
from hyperloom.neighbors.search import PAIR_COST, NeighborIndex
from hyperloom.parallel import cut, in_parallel

if TYPE_CHECKING:
    from hyperloom.neighbors.cells import CellScreen

SEARCHES = ("auto", "exact", "approximate")

RECALL = 0.95
"""The least share of the true neighbours that an approximate search finds."""

HUGE_SEARCH = 2**41
"""The multiplications above which "auto" approximates: about 100,000 rows of 64 features."""

_GPU_LEAD = 100
"""How many times more multiplications stay exact on a GPU. It is a guess."""

_SAMPLE = 1_000
"""The rows on which recall is measured, and from which mean distances are estimated."""

_MOST_READ = 0.25
"""Exact search meets each pair once, so reading half of the points would already cost as much."""

_TREE_FEATURES = 4
"""With so few features, the exact search's tree is as fast as any approximation."""

_SLACK = 0.01
"""Gaps within this share of each other count as tied, and are not screened again."""

_RATE, _SPARSE_COST = 3.3e11, 110
"""Multiplications a second on two cores, and how many of those a sparse entry costs."""

_TREE_PAIRS, _CELL_PAIRS = 10_000, 12
"""What a row's walk through the tree costs, and its choice of cells for each cell, in pairs."""


class TooSlowError(Exception):
    """A search would take longer than it was allowed."""


class _Trial(NamedTuple):
    """A sample's recall with its standard error, and the share of the points that a row read."""

    recall: float
    error: float
    share: float

    @property
    def suffices(self) -> bool:
        return self.recall - 3 * self.error >= RECALL and self.share <= _MOST_READ


class AdaptiveIndex(NeighborIndex):
    """A `NeighborIndex` whose points may find each other approximately. Queries stay exact.

    Parameters
    ----------
    points, metric, device
        As for `NeighborIndex`.
    search : {"auto", "exact", "approximate"}
        "approximate" finds at least `RECALL` of the neighbours, as measured on a sample, and turns
        exact where that is no slower. "auto" is "approximate" above `HUGE_SEARCH`.
    seconds : float
        Raise `TooSlowError` rather than start a search that is expected to take longer. The
        estimate reads no clock, so it is the same on every machine.
    """

    def __init__(
        self,
        points: Matrix,
        metric: str = "euclidean",
        device: Any = "cpu",
        search: str = "auto",
        seconds: float = math.inf,
    ) -> None:
        check_choice(search, "search", *SEARCHES)
        super().__init__(points, metric, device)
        self._choice, self._seconds = search, seconds

    def mean_distances(self, queries: Matrix | None = None) -> np.ndarray:
        """Return the mean distance to the points, or to a sample where they are too many."""
        if self._landmarks is None:
            return super().mean_distances(queries)
        if queries is None:
            notify(
                f"Estimated the mean distances among {self.n_points:,} rows from {_SAMPLE:,} of "
                "them. Set search='exact' to measure every pair."
            )
        return self._landmarks.mean_distances(self._matrix if queries is None else queries)

    @cached_property
    def _landmarks(self) -> NeighborIndex | None:
        if self.n_points <= _SAMPLE or not self._may_approximate(self.n_points):
            return None
        return NeighborIndex(self._matrix[_sample(self.n_points)], self.metric, self.device)

    def _may_approximate(self, count: int, lead: float = 1) -> bool:
        if self._choice == "auto":
            return count**2 * (self._width + PAIR_COST) > HUGE_SEARCH * lead
        return self._choice == "approximate"

    @property
    def _width(self) -> float:
        """The entries of a usual row."""
        return self._n_filled / self.n_points if self._sparse else self.n_features

    def _settle(self, ranking: Ranking) -> None:
        if ranking.queries is self._points:
            count, lead = self._points.count, 1 if self._on_cpu else _GPU_LEAD
            if self.n_features <= _TREE_FEATURES and self._on_cpu:
                self._afford(min(count / 2, _TREE_PAIRS))
            elif not self._may_approximate(count, lead):
                self._afford(count / 2 / lead)
            elif obstacle := self._approximate(ranking):
                self._afford(count / 2 / lead)
                notify(
                    f"Searching the neighbours of {counted(self.n_points, 'row')} exactly, since "
                    f"approximation would be no faster: {obstacle}."
                )
        super()._settle(ranking)

    def _afford(self, pairs: float) -> None:
        """Refuse a search that costs this many pairs for each point, if that takes too long."""
        cost = _SPARSE_COST * max(self._width, 25) if self._sparse else self._width + PAIR_COST
        if self._points.count * pairs * cost / _RATE > self._seconds:
            raise TooSlowError

    def _approximate(self, ranking: Ranking) -> str | None:
        """Settle nearly all the points, or else return what stands in the way."""
        count, width = self._points.count, ranking.k + 4
        n_cells = min(math.isqrt(2 * count), count // (4 * width))
        if self._sparse:
            return "they are sparse"
        if count < 2 * _SAMPLE or n_cells < 16 or ranking.k == 1:
            return f"too few of them differ, for k={ranking.k}"
        self._afford(_CELL_PAIRS * n_cells)
        # Only here, since torch and Numba take seconds to import.
        from hyperloom.neighbors.cells import CellScreen

        screen = CellScreen(self._points, n_cells)
        if not (trial := self._widen(screen, ranking.k, width)):
            return f"a recall of {RECALL} would take over {_MOST_READ:.0%} of all comparisons"
        self._afford(_CELL_PAIRS * n_cells + trial.share * count)
        notify(
            f"Searching the neighbours of {self.n_points:,} rows approximately: the recall is "
            f"{trial.recall:.3f} on a sample of {_SAMPLE:,}. Set search='exact' to find them all."
        )
        blocks = cut(screen.order, min(2**14, 2**22 // max(width, screen.n_probes)))
        in_parallel(partial(ranking.screen, screen, width, slack=_SLACK), blocks)
        in_parallel(partial(ranking.screen, screen.tiles, 8 * width), cut(ranking.pending, 128))
        return None

    def _widen(self, screen: "CellScreen", k: int, width: int) -> _Trial | None:
        """Set the fewest probes with which a sample reaches `RECALL`, unless they are too many."""
        points = self._points
        sample = type(points)(points.values[_sample(points.count)])
        truth = Ranking(sample, points, k)
        in_parallel(partial(truth.screen, screen.tiles, 4 * width), cut(truth.pending, 128))
        super()._settle(truth)

        def trial(n_probes: int) -> _Trial:
            screen.n_probes, found = n_probes, Ranking(sample, points, k)
            in_parallel(partial(found.screen, screen, width, slack=_SLACK), cut(found.pending, 500))
            # A row's first neighbour is itself. A tie is as good as the row that it stands in for.
            recalls = (found.gaps[:, 1:] <= truth.gaps[:, -1:]).mean(axis=1)
            # What stays unsettled is searched exactly, at the cost of reading everything.
            recalls[found.pending] = 1
            share = shares[n_probes - 1] + len(found.pending) / _SAMPLE
            return _Trial(recalls.mean(), recalls.std() / _SAMPLE**0.5, share)

        shares = screen.shares_read(sample)
        choices = range(1, 1 + int(np.searchsorted(shares, _MOST_READ)))
        if not choices or not trial(choices[-1]).suffices:
            return None
        return trial(choices[bisect_left(choices[:-1], True, key=lambda n: trial(n).suffices)])


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, _SAMPLE, replace=False))
