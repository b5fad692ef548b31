"""A random forest, which finds a table's thresholds. For classes, its cuts are random too."""

import math
import time
import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor

from hyperloom.arrays import Matrix, dense
from hyperloom.boosting.trees import leaves
from hyperloom.features.scaling import to_sparse
from hyperloom.learners.interface import Run
from hyperloom.parallel import in_parallel, spans, thread_count
from hyperloom.tasks import Regression, Split, Task

_TREES, _TREES_AT_ONCE, _LEAVES, _ROWS_A_TREE = 96, 24, 1_000, 20_000
_CELLS_AT_ONCE, _WALKS_AT_ONCE = 1 << 20, 1 << 18
_DENSE_CLASSES = 8
_COLUMNS_A_SPLIT = 32
"""With the usual square root, few labels seldom find the one column that matters."""
_SPARSE_COLUMNS = 500
"""Of a sparse matrix, the trees read the most filled columns. Rare ones make them deep and slow."""


class Forest(NamedTuple):
    """The nodes of all trees as plain arrays. `votes` has a column for each of `classes`.

    Numbers have the one class 0.
    """

    roots: np.ndarray
    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    votes: Matrix
    classes: np.ndarray

    @classmethod
    def fit(cls, x: Matrix, split: Split, run: Run) -> "Forest":
        x, targets = x[split.train], split.targets[split.train]
        read = np.arange(x.shape[1])
        if sp.issparse(x):
            filled = np.bincount(x.indices, minlength=x.shape[1])
            read = np.sort(np.argsort(-filled, kind="stable")[:_SPARSE_COLUMNS])
            x = x[:, read]
        numbers, large = split.task.kind == Regression.kind, len(targets) > _ROWS_A_TREE
        targets = split.task.as_matrix(targets)[:, 0] if numbers else targets
        forest = (RandomForestRegressor if numbers else ExtraTreesClassifier)(
            max_leaf_nodes=_LEAVES,
            min_samples_leaf=2,
            max_features=0.5 if numbers else min(len(read), _COLUMNS_A_SPLIT),
            bootstrap=numbers or large,
            max_samples=_ROWS_A_TREE if large else None,
            warm_start=True,
            n_jobs=thread_count() if len(targets) > _LEAVES else None,
            random_state=run.seed % 2**32,
        )
        # Without a time limit, one call spares scikit-learn's checks the repetition.
        n_trees = _TREES_AT_ONCE if run.trial else _TREES
        step = n_trees if run.deadline == math.inf else _TREES_AT_ONCE
        for count in range(step, n_trees + 1, step):
            with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
                warnings.filterwarnings("ignore", "The number of unique classes")
                forest.set_params(n_estimators=count).fit(x, targets, split.weights_of(split.train))
            if time.monotonic() > run.deadline:
                break
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        pairs = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
        columns = np.concatenate([tree.feature for tree in trees])
        # Only leaves vote, and with many classes each for a few of them.
        leaves = (tree.value[:, 0] * (tree.children_left < 0)[:, None] for tree in trees)
        votes = sp.vstack([to_sparse(part.astype(np.float32)) for part in leaves], format="csr")
        return cls(
            roots,
            np.vstack([np.where(p < 0, -1, p + r) for p, r in zip(pairs, roots, strict=True)]),
            np.where(columns < 0, columns, read[columns.clip(0)]),
            np.concatenate([tree.threshold for tree in trees]),
            votes if votes.shape[1] > _DENSE_CLASSES else votes.toarray(),
            np.array([0]) if numbers else forest.classes_,
        )

    def predict(self, x: Matrix, task: Task) -> np.ndarray:
        prediction = np.zeros((x.shape[0], task.n_outputs))
        forest = self
        if sp.issparse(x) and x.shape[0] * x.shape[1] > _CELLS_AT_ONCE:
            # Only the columns that some node reads are made dense.
            is_read = np.bincount(self.columns.clip(0)) > 0
            places = np.where(self.columns < 0, -1, is_read.cumsum()[self.columns.clip(0)] - 1)
            x, forest = x[:, np.flatnonzero(is_read)], self._replace(columns=places)

        def vote(rows: slice) -> None:
            prediction[rows, self.classes] = forest._vote(dense(x[rows]))

        step = min(_WALKS_AT_ONCE // len(self.roots), _CELLS_AT_ONCE // x.shape[1])
        in_parallel(vote, spans(x.shape[0], step))
        return prediction

    def _vote(self, x: np.ndarray) -> np.ndarray:
        n_trees = len(self.roots)
        nodes = leaves(x, self.roots, self.columns, self.thresholds, self.children).T.ravel()
        shares = (np.full(len(nodes), 1 / n_trees), nodes, np.arange(len(x) + 1) * n_trees)
        return dense(sp.csr_array(shares, (len(x), self.votes.shape[0])) @ self.votes)
