"""Answers for the nodes of another hypergraph, by its own hyperedges."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import communities, dense_smoothing, hide
from sklearn.metrics import r2_score

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import NodeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

NETWORKS = [
    name
    for name, model in MODELS.items()
    if issubclass(model, NodeClassifier)
    and "hyperloom." in model.__module__
    and name not in ("auto", "spreading")
]
# A row's own features are weak, and its groups hold one class each.
X, Y, H = communities(150, separation=1.2)
OTHER_X, OTHER_Y, OTHER_H = communities(120, separation=1.2, seed=1)
OTHER_H = OTHER_H[:, ::-1]


def structure(name, incidence):
    if name == "gcn":
        return hl.build.neighborhoods(incidence @ incidence.T >= 1)
    return hl.Hypergraph(incidence)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("given", [True, False])
def test_a_copy_of_the_fitted_hypergraph_gets_the_fitted_answers(name, given, tmp_path):
    given = given or name == "dual-view"
    hypergraph = structure(name, H) if given else None
    views = {"a": X[:, :3], "b": X[:, 3:]}  # Each view adds a group with its own weight.
    model = MODELS[name](epochs=5).fit(views, hide(Y, 2), hypergraph)
    model.save(tmp_path / "model.safetensors")
    loaded = hl.load(tmp_path / "model.safetensors", rows=False)
    found = loaded.predict_proba(views, hypergraph, separate=True)
    assert_allclose(found, model.label_distributions_, atol=1e-4)
    assert_allclose(loaded.transform(views, hypergraph, separate=True), model.embedding_, atol=1e-3)

    for n_rows in (1, 3):
        few = structure(name, OTHER_H[:n_rows]) if given else None
        part = {view: x[:n_rows] for view, x in views.items()}
        assert_allclose(model.predict_proba(part, few, separate=True).sum(axis=1), 1)


def test_hgnn_follows_its_formula_on_the_other_hypergraph():
    model = hl.HGNNClassifier(epochs=5, residual=0, scale=False).fit(X, Y, hl.Hypergraph(H))
    other = hl.Hypergraph(OTHER_H, weights=np.linspace(1, 3, 30))
    smoothing, z = dense_smoothing(other).numpy(), OTHER_X
    for depth, layer in enumerate(model.network_.layers):
        z = z.clip(0) if depth else z
        z = smoothing @ z @ layer.theta.weight.detach().numpy() + layer.bias.detach().numpy()
    expected = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(OTHER_X, other, separate=True), expected, atol=1e-5)


def test_the_default_model_uses_the_other_hyperedges_and_stays_as_it_was():
    model = hl.AutoClassifier(epochs=60).fit(X, Y, hl.Hypergraph(H))
    joins, other = hl.Hypergraph(H[:9]), hl.Hypergraph(OTHER_H)
    before = model.predict_proba(X[:9], joins)
    with pytest.warns(hl.Notice, match="are trained first"):
        found = model.predict_proba(OTHER_X, other, separate=True)
    assert (found.argmax(axis=1) == OTHER_Y).mean() > 0.95
    assert model.score(OTHER_X, OTHER_Y, no_structure=True) < 0.8
    assert_allclose(model.predict_proba(X[:9], joins), before)
    assert_allclose(
        model.transform(X, hl.Hypergraph(H), separate=True), model.embedding_, atol=1e-4
    )

    ids = pd.Index([f"n{row}" for row in range(120)])
    named = other.replace(nodes=ids, edges=[f"g{edge}" for edge in range(30)])
    backwards = model.predict_proba(pd.DataFrame(OTHER_X, ids)[::-1], named, separate=True)
    assert_allclose(backwards[::-1], found, atol=1e-4)


def test_numbers_and_tags():
    other, noise = hl.Hypergraph(OTHER_H), np.random.default_rng(0).normal(size=270)
    model = hl.AutoRegressor(epochs=60).fit(X, 10 * Y + noise[:150], hl.Hypergraph(H))
    truth = 10 * OTHER_Y + noise[150:]
    assert r2_score(truth, found := model.predict(OTHER_X, other, separate=True)) > 0.75
    low, high = model.predict_interval(OTHER_X, other, separate=True).T
    assert ((low < found) & (found < high)).all()

    tagger = hl.AutoClassifier(epochs=60).fit(X, np.eye(3)[Y] == 0, hl.Hypergraph(H))
    assert (tagger.predict(OTHER_X, other, separate=True) == (np.eye(3)[OTHER_Y] == 0)).mean() > 0.9


@pytest.mark.parametrize(
    ("model", "x", "request_", "message"),
    [
        (hl.SpreadingClassifier(), X, {}, "passes labels along the fitted hyperedges"),
        (hl.HGNNClassifier(epochs=1), None, {}, "fitted without features"),
        (hl.Clusterer(n_clusters=2, n_seeds=1), X, {}, "fit it on the other hypergraph"),
        (hl.HGNNClassifier(epochs=1), X, {"hypergraph": None}, "rows' own hyperedges"),
        (hl.HGNNClassifier(epochs=1), X, {"no_structure": True}, "cannot go with no_structure"),
        (
            hl.HGNNClassifier(epochs=1),
            X,
            {"hypergraph": hl.build.join({"a": hl.Hypergraph(H), "b": hl.Hypergraph(H)})},
            r"has \['a', 'b'\]",
        ),
    ],
)
def test_what_cannot_be_done_says_why(model, x, request_, message):
    model.fit(x, Y, hl.Hypergraph(H))
    with pytest.raises(hl.InputError, match=message):
        model.predict(x, **{"hypergraph": hl.Hypergraph(H), "separate": True} | request_)
