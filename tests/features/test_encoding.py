"""What each kind of column, and each kind of sparse matrix, is encoded as."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

import hyperloom as hl
from hyperloom.features import FEATURIZERS, Encoder, NumberFeaturizer, infer_kind

RNG = np.random.default_rng(0)
WORDS = RNG.poisson(RNG.uniform(0.05, 0.25, (300, 1)), (300, 200))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", range(20), "number"),
        ("rownames", range(20), "unique"),
        ("shop_id", [*range(10)] * 2, "number"),
        ("paid", [True, None, False], "number"),
        ("since", [datetime.date(2020, 1, 1), None], "date"),
        ("town", list("abcdefghij"), "category"),
        ("director", list("abcdefghijklaabb"), "category"),
        ("title", list("abcdefghijkla"), "unique"),
        ("nothing", [None, None], "empty"),
    ],
)
def test_the_kind_of_a_column(name, values, kind):
    assert infer_kind(pd.Series(values, name=name)) == kind


@pytest.mark.parametrize(
    "x",
    [
        WORDS,
        WORDS > 0,
        np.log1p(WORDS),
        TfidfTransformer().fit_transform(WORDS).toarray(),
        TfidfTransformer(norm="l1").fit_transform(WORDS).toarray(),
        TfidfTransformer(norm=None).fit_transform(WORDS).toarray(),
    ],
)
def test_word_counts_and_their_kin_get_rows_of_length_one(x):
    assert_allclose(Encoder.fit(x, "X", scale=True)[1].toarray(), normalize(x), atol=1e-6)


def test_an_absurd_count_changes_only_its_own_row():
    x = WORDS.astype(float)
    x[0, 0] = 1e300
    encoded = Encoder.fit(x, "X", scale=True)[1].toarray()
    assert_allclose(encoded, [np.eye(200)[0], *normalize(WORDS[1:])], atol=1e-6)


def test_outliers_play_no_part_in_the_scale_or_in_filling_gaps():
    usual = np.random.default_rng(0).normal(50, 5, 2000)
    x = Encoder.fit(pd.DataFrame({"x": [*usual, np.nan, 9999, 99999, -1e300]}), "X", scale=True)[1]
    assert_allclose(x[:2001, 0], scale([*usual, usual.mean()]), atol=1e-5)
    assert -14 < x[-1, 0] < -8 < 8 < x[-3, 0] < x[-2, 0] < 14


def test_beyond_500_categories_only_those_that_repeat_get_a_feature():
    shops = pd.DataFrame({"shop": [f"s{n}" for n in [*range(700), *range(600)]]})
    encoder, x = Encoder.fit(shops, "X", scale=True)
    assert_array_equal(x.sum(axis=0), [2] * 600)
    assert encoder.describe(x[[599]].indices[0]) == ("shop", "s599")


def test_a_feature_leads_back_to_its_cell():
    days = pd.to_datetime(["1850-03-01", "1851-07-14", "1849-12-31"])
    table = pd.DataFrame({"town": ["Oslo", "Rome", "Oslo"], "age": [31, 45.5, 20], "born": days})
    encoder, x = Encoder.fit(table, "X", scale=True)
    found = [encoder.describe(feature, x[1, feature]) for feature in x[1].nonzero()[0]]
    assert found == [("age", 45.5), ("born", "1851-07-14"), ("town", "Rome")]


def test_a_further_kind_is_one_class_and_one_entry(monkeypatch, tmp_path):
    class LengthFeaturizer(NumberFeaturizer):
        accepts = classmethod(lambda cls, values: True)
        fit = classmethod(lambda cls, values: cls(fill=0))

        def transform(self, values):
            return super().transform(values.str.len())

    monkeypatch.setitem(FEATURIZERS, "length", LengthFeaturizer)
    table, y = pd.DataFrame({"note": ["x" * n for n in range(40)]}), np.arange(40) >= 20
    hl.HGNNClassifier().fit(table, y).save(tmp_path / "model")
    new = pd.DataFrame({"note": ["no", "a long note, of far more than twenty letters"]})
    assert hl.load(tmp_path / "model").predict(new).tolist() == [False, True]
