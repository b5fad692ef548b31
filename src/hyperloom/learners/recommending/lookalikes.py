"""Groups for a node that has only features: those of the members whose features are nearest."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.arrays import Matrix
from hyperloom.learners.recommending.ranking import DEPTH, Catalog, batches, list_scores
from hyperloom.neighbors.search import NeighborIndex, Neighbors

_COUNTS = (3, 10, 30, 100, 300)
_TRIAL_NODES = 1000


class Lookalikes:
    """The nodes that are in a group which may be recommended, with their features."""

    def __init__(self, features: Matrix, memberships: sp.csr_array, catalog: Catalog) -> None:
        joined = sp.csr_array(memberships.multiply(catalog.offered) > 0, dtype=np.float32)
        members = np.flatnonzero(np.diff(joined.indptr))
        self._points, self._joined, self._catalog = features[members], joined[members], catalog

    def scores(self, features: Matrix, count: int) -> np.ndarray:
        """Return the share of each row's `count` nearest members that each group holds."""
        return self._shares(self._index.search(count, features).indices)

    def best_count(self, seed: int) -> int:
        """Return the count that best finds members' own groups, or 0 if popularity does better."""
        n_members = self._joined.shape[0]
        if not (counts := [count for count in _COUNTS if count < n_members]):
            return 0
        trial = np.random.default_rng(seed).permutation(n_members)[:_TRIAL_NODES]
        found = self._index.search(counts[-1] + 1, self._points[trial]).indices
        others = np.take_along_axis(found, (found == trial[:, None]).argsort(stable=True), axis=1)

        def quality(count: int) -> float:
            groups = []
            for span in batches(len(trial), self._joined):
                scores = torch.from_numpy(self._shares(others[span, :count]))
                groups.append(self._catalog.best(scores, sp.csr_array(scores.shape), DEPTH).groups)
            return list_scores(np.concatenate(groups), self._joined[trial])["ndcg"]

        return max([0, *counts], key=quality)

    def _shares(self, nearest: np.ndarray) -> np.ndarray:
        """The whole population counts as one more neighbour, which orders the other groups."""
        votes = Neighbors(nearest, nearest).incidence(self._joined.shape[0]).T @ self._joined
        return (votes.astype(np.float32).toarray() + self._catalog.shares) / (nearest.shape[1] + 1)

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self._points)
