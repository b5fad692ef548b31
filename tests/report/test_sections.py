import base64
import gzip
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.neighbors import KNeighborsClassifier

import hyperloom as hl
from hyperloom.learners.interface import Outputs
from hyperloom.projection import project
from hyperloom.report import doubts, listings, wording
from hyperloom.report.confusion import class_scores, commonest_mistakes, confusion
from hyperloom.report.curves import chart
from hyperloom.report.highlights import runs
from hyperloom.report.nearest import nearest_rows
from hyperloom.report.sizes import histogram
from hyperloom.report.suggestions import worth_labelling
from hyperloom.text.explanation import Word
from hyperloom.workflows.evaluation import evaluate

NO_ROWS = np.empty(0, dtype=int)


def test_the_verdict_knows_which_members_read_hyperedges():
    X, y, H = communities(60)
    model = hl.AutoClassifier(epochs=1).fit(X, y, hl.Hypergraph.from_incidence(H), np.arange(9))
    plain = ["logistic regression", "boosted trees", "random forest", "multi-layer perceptron"]
    assert len(model.leaderboard_) > 8
    assert model.model_.fitted.summary.plain_members == plain


def test_members_are_described_by_what_they_read():
    X, y, H = communities(60)
    table = pd.DataFrame({"x": X[:, 0], "town": np.array(["a", "b", "c"])[y]})
    model = hl.AutoClassifier(epochs=1).fit(table, y, hl.Hypergraph.from_incidence(H), np.arange(9))
    reads = {member.name: member.reads for member in wording.members(model.model_, "accuracy")}
    assert reads["logistic regression"] == "columns"
    assert reads["boosted trees"] == "columns, shared values"
    assert reads["label spreading"] == "groups, similar rows"


@pytest.mark.parametrize("model", [hl.HGNNClassifier(dropout=0.0), hl.AutoClassifier(epochs=30)])
def test_held_out_rows_are_judged_before_they_are_learnt(model):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 200)), rng.integers(2, size=100)
    model.fit(X, y, hl.Hypergraph.from_incidence(np.eye(100)))
    metrics, judged = evaluate(model.model_, y, NO_ROWS)
    right = (judged.answers == judged.truth).sum()
    assert right / len(judged.rows) == metrics["validation"]["accuracy"] < 0.75
    assert (model.transduction_ == y)[judged.rows].mean() > 0.9
    baseline = metrics["baseline"]
    lead = baseline["only_model_right"] - baseline["only_baseline_right"]
    assert lead == round(right - baseline["accuracy"] * len(judged.rows))


def test_class_scores_and_confusion_match_scikit_learn():
    truth, answers = np.random.default_rng(0).choice(4, (2, 300), p=[0.1, 0.4, 0.2, 0.3])
    judged = (truth, answers, np.array(list("abcde")))
    precision, recall, f1, rows = precision_recall_fscore_support(truth, answers)
    found = class_scores(*judged)
    assert [score.code for score in found] == np.argsort(f1).tolist()
    assert_allclose([s[2:] for s in sorted(found)], np.column_stack([rows, precision, recall, f1]))
    counts = confusion_matrix(truth, answers)
    assert_array_equal(confusion(*judged, [], 4).counts, counts)
    merged, two = np.array([0, 2, 2, 1]), confusion(*judged, [3, 3, 0, 1], 2)
    assert two.names == ["a", "d"]
    assert_array_equal(two.counts, confusion_matrix(merged[truth], merged[answers]))
    np.fill_diagonal(counts, 0)
    ((label, answer, places),) = commonest_mistakes(truth, answers, 1)
    assert counts[label, answer] == counts.max() == len(places)
    assert set(zip(truth[places], answers[places], strict=True)) == {(label, answer)}


def planted(y, count):
    wrong = np.random.default_rng(0).permutation(len(y))[:count]
    labels = y.copy()
    labels[wrong] = (y[wrong] + 1) % (y.max() + 1)
    return labels, wrong


@pytest.mark.parametrize("with_features", [True, False])
def test_wrong_labels_are_doubted_although_the_network_learnt_them(with_features):
    X, y, H = communities(150, separation=1.5)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(150, 100))]) if with_features else None
    labels, wrong = planted(y, 9)
    model = hl.HGNNClassifier(dropout=0.0, weight_decay=0.0, residual=0.8, hidden=128)
    model.fit(X, labels, hl.Hypergraph.from_incidence(H), validation=[])
    assert (model.transduction_ == labels)[wrong].mean() > 0.6
    found = doubts.doubted_labels(model.model_)
    caught = np.isin(found.rows, wrong)
    assert caught.sum() >= 7
    assert caught.mean() > 0.7
    assert_array_equal(found.likelier[caught], y[found.rows[caught]])


def test_wrong_labels_of_texts_are_doubted():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    texts = [
        " ".join([*(f"topic{code}word{w}" for w in rng.integers(8, size=4)), f"name{row}"])
        for row, code in enumerate(y)
    ]
    labels, wrong = planted(y, 6)
    model = hl.HyperGATClassifier(epochs=20).fit(texts, labels, validation=[])
    assert set(doubts.doubted_labels(model.model_).rows) == set(wrong)


