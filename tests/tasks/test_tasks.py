import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, random_hypergraph
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import hyperloom as hl
from hyperloom.nn.randomness import seeded
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.tasks import Classification, Regression, Split, Tagging
from hyperloom.tasks.scores import calibrate
from hyperloom.training.full_batch import full_batch
from hyperloom.training.plain_layers import plain_objective

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4))
LABELS = {
    Classification: X[:, :3].argmax(axis=1),
    Regression: X[:, 0] + X[:, 1] ** 2,
    Tagging: 1 * (X[:, :3] + RNG.normal(size=(600, 3)) > 1),
}


def split_for(kind, y=None, **keywords):
    task, targets = kind.read(LABELS[kind] if y is None else y, "auto", "y", **keywords)
    return Split.of(task, targets, None, seed=0)


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("weights", [None, RNG.random(600)])
def test_the_written_out_gradient_is_autograds(kind, weights):
    split, found = split_for(kind)._replace(weights=weights), []
    operator = smoothing_operator(random_hypergraph(600, 100, density=0.02))
    for objective in (plain_objective, full_batch):
        with seeded(0):
            network = hl.nn.HGNN(4, 8, split.task.n_outputs, dropout=0)
        loss = next(objective(network, X.astype(np.float32), operator, split).gradients())
        found.append([loss.detach(), *(parameter.grad for parameter in network.parameters())])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("kind", LABELS)
def test_a_link_agrees_with_its_loss_and_its_gradient(kind):
    split = split_for(kind)
    task, batch = split.task, split.batch(np.arange(9), "cpu")
    outputs, gradient = RNG.normal(size=(2, 9, task.n_outputs))
    prediction = task.link.predict(outputs)
    from_loss = task.loss.total_and_prediction(torch.tensor(outputs).float(), batch)[1]
    assert_allclose(from_loss, prediction, atol=1e-6)
    step = 1e-6 * RNG.normal(size=outputs.shape)
    moved = ((task.link.predict(outputs + step) - prediction) * gradient).sum()
    assert moved == pytest.approx((task.link.backward(prediction, gradient) * step).sum(), rel=1e-3)


def test_ties_and_weights_count_as_in_scikit_learn():
    truth, weights = RNG.integers(2, size=200), RNG.random(200)
    chances = (0.3 * truth + 0.7 * RNG.random(200)).round(1)
    for name, metric in (("auc", metrics.roc_auc_score), ("log_loss", metrics.log_loss)):
        found = Classification.metrics[name](truth, np.c_[1 - chances, chances], None, weights)
        assert found == pytest.approx(metric(truth, chances, sample_weight=weights))


def test_the_scores_of_classes_are_scikit_learns():
    task, truth = split_for(Classification).task, LABELS[Classification]
    found = RNG.dirichlet(np.ones(3), 600)
    assert task.scores(truth, found) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, found.argmax(axis=1)),
            "macro_f1": metrics.f1_score(truth, found.argmax(axis=1), average="macro"),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, found.argmax(axis=1)),
            "log_loss": metrics.log_loss(truth, found),
            "auc": metrics.roc_auc_score(truth, found, multi_class="ovr"),
        }
    )


def test_all_tags_at_once_give_each_tags_logistic_regression():
    task, truth = split_for(Tagging).task, LABELS[Tagging]
    coefficients, intercepts = task.fit_linear(X, truth, None)
    each = [LogisticRegression(C=10).fit(X, tag).predict_proba(X)[:, 1] for tag in truth.T]
    assert_allclose(task.link.predict(X @ coefficients + intercepts), np.transpose(each), atol=0.01)


def test_thresholds_are_not_scored_on_the_rows_that_chose_them():
    gaps = []
    for rng in map(np.random.default_rng, range(20)):
        truth, noise = (rng.random((25, 3)) < 0.2).astype(np.int8), rng.random((25, 3))
        task, _, scores = calibrate(
            split_for(Tagging).task, truth, noise, np.arange(len(truth)) % 5
        )
        gaps.append(task.scores(truth, noise)["macro_f1"] - scores["macro_f1"])
    assert np.mean(gaps) > 0.02


@pytest.mark.parametrize("skewed", [False, True])
def test_intervals_cover_nine_rows_in_ten(skewed):
    x = RNG.normal(size=(4_000, 2))
    y = x[:, 0] + 0.5 * RNG.standard_normal(4_000)
    y = 1_000 * np.exp(1.3 * y) if skewed else y
    model = hl.AutoRegressor(epochs=20, structure_views=()).fit(x[:2_000], y[:2_000])
    low, high = model.predict_interval(x[2_000:]).T
    assert 0.87 < np.mean((low <= y[2_000:]) & (y[2_000:] <= high)) < 0.93
    if skewed:
        found = model.predict(x[2_000:])
        assert low.min() > 0
        assert found.mean() == pytest.approx(y[2_000:].mean(), rel=0.15)
        assert np.corrcoef(np.log(found), x[2_000:, 0])[0, 1] > 0.98


