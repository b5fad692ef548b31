"""Boosted trees of one output: grown by scikit-learn, and kept as plain arrays."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from hyperloom.boosting.state import Stored
from hyperloom.errors import InputError
from hyperloom.jit import compiled

_BINS, _DEPTH, _TIMED_ROUNDS = 255, 8, 10
_ROWS_AT_ONCE = 128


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
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        folds: list[np.ndarray],
        binary: bool,
        seed: int,
        deadline: float = math.inf,
        rounds: int = 300,
        greedy: bool = False,
    ) -> list["Trees"]:
        """Return, for each mask in `folds`, trees that learn outside it and stop early on it.

        `greedy` trees are larger, and weigh every column at each split.
        """
        # Binned here once: scikit-learn would do so for each fold, and slowly if there are weights.
        edges = [_bin_edges(column) for column in x.T]
        bins = np.column_stack(
            [np.searchsorted(*pair).astype(np.uint8) for pair in zip(edges, x.T, strict=True)]
        )
        grown = []
        for done, held in enumerate(folds):
            if not held.any() or len(np.unique(y[~held])) < 2:
                mean = (y[~held].sum() + 0.5 * binary) / ((~held).sum() + 1)
                grown.append(cls._exported(logit(mean) if binary else mean, [], edges))
                continue
            model = (HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor)(
                max_leaf_nodes=int(np.clip(math.sqrt(len(y)) / (2 if greedy else 5), 4, 31)),
                max_depth=_DEPTH,
                min_samples_leaf=5,
                l2_regularization=1.0,
                max_features=1.0 if greedy else 0.3,
                early_stopping=True,
                warm_start=True,
                random_state=(seed + done) % 2**32,
            )
            data = {"X": bins[~held], "y": y[~held], "X_val": bins[held], "y_val": y[held]}
            if weights is not None and weights[held].any() and weights[~held].any():
                data |= {"sample_weight": weights[~held], "sample_weight_val": weights[held]}
            _grow(model, data, rounds, (deadline - time.monotonic()) / (len(folds) - done))
            nodes = [predictor.nodes for (predictor,) in model._predictors]
            grown.append(cls._exported(model._baseline_prediction.item(), nodes, edges))
        return grown

    @classmethod
    def _exported(cls, start: float, trees: list[np.ndarray], edges: list[np.ndarray]) -> "Trees":
        def field(name: str, first: float) -> np.ndarray:
            # The first tree is one leaf, which holds the starting value.
            return np.concatenate([[first], *(tree[name] for tree in trees)])

        sizes = [1, *map(len, trees)]
        roots, leaf = np.cumsum([0, *sizes[:-1]]), field("is_leaf", 1) > 0
        children = (
            np.column_stack([field("left", 0), field("right", 0)]) + roots.repeat(sizes)[:, None]
        )
        children[leaf] = np.flatnonzero(leaf)[:, None]
        columns, thresholds = field("feature_idx", 0), np.zeros(len(leaf), np.float32)
        splits = zip(columns[~leaf], field("num_threshold", 0)[~leaf], strict=True)
        thresholds[~leaf] = [edges[column][int(last_bin)] for column, last_bin in splits]
        roots, columns, children = (part.astype(np.uint32) for part in (roots, columns, children))
        return cls(roots, columns, thresholds, children, field("value", start).astype(np.float32))

    @classmethod
    def mean(cls, models: list["Trees"]) -> "Trees":
        """Return the trees whose output is the mean of the models'."""
        starts = np.cumsum([0, *(len(model.values) for model in models[:-1])], dtype=np.uint32)
        moved = [
            (m.roots + start, m.columns, m.thresholds, m.children + start, m.values / len(models))
            for m, start in zip(models, starts, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return the sum of the leaves that each row of `x` reaches."""
        if self.columns.max() >= x.shape[1]:
            raise InputError("The stored trees are damaged: they read a column that is not there.")
        x = np.ascontiguousarray(x, np.float32)
        return _sum_leaves(x, self.roots, self.columns, self.thresholds, self.children, self.values)


def _bin_edges(column: np.ndarray) -> np.ndarray:
    values = np.unique(column)
    if len(values) > _BINS:
        values = np.unique(np.sort(column)[np.linspace(0, len(column) - 1, _BINS).astype(int)])
    return values[:-1] / 2 + values[1:] / 2


def _grow(model: Any, data: dict[str, np.ndarray], rounds: int, seconds: float) -> None:
    if seconds < math.inf and rounds > _TIMED_ROUNDS:
        start = time.monotonic()
        model.set_params(max_iter=_TIMED_ROUNDS).fit(**data)
        rounds = min(rounds, int(_TIMED_ROUNDS * seconds / (time.monotonic() - start + 1e-6)))
        if rounds <= _TIMED_ROUNDS:
            return
    model.set_params(max_iter=rounds).fit(**data)


@compiled()
def _sum_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    sums, nodes = np.zeros(len(x)), np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(x), _ROWS_AT_ONCE):
        block, block_sums = x[start : start + _ROWS_AT_ONCE], sums[start : start + _ROWS_AT_ONCE]
        for root in roots:
            nodes[:] = root
            # Many rows descend together without a branch, so that their loads overlap.
            for _ in range(_DEPTH):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = children[
                        node, np.uint8(block[row, columns[node]] > thresholds[node])
                    ]
            for row in range(len(block)):
                block_sums[row] += values[nodes[row]]
    return sums