def test_wrong_labels_are_found_beyond_the_random_sample(monkeypatch):
    monkeypatch.setattr(doubts, "_MOST_ROWS", 200)
    y = np.arange(1_500) % 3
    labels, wrong = planted(y, 15)
    X = 6 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(1_500, 3))
    found = doubts.doubted_labels(hl.HGNNClassifier(epochs=30).fit(X, labels).model_)
    assert (found.examined, set(found.rows)) == (200, set(wrong))


def test_rows_worth_labelling_are_unsure_unlabelled_and_unlike():
    first = np.array([0.5, 0.5, 0.51, 0.52, 0.53, 0.6, *[0.99] * 14])
    embedding = np.array([0, 0, 1, 1, 1, *range(5, 20)])[:, None]
    model = SimpleNamespace(
        labels=SimpleNamespace(targets=np.array([0, *[-1] * 19])),
        task=SimpleNamespace(classes=[0, 1]),
        rows=SimpleNamespace(outputs=Outputs(np.column_stack([first, 1 - first]), embedding)),
        featureless=False,
    )
    assert worth_labelling(model, np.array([1]), 2).tolist() == [2, 5]


def test_a_longer_list_to_label_starts_with_the_shorter_one():
    rng = np.random.default_rng(0)
    outputs = Outputs(rng.dirichlet([1, 1], 5_000), rng.normal(size=(5_000, 3)))
    model = SimpleNamespace(
        labels=SimpleNamespace(targets=np.full(5_000, -1)),
        task=SimpleNamespace(classes=[0, 1]),
        rows=SimpleNamespace(outputs=outputs),
        featureless=False,
    )
    short, long = (worth_labelling(model, NO_ROWS, count).tolist() for count in (20, 100))
    assert long[:20] == short
    assert len(set(long)) == 100


def test_a_list_too_long_for_the_page_is_cut_between_rows():
    ids = [f"東京{number}" for number in np.random.default_rng(0).integers(10**9, size=2_000)]
    data, n_rows = listings.packed_ids(ids, 2_000)
    assert len(base64.b64decode(data)) <= 2_000
    assert 200 < n_rows < 2_000
    assert gzip.decompress(base64.b64decode(data)).decode().split("\n") == ids[:n_rows]


def test_nearest_rows_skip_zero_vectors_and_keep_to_their_budget():
    vectors = np.array([[1, 0], [0, 0], [3, 3], [2, 0], [-1, 0], [5, 0]], dtype=np.float32)
    first, second = nearest_rows(vectors, np.arange(6), most_pairs=12)
    assert first.rows.tolist() == [3, 5, 2, 4]
    assert_allclose(first.cosines, [1, 1, 0.5**0.5, -1], rtol=1e-6)
    assert second.rows.tolist() == []


def test_highlights_mark_the_words_as_they_were_written():
    evidence = [Word("invoice", 3.0, ["invoice", "invoices"]), Word("开门", -1.0, ["开门"])]
    assert runs("(Invoices)\n请开门吧", evidence) == [
        ("(", 0),
        ("Invoices", 3),
        (") 请", 0),
        ("开门", -1),
        ("吧", 0),
    ]
    passage = runs("word " * 400 + "invoice" + " word" * 400, evidence)
    assert [passage[0], passage[2], passage[4]] == [("…", 0), ("invoice", 3), ("…", 0)]


def test_a_chart_puts_values_at_their_ticks():
    drawn = chart("Loss", None, training=[4.0, 1.0, float("nan"), 2.0, 0.0])
    assert drawn.ticks == ["4", "3", "2", "1", "0"]
    assert drawn.lines == {"training": "0.0,0.0 25.0,75.0 75.0,50.0 100.0,100.0"}
    assert chart("Loss", 1, held=[100.0]).lines == {"held": "0.0,0.0 100.0,0.0"}


def test_a_histogram_counts_each_size_once():
    sizes = np.random.default_rng(0).geometric(0.01, 500) - 1
    found = histogram(sizes)
    assert sum(count for _, count in found) == 500
    for span, count in found:
        ends = [int(end) for end in span.split(" to ")]
        assert count == ((ends[0] <= sizes) & (sizes <= ends[-1])).sum()


@pytest.mark.parametrize("landmarks", [8_000, 600])
def test_the_map_keeps_digits_apart(landmarks, monkeypatch):
    monkeypatch.setattr("hyperloom.projection._MOST_LANDMARKS", landmarks)
    X, y = load_digits(return_X_y=True)
    points = project(X)
    assert (KNeighborsClassifier().fit(points, y).predict(None) == y).mean() > 0.95
    assert_array_equal(points, project(X))


@pytest.mark.parametrize("vectors", [np.eye(0), np.eye(1), np.eye(2), np.zeros((9, 1))])
def test_the_map_of_next_to_nothing(vectors):
    points = project(vectors)
    assert points.shape == (len(vectors), 2)
    assert ((points >= 0) & (points <= 1)).all()