def test_a_skewed_label_is_not_extrapolated():
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = np.exp(1.5 * x[:, 0])
    model = hl.AutoRegressor(epochs=20, structure_views=()).fit(x, y)
    assert y.max() / 3 < model.predict([[6.0, 0.0]]).item() < 1.3 * y.max()


def test_one_wild_label_does_not_spoil_the_others():
    y = 50 + 5 * X[:, 0]
    y[7] = 1e9
    model = hl.AutoRegressor(epochs=20).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1.0, np.inf] * 5, "inf at row 1, which is infinite"),
        ([1.0, 2.0, "many"] * 3 + [1], "'many' at row 2, which is no number"),
        ([3.0] * 10, "is 3 in every labelled row"),
        ([None] * 10, "no labels"),
    ],
)
def test_bad_numbers_get_a_message(y, message):
    with pytest.raises(hl.InputError, match=message):
        hl.AutoRegressor().fit(X[:10], y)


def test_every_form_of_tags_gives_the_same_fit():
    matrix, names = LABELS[Tagging][:100], np.array(["a", "b", "c"])
    lists = [names[row > 0].tolist() for row in matrix]
    forms = [matrix.tolist(), sp.csr_array(matrix), pd.DataFrame(matrix, columns=names)]
    expected = hl.SpreadingClassifier().fit(X[:100], matrix)
    for y in [*forms, lists, pd.Series(map(set, lists))]:
        model = hl.SpreadingClassifier().fit(X[:100], y)
        assert_array_equal(model.label_distributions_, expected.label_distributions_)
    answers = [sorted(tags) for tags in model.predict(X[100:110])]
    assert answers == [names[row > 0].tolist() for row in expected.predict(X[100:110])]


def test_a_tag_with_one_example_is_kept():
    y = [["even"] if row % 2 else ["odd", "other"] for row in range(40)] + [["odd", "lone"]]
    model = hl.AutoClassifier(epochs=5).fit(np.arange(41)[:, None] % 2, y)
    assert "lone" in model.classes_
    assert model.predict([[1]])[0] == ["even"]


@pytest.mark.parametrize("shell", [hl.AutoClassifier, hl.HGNNClassifier])
def test_a_rare_class_is_found_when_it_is_asked_for(shell):
    y = np.where(X[:, 0] + np.random.default_rng(5).normal(size=600) > 2.1, "rare", "usual")

    def recall(sample_weight=None, **keywords):
        model = shell(epochs=40, **keywords).fit(X[:400], y[:400], sample_weight=sample_weight)
        return np.mean(model.predict(X[400:])[y[400:] == "rare"] == "rare")

    assert recall() <= 0.5
    assert recall(scoring="balanced_accuracy") == recall(class_weight="balanced") > 0.6
    assert recall(class_weight={"rare": 30}) > 0.6
    assert recall(np.where(y[:400] == "rare", 30, 1)) > 0.5


def test_a_label_of_weight_zero_counts_as_none():
    x, y, _ = communities(90)
    kept = np.arange(90) % 5 > 0
    weighted = hl.HGNNClassifier(epochs=9).fit(x, np.where(kept, y, 0), sample_weight=3 * kept)
    hidden = hl.HGNNClassifier(epochs=9).fit(x, np.where(kept, y, np.nan))
    assert_allclose(weighted.label_distributions_, hidden.label_distributions_, atol=1e-5)


def test_an_unknown_metric_lists_those_of_the_task():
    with pytest.raises(hl.InputError, match=r"no metric for numbers\. Choose from r2, mae, rmse"):
        hl.AutoRegressor(scoring="auc").fit(X, X[:, 0])


@pytest.mark.parametrize("shell", [hl.AutoClassifier, hl.HGNNClassifier])
def test_views_and_residuals_are_not_chosen_on_the_validation_labels(shell):
    views = {f"view {i}": RNG.normal(size=(80, 2)) for i in range(3)}
    y, flipped = RNG.integers(2, size=80), np.arange(80) < 30
    one, other = (shell(epochs=2).fit(views, z, validation=flipped) for z in (y, y ^ flipped))
    assert (one.view_weights_, one.group_weights_) == (other.view_weights_, other.group_weights_)
