"""Describe sets of nodes by numbers that do not depend on the order of their members."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import entry_rows
from hyperloom.learners.ranking.evidence import Evidence

SEEN_PAIRS = 0
"""The column that holds the share of a set's pairs that are together in a known hyperedge."""

_PARTNERS = 15
"""In a larger set, a member is paired with only the next so many, in the order of the rows."""
_ACQUAINTED = 50
"""A hyperedge with more members does not make them neighbours."""
_BLOCK = 1 << 22


def as_sets(lists: Sequence[Any], n_nodes: int) -> sp.csr_array:
    """Return a 0/1 row for each sorted list of distinct row positions."""
    nodes = np.fromiter(chain.from_iterable(lists), np.int32)
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    return sp.csr_array((np.ones(len(nodes), np.float32), nodes, offsets), (len(lists), n_nodes))


def describe(sets: sp.csr_array, evidence: Evidence) -> np.ndarray:
    """Return a row of statistics for each of the `sets`, which have two members or more."""
    counter = _Counter(evidence)
    entries = counter.degrees + counter.reach.clip(max=sets.shape[1]) + 128
    block = np.cumsum(np.diff(sets.indptr).clip(max=_PARTNERS) * (sets @ entries)) // _BLOCK
    runs = np.split(np.arange(len(block)), np.flatnonzero(np.diff(block)) + 1)
    return np.vstack([counter.describe(sets[rows]) for rows in runs], dtype=np.float32)


class _Counter:
    def __init__(self, evidence: Evidence) -> None:
        self.incidence, self.embeddings = incidence, _ = evidence[:2]
        self.degrees, self.sizes = incidence.sum(axis=1), incidence.sum(axis=0).clip(min=1)
        self.small = incidence[:, self.sizes <= _ACQUAINTED]
        self.small_members = self.small.T.tocsr()
        self.reach = self.small @ self.small.sum(axis=0)
        usual_size = (incidence @ self.sizes) / self.degrees.clip(min=1)
        self.of_nodes = np.column_stack([self.degrees, self.reach, usual_size])

    def describe(self, sets: sp.csr_array) -> np.ndarray:
        left, right, firsts = _pairs(sets)
        # Pairs are summed up for each member first, since one stranger makes a whole set false.
        mean, most, _ = _summary(self._of_pairs(left, right), firsts)
        members = np.hstack([mean, most, self.of_nodes[sets.indices]])
        summary = _summary(members, sets.indptr[:-1])
        return np.column_stack([*summary, np.diff(sets.indptr), *self._overlaps(sets)])

    def _of_pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        both, ends = self.incidence[left] * self.incidence[right], np.stack([left, right])
        shared, degrees = both.sum(axis=1), self.degrees[ends].clip(min=1)
        nodes, places = np.unique(ends.ravel(), return_inverse=True)
        near = (self.small[nodes] @ self.small_members > 0).astype(np.float32).sorted_indices()
        places = places.reshape(ends.shape)
        common = near[places[0]] * near[places[1]]
        n_common, n_near = common.sum(axis=1), near.sum(axis=1)[places].clip(min=1)
        return np.column_stack(
            [
                shared > 0,
                shared,
                both @ (1 / self.sizes),
                shared / (degrees.sum(axis=0) - shared),
                shared / degrees.min(axis=0),
                n_common,
                common @ (1 / self.reach.clip(min=1)),
                n_common / np.sqrt(n_near.prod(axis=0)),
                *((z[left] * z[right]).sum(axis=1) for z in self.embeddings),
            ]
        )

    def _overlaps(self, sets: sp.csr_array) -> list[np.ndarray]:
        """Return how close the closest known hyperedge is, and how many are close, in some ways."""
        met = sets @ self.incidence
        row, inside = entry_rows(met), met.data
        lacking, extra = np.diff(sets.indptr)[row] - inside, self.sizes[met.indices] - inside
        closeness = (
            inside / (inside + lacking),
            inside / (inside + extra) * (inside > 1),
            inside / (inside + lacking + extra),
            1 / (1 + lacking),
            1 / (1 + extra),
        )
        closest = np.zeros((len(closeness), sets.shape[0]))
        for best, values in zip(closest, closeness, strict=True):
            np.maximum.at(best, row, values.astype(float))
        kinds = (inside > 1, lacking == 0, extra == 0, (lacking == 1) & (extra == 1))
        return [*closest, *(np.bincount(row, kind, sets.shape[0]) for kind in kinds)]


def _pairs(sets: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each member with each of its partners, and where each member's pairs start."""
    owner = entry_rows(sets)
    start, size = sets.indptr[owner], np.diff(sets.indptr)[owner]
    counts = np.minimum(size - 1, _PARTNERS)
    firsts, member = np.cumsum(counts) - counts, np.repeat(np.arange(sets.nnz), counts)
    step = np.arange(len(member)) - firsts[member] + 1
    partner = start[member] + (member - start[member] + step) % size[member]
    return sets.indices[member], sets.indices[partner], firsts


def _summary(values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the mean, the maximum and the minimum of each run of rows."""
    total, most, least = (f.reduceat(values, starts) for f in (np.add, np.maximum, np.minimum))
    return total / np.diff(starts, append=len(values))[:, None], most, least
