"""What every classifier of nodes promises."""

import inspect
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import NodeClassifier

NAMES = [name for name, model in MODELS.items() if issubclass(model, NodeClassifier)]
NEED_BOTH = {"dual-view"}
"""The models that refuse to fit without features, or without a structure."""

pytestmark = [
    pytest.mark.parametrize("name", NAMES),
    pytest.mark.filterwarnings("ignore::hyperloom.Notice"),
]

ALL_X, ALL_Y, ALL_H = communities(180)
X, Y, NEW_X, NEW_Y = ALL_X[:150], ALL_Y[:150], ALL_X[150:], ALL_Y[150:]
LINKS = ALL_H @ ALL_H[:150].T >= 2


def make(name, **keywords):
    model = MODELS[name](**keywords)
    return model.set_params(epochs=40) if "epochs" in model.get_params() else model


def structures(name):
    """Return the fitted rows' hypergraph, and the new rows' incidence matrix."""
    if name == "gcn":
        return hl.build.neighborhoods(LINKS[:150]), LINKS[150:].astype(float)
    return hl.Hypergraph.from_incidence(ALL_H[:150]), ALL_H[150:]


def fit(name, x=X, y=None, **arguments):
    return make(name).fit(x, hide(Y) if y is None else y, structures(name)[0], **arguments)


def request(name, rows=slice(None)):
    return NEW_X[rows], hl.Hypergraph.from_incidence(structures(name)[1][rows])


@pytest.fixture(scope="module")
def fitted():
    models = {}
    return lambda name: models.get(name) or models.setdefault(name, fit(name))


def test_it_answers_for_fitted_and_new_rows(name, fitted):
    model = fitted(name)
    assert model.classes_.tolist() == [0, 1, 2]
    assert (model.transduction_ == Y).mean() > 0.9
    assert (model.predict(*request(name)) == NEW_Y).mean() > 0.9
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert_allclose(model.predict_proba(*request(name)).sum(axis=1), 1)
    assert model.transform(*request(name)).shape == (30, model.embedding_.shape[1])


def test_a_seed_fixes_the_result_and_no_global_state_moves(name, fitted):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before, model = states(), fit(name)
    pickle.loads(pickle.dumps(model)).predict(*request(name))
    assert states() == before
    assert_array_equal(model.label_distributions_, fitted(name).label_distributions_)


def test_a_new_row_is_answered_alone_and_changes_nothing(name, fitted, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "before")
    together = model.predict_proba(*request(name))
    singly = np.vstack([model.predict_proba(*request(name, [row])) for row in range(30)])
    model.save(tmp_path / "after")
    assert_allclose(singly, together, atol=1e-5)
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_a_saved_model_comes_back_whole(name, fitted, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model.safetensors")
    loaded = hl.load(tmp_path / "model.safetensors")
    assert (type(loaded), loaded.get_params(), loaded.n_epochs_) == (
        type(model),
        model.get_params(),
        model.n_epochs_,
    )
    assert_array_equal(loaded.transduction_, model.transduction_)
    assert_array_equal(loaded.embedding_, model.embedding_)
    assert_allclose(
        loaded.predict_proba(*request(name)), model.predict_proba(*request(name)), atol=1e-6
    )


def test_keywords_that_are_set_later_wait_for_the_next_fit(name):
    model = fit(name)
    before = model.predict_proba(*request(name))
    changes = {"layers": 1, "hidden": 8, "k": 3, "scale": False, "alpha": 0.1, "self_loops": False}
    model.set_params(**{key: changes[key] for key in changes.keys() & model.get_params().keys()})
    for later in (model, pickle.loads(pickle.dumps(model))):
        assert later.get_params() == model.get_params()
        assert_allclose(later.predict_proba(*request(name)), before, atol=1e-6)


def test_few_classes_with_methods_stand_behind_it(name):
    ours = [c for c in MODELS[name].__mro__ if c.__module__.startswith("hyperloom.estimators")]
    assert sum(any(map(inspect.isfunction, vars(c).values())) for c in ours) <= 4


def test_missing_structure_is_asked_for(name, fitted):
    with pytest.raises(hl.InputError, match="no_structure=True"):
        fitted(name).predict(NEW_X)
    assert (fitted(name).predict(NEW_X, no_structure=True) == NEW_Y).mean() > 0.7


@pytest.mark.parametrize("form", [sp.csr_matrix, torch.tensor, pd.DataFrame, np.ndarray.tolist])
def test_the_form_of_the_features_does_not_matter(name, fitted, form):
    assert_allclose(
        fit(name, form(X)).label_distributions_, fitted(name).label_distributions_, atol=1e-4
    )


def test_validation_rows_are_never_trained_on(name):
    y, rows = hide(Y), np.arange(0, 150, 12)
    y[rows] = 7  # A class that only they have.
    model = fit(name, y=y, validation=rows)
    assert model.validation_rows_.tolist() == rows.tolist()
    assert 7 not in model.transduction_[rows]


def test_one_label_a_class_is_enough(name):
    model = fit(name, y=["a", "b", "c", *[None] * 147])
    assert (model.transduction_ == np.array(["a", "b", "c"])[Y]).mean() > 0.8


def test_a_failed_fit_leaves_the_earlier_one(name):
    model = fit(name)
    before = model.label_distributions_
    with pytest.raises(hl.InputError, match="NaN at row 0, column 0"):
        model.fit(X * np.nan, Y, structures(name)[0])
    assert model.label_distributions_ is before
    with pytest.raises(NotFittedError):
        clone(model).predict(NEW_X)


def test_it_works_without_a_hypergraph_in_scikit_learn(name):
    if name in NEED_BOTH:
        with pytest.raises(hl.InputError):
            make(name).fit(X, Y)
        return
    pipeline = make_pipeline(StandardScaler(), make(name))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__random_state": [1]}, cv=2).fit(X, Y)
    assert min(search.best_score_, search.score(NEW_X, NEW_Y)) > 0.85


def test_it_works_without_features(name):
    if name in NEED_BOTH:
        with pytest.raises(hl.InputError):
            fit(name, None)
        return
    model = fit(name, None)
    assert (model.transduction_ == Y).mean() > 0.85
    assert (model.predict(None, request(name)[1]) == NEW_Y).mean() > 0.85


def test_it_fuses_views(name):
    def views(x):
        return {"left": x[:, :2], "right": sp.csr_array(x[:, 2:])}

    model = fit(name, views(X))
    assert (model.predict(views(NEW_X), request(name)[1]) == NEW_Y).mean() > 0.9
    assert sum(model.group_weights_.values()) == pytest.approx(1)


def test_three_nodes_without_a_link_get_probabilities(name):
    lonely = (
        hl.build.neighborhoods(np.zeros((3, 3)))
        if name == "gcn"
        else hl.Hypergraph.from_edges([], nodes=range(3))
    )
    probabilities = make(name).fit(X[:3], [0, 1, None], lonely).label_distributions_
    assert_allclose(probabilities.sum(axis=1), 1)
