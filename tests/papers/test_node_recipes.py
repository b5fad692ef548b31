"""The recipes of HGNN and DHGNN, against the values that their authors published."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose
from reference import assert_uniform, communities, dense_smoothing, hide
from scipy.spatial.distance import cdist

import hyperloom as hl
from hyperloom import papers
from hyperloom.nn.neighborhoods import Neighborhoods

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

ALL_X, ALL_Y, ALL_H = communities(180)
ALL_WORDS = np.random.default_rng(0).poisson(0.1 + 0.5 * (np.arange(60) % 3 == ALL_Y[:, None]))
ALL_LINKS = ALL_H @ ALL_H[:150].T >= 2
X, Y, WORDS, LINKS = ALL_X[:150], ALL_Y[:150], ALL_WORDS[:150], ALL_LINKS[:150]
GRAPH, GROUPS = hl.build.neighborhoods(LINKS), hl.Hypergraph.from_incidence(ALL_H[:150])
TRAIN = np.arange(0, 150, 4)
UNTRAINED = {"epochs": 1, "lr": 1e-30}
SMALL = {"hidden": 16, "k": 4, "given_k": 8, "clusters": 10}


def fit(model, recipe, x=WORDS, hypergraph=GRAPH):
    return model(**recipe).fit(x, hide(Y), hypergraph, validation=[])


def weights(model):
    return {name: torch.tensor(value) for name, value in model.model_.fitted.weights.items()}


def test_hgnn_starts_within_one_over_the_root_of_each_layers_output_width():
    start = weights(fit(hl.HGNNClassifier, papers.HGNN_VISUAL | UNTRAINED))
    assert start["layers.0.theta.weight"].shape == (60, 128)
    assert_uniform(start["layers.0.theta.weight"], 128**-0.5)
    assert_uniform(start["layers.0.theta.bias"], 128**-0.5)
    assert_uniform(start["layers.1.theta.weight"], 3**-0.5)


@pytest.mark.parametrize(
    ("recipe", "hidden", "lr", "epochs", "milestones"),
    [(papers.HGNN, 16, 0.01, 200, []), (papers.HGNN_VISUAL, 128, 0.001, 600, [100])],
)
def test_hgnn_takes_the_steps_of_the_authors_code(recipe, hidden, lr, epochs, milestones):
    assert recipe["dropout"] == 0.5
    start = weights(fit(hl.HGNNClassifier, recipe | UNTRAINED))
    w1, b1, w2, b2 = parameters = [value.double().requires_grad_() for value in start.values()]
    assert len(b1) == hidden
    optimizer = torch.optim.Adam(parameters, lr, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones, gamma=0.9)
    P, x, losses = dense_smoothing(GRAPH), torch.tensor(WORDS).double(), []
    for _ in range(epochs):
        optimizer.zero_grad()
        logits = P @ ((P @ (x @ w1 + b1)).relu() @ w2 + b2)
        loss = F.cross_entropy(logits[TRAIN], torch.tensor(Y[TRAIN]))
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())

    model = fit(hl.HGNNClassifier, recipe | {"dropout": 0})
    assert_allclose(model.model_.fitted.history.loss, losses, rtol=5e-3)


def test_the_visual_recipe_gives_each_view_ten_gaussian_neighbours():
    views = {"a": X[:, :3], "b": 50 * X[:, 3:]}
    built = fit(hl.HGNNClassifier, papers.HGNN_VISUAL | UNTRAINED, views, None).hypergraph_
    distances = np.hstack([cdist(view, view) for view in views.values()])
    nearest = distances <= np.sort(distances, axis=0)[9]
    expected = nearest * np.exp(-((distances / distances.mean(axis=0)) ** 2))
    assert_allclose(built.incidence().toarray(), expected, atol=1e-4)
    assert (built.edge_weights == 1).all()


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_sum_scaling_divides_each_row_by_its_absolute_values(form):
    x = np.vstack([np.zeros(6), X[1:]])
    views = fit(hl.HGNNClassifier, {"scale": "sum"} | UNTRAINED, form(x)).model_.context.views
    assert_allclose(views.matrices["X"][0], 0)
    assert_allclose(views.matrices["X"][1:], x[1:] / abs(x[1:]).sum(1, keepdims=True), rtol=1e-5)


@pytest.fixture(scope="module")
def untrained_dhgnn():
    return fit(hl.DHGNNClassifier, papers.DHGNN | UNTRAINED)


def test_dhgnn_starts_from_glorots_law_with_the_fans_of_convolutions(untrained_dhgnn):
    start = weights(untrained_dhgnn)
    assert_uniform(start["static.theta.0.weight"], (6 / (60 + 256)) ** 0.5)
    assert_uniform(start["layers.0.attention.hidden.weight"], (6 / (256 + 64)) ** 0.5)
    for kind, k in {"neighbors": 64, "given": 128, "clusters": 64}.items():
        transform = start[f"layers.0.convolutions.{kind}.transform"]
        assert transform.shape == (k, 256, k)
        assert_uniform(transform, (6 / (256 + k * k * 256)) ** 0.5)
        assert_uniform(start[f"layers.0.convolutions.{kind}.kernel"], (6 / (k + 1)) ** 0.5)
    assert all(abs(value).max() < 1e-20 for name, value in start.items() if name.endswith("bias"))


def test_dhgnn_scales_rows_to_a_sum_of_one(untrained_dhgnn):
    features = untrained_dhgnn.model_.context.views.matrices["X"]
    assert_allclose(sp.csr_array(features).toarray(), WORDS / WORDS.sum(1)[:, None], rtol=1e-6)


def test_dhgnns_optimiser_is_that_of_a_loss_summed_over_coras_140_labels():
    recipe = papers.DHGNN | SMALL
    assert 140 * recipe["weight_decay"] == pytest.approx(5e-4)
    assert 140 * recipe["adam_eps"] == pytest.approx(1e-20, abs=0)
    # Only the decay pulls on the weights of a word that no row has, and far less than 1e-8 does.
    x = np.hstack([WORDS, np.zeros((150, 1))])
    before, after = (
        weights(fit(hl.DHGNNClassifier, recipe | changes, x))["static.theta.0.weight"][-1]
        for changes in (UNTRAINED, {"epochs": 1})
    )
    assert_allclose(before - after, 0.01 * before.sign(), rtol=1e-4)


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ({"epochs": 5}, ["neighbors"]),
        ({"epochs": 6}, ["neighbors", "given"]),
        ({"epochs": 10}, ["neighbors", "given"]),
        ({"epochs": 11}, ["neighbors", "given", "clusters"]),
    ],
)
def test_dhgnn_adds_a_kind_of_hyperedge_every_five_epochs(changes, kinds):
    model = fit(hl.DHGNNClassifier, papers.DHGNN | SMALL | changes)
    assert list(model.model_.rows.outputs.edge_attention) == kinds


def test_the_mean_layer_averages_after_the_relu_over_closed_neighbourhoods():
    network, x = hl.nn.DHGNN(6, 8, 3, static_layer="mean").eval(), torch.tensor(X).float()
    theta = network.static.theta[0]
    torch.nn.init.constant_(theta.bias, 0.3)
    closed = torch.tensor(LINKS | np.eye(150, dtype=bool)).float()
    expected = closed / closed.sum(dim=1, keepdim=True) @ (x @ theta.weight + 0.3).relu()
    torch.testing.assert_close(network.encode(x, GRAPH), expected)


def test_a_neighbourhood_counts_the_node_and_each_hyperedge_once():
    hypergraph = hl.Hypergraph.from_edges([[0, 1, 2], [2, 3]], weights=[1, 3], nodes=range(5))
    x, means = torch.tensor([[0.0], [3], [6], [12], [7]]), Neighborhoods.of(hypergraph)
    # The hyperedges' means are 3 and 9. Node 2 weighs as much as they do on average.
    assert_allclose(means(x)[:, 0], [1.5, 3, (3 + 3 * 9 + 2 * 6) / 6, 10.5, 7])
    new = means.of_new(hypergraph, sp.csr_array([[0.0, 1], [0, 0]]))
    assert_allclose(new(x, torch.ones(2, 1))[:, 0], [5, 1])


@pytest.mark.parametrize(("hypergraph", "joins"), [(GRAPH, ALL_LINKS), (GROUPS, ALL_H)])
@pytest.mark.parametrize(
    ("model", "recipe"),
    [(hl.HGNNClassifier, papers.HGNN), (hl.DHGNNClassifier, papers.DHGNN | SMALL | {"epochs": 60})],
)
def test_a_recipe_makes_a_model_like_any_other(model, recipe, hypergraph, joins, tmp_path):
    fitted = fit(model, recipe, hypergraph=hypergraph)
    request = ALL_WORDS[150:], hl.Hypergraph.from_incidence(joins[150:].astype(float))
    assert fitted.score(request[0], ALL_Y[150:], hypergraph=request[1]) > 0.9

    fitted.save(tmp_path / "model.safetensors")
    opened = hl.load(tmp_path / "model.safetensors")
    assert opened.get_params() == fitted.get_params()
    assert_allclose(opened.predict_proba(*request), fitted.predict_proba(*request), atol=1e-6)

    why = opened.explain(1)
    assert why.prediction == Y[1]
    assert why.hyperedges[0].weight > 0
    assert Y[why.members[0].id] == Y[1]


@pytest.mark.parametrize(
    "keywords",
    [{"init": "xavier"}, {"scale": "rows"}, {"lr_milestones": 100}, {"lr_milestones": [0]}],
)
def test_a_wrong_value_is_refused(keywords):
    with pytest.raises(hl.InputError, match=f"{next(iter(keywords))} must be"):
        fit(hl.HGNNClassifier, keywords)
