import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide

import hyperloom as hl
from hyperloom.estimators import DHGNNClassifier
from hyperloom.experiments.dhgnn import EXPERIMENTS
from hyperloom.experiments.protocol import run

ALL_X, ALL_Y, _ = communities(180)
X, Y, NEW_X, NEW_Y = ALL_X[:150], ALL_Y[:150], ALL_X[150:], ALL_Y[150:]


def make(**keywords):
    return DHGNNClassifier(**{"epochs": 20, "hidden": 32} | keywords)


@pytest.mark.parametrize(
    "keywords",
    [
        {"layers": 1, "lr": 0.05},
        {"layers": 3, "nearest_clusters": 2, "metric": "cosine"},
        {"static_layer": False},
        {"dynamic": False},
        {"plain_means": True, "clusters": 0},
        {"refresh": None, "input_dropout": 0.2},
        {"layers": 3, "batch_size": 4, "candidates": 60, "refresh": 1, "epochs": 10},
    ],
    ids=str,
)
def test_each_form_learns_and_answers_new_rows_alone(keywords, tmp_path):
    model = make(**keywords).fit(X, hide(Y), validation=np.arange(0, 150, 20))
    model.save(tmp_path / "model")
    loaded, together = hl.load(tmp_path / "model"), model.predict_proba(NEW_X)
    assert (model.transduction_ == Y).mean() > 0.85
    assert (together.argmax(axis=1) == NEW_Y).mean() > 0.85
    assert_allclose([loaded.predict_proba([row])[0] for row in NEW_X[:8]], together[:8], atol=1e-9)
    rows = model.validation_rows_
    assert model.validation_scores_["accuracy"] == (model.transduction_[rows] == Y[rows]).mean()


def test_given_hyperedges_of_sizes_1_2_and_7():
    hypergraph = hl.Hypergraph.from_edges([[0], [1, 2], range(3, 10)])
    model = make(epochs=40).fit(np.eye(10), [0, 1, None, 2, *[None] * 6], hypergraph)
    assert model.transduction_.tolist() == [0, 1, 1, *[2] * 7]


@pytest.mark.parametrize("signal", ["links", "features"])
def test_either_signal_is_enough(signal):
    x, y, H = communities(200, separation=3.0 * (signal == "features"))
    if signal == "features":
        H = np.random.default_rng(0).permutation(H)
    model = DHGNNClassifier().fit(x, hide(y), hl.Hypergraph.from_incidence(H))
    assert (model.transduction_ == y)[np.isnan(hide(y))].mean() > 0.7


def test_isolated_nodes_are_answered_from_their_features():
    x, y, H = communities(100, separation=6.0)
    H[50:] = 0
    with pytest.warns(hl.Notice, match="50 isolated"):
        model = make().fit(x, hide(y), hl.Hypergraph.from_incidence(H))
    assert (model.transduction_ == y)[50:].mean() > 0.95


def test_the_structure_can_be_inspected_by_id():
    table = pd.DataFrame(X, index=[f"row {i}" for i in range(150)])
    model = make(layers=3, k=4, nearest_clusters=2).fit(table, hide(Y))
    first, last = model.dynamic_hypergraph(0), model.dynamic_hypergraph()
    assert [g.name for g in last.groups] == ["neighbors", "given", "clusters 1", "clusters 2"]
    assert "row 7" in last.group("neighbors").members(7)
    assert_array_equal(last.edge_degrees, 4)
    nodes, centres = last.group("neighbors").incidence().nonzero()
    assert (Y[nodes] == Y[centres]).mean() > 0.9
    assert (first.incidence() != last.incidence()).nnz > 0
    assert sum(model.attention_.values()) == pytest.approx(1)
    with pytest.raises(hl.InputError, match="2 dynamic layers"):
        model.dynamic_hypergraph(2)


@pytest.mark.parametrize(("epochs", "count"), [(3, 1), (4, 2), (7, 3)])
def test_a_saved_model_keeps_the_kinds_that_it_was_trained_with(epochs, count, tmp_path):
    make(phase_in=3, epochs=epochs).fit(X, Y, validation=[]).save(tmp_path / "model")
    groups = hl.load(tmp_path / "model").dynamic_hypergraph().groups
    assert [group.name for group in groups] == ["neighbors", "given", "clusters"][:count]


def test_more_clusters_than_rows_are_clamped():
    with pytest.warns(hl.Notice, match="clusters=400 is more than the 150 rows"):
        assert make(clusters=400, epochs=2).fit(X, Y).clusters_ == 150


@pytest.mark.usefixtures("real_data")
def test_cora():
    assert next(run(EXPERIMENTS["dhgnn-cora"], runs=1)).mean > 80
