"""Cross-validation with a given hypergraph: ours, and scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from reference import communities
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import hyperloom as hl

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

# The features are noise, so only the memberships tell the class.
FEATURES, CLASSES, H = communities(120, separation=0)
IDS = pd.Index([f"n{row}" for row in range(120)], name="id")
X, Y = pd.DataFrame(FEATURES, IDS).add_prefix("x"), pd.Series(CLASSES, IDS)
SHUFFLED = np.random.default_rng(0).permutation(120)
GROUPS = hl.Hypergraph.from_incidence(H[SHUFFLED], nodes=IDS[SHUFFLED])
LINKS = H @ H.T >= 1
GRAPH = hl.build.neighborhoods(pd.DataFrame(LINKS, IDS, IDS).iloc[SHUFFLED, SHUFFLED])
FOLDS = KFold(3, shuffle=True, random_state=0)
TAGS = np.eye(3, dtype=int)[CLASSES] | np.eye(3, dtype=int)[(CLASSES + 1) % 3]


def spreading(**keywords):
    return hl.SpreadingClassifier(structure_views=(), **keywords)


@pytest.mark.parametrize("graph", [False, True])
def test_a_held_out_row_is_a_new_node_with_its_own_memberships(graph, tmp_path):
    whole = GRAPH if graph else GROUPS
    model = hl.HGNNClassifier(epochs=10).fit(X[:90], Y[:90], whole)
    part = hl.build.neighborhoods(LINKS[:90, :90]) if graph else hl.Hypergraph(H[:90])
    joins = hl.Hypergraph(LINKS[90:, :90] * 1.0 if graph else H[90:])
    plain = hl.HGNNClassifier(epochs=10).fit(X[:90], Y[:90], part)
    expected = plain.predict_proba(X[90:], joins)

    model.save(tmp_path / "model.safetensors")
    for one in (model, hl.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model))):
        assert_allclose(one.predict_proba(X[90:][::-1]), expected[::-1], atol=1e-5)
    for one in (model, plain):
        assert_allclose(one.predict_proba(X[90:], whole), expected, atol=1e-5)


def test_rows_that_the_hypergraph_never_named_are_not_guessed():
    numbered, whole = X.reset_index(drop=True), hl.Hypergraph(H, nodes=range(120))
    with pytest.warns(hl.Notice, match="no row for 30 nodes of the hypergraph, such as 90"):
        model = spreading().fit(numbered[:90], CLASSES[:90], whole)
    assert model.score(numbered[90:], CLASSES[90:]) == 1
    for rows in (numbered[90:].reset_index(drop=True), X[90:], FEATURES[90:]):
        with pytest.raises(hl.InputError, match="Pass the new rows' memberships"):
            model.predict(rows)
    with pytest.raises(hl.InputError, match=r"replace\(nodes=X.index\)"):
        spreading().fit(numbered[:90], CLASSES[:90], hl.Hypergraph(H))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (spreading(), Y, None),
        (spreading(), Y, "roc_auc_ovr"),
        (spreading(), TAGS, "f1_micro"),
        (spreading(), Y.map(lambda c: ["all", f"only {c}"]), None),
        (hl.HGNNRegressor(epochs=60, lr=0.05, residual=0), Y * 2.5, "r2"),
    ],
)
def test_scikit_learn_scores_folds(model, y, scoring, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_val_score(
            model, X, y, cv=FOLDS, scoring=scoring, params={"hypergraph": GROUPS}
        )
    assert scores.min() > 0.6


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("whole", [GROUPS, GRAPH])
def test_searches_and_pipelines(routing, whole):
    scaler = StandardScaler().set_output(transform="pandas")
    embedded = make_pipeline(hl.Embedder(dim=8, epochs=1, structure_views=()), LogisticRegression())
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(spreading(), {"alpha": [0.5, 0.9]}, cv=3, return_train_score=True)
        search.fit(X, Y, hypergraph=whole)
        assert search.cv_results_["mean_test_score"].tolist() == [1, 1]
        assert search.cv_results_["mean_train_score"].tolist() == [1, 1]
        assert search.best_estimator_.nodes_.tolist() == IDS.tolist()

        given = {"hypergraph" if routing else "spreadingclassifier__hypergraph": whole}
        scaled = make_pipeline(scaler, spreading())
        assert cross_val_score(scaled, X, Y, cv=3, params=given).min() == 1
        if routing:
            fitted = clone(scaled).fit(X[:90], Y[:90], hypergraph=whole.subset(IDS[:90]))
            assert fitted.score(X[90:], Y[90:], hypergraph=whole) == 1
            assert (fitted.predict_proba(X[90:], hypergraph=whole).argmax(axis=1) == Y[90:]).all()
        assert (cross_val_predict(scaled, X, Y, cv=3, params=given) == Y).all()
        given = {"hypergraph" if routing else "embedder__hypergraph": whole}
        assert cross_val_score(embedded, X[["x0"]], Y, cv=3, params=given).min() > 0.9


def test_routed_groups_reach_the_splitter_and_the_fit():
    search = GridSearchCV(spreading(), {"alpha": [0.9]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, Y, hypergraph=GROUPS, groups=np.arange(120) // 6)
    assert search.best_score_ == 1
    assert set(np.bincount(search.best_estimator_.validation_rows_ // 6)) == {0, 6}


def test_ours_agrees_with_scikit_learn():
    model, noisy = hl.HGNNClassifier(epochs=10), Y.mask(np.arange(120) % 7 == 0, 0)
    ours = hl.cross_validate(model, X, noisy, GROUPS, cv=FOLDS)
    theirs = cross_val_score(
        model, X, noisy, cv=FOLDS, scoring="neg_log_loss", params={"hypergraph": GROUPS}
    )
    assert ours.columns.tolist() == ["accuracy", "macro_f1", "balanced_accuracy", "log_loss", "auc"]
    assert_allclose(ours["log_loss"], -theirs, rtol=1e-4)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("transductive", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "whole", "score"),
    [
        (None, Y.where(np.arange(120) % 4 > 0), GROUPS, "accuracy"),
        (None, dict(Y[:60].map("abc".__getitem__)), GRAPH, "accuracy"),
        (FEATURES, CLASSES.tolist(), hl.Hypergraph(H), "accuracy"),
        ({"a": X, "b": FEATURES}, TAGS, GRAPH, "macro_ap"),
        (X, pd.DataFrame(TAGS, IDS, list("abc")), GROUPS, "micro_f1"),
        (X, [["all", f"only {c}"] for c in CLASSES], GROUPS, "micro_f1"),
    ],
)
def test_it_takes_what_fit_takes(x, y, whole, score, transductive):
    scores = hl.cross_validate(spreading(), x, y, whole, cv=3, transductive=transductive)
    assert len(scores) == 3
    assert scores[score].min() > 0.94


@pytest.mark.parametrize("transductive", [False, True])
def test_no_held_out_label_reaches_the_model(transductive):
    # Each row is alone in a further group and category, which would give its own label away.
    random = np.random.default_rng(1).integers(2, size=120)
    whole = hl.Hypergraph(np.hstack([H, np.eye(120)]), nodes=IDS)
    encoded = make_pipeline(TargetEncoder(smooth=0), hl.HGNNClassifier(epochs=30, lr=0.05))
    for model, x in ((spreading(), None), (encoded, X.assign(own=IDS)[["own"]])):
        scores = hl.cross_validate(model, x, pd.Series(random, IDS), whole, 3, None, transductive)
        assert scores["accuracy"].mean() < 0.65


def test_numbers_groups_and_texts():
    regressor = hl.HGNNRegressor(epochs=60, lr=0.05, residual=0)
    scores = hl.cross_validate(regressor, X, Y * 2.5, GROUPS, cv=2, transductive=True)
    assert scores.columns.tolist() == ["r2", "mae", "rmse", "coverage"]
    assert scores["r2"].min() > 0.6

    # Twins share a hyperedge and a random label, which helps only if they are split up.
    twins, random = np.arange(120) // 2, np.random.default_rng(2).integers(2, size=60).repeat(2)
    pairs = hl.Hypergraph(np.eye(60)[twins])
    assert hl.cross_validate(spreading(), None, random, pairs)["accuracy"].mean() > 0.8
    assert (
        hl.cross_validate(spreading(), None, random, pairs, groups=twins)["accuracy"].mean() < 0.6
    )

    texts = ["The invoice is wrong.", "The app crashes."] * 8
    reader = hl.HyperGATClassifier(epochs=20)
    assert hl.cross_validate(reader, texts, [0, 1] * 8, cv=2)["accuracy"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("model", "cv", "message"),
    [
        (LogisticRegression(), 3, "not LogisticRegression"),
        (spreading(), 1, "2 or more"),
        (spreading(), None, "a number of folds"),
        (spreading(), 121, "at most the 120 labelled rows"),
        (spreading(), [(np.arange(100), np.arange(90, 120))], "do not train"),
    ],
)
def test_bad_folds_and_models_are_refused(model, cv, message):
    with pytest.raises(hl.InputError, match=message):
        hl.cross_validate(clone(model), X, Y, GROUPS, cv)
