"""The models that serve only as members of `AutoClassifier`."""

import math
import time
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

from hyperloom import disk
from hyperloom.arrays import Matrix, dense
from hyperloom.estimators.base import NodeClassifier
from hyperloom.estimators.baseline import logistic_regression
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hgnn import HGNNClassifier
from hyperloom.estimators.labels import ranks_within_class
from hyperloom.features.scaling import to_sparse
from hyperloom.parallel import in_parallel, spans, thread_count
from hyperloom.structure.extension import Arrival
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History

_TREES, _TREES_AT_ONCE, _LEAVES, _ROWS_A_TREE = 100, 20, 1_000, 20_000
_CELLS_AT_ONCE, _WALKS_AT_ONCE = 1 << 20, 1 << 18
_DENSE_CLASSES = 8
_SUREST = 0.3


class _PlainMember(NodeClassifier):
    """A model of each row's own features. Its embedding is its probabilities."""

    _structure_type: ClassVar[Any] = FittedHypergraph

    def _learn_from(self, x: Matrix, rows: np.ndarray, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _probabilities(self, x: Matrix) -> np.ndarray:
        raise NotImplementedError

    def _choose(self, given: Supervision, final: bool) -> np.ndarray:
        self._learn_from_all(given)
        return self.label_distributions_[given.validation].argmax(axis=1)

    def _learn_from_all(self, given: Supervision) -> None:
        x, labels = self._features(), given.labels[given.train]
        self.n_epochs_, self.trained_classes_ = 0, np.unique(labels)
        self._learn_from(x, given.train, labels)
        self._keep(self._answers(x))

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        return self._answers(self._features(matrices, arrival))

    def _answers(self, x: Matrix) -> Answers:
        probabilities = np.zeros((x.shape[0], len(self.classes_)))
        probabilities[:, self.trained_classes_] = self._probabilities(x)
        return Answers(probabilities, probabilities.astype(np.float32))


class LogisticMember(_PlainMember):
    """The baseline, so that the blend has no reason to do worse."""

    def _learn_from(self, x: Matrix, rows: np.ndarray, labels: np.ndarray) -> None:
        self.coefficients_, self.intercepts_ = logistic_regression(x, rows, labels)

    def _probabilities(self, x: Matrix) -> np.ndarray:
        return softmax(disk.product(x, self.coefficients_) + self.intercepts_, axis=1)


class ForestMember(_PlainMember):
    """A random forest, which finds a table's thresholds. Its trees are kept as plain arrays."""

    def _learn_from(self, x: Matrix, rows: np.ndarray, labels: np.ndarray) -> None:
        x = x[rows]
        forest = RandomForestClassifier(
            max_leaf_nodes=_LEAVES,
            max_samples=min(len(labels), _ROWS_A_TREE),
            warm_start=True,
            n_jobs=thread_count() if len(labels) > _LEAVES else None,
            random_state=self.seed_ % 2**32,
        )
        # Without a time limit, one call spares scikit-learn's checks the repetition.
        step = _TREES if self._deadline == math.inf else _TREES_AT_ONCE
        for count in range(step, _TREES + 1, step):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                forest.set_params(n_estimators=count).fit(x, labels)
            if time.monotonic() > self._deadline:
                break
        trees = [estimator.tree_ for estimator in forest.estimators_]
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
        self.children_ = np.vstack(
            [
                np.where(pair < 0, -1, pair + root)
                for pair, root in zip(children, self.roots_, strict=True)
            ]
        )
        self.columns_ = np.concatenate([tree.feature for tree in trees])
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        # Only leaves vote, and with many classes each for a few of them.
        votes = (tree.value[:, 0] * (tree.children_left < 0)[:, None] for tree in trees)
        stacked = sp.vstack([to_sparse(part.astype(np.float32)) for part in votes], format="csr")
        self.votes_ = stacked if stacked.shape[1] > _DENSE_CLASSES else stacked.toarray()

    def _probabilities(self, x: Matrix) -> np.ndarray:
        probabilities = np.empty((x.shape[0], self.votes_.shape[1]))

        def vote(rows: slice) -> None:
            probabilities[rows] = self._vote(dense(x[rows]))

        step = min(_WALKS_AT_ONCE // len(self.roots_), _CELLS_AT_ONCE // x.shape[1])
        in_parallel(vote, spans(x.shape[0], step))
        return probabilities

    def _vote(self, x: np.ndarray) -> np.ndarray:
        """Walk every row down every tree, one level at a time."""
        n_trees, cells, children = len(self.roots_), x.ravel(), self.children_.ravel()
        # Tree by tree, so that each one's nodes stay in the cache.
        at = self.roots_.repeat(len(x))
        starts = np.tile(np.arange(len(x)) * x.shape[1], n_trees)
        nodes, walking = np.empty_like(at), np.arange(len(at))
        while len(at):
            columns = self.columns_.take(at)
            if (arrived := columns < 0).any():
                nodes[walking[arrived]] = at[arrived]
                on = np.flatnonzero(~arrived)
                at, starts, walking, columns = (a.take(on) for a in (at, starts, walking, columns))
            right = cells.take(starts + columns) > self.thresholds_.take(at)
            at = children.take(2 * at + right)
        nodes = nodes.reshape(n_trees, -1).T.ravel()
        leaves = (np.full(len(nodes), 1 / n_trees), nodes, np.arange(len(x) + 1) * n_trees)
        return dense(sp.csr_array(leaves, (len(x), self.votes_.shape[0])) @ self.votes_)


class SelfTrainedMember(HGNNClassifier):
    """An HGNN that is trained again, with its surest answers in each class as further labels."""

    def _train(self, given: Supervision, epochs: int, title: str) -> History:
        super()._train(given, self.epochs, title)
        probabilities = self._answer_fitted().probabilities
        guesses, rows = probabilities.argmax(axis=1), np.flatnonzero(given.labels < 0)
        rows = rows[np.argsort(-probabilities[rows].max(axis=1), kind="stable")]
        quotas = _SUREST * np.bincount(guesses[rows])
        rows = rows[ranks_within_class(guesses[rows]) < quotas[guesses[rows]]]
        labels = given.labels.copy()
        labels[rows] = guesses[rows]
        return super()._train(
            Supervision(labels, np.union1d(given.train, rows), given.validation), epochs, title
        )
