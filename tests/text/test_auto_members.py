from collections import Counter

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from reference import split_of
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from text.tickets import tickets

from hyperloom.learners.interface import Run
from hyperloom.learners.texts import svm
from hyperloom.text.context import TextContext
from hyperloom.text.grams import Reading
from hyperloom.text.tokens import tokenize

TEXTS = tickets()[0]
GIVEN = split_of(np.arange(40) % 2, np.arange(30), np.arange(30, 40))
RUN = Run(0, torch.device("cpu"))


def counts(kind, *texts):
    grams = getattr(Reading(tokenize(texts), "english"), kind)
    return [+Counter(dict(zip(grams.names, row, strict=True))) for row in grams.by_text.toarray()]


def test_pairs_stay_within_a_sentence():
    assert counts("pairs", "Cats run, cat runs. Dogs!", "", "run cat") == [
        {"cat": 2, "run": 2, "dog": 1, "cat run": 2, "run cat": 1},
        {},
        {"run": 1, "cat": 1, "run cat": 1},
    ]


def test_each_texts_opening_is_stressed():
    found = counts("openings", "Title. " + "x " * 14 + "end titles", "", "end")
    assert found == [{"titl": 2 * 7, "x": 14 * 7, "end": 1}, {}, {"end": 7}]


def test_runs_of_letters():
    assert counts("letters", "a cat") == [{" a ": 1, " cat": 1, "cat ": 1, " cat ": 1}]
    assert counts("letters", "x" * 10_000)[0].total() < 60


@pytest.mark.parametrize("bayes", [False, True])
def test_a_linear_member_agrees_with_a_dense_reference(bayes):
    member = svm.SVMLearner("terms", bayes).fit(TextContext(TEXTS, None), GIVEN, RUN)
    x = TfidfVectorizer(sublinear_tf=True).fit(TEXTS[:30]).transform(TEXTS).toarray()
    if bayes:
        p, q = (1 + (x[code:30:2] > 0).sum(axis=0) for code in (1, 0))
        x *= np.abs(np.log((p / p.sum()) / (q / q.sum()))) ** 0.5
    margins = LinearSVC().fit(x[:30], GIVEN.targets[:30]).decision_function(x)
    assert_allclose(member.outputs(RUN.device).embedding / 4, np.c_[-margins, margins], atol=0.03)


def test_only_the_commonest_features_are_kept(monkeypatch):
    monkeypatch.setattr(svm, "_MOST_WEIGHTS", 4)
    member = svm.SVMLearner("pairs", True).fit(
        TextContext(["a b c", "b d a"] * 20, None), GIVEN, RUN
    )
    assert (sorted(member.names), member.weights.shape) == (["a", "b"], (2, 2))
