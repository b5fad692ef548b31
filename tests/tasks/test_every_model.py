"""Numbers and tags through every model that can learn them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities
from text.tickets import tickets

import hyperloom as hl
from hyperloom.estimators import MODELS, REGRESSORS
from hyperloom.settings import NODE_MODELS, TEXT_MODELS

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(240)
OLD, NEW = slice(200), slice(200, None)
NUMBERS = 1_000 + 50 * Y + np.random.default_rng(0).normal(0, 5, 240)
TAGS = [[["red", "round"], ["round"], ["blue", "tall"]][code] for code in Y]
CASES = [(name, {}) for name in NODE_MODELS if name != "dual-view"] + [
    ("hgnn", {"batch_size": 32}),
    ("hgnn", {"layers": 3}),
]


def fit(shell, labels, **keywords):
    model = shell(**keywords)
    if "epochs" in model.get_params():
        model.set_params(epochs=30, hidden=16)
    known = [label if row % 4 else None for row, label in enumerate(labels[OLD])]
    if model.model_name == "gcn":
        links = H @ H[OLD].T >= 2
        fitted, new = hl.build.neighborhoods(links[OLD]), hl.Hypergraph(1.0 * links[NEW])
    else:
        fitted, new = hl.Hypergraph(H[OLD]), hl.Hypergraph(H[NEW])
    return model.fit(X[OLD], known, fitted, validation=np.arange(1, 200, 4)), new


def reloaded(model, folder):
    model.save(folder / "model")
    return hl.load(folder / "model")


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_numbers(name, keywords, tmp_path):
    model, new = fit(REGRESSORS[name], NUMBERS, **keywords)
    assert model.score(X[NEW], NUMBERS[NEW], hypergraph=new) > 0.6
    assert np.abs(model.transduction_ - NUMBERS[OLD])[::4].mean() < 20
    loaded = reloaded(model, tmp_path)
    low, high = loaded.predict_interval(X[NEW], new).T
    assert type(loaded) is type(model)
    assert_allclose((low + high) / 2, model.predict(X[NEW], new))
    why = loaded.explain(8)
    assert (why.prediction, why.confidence) == (model.transduction_[8], None)
    # Row 8 has one of the highest numbers, and its weights are in their unit.
    assert 3 < sum(item.weight for item in why.hyperedges + why.features) < 120


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_tags(name, keywords, tmp_path):
    model, new = fit(MODELS[name], TAGS, **keywords)
    assert model.classes_.tolist() == ["blue", "red", "round", "tall"]
    assert model.score(X[NEW], TAGS[NEW], hypergraph=new) > 0.9
    answers = reloaded(model, tmp_path).predict(X[NEW], new)
    assert_array_equal(answers, model.predict(X[NEW], new))
    assert np.mean([sorted(a) == b for a, b in zip(answers, TAGS[NEW], strict=True)]) > 0.7
    why = model.explain(8)
    assert sorted(why.prediction) == TAGS[8] == why.members[0].label


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_texts(name, tmp_path, monkeypatch):
    monkeypatch.setattr("hyperloom.learners.texts.hypergat._FEWEST_STEPS", 60)
    texts, teams = tickets(120)
    first = np.equal(teams, teams[0])
    regressor = REGRESSORS[name]().fit(texts[:90], 10 + 5.0 * first[:90], np.arange(20))
    assert reloaded(regressor, tmp_path).score(texts[90:], 10 + 5.0 * first[90:]) > 0.7
    assert 1 < sum(word.weight for word in regressor.explain(texts[0]).words) < 8
    tags = np.column_stack([first, ~first, first])
    classifier = MODELS[name]().fit(texts[:90], tags[:90], np.arange(20))
    assert (reloaded(classifier, tmp_path).predict(texts[90:]) == tags[90:]).mean() > 0.9
    assert classifier.explain(texts[0]).words[0].weight > 0


def test_dual_view_says_that_it_needs_classes():
    with pytest.raises(hl.InputError, match="one class a row"):
        fit(MODELS["dual-view"], TAGS)
