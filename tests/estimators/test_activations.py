import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose
from reference import communities

import hyperloom as hl
from hyperloom.learners.networks import activations
from hyperloom.ops.smoothing import smoothing_operator

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
X, Y, H = communities(150)
OLD, REQUESTS = slice(120), [slice(120, 121), slice(121, 124), slice(120, 150)]
COUNTS = sp.random_array((150, 60), density=0.1, random_state=0).tocsr().ceil()


def rows_of(features, memberships, rows):
    x = None if features is None else features[rows]
    return x, None if memberships is None else hl.Hypergraph.from_incidence(memberships[rows])


@pytest.mark.parametrize(
    ("model", "features", "memberships"),
    [
        (hl.HGNNClassifier(), X, H),
        (hl.HGNNClassifier(layers=1), X, None),
        (hl.HGNNClassifier(layers=3, residual=0.4), COUNTS, H),
        (hl.HGNNClassifier(learn_edge_weights=True), None, H),
        (hl.GCNClassifier(), X, None),
        (hl.GCNClassifier(top_k=None), X, None),
        (hl.HGNNPlusClassifier(), X, H),
        (hl.HGNNPlusClassifier(layers=3, self_loops=False), COUNTS, H),
        (hl.AutoClassifier(), X, H),
    ],
)
def test_activations_on_demand_answer_as_a_run_on_all_rows(
    model, features, memberships, monkeypatch
):
    x, hypergraph = rows_of(features, memberships, OLD)
    model.set_params(epochs=4).fit(x, Y[OLD], hypergraph, validation=np.arange(0, 120, 4))
    requests = [rows_of(features, memberships, rows) for rows in REQUESTS]
    expected = [model.predict_proba(*request) for request in requests]

    monkeypatch.setattr(activations, "_FEW_ROWS", 0)
    monkeypatch.setattr(activations, "_CELLS_AT_ONCE", 1_000)
    monkeypatch.setattr(
        activations, "empty_rows", lambda n, w, like: like.new_full((n, w), torch.nan)
    )
    restored = pickle.loads(pickle.dumps(model))
    for request, answers in zip(requests, expected, strict=True):
        assert_allclose(restored.predict_proba(*request), answers, atol=1e-6)


def test_a_second_fit_forgets_the_activations_of_the_first(monkeypatch):
    monkeypatch.setattr(activations, "_FEW_ROWS", 0)
    used = hl.HGNNPlusClassifier(epochs=4)
    used.fit(-X[OLD], Y[OLD]).predict(X[120:])
    fresh = hl.HGNNPlusClassifier(epochs=4).fit(X[OLD], Y[OLD])
    assert_allclose(used.fit(X[OLD], Y[OLD]).predict_proba(X[120:]), fresh.predict_proba(X[120:]))


def test_only_the_receptive_field_is_computed_and_only_once():
    chain = hl.Hypergraph.from_edges([[node, node + 1] for node in range(99)])
    layers, counts = hl.nn.HGNN(1, 4, 2).layers, []
    layers[0].theta.register_forward_hook(lambda _, inputs, out: counts.append(len(out)))
    found = activations.LazyActivations(
        layers, np.ones((100, 1), np.float32), smoothing_operator(chain)
    )
    for edge in (50, 50, 51):
        found.read_by(chain.transposed()[[edge]])
    assert counts == [2, 2, 1]
