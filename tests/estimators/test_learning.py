"""What the models get right, beyond the shared contract."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from numpy.testing import assert_allclose
from reference import communities, dense_smoothing, hide, hypergraphs
from sklearn.linear_model import LogisticRegression

import hyperloom as hl
from hyperloom.learners.networks import learner
from hyperloom.structure.extension import Attachment, extend
from hyperloom.training.loop import train

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
X, Y, H = communities(300)
HYPERGRAPH = hl.Hypergraph.from_incidence(H)


def accuracy(model, rows=slice(None)):
    return (model.transduction_ == Y)[rows].mean()


def test_the_estimator_is_the_papers_network():
    model = hl.HGNNClassifier(scale=False, epochs=7, patience=None).fit(X, hide(Y), HYPERGRAPH)
    first, second = model.network_.double().layers
    P = dense_smoothing(HYPERGRAPH)
    hidden = (P @ torch.tensor(X) @ first.theta.weight + first.bias).relu()
    expected = (P @ hidden @ second.theta.weight + second.bias).softmax(dim=1)
    assert (model.n_epochs_, model.residual_) == (7, 0)
    assert_allclose(model.label_distributions_, expected.detach(), atol=1e-5)


def test_isolated_nodes_score_as_a_model_of_the_features_does():
    x, y, half = X[:100], Y[:100], H[:100] * (np.arange(100) < 50)[:, None]
    with pytest.warns(hl.Notice, match="50 isolated nodes"):
        model = hl.HGNNClassifier().fit(x, hide(y, 2), hl.Hypergraph.from_incidence(half))
    plain = LogisticRegression().fit(x[::2], y[::2]).score(x[50:], y[50:])
    assert (model.transduction_ == y)[50:].mean() >= plain - 0.04


def test_groups_that_say_nothing_do_not_wash_out_the_features():
    regions = hl.Hypergraph.from_incidence(np.eye(5)[np.arange(300) // 60])
    assert accuracy(hl.HGNNClassifier(residual=0).fit(X, hide(Y), regions)) < 0.5
    assert accuracy(hl.HGNNClassifier().fit(X, hide(Y), regions)) > 0.9


def test_the_held_out_labels_are_learnt_in_the_end():
    # Every node is alone with its own feature, so it can only be right by having been trained on.
    labels, nothing = Y[:60], hl.Hypergraph.from_edges([], nodes=range(60))
    model = hl.HGNNClassifier().fit(np.eye(60), labels, nothing)
    assert model.validation_scores_["accuracy"] < 0.7
    assert (model.transduction_ == labels).all()


def test_a_view_of_noise_gets_little_weight():
    noise = np.random.default_rng(1).standard_normal((300, 200))
    model = hl.HGNNClassifier().fit({"signal": X, "noise": noise}, hide(Y))
    assert max(model.view_weights_["noise"], model.group_weights_["noise"]) < 0.05
    assert accuracy(model) >= accuracy(hl.HGNNClassifier().fit(X, hide(Y))) - 0.01


def test_views_can_give_features_or_structure_alone():
    views = {"signal": X, "flat": np.ones((300, 2))}
    model = hl.HGNNClassifier(feature_views=["signal"], structure_views="flat", k=4).fit(
        views, hide(Y)
    )
    assert (model.view_weights_, model.group_weights_) == ({"signal": 1}, {"flat": 1})
    assert (model.hypergraph_.edge_degrees == 4).all()


def test_the_papers_construction_is_the_builders():
    views = {"a": X[:, :3], "b": X[:, 3:]}
    keywords = {"memberships": "gaussian", "joined": False, "weigh": False, "scale": False}
    model = hl.HGNNClassifier(epochs=30, **keywords).fit(views, hide(Y))
    expected = hl.build.join([hl.build.knn(x, 10, memberships="gaussian") for x in views.values()])
    assert_allclose(
        model.hypergraph_.incidence().toarray(), expected.incidence().toarray(), atol=1e-5
    )
    assert (model.predict(views) == model.transduction_).mean() > 0.95


def test_learnt_weights_favour_the_hyperedges_that_agree_with_the_labels():
    random = np.random.default_rng(0).random((300, 30)) < 0.1
    hypergraph = hl.Hypergraph.from_incidence(np.hstack([H, random]))
    model = hl.HGNNClassifier(learn_edge_weights=True, residual=0, epochs=100).fit(
        X, hide(Y), hypergraph
    )
    weights = model.hypergraph_.edge_weights
    assert weights[:30].mean() > 1 > weights[30:].mean()
    assert accuracy(model) > 0.95


def test_spreading_does_not_collapse_to_the_largest_class():
    rng = np.random.default_rng(0)
    y = (np.arange(600) >= 540).astype(int)
    edges = [rng.choice(np.flatnonzero(y == side), 5) for side in y[::2]]
    edges += [rng.choice(600, 5) for _ in range(300)]
    model = hl.SpreadingClassifier().fit(
        None, hide(y), hl.Hypergraph.from_edges(edges, nodes=range(600))
    )
    assert min((model.transduction_[y == side] == side).mean() for side in (0, 1)) > 0.6


@pytest.mark.parametrize("top_k", [None, 10])
def test_gcn_averages_the_views_probability_graphs(top_k):
    views = {"a": 10 * X[:, :2], "b": 10 * X[:, 2:4]}
    model = hl.GCNClassifier(top_k=top_k, scale=False, epochs=60).fit(views, hide(Y))
    A = sum(
        sp.csr_array(hl.build.probability_graph(x, top_k=top_k)).toarray() for x in views.values()
    )
    expected = A / np.sqrt(np.outer(A.sum(axis=0), A.sum(axis=0)))
    assert_allclose(model.model_.context.structure.operator(torch.eye(300)), expected, atol=1e-5)
    assert (model.predict(views) == model.transduction_).mean() > 0.9


def test_gcn_refuses_hyperedges():
    with pytest.raises(hl.InputError, match="ordinary graph"):
        hl.GCNClassifier().fit(X, Y, HYPERGRAPH)


@given(hypergraphs.filter(lambda hypergraph: hypergraph.n_nodes > 1))
def test_a_new_node_gets_the_row_that_it_would_have_had(whole):
    incidence = whole.incidence()
    extension = extend(
        whole.replace(incidence=incidence[:-1]), Attachment(incidence[-1:]), residual=0.25
    )
    identity = torch.eye(whole.n_nodes, dtype=torch.float64)
    expected = (
        0.75 * dense_smoothing(whole)[-1] + (0.25 if whole.node_degrees[-1] else 1) * identity[-1]
    )
    assert_allclose(extension(identity[:-1], identity[-1:])[0], expected, atol=1e-12)


def test_a_long_refit_on_many_labels_goes_on_from_the_weights(monkeypatch):
    def fit():
        epochs.clear()
        model = hl.HGNNClassifier(lr=0.002, epochs=120, patience=None).fit(X, Y, HYPERGRAPH)
        return accuracy(model), epochs[1].epochs / model.history_.best_epoch, losses[-1][0]

    def noting(*arguments):
        epochs.append(arguments[2])
        losses.append((history := train(*arguments)).loss)
        return history

    epochs, losses = [], []
    monkeypatch.setattr(learner, "train", noting)
    afresh = fit()
    monkeypatch.setattr(learner, "_ROWS_TO_CONTINUE", 50)
    continued = fit()
    assert continued[0] >= afresh[0] - 0.01
    assert (afresh[1], continued[1]) == pytest.approx((1, 0.25), abs=0.01)
    assert continued[2] < afresh[2] / 2
