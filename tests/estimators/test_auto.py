import time

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import communities, hide, split_of
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier

import hyperloom as hl
from hyperloom.learners.blend_weights import Evidence
from hyperloom.learners.forest import Forest
from hyperloom.learners.interface import Run
from hyperloom.tasks import Classification

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
X, Y, H = communities(450)
RNG = np.random.default_rng(0)
VALIDATION = np.arange(0, 450, 4)


def share(model, words):
    return model.leaderboard_.filter(like=words, axis=0)["weight"].sum()


def fit(x, incidence):
    model = hl.AutoClassifier(epochs=40)
    return model.fit(x, hide(Y, 2), hl.Hypergraph.from_incidence(incidence), VALIDATION)


def test_signal_in_the_features_alone():
    model = fit(X, H[RNG.permutation(450)])
    assert (model.transduction_ == Y).mean() > 0.94
    assert model.leaderboard_.loc["label spreading, given hyperedges", "weight"] < 0.05


def test_signal_in_the_links_alone():
    model = fit(X[RNG.permutation(450)], H)
    assert (model.transduction_ == Y).mean() > 0.97
    assert share(model, "logistic") + share(model, "forest") + share(model, "perceptron") < 0.1


def test_the_weights_recover_a_calibrated_blend():
    logits = RNG.standard_normal((3, 5000, 4))
    truth = (2 * logits[0] + 0.5 * logits[1] + RNG.gumbel(size=(5000, 4))).argmax(axis=1)
    task = Classification(np.arange(4))
    evidence = Evidence.plain(task, np.log(softmax(logits, axis=2)), truth)
    assert_allclose(evidence.weights(), [2, 0.5, 0], atol=0.1)
    assert evidence.gain([0]) > evidence.gain([1]) > 0.01 > 10 * evidence.gain([2])


def test_of_two_members_that_say_the_same_one_can_be_dropped():
    logits = RNG.standard_normal((2, 5000, 4))
    truth = (logits.sum(axis=0) + RNG.gumbel(size=(5000, 4))).argmax(axis=1)
    evidence = Evidence.plain(Classification(np.arange(4)), logits[[0, 0, 1]], truth)
    assert_allclose(evidence.weights(), [0.5, 0.5, 1], atol=0.1)
    assert_allclose(np.sort(evidence.weights(least_gain=0.001)), [0, 1, 1], atol=0.1)


def test_the_important_rows_decide_the_weights():
    truth = np.arange(600) % 2
    right, first_half = np.eye(2)[truth], np.arange(600)[:, None] < 300
    evidence = np.stack([np.where(half, right, 1 - right) for half in (first_half, ~first_half)])
    task, importance = Classification(np.arange(2)), 1 + 9 * first_half[:, 0]
    weights = Evidence(task, evidence, truth, importance, np.ones(2)).weights()
    assert weights[0] > weights[1] + 1


def test_choosing_among_members_of_noise_earns_no_score():
    evidence, truth = RNG.standard_normal((40, 200, 2)), RNG.integers(2, size=200)
    found = Evidence.plain(Classification(np.arange(2)), evidence, truth)
    unseen = found.cross_validated(np.arange(200) % 5).argmax(axis=1)
    chosen = np.tensordot(found.weights(), evidence, 1).argmax(axis=1)
    assert (unseen == truth).mean() < 0.58 < (chosen == truth).mean()


def test_the_prior_decides_between_members_only_where_rows_are_few():
    task, truth = split_of(Y, np.arange(200), VALIDATION[:0]).task, np.arange(900) % 3
    evidence = np.random.default_rng(0).normal(size=(2, 900, 3))
    evidence[0] += np.eye(3)[truth]
    few, many = (
        Evidence(task, evidence[:, :n], truth[:n], np.ones(n), np.array([1, 9])).weights()
        for n in (0, 900)
    )
    assert_allclose(few, [0.1, 0.9], atol=1e-3)
    assert many[0] > 5 * many[1]


def test_few_labels_are_all_held_out_in_turn_and_a_lone_label_never():
    y = np.array([*Y[:30], 9, *[np.nan] * 59])
    model = hl.AutoClassifier(epochs=5).fit(X[:90], y)
    assert sorted(model.validation_rows_) == list(range(30))
    assert model.classes_.tolist() == [0, 1, 2, 9]


def test_the_stored_forest_votes_as_scikit_learns():
    x, split = X.astype(np.float32), split_of(Y, np.arange(200), VALIDATION[:0])
    stored = Forest.fit(x, split, Run(7, None))
    forest = ExtraTreesClassifier(
        96,
        max_leaf_nodes=1000,
        min_samples_leaf=2,
        max_features=min(32, x.shape[1]),
        random_state=7,
    )
    expected = forest.fit(x[:200], Y[:200]).predict_proba(x[200:])
    assert_allclose(stored.predict(x[200:], split.task), expected, atol=1e-6)


def test_a_time_limit_leaves_members_out_and_still_answers(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    with pytest.warns(hl.Notice, match="time limit left out"):
        model = hl.AutoClassifier(time_limit=25).fit(
            X, Y, hl.Hypergraph.from_incidence(H), VALIDATION
        )
    assert next(clock) < 50  # The boosted member has begun, and reads the clock in each fold.
    assert (model.transduction_ == Y).mean() > 0.94
