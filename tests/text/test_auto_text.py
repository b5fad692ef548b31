import itertools
import pickle
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.base import clone
from text.tickets import MARKERS, tickets

from hyperloom import InputError, Notice, load
from hyperloom.estimators import AutoTextClassifier
from hyperloom.experiments.auto_text import EXPERIMENTS
from hyperloom.learners.texts import hypergat

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
TEXTS, LABELS = tickets()
NEW, NEW_LABELS = tickets(10, seed=1)


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hypergat, "_FEWEST_STEPS", 40)
        yield


@pytest.fixture(scope="module")
def model():
    texts = [f"{text} own{row}" for row, text in enumerate(TEXTS)]
    return AutoTextClassifier().fit([*texts, "Invoice of a stranger"], [*LABELS, None])


def log_odds(model, text, label):
    return logit(model.predict_proba([text])[0, model.classes_ == label].item())


def test_it_answers_for_unlabelled_and_new_texts(model):
    assert model.transduction_.tolist() == [*LABELS, "billing"]
    assert model.score(NEW, NEW_LABELS) == model.validation_scores_["accuracy"] == 1
    assert model.embedding_.shape == (41, 64)
    assert_allclose(model.transform(model.texts_[:3]), model.embedding_[:3], atol=1e-5)
    assert len(model.leaderboard_) == 5
    assert model.leaderboard_.weight.sum() == pytest.approx(1)


def test_every_member_ends_by_learning_from_every_label(model):
    own = {f"own{row}" for row in range(40)}
    assert own <= set(model.model_.fitted.members["naive-bayes svm, words"].names)
    assert own <= set(model.model_.fitted.members["hypergat"].vocabulary.terms)


def test_validation_texts_are_never_trained_on():
    model = AutoTextClassifier().fit([*TEXTS, "zebu"], [*LABELS, "tech"], [0, 1, 40])
    with pytest.warns(Notice, match="3 texts without a known word") as caught:
        found = model.predict_proba(["zebu", "", None, "crash"])
    assert len(caught) == 1
    assert_allclose(found[:2], found[1:3], atol=1e-6)


def test_texts_are_answered_alike_singly_together_and_after_loading(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    for copy in (load(tmp_path), pickle.loads(pickle.dumps(model))):
        singly = np.vstack([copy.predict_proba([text]) for text in NEW])
        assert_allclose(singly, model.predict_proba(NEW), atol=1e-5)
        assert copy.explain(NEW[0]) == model.explain(NEW[0])
        assert copy.leaderboard_.equals(model.leaderboard_)


def test_a_seed_fixes_the_fit():
    first = AutoTextClassifier(random_state=3).fit(TEXTS, LABELS, range(8))
    again = clone(first).fit(TEXTS, LABELS, range(8))
    assert_array_equal(first.label_distributions_, again.label_distributions_)


def test_the_marker_word_ranks_first_and_matters_most(model):
    for text, label in zip(NEW, NEW_LABELS, strict=True):
        why, marker = model.explain(text), MARKERS[label]
        assert (why.prediction, why.words[0].word) == (label, marker)
        assert marker in why.sentences[0].sentence.lower()
        assert logit(why.confidence) == pytest.approx(log_odds(model, text, label))
        totals = [sum(item.weight for item in items) for items in (why.words, why.sentences)]
        assert totals[0] == pytest.approx(totals[1], rel=1e-4)
        assert totals[0] == pytest.approx(logit(why.confidence) - log_odds(model, "", label), 0.15)
    assert model.explain("").words == []


def test_the_linear_members_weights_add_up_to_the_log_odds():
    labels = ["other" if row % 5 == 0 else label for row, label in enumerate(LABELS)]
    model = AutoTextClassifier().fit(TEXTS, labels, [])
    del model.model_.fitted.weights["hypergat"]
    for text in [*NEW[:3], "Invoices, invoice! Qqq. The app crashed in the garden, in the garden."]:
        why = model.explain(text)
        moved = logit(why.confidence) - log_odds(model, "", why.prediction)
        for items in (why.words, why.sentences):
            assert sum(item.weight for item in items) == pytest.approx(moved, abs=1e-3)


def test_weight_goes_to_the_member_that_sees_word_order():
    frames = [f"{text.split('.')[0]} x y {{}} z" for text in tickets(100)[0]]
    orders = ["dog bites man", "man bites dog"]
    texts = [frame.format(order) for frame in frames for order in orders]
    model = AutoTextClassifier().fit(texts, orders * 100, range(60))
    assert model.leaderboard_.weight.idxmax() == "naive-bayes svm, word pairs"
    assert model.predict(orders).tolist() == orders
    why = model.explain("Garden table. Man bites dog.")
    assert (why.words[0].word, why.sentences[0].position) == ("bites", 1)


@pytest.mark.parametrize(
    "texts",
    [
        ["late invoice", "app crash", "an invoice"],
        ["late invoice", "app crash", "invoyce or invoicee"],
        ["Who are you?", "Where is it?", "who"],
        ["足球比赛很精彩", "股票价格上涨", "明天有篮球比赛"],
        ["ฟุตบอลสนุกมาก", "หุ้นขึ้นราคา", "ดูฟุตบอล"],
    ],
)
def test_one_label_a_class_is_enough(texts):
    model = AutoTextClassifier().fit(texts, [0, 1, None])
    assert (model.transduction_.tolist(), model.validation_scores_) == ([0, 1, 0], None)
    assert model.explain(texts[2]).words[0].word in texts[2]


def test_the_first_member_outlasts_any_time_limit(tmp_path):
    with pytest.warns(Notice, match="left out 4 members"):
        AutoTextClassifier(time_limit=1e-9).fit(TEXTS, LABELS).save(tmp_path / "model.safetensors")
    model = load(tmp_path)
    assert model.score(NEW, NEW_LABELS) == 1
    assert (model.embedding_.shape, model.n_epochs_) == ((40, 2), 0)
    assert model.explain(NEW[0]).words[0].word == "invoice"


def test_hypergat_runs_fewer_epochs_under_a_time_limit(monkeypatch):
    # A clock that ticks whenever it is read.
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    monkeypatch.setattr(hypergat, "_FEWEST_STEPS", 1000)
    model = AutoTextClassifier(time_limit=40).fit(TEXTS[:8], LABELS[:8], [])
    assert 1 <= model.n_epochs_ < 40


@pytest.mark.parametrize(
    ("texts", "keywords", "message"),
    [
        (["?!"] * 40, {}, "have no words"),
        ([""] * 40, {}, "have no words"),
        (TEXTS, {"stemmer": "klingon"}, "stemmer must be"),
        (TEXTS, {"time_limit": 0}, "time_limit must be"),
    ],
)
def test_bad_input_is_refused(texts, keywords, message):
    with pytest.raises(InputError, match=message):
        AutoTextClassifier(**keywords).fit(texts, LABELS)


def test_the_experiments_are_held_to_the_hypergat_paper():
    assert {name: found.published for name, found in EXPERIMENTS.items()} == {
        "auto-r8": 97.97,
        "auto-r52": 94.98,
        "auto-ohsumed": 69.9,
        "auto-mr": 78.32,
        "auto-20ng": 86.62,
    }
