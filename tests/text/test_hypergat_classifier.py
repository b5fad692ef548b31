import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from text.tickets import MARKERS, tickets

from hyperloom import InputError, Notice, load
from hyperloom.datasets.corpora import Corpus
from hyperloom.estimators import HyperGATClassifier
from hyperloom.experiments.protocol import inductive

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
TEXTS, LABELS = tickets()
NEW, NEW_LABELS = tickets(30, seed=1)


def quick(texts=TEXTS, labels=LABELS, validation=(), **keywords):
    return HyperGATClassifier(epochs=10).set_params(**keywords).fit(texts, labels, validation)


@pytest.fixture(scope="module")
def model():
    return HyperGATClassifier().fit([*TEXTS, "Invoice of a stranger"], [*LABELS, None])


def test_it_answers_for_unlabelled_and_new_texts(model):
    assert model.transduction_.tolist() == [*LABELS, "billing"]
    assert model.score(NEW, NEW_LABELS) == model.validation_scores_["accuracy"] == 1
    assert_allclose(model.transform(TEXTS), model.embedding_[:40], atol=1e-5)
    assert "stranger" not in model.vocabulary_.terms


def test_the_marker_word_ranks_first_and_removing_it_lowers_the_score(model):
    for text, label in zip(NEW, NEW_LABELS, strict=True):
        why, marker = model.explain(text), MARKERS[label]
        assert (why.prediction, why.words[0].word) == (label, marker)
        assert marker in why.sentences[0].sentence.lower()
        totals = [sum(item.weight for item in items) for items in (why.words, why.sentences)]
        assert totals[0] == pytest.approx(totals[1])
        without = model.predict_proba([text.lower().replace(marker, "")])[0]
        assert without[model.classes_ == label] < why.confidence


def test_texts_are_answered_alike_singly_together_and_after_loading(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    for copy in (load(tmp_path), pickle.loads(pickle.dumps(model))):
        singly = np.vstack([copy.predict_proba([text]) for text in NEW])
        assert_allclose(singly, model.predict_proba(NEW), atol=1e-5)
        assert copy.explain(NEW[0]) == model.explain(NEW[0])


def test_texts_without_a_known_word(model):
    with pytest.warns(Notice, match="3 texts without a known word"):
        found = model.predict_proba(["", None, "qwerty, the zxcv"])
    assert_allclose(found, model.predict_proba([""]).repeat(3, axis=0), atol=1e-6)
    assert_allclose(found, 0.5, atol=0.1)
    assert model.explain("").words == []


@pytest.mark.parametrize("end", [". ", ""])
def test_a_text_of_a_million_words(model, end):
    why = model.explain(("invoice garden river table paper " * 10 + end) * 20_000)
    assert (why.prediction, why.words[0].word) == ("billing", "invoice")
    assert 0.5 < why.confidence <= 1


def test_batches_of_empty_texts_train():
    model = quick([*TEXTS[:6], "", ""], LABELS[:8], batch_size=1)
    assert model.transduction_.tolist()[:6] == LABELS[:6]


def test_validation_texts_give_neither_terms_nor_gradients():
    first, second = (quick([*TEXTS, "zebra"], [*LABELS, y], [40], epochs=1) for y in MARKERS)
    assert "zebra" not in first.vocabulary_.terms
    assert_array_equal(first.label_distributions_, second.label_distributions_)


def test_the_final_model_has_learnt_from_the_held_out_texts():
    model = quick([f"{text} own{row}" for row, text in enumerate(TEXTS)], validation=None, epochs=2)
    assert len(model.validation_rows_) == 8
    assert {f"own{row}" for row in range(40)} <= set(model.vocabulary_.terms)


def test_a_seed_fixes_the_fit_and_no_global_state_moves():
    before = torch.get_rng_state()
    first, again, other = (quick(epochs=1, random_state=seed).embedding_ for seed in (3, 3, 4))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "keywords",
    [
        {"topics": 0, "layers": 1},
        {"topics": 1, "attention": False},
        {"topics": 20, "weight_dropout": 0.1},
        {"sentences": False, "topic_words": 50},
        {"stemmer": None, "stop_words": ["garden"], "balance": 1},
    ],
)
def test_variants_learn(keywords):
    model = quick(**keywords)
    assert model.score(NEW, NEW_LABELS) > 0.9
    assert model.explain(NEW[0]).words[0].word == "invoice"


def test_one_label_a_class_is_enough():
    model = quick(["late invoice", "app crash", "an invoice"], [0, 1, None], None)
    assert (model.transduction_.tolist(), model.validation_scores_) == ([0, 1, 0], None)


def test_chinese_without_spaces():
    openings = ["今天", "昨天", "我们说", "大家觉得", "听说"]
    subjects = {
        "sport": ["足球比赛很精彩", "球队赢了比赛"],
        "money": ["股票价格上涨", "银行提高利率"],
    }
    rows = [(f"{a}{b}。", y) for y, endings in subjects.items() for a in openings for b in endings]
    model = quick(*zip(*rows, strict=True))
    assert model.predict(["明天有篮球比赛", "利率和股票都跌了"]).tolist() == ["sport", "money"]


def test_vectors_carry_a_label_over_to_similar_words(tmp_path):
    rng, names = np.random.default_rng(0), [f"w{row}" for row in range(60)]
    vectors = rng.normal(size=(60, 8)) * 0.1 + np.eye(8)[np.arange(60) % 2]
    pd.DataFrame(vectors, names).to_csv(tmp_path / "v.txt", sep=" ", header=False)
    # The last twenty words occur in both classes alike, so only their vectors tell them apart.
    texts, labels = [*names[:40], *[" ".join(names[40:])] * 2], np.arange(42) % 2
    model = quick(texts, labels, vectors=tmp_path / "v.txt", topics=0)
    model.save(tmp_path / "model.safetensors")
    (tmp_path / "v.txt").unlink()
    assert load(tmp_path).score(names[40:], labels[:20]) == 1


def test_scikit_learn_can_drive_it():
    pipeline = make_pipeline(HyperGATClassifier(epochs=8, batch_size=4))
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=2).mean() > 0.8


def test_series_are_matched_by_index():
    ids = [f"t{row}" for row in range(40)]
    model = quick(pd.Series(TEXTS, ids), pd.Series(LABELS, ids)[::-1])
    assert (model.nodes_.tolist(), model.transduction_.tolist()) == (ids, LABELS)


def test_an_experiment_scores_the_test_texts():
    flipped = [*LABELS, *NEW_LABELS[::-1]]
    corpus = Corpus(np.array(TEXTS + NEW), np.array(flipped), np.arange(40), np.arange(40, 70))
    assert inductive(HyperGATClassifier, corpus)(0, {"epochs": 10}).accuracy == 0


@pytest.mark.parametrize(
    ("texts", "keywords", "message"),
    [
        ("one text", {}, r"pass \[text\]"),
        ([*TEXTS[:39], 7], {}, "Row 39"),
        (np.array([TEXTS, TEXTS]).T, {}, "one column"),
        (TEXTS[:5], {}, "40 labels for 5 rows"),
        (["the"] * 40, {}, "only stop words"),
        (TEXTS, {"stemmer": "klingon"}, "stemmer must be"),
        (TEXTS, {"sentences": False, "topics": 0}, "no hyperedge"),
    ],
)
def test_bad_input_is_refused(texts, keywords, message):
    with pytest.raises(InputError, match=message):
        quick(texts, **keywords)
