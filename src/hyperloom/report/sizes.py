"""How large the hyperedges are, and which nodes they leave out."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hyperloom.model import Model

_MOST_GROUPS, _MOST_NAMED, _MOST_RANGES = 12, 3, 7


class Sizes(NamedTuple):
    """A group's hyperedges: how many fall in each range of sizes, and the largest by name."""

    group: str
    smallest: int
    median: float
    largest: int
    histogram: list[tuple[str, int]]
    named: list[tuple[Any, int]]


def hyperedge_sizes(model: Model) -> list[Sizes]:
    """Return the sizes in each of the first groups of a model's hyperedges."""
    hypergraph, found = model.context.structure.hypergraph, []
    members = np.bincount(hypergraph.incidence().indices, minlength=hypergraph.n_edges)
    for group in hypergraph.groups[:_MOST_GROUPS]:
        if not len(sizes := members[group.span]):
            continue
        named = []
        if group in model.context.structure.given_groups:
            names = model.rows.ids if group.graph else hypergraph.edges[group.span]
            named = [(names[i], sizes[i]) for i in np.argsort(-sizes, kind="stable")[:_MOST_NAMED]]
        low, median, high = np.percentile(sizes, [0, 50, 100])
        found.append(Sizes(group.name, int(low), median, int(high), histogram(sizes), named))
    return found


def histogram(sizes: np.ndarray) -> list[tuple[str, int]]:
    """Count `sizes` in ranges that grow by a steady factor.

    >>> histogram(np.array([2, 2, 4]))
    [('2', 2), ('3', 0), ('4', 1)]
    """
    bounds = np.geomspace(sizes.min() + 1, sizes.max() + 2, _MOST_RANGES + 1).round() - 1
    bounds = np.unique(bounds).astype(int).tolist()
    ranges = [f"{a:,}" if b == a + 1 else f"{a:,} to {b - 1:,}" for a, b in pairwise(bounds)]
    return list(zip(ranges, np.histogram(sizes, bounds)[0].tolist(), strict=True))
