"""Real and false sets to learn from. A real one is never among the hyperedges that describe it."""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.learners.ranking.evidence import Evidence, Nodes
from hyperloom.learners.ranking.statistics import as_sets, describe
from hyperloom.negatives import Sampler, rows_of
from hyperloom.progress import tracked

KINDS = ("real", "sized", "motif", "clique", "swapped")
LARGEST = 100
"""A hyperedge with more members is evidence, but no example."""

_FEWEST_ROUNDS, _MOST_ROUNDS, _HIDDEN_SHARE = 2, 16, 0.25
_MEMBERS = 10
"""Where hyperedges have more members than this on average, fewer serve as examples."""


class Examples(NamedTuple):
    """Some sets as the scorers read them."""

    statistics: np.ndarray
    members: np.ndarray
    """The inputs of each set's members, one set after another."""
    sizes: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[Any], evidence: Evidence) -> "Examples":
        sets = as_sets(lists, len(evidence.inputs))
        return cls(describe(sets, evidence), evidence.inputs[sets.indices], np.diff(sets.indptr))

    def take(self, mask: np.ndarray) -> "Examples":
        return Examples(
            self.statistics[mask], self.members[mask.repeat(self.sizes)], self.sizes[mask]
        )


def with_negatives(real: Sequence[Any], sampler: Sampler) -> tuple[list[Any], np.ndarray]:
    """Return the `real` sets with as many false ones of each kind, and their places in `KINDS`."""
    attempts = (Sampler.sized, Sampler.motif, Sampler.clique)
    parts = [real, *(sampler.draw(one, len(real)) for one in attempts), sampler.swapped(real)]
    kinds = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return [nodes for part in parts for nodes in part], kinds


def small_rows(members: sp.csr_array) -> np.ndarray:
    return np.flatnonzero(np.diff(members.indptr) <= LARGEST)


def affordable(count: int, members: sp.csr_array) -> int:
    """Return how many of the hyperedges in `members` cost as much as `count` small ones."""
    return max(1, int(count * min(1, _MEMBERS * members.shape[0] / members.nnz)))


def rounds(
    members: sp.csr_array,
    validation: np.ndarray,
    nodes: Nodes,
    count: int,
    rng: np.random.Generator,
    title: str | None,
) -> Iterator[tuple[Examples, np.ndarray, bool]]:
    """Hide some hyperedges again and again, and describe them and false sets by the others.

    Each yield has examples, their kinds and whether they validate. The hyperedges that the mask
    `validation` marks only ever validate: no round's structure or sampler has them.
    """
    others, members = rows_of(members[validation]), members[~validation]
    everything, small = np.arange(members.shape[0]), small_rows(members)
    sampler, count = Sampler(members[small], rng), affordable(count, members[small])
    spare = np.setdiff1d(small, greedy_cover(members))
    size = max(1, min(int(_HIDDEN_SHARE * len(small)), count // _FEWEST_ROUNDS))
    n_rounds = min(max(_FEWEST_ROUNDS, count // size), _MOST_ROUNDS)
    for turn in tracked(range(n_rounds), title):
        # Every other round hides only hyperedges whose members all stay known from others.
        hidden = rng.permutation(spare if turn % 2 and len(spare) else small)[:size]
        evidence = Evidence.of(members[np.setdiff1d(everything, hidden)], nodes)
        for real, validates in ((rows_of(members[hidden]), False), (others, True)):
            if not validates or turn < _FEWEST_ROUNDS:
                lists, kinds = with_negatives(real, sampler)
                yield Examples.of(lists, evidence), kinds, validates


def greedy_cover(members: sp.csr_array) -> list[int]:
    """Return hyperedges that together hold every node, taking next the one that adds most."""
    edges, uncovered, cover = rows_of(members), np.ones(members.shape[1], bool), []
    queue = sorted((-len(edge), place) for place, edge in enumerate(edges))
    while queue:
        promised, place = heapq.heappop(queue)
        if (gain := int(uncovered[edges[place]].sum())) == -promised:
            cover.append(place)
            uncovered[edges[place]] = False
        elif gain:
            heapq.heappush(queue, (-gain, place))
    return cover
