"""Weigh and name the hyperedges, members and features behind a fitted row's answer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.estimators.module import ModuleClassifier
from hyperloom.estimators.replay import Replay, Variants
from hyperloom.explanation import names
from hyperloom.explanation.evidence import Feature, Hyperedge, Member, NodeExplanation
from hyperloom.explanation.names import plain
from hyperloom.explanation.shapley import shapley_values
from hyperloom.structure.dual import SharedAttributes
from hyperloom.structure.graph import FittedGraph
from hyperloom.structure.matching import edge_ids

_ENTRIES = 1 << 20
"""The features and memberships that all variants together may have."""
_FEWEST_TRIALS, _MOST_TRIALS = 128, 1024
_MOST_OF_A_KIND, _MOST_OPENED = 128, 32
_CERTAIN, _NEGLIGIBLE = 1e-12, 1e-5


def explain_row(model: Any, row: int) -> NodeExplanation:
    """Return the answer that a `NodeClassifier` stored for a fitted row, with its evidence."""
    inquiry = _Inquiry(model, row)
    edge_weights, feature_weights = inquiry.weigh_own()
    member_weights = inquiry.weigh_members(edge_weights)
    return NodeExplanation(
        prediction=plain(model.classes_[inquiry.answer]),
        # The digits of predictions.csv.
        confidence=float(str(np.float32(model.label_distributions_[row].max()))),
        label=inquiry.label(row),
        hyperedges=[inquiry.hyperedge(*item) for item in _ranked(edge_weights)],
        members=[inquiry.member(*item, edge_weights) for item in _ranked(member_weights)],
        features=[inquiry.feature(*item) for item in _ranked(feature_weights)],
    )


class _Inquiry:
    def __init__(self, model: Any, row: int) -> None:
        self._model, self._replay = model, Replay(model, row)
        self._around, self._rng = self._replay.around, np.random.default_rng(0)
        self._labels = _trained_labels(model)
        self._is_graph = isinstance(model.structure_, FittedGraph)
        self.answer = int(model.label_distributions_[row].argmax())

        # Where there is too much to weigh, how firmly the members were answered picks what is.
        answers = model.label_distributions_[self._around.members]
        self._leaning = answers[:, self.answer] - answers.mean(axis=1)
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

    def weigh_members(self, edge_weights: np.ndarray) -> np.ndarray:
        """Return the weights of the labelled members, through the hyperedges that count most."""
        around, n_features = self._around, self._replay.features.nnz
        labelled = self._labels[around.members] >= 0
        speaks = (np.abs(edge_weights) > _NEGLIGIBLE) & (around.memberships @ labelled > 0)
        opened = _largest(edge_weights * speaks, min(_MOST_OPENED, speaks.sum()))
        trials = self._trials(len(around.edges) + n_features + around.memberships[opened].nnz)
        reach = around.shares(np.abs(edge_weights))[opened].sum(axis=0)
        wanted = np.flatnonzero(reach * labelled)
        wanted = wanted[
            _largest((reach * self._leaning)[wanted], min(_MOST_OF_A_KIND, trials // 4))
        ]

        def value(masks: np.ndarray) -> np.ndarray:
            features, edges = (
                np.ones((len(masks), n), bool) for n in (n_features, len(around.own))
            )
            return self._log_odds(Variants(features, edges, masks, opened))

        weights = np.zeros(len(around.members))
        weights[wanted] = shapley_values(value, len(weights), wanted, trials, self._rng)
        return weights

    def label(self, row: int) -> Any:
        return plain(self._model.classes_[self._labels[row]]) if self._labels[row] >= 0 else None

    def hyperedge(self, place: int, weight: float) -> Hyperedge:
        edge, row = int(self._around.edges[place]), self._around.row
        name, group, identifier = self._name(edge)
        if self._is_graph:
            others = np.array([edge])
        else:
            others = self._model.hypergraph_.transposed()[[edge]].indices
        labels = self._labels[others[others != row]]
        codes, counts = np.unique(labels[labels >= 0], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        classes = self._model.classes_[codes[order]].tolist()
        counted = dict(zip(classes, counts[order].tolist(), strict=True))
        return Hyperedge(name, weight, group, identifier, len(labels) + 1, counted)

    def member(self, place: int, weight: float, edge_weights: np.ndarray) -> Member:
        around, row = self._around, self._around.members[place]
        inside = np.zeros(len(edge_weights), dtype=bool)
        inside[around.memberships[:, [place]].nonzero()[0]] = True
        shared = [self._name(around.edges[at])[0] for at, _ in _ranked(edge_weights * inside)]
        return Member(plain(self._model.nodes_[row]), weight, self.label(row), shared)

    def feature(self, place: int, weight: float) -> Feature:
        model, column = self._model, int(self._replay.features.indices[place])
        found = names.feature(model.views_, model.feature_views_, column, self._around.row)
        return found._replace(weight=weight)

    def _name(self, edge: int) -> tuple[str, str, Any]:
        """Return what a hyperedge is called, its group, and its id there."""
        model, whole, structure = self._model, self._model.hypergraph_, self._model.structure_
        if self._is_graph:
            given = whole.incidence()[[self._around.row]].indices
            groups = [g.name for g in structure.given_groups if g.start + edge in given]
            title, node = ", ".join(groups or structure.bandwidths), plain(model.nodes_[edge])
            return f"{title}: link to {node}" if groups else f"near row {node}", title, node
        group = next(group for group in whole.groups if edge < group.stop)
        given = group.name in [given.name for given in structure.given_groups]
        identifier = plain(edge_ids(whole, group.span)[edge - group.start])
        if given and not group.graph:
            return f"{group.name}: {identifier}", group.name, identifier
        for view in getattr(structure, "views", {}).values():
            if not given and isinstance(view, SharedAttributes):
                found = names.feature(model.views_, list(view.views), identifier)
                return f"rows that share {found.name}", group.name, found.name
        node = plain(model.nodes_[edge - group.start])
        if given:
            return f"{group.name}: neighbours of {node}", group.name, node
        several = len(whole.groups) - len(structure.given_groups) > 1
        return f"nearest neighbours of {node}" + several * f" in {group.name}", group.name, node

    def _alone(self) -> np.ndarray:
        """Return what each feature does on its own, which costs little however many there are."""
        count = self._replay.features.nnz
        masks = sp.eye_array(count + 1, count, format="csr", dtype=bool)
        found = self._log_odds(Variants(masks, None))
        return found[:-1] - found[-1]

    def _log_odds(self, variants: Variants) -> np.ndarray:
        found = self._replay(variants)
        others = np.delete(found, self.answer, axis=1).sum(axis=1)
        return np.log((found[:, self.answer] + _CERTAIN) / (others + _CERTAIN))

    def _trials(self, entries: int) -> int:
        if isinstance(self._model, ModuleClassifier):
            return _FEWEST_TRIALS
        return min(max(_ENTRIES // max(entries, 1), _FEWEST_TRIALS), _MOST_TRIALS)


def _trained_labels(model: Any) -> np.ndarray:
    """Return the class codes that the final model was trained on, and -1 for other rows."""
    # An older file does not say. Only a model that goes on to refit holds out several folds.
    if getattr(model, "refitted_", len(model.validation_folds_) > 1):
        return model.labels_
    labels = model.labels_.copy()
    labels[model.validation_rows_] = -1
    return labels


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return where the `count` values furthest from 0 are."""
    return np.argsort(-np.abs(values), kind="stable")[:count]


def _ranked(weights: np.ndarray) -> Iterable[tuple[int, float]]:
    """Return the positions and weights of what counts, from most for to most against."""
    places = np.flatnonzero(np.abs(weights) > _NEGLIGIBLE)
    places = places[np.argsort(-weights[places], kind="stable")]
    return zip(places.tolist(), weights[places].tolist(), strict=True)
