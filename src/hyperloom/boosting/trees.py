"""Boosted trees of one output, kept as plain arrays."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hyperloom.boosting.state import Stored
from hyperloom.errors import InputError

if TYPE_CHECKING:
    from hyperloom.boosting.binning import Binned
    from hyperloom.boosting.grower import Grown

_FEW_WALKS = 1 << 22
"""Up to this many rows times trees do not repay loading Numba."""


@dataclass(frozen=True)
class Trees(Stored):
    """The nodes of all trees, end to end. A leaf is both of its own children."""

    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray

    def __post_init__(self) -> None:
        n_nodes = self.values.size
        arrays = (self.roots, self.columns, self.children, self.thresholds, self.values)
        shapes = [(self.roots.size,), (n_nodes,), (n_nodes, 2), (n_nodes,), (n_nodes,)]
        if (
            [array.shape for array in arrays] != shapes
            or [array.dtype for array in arrays] != [np.uint32] * 3 + [np.float32] * 2
            or max(self.roots.max(initial=0), self.children.max(initial=0)) >= n_nodes
        ):
            raise InputError("The stored trees are damaged: their arrays do not fit together.")

    @classmethod
    def of(cls, start: float, grown: "Grown", data: "Binned") -> "Trees":
        """Return the grown trees, after one whose only leaf holds the `start`."""
        n_trees, n_steps = grown.parents.shape
        sizes = np.concatenate([[1], 2 * (grown.parents >= 0).sum(axis=1) + 1])
        roots, n_nodes = sizes.cumsum() - sizes, sizes.sum()
        children = np.arange(n_nodes, dtype=np.uint32).repeat(2).reshape(-1, 2)
        columns, thresholds = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, np.float32)
        node_of_leaf = np.full((n_trees, n_steps + 1), -1)
        node_of_leaf[:, 0] = roots[1:]
        for step in range(n_steps):
            trees = np.flatnonzero(grown.parents[:, step] >= 0)
            leaf, column, last_bin = (part[trees, step] for part in grown[:3])
            nodes, left = node_of_leaf[trees, leaf], roots[1:][trees] + 2 * step + 1
            columns[nodes], children[nodes] = column, left[:, None] + (0, 1)
            thresholds[nodes] = data.edges[data.first_slots[column] + last_bin]
            node_of_leaf[trees, leaf], node_of_leaf[trees, step + 1] = left, left + 1
        values = np.full(n_nodes, start, np.float32)
        values[node_of_leaf[node_of_leaf >= 0]] = grown.values[node_of_leaf >= 0]
        return cls(roots.astype(np.uint32), columns, thresholds, children, values)

    @classmethod
    def mean(cls, models: list["Trees"]) -> "Trees":
        """Return the trees whose output is the mean of the models'."""
        starts = np.cumsum([0, *(len(model.values) for model in models[:-1])], dtype=np.uint32)
        moved = [
            (m.roots + start, m.columns, m.thresholds, m.children + start, m.values / len(models))
            for m, start in zip(models, starts, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """Return the sum of the leaves that each row reaches, in a matrix of columns by rows."""
        if self.columns.max() >= len(columns):
            raise InputError("The stored trees are damaged: they read a column that is not there.")
        columns = np.ascontiguousarray(columns, np.float32)
        nodes = (self.roots, self.columns, self.thresholds, self.children)
        if columns.shape[1] * len(self.roots) <= _FEW_WALKS and "numba" not in sys.modules:
            return self.values[leaves(columns.T, *nodes)].sum(axis=0, dtype=float)
        from hyperloom.boosting.sweep import sum_leaves

        return sum_leaves(columns, *nodes, self.values)


def leaves(
    x: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
) -> np.ndarray:
    """Return the leaf that each row of `x` reaches in each tree, as trees by rows.

    Children come after their parent, and a node whose children do not is a leaf.
    """
    cells, children = x.ravel(), children.ravel()
    # Tree by tree, so that each one's nodes stay in the cache.
    at = roots.astype(np.intp).repeat(len(x))
    starts = np.tile(np.arange(len(x)) * x.shape[1], len(roots))
    found, walking = at.copy(), np.arange(len(at))
    while len(at):
        right = cells.take(starts + columns.take(at), mode="clip") > thresholds.take(at)
        below = children.take(2 * at + right).astype(np.intp)
        on = np.flatnonzero(below > at)
        at, starts, walking = below.take(on), starts.take(on), walking.take(on)
        found[walking] = at
    return found.reshape(len(roots), -1)
