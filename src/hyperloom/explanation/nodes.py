"""Weigh the hyperedges, members and features behind a row's answer."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.explanation.cells import cells_of
from hyperloom.explanation.evidence import NodeExplanation
from hyperloom.explanation.names import Names
from hyperloom.explanation.shapley import shapley_values
from hyperloom.learners.interface import FittedOnNodes
from hyperloom.model import Model
from hyperloom.structure.interface import NewRows
from hyperloom.structure.probe import Probe
from hyperloom.structure.surroundings import Variants

_ENTRIES = 1 << 20
"""The features and memberships that all variants together may have."""
_FEWEST_TRIALS, _MOST_TRIALS = 128, 1024
_MOST_OF_A_KIND, _MOST_OPENED = 128, 32
_NODES_FOR_RERUNS = 500
"""The surroundings for a model that runs on all of them for each variant."""
_NEGLIGIBLE = 1e-5


def explain_row(model: Model, row: int | NewRows, device: torch.device) -> NodeExplanation:
    """Return the answer that a model stored for a fitted row or gives a new one, with evidence."""
    probe, stored = probe_of(model, row), model.rows.outputs.prediction
    prediction = (
        model.answer(row, device).prediction[0] if isinstance(row, NewRows) else stored[row]
    )
    answer = model.task.answer(prediction)
    names, around = Names(model, probe), probe.around
    attribution = _Attribution(model, probe, answer.output, device)
    edge_weights, feature_weights = attribution.of_own_parts()
    fitted_edges = around.edges[~around.links.is_own(around.edges)]
    if model.prior and not model.prior.reached[fitted_edges].any():
        # Its answer is the mean of the labels, whatever the network made of it.
        edge_weights, feature_weights = 0 * edge_weights, 0 * feature_weights
    member_weights = attribution.of_members(edge_weights)

    def shared_with(member: int) -> np.ndarray:
        inside = around.memberships[:, [member]].toarray()[:, 0] > 0
        return np.array([edge for edge, _ in _ranked(around.edges, edge_weights * inside)])

    members = _ranked(np.arange(len(around.members)), member_weights)
    return NodeExplanation(
        prediction=answer.value,
        # The digits of predictions.csv.
        confidence=answer.confidence and float(str(np.float32(answer.confidence))),
        label=names.label(probe.row),
        hyperedges=[names.hyperedge(*item) for item in _ranked(around.edges, edge_weights)],
        members=[names.member(around.members[i], weight, shared_with(i)) for i, weight in members],
        features=[names.feature(*one) for one in _ranked(attribution.cells, feature_weights)],
    )


def probe_of(model: Model, row: int | NewRows) -> Probe:
    """Return a row with as much of its surroundings as the model reads."""
    summary = model.fitted.summary
    most_nodes = _NODES_FOR_RERUNS if summary.reruns_per_row else None
    return Probe(model.context, model.trained_on, row, summary.hops, most_nodes)


class _Attribution:
    """Finds what the parts of a row add to the `Task.strength` of one `output`."""

    def __init__(self, model: Model, probe: Probe, output: int, device: torch.device) -> None:
        self._model, self._probe, self._output = model, probe, output
        self._around, self._rng = probe.around, np.random.default_rng(0)
        self._replay = cast(FittedOnNodes, model.fitted).replay(probe, device)
        # Where there is too much to weigh, how firmly the members were answered picks what is.
        neutral = model.task.link.predict(np.zeros(model.task.n_outputs))[output]
        self._leaning = model.rows.outputs.prediction[self._around.members, output] - neutral
        cells = cells_of(probe.views, model.context.feature_views, probe.features.indices, 0)
        # The features that stand for one thing are kept or left out together.
        self.cells, self._cell_of = np.unique(cells, return_inverse=True)

    def of_own_parts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the row's hyperedges and of its `cells`."""
        n_edges, n_features = len(self._around.edges), len(self.cells)
        trials = self._trials(n_edges + len(self._cell_of))
        most = min(_MOST_OF_A_KIND, trials // 8)
        strengths = self._around.own * self._around.links.weights[self._around.edges]
        edges = _largest(self._around.shares(strengths) @ self._leaning, most)
        features = _largest(self._alone(), most) if n_features > most else np.arange(n_features)

        def value(masks: np.ndarray) -> np.ndarray:
            return self._strength(Variants(masks[:, n_edges + self._cell_of], masks[:, :n_edges]))

        weights = np.zeros(n_edges + n_features)
        wanted = np.concatenate([edges, n_edges + features])
        weights[wanted] = shapley_values(value, len(weights), wanted, trials, self._rng)
        origin = self._probe.origin
        weights[[i for i in edges if origin(self._around.edges[i]).kind == "loop"]] = 0
        return weights[:n_edges], weights[n_edges:]

    def of_members(self, edge_weights: np.ndarray) -> np.ndarray:
        """Return the weights of the labelled members, through the hyperedges that count most."""
        around, n_features = self._around, self._probe.features.nnz
        labelled = self._probe.trained[around.members]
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
            return self._strength(Variants(features, edges, masks, opened))

        weights = np.zeros(len(around.members))
        weights[wanted] = shapley_values(value, len(weights), wanted, trials, self._rng)
        return weights

    def _alone(self) -> np.ndarray:
        """Return what each feature does on its own, which costs little however many there are."""
        count = len(self.cells)
        masks = sp.eye_array(count + 1, count, format="csr", dtype=bool)[:, self._cell_of]
        found = self._strength(Variants(masks, None))
        return found[:-1] - found[-1]

    def _strength(self, variants: Variants) -> np.ndarray:
        return self._model.task.strength(self._replay(variants), self._output)

    def _trials(self, entries: int) -> int:
        if self._model.fitted.summary.reruns_per_row:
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
