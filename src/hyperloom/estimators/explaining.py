"""Weigh the hyperedges, members and features behind a fitted row's answer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.estimators.module import ModuleClassifier
from hyperloom.estimators.replay import Replay, Variants
from hyperloom.explanation.cells import plain
from hyperloom.explanation.evidence import NodeExplanation
from hyperloom.explanation.names import Names
from hyperloom.explanation.shapley import shapley_values
from hyperloom.structure.graph import FittedGraph

_ENTRIES = 1 << 20
"""The features and memberships that all variants together may have."""
_FEWEST_TRIALS, _MOST_TRIALS = 128, 1024
_MOST_OF_A_KIND, _MOST_OPENED = 128, 32
_CERTAIN, _NEGLIGIBLE = 1e-12, 1e-5


def explain_row(model: Any, row: int) -> NodeExplanation:
    """Return the answer that a `NodeClassifier` stored for a fitted row, with its evidence."""
    replay, names = Replay(model, row), Names(model, row)
    around, answer = replay.around, int(model.label_distributions_[row].argmax())
    weigher = _Weigher(model, replay, answer)
    edge_weights, feature_weights = weigher.weigh_own()
    member_weights = weigher.weigh_members(edge_weights, names.labels[around.members] >= 0)

    def shared_with(member: int) -> list[int]:
        inside = around.memberships[:, [member]].toarray()[:, 0] > 0
        return [edge for edge, _ in _ranked(around.edges, edge_weights * inside)]

    members = _ranked(np.arange(len(around.members)), member_weights)
    columns = replay.features.indices
    return NodeExplanation(
        prediction=plain(model.classes_[answer]),
        # The digits of predictions.csv.
        confidence=float(str(np.float32(model.label_distributions_[row, answer]))),
        label=names.label(row),
        hyperedges=[names.hyperedge(*item) for item in _ranked(around.edges, edge_weights)],
        members=[names.member(around.members[i], weight, shared_with(i)) for i, weight in members],
        features=[names.feature(*item) for item in _ranked(columns, feature_weights)],
    )


class _Weigher:
    """Finds what the parts of a `replay` add to the log-odds of the class code `answer`."""

    def __init__(self, model: Any, replay: Replay, answer: int) -> None:
        self._model, self._replay, self._answer = model, replay, answer
        self._around, self._rng = replay.around, np.random.default_rng(0)
        self._is_graph = isinstance(model.structure_, FittedGraph)

        # Where there is too much to weigh, how firmly the members were answered picks what is.
        answers = model.label_distributions_[self._around.members]
        self._leaning = answers[:, answer] - answers.mean(axis=1)
        self._strengths = self._around.own
        if not self._is_graph:
            self._strengths = self._strengths * model.hypergraph_.edge_weights[self._around.edges]

    def weigh_own(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the row's hyperedges and of its non-zero features."""
        n_edges, n_features = len(self._around.edges), self._replay.features.nnz
        trials = self._trials(n_edges + n_features)
        most = min(_MOST_OF_A_KIND, trials // 8)
        edges = _largest(self._around.shares(self._strengths) @ self._leaning, most)
        features = _largest(self._alone(), most) if n_features > most else np.arange(n_features)

        def value(masks: np.ndarray) -> np.ndarray:
            return self._log_odds(Variants(masks[:, n_edges:], masks[:, :n_edges]))

        weights = np.zeros(n_edges + n_features)
        wanted = np.concatenate([edges, n_edges + features])
        weights[wanted] = shapley_values(value, len(weights), wanted, trials, self._rng)
        if self._is_graph:
            weights[:n_edges][self._around.edges == self._around.row] = 0  # Its loop is no link.
        return weights[:n_edges], weights[n_edges:]

    def weigh_members(self, edge_weights: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Return the weights of the `labelled` members, through the hyperedges that count most."""
        around, n_features = self._around, self._replay.features.nnz
        speaks = (np.abs(edge_weights) > _NEGLIGIBLE) & (around.memberships @ labelled > 0)
        opened = _largest(edge_weights * speaks, min(_MOST_OPENED, speaks.sum()))
        trials = self._trials(len(around.edges) + n_features + around.memberships[opened].nnz)
        reach = around.shares(np.abs(edge_weights))[opened].sum(axis=0)
        wanted = np.flatnonzero(reach * labelled)
        most = min(_MOST_OF_A_KIND, trials // 4)
        wanted = wanted[_largest((reach * self._leaning)[wanted], most)]

        def value(masks: np.ndarray) -> np.ndarray:
            features = np.ones((len(masks), n_features), bool)
            edges = np.ones((len(masks), len(around.edges)), bool)
            return self._log_odds(Variants(features, edges, masks, opened))

        weights = np.zeros(len(around.members))
        weights[wanted] = shapley_values(value, len(weights), wanted, trials, self._rng)
        return weights

    def _alone(self) -> np.ndarray:
        """Return what each feature does on its own, which costs little however many there are."""
        count = self._replay.features.nnz
        masks = sp.eye_array(count + 1, count, format="csr", dtype=bool)
        found = self._log_odds(Variants(masks, None))
        return found[:-1] - found[-1]

    def _log_odds(self, variants: Variants) -> np.ndarray:
        found = self._replay(variants)
        others = np.delete(found, self._answer, axis=1).sum(axis=1)
        return np.log((found[:, self._answer] + _CERTAIN) / (others + _CERTAIN))

    def _trials(self, entries: int) -> int:
        if isinstance(self._model, ModuleClassifier):
            return _FEWEST_TRIALS
        return min(max(_ENTRIES // max(entries, 1), _FEWEST_TRIALS), _MOST_TRIALS)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return where the `count` values furthest from 0 are."""
    return np.argsort(-np.abs(values), kind="stable")[:count]


def _ranked(items: np.ndarray, weights: np.ndarray) -> Iterable[tuple[int, float]]:
    """Return the `items` that count with their weights, from most for to most against."""
    places = np.flatnonzero(np.abs(weights) > _NEGLIGIBLE)
    places = places[np.argsort(-weights[places], kind="stable")]
    return zip(items[places].tolist(), weights[places].tolist(), strict=True)
