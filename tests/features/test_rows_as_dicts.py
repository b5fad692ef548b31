"""A row that comes as a dict is read as the same row in a DataFrame."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import communities

import hyperloom as hl
from hyperloom.arrays import dense
from hyperloom.features import Views

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

N, RNG = 300, np.random.default_rng(0)
WORDS = ["the", "cat", "dog", "Sat", "on", "a", "mat,", "and", "ran", "far", "home.", "東京"]
TABLE = pd.DataFrame(
    {
        "size": RNG.normal(size=N),
        "flag": RNG.random(N) < 0.5,
        "shop": RNG.choice(RNG.integers(10**6, size=20), N),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(9000, size=N), "h"),
        "wait": pd.to_timedelta(RNG.random(N), "D"),
        "city": RNG.choice(["Oslo", "Rome", "7"], N),
        "street": RNG.choice(200, N).astype(str),
        "tags": [RNG.choice(list("abcdef"), RNG.integers(4)).tolist() for _ in range(N)],
        "note": [" ".join(RNG.choice(WORDS, 12)) for _ in range(N)],
    }
)
GAPPY = TABLE.mask((RNG.random(TABLE.shape) < 0.2) | (np.arange(N) % 20 == 0)[:, None])
COUNTS = pd.DataFrame(RNG.poisson(0.1, (N, 40))).assign(city=TABLE["city"])


def encoded(views, X):
    X = views.as_views(X)
    matrices = views.encode(X if isinstance(X, dict) else {"X": X})
    return np.hstack([dense(matrix) for matrix in matrices.values()])


@pytest.mark.parametrize("table", [TABLE, GAPPY, GAPPY.drop(columns="street"), COUNTS])
@pytest.mark.parametrize("scale", [True, False])
def test_each_kind_of_cell(table, scale):
    views = Views.fit({"X": table[:250]}, scale)
    rows = table[250:].to_dict("records")
    expected = encoded(views, table[250:])
    assert_allclose(
        np.vstack([encoded(views, row) for row in rows]), expected, rtol=1e-6, atol=1e-6
    )
    assert_allclose(encoded(views, rows), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("size", [3, "3.5", np.float32(2), np.nan, pd.NA, 1e308]),
        ("shop", [5, np.int64(TABLE["shop"][0]), float(TABLE["shop"][0]), 10**9]),
        ("day", ["2020-03-01", "2020-03-01T10:30+02:00", datetime.date(2020, 3, 1), pd.NaT]),
        ("city", [7, 7.0, "Paris", True]),
        ("tags", ["a|b|a", "z", ("a", None), [], "['a', 'c']"]),
        ("note", ["", "zebra", "CAT cat, dog", 7]),
    ],
)
def test_cells_as_people_write_them(column, cells):
    views, (row,) = Views.fit({"X": TABLE}, True), TABLE[:1].to_dict("records")
    for cell in cells:
        changed = row | {column: cell, "unused": object()}
        assert_allclose(encoded(views, changed), encoded(views, pd.DataFrame([changed])), atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "big"}, "'size' should hold numbers"),
        ({"size": float("inf")}, "infinite"),
        ({"day": "2020-13-45"}, "'day' should hold dates"),
        ({"city": ["Oslo", "Rome"]}, "For several rows, pass a DataFrame"),
    ],
)
def test_bad_cells_are_refused(change, message):
    views, (row,) = Views.fit({"X": TABLE}, True), TABLE[:1].to_dict("records")
    with pytest.raises(hl.InputError, match=message):
        encoded(views, row | change)
    with pytest.raises(hl.InputError, match=r"lacks \['flag'.*None for a gap"):
        encoded(views, {"size": 1})


def test_views_and_kinds_of_groups():
    X, y, H = communities(61)
    frame, links = pd.DataFrame(X[:, :2], columns=["a", "b"]), H @ H.T >= 2
    parts = {"clubs": hl.Hypergraph(H[:60]), "friends": hl.build.neighborhoods(links[:60, :60])}
    views = {"table": frame[:60], "photo": X[:60, 2:]}
    model = hl.HGNNClassifier(epochs=5).fit(views, y[:60], hl.build.join(parts))
    joins = {"clubs": hl.Hypergraph(H[60:]), "friends": hl.Hypergraph(links[60:, :60] * 1.0)}
    expected = model.predict_proba({"table": frame[60:], "photo": X[60:, 2:]}, hl.build.join(joins))

    cells = frame.iloc[60].to_dict()
    listed = {name: part.incidence().indices.tolist() for name, part in joins.items()}
    for row in ({"table": cells, "photo": X[60, 2:]}, cells | {"photo": X[60, 2:].tolist()}):
        assert_allclose(model.predict_proba(row, listed), expected, atol=1e-6)
    with pytest.warns(hl.Notice, match="1 unknown group of 'clubs', such as 'chess'"):
        found = model.predict_proba(row, listed | {"clubs": [*listed["clubs"], "chess"]})
    assert_allclose(found, expected, atol=1e-6)
    for x, groups, message in (
        (row, [1], "Say which is meant"),
        (row, {"teams": [1]}, "no groups of the kind 'teams'"),
        (row, {"clubs": [[0, 1]]}, "Hypergraph.from_edges"),
        (row, None, "Pass the new rows' memberships"),
        (cells, listed, r"lack \['photo'\]"),
        (views, listed, "for one new row, but X has 60"),
    ):
        with pytest.raises(hl.InputError, match=message):
            model.predict(x, groups)
    with pytest.raises(hl.InputError, match="no column names at fit"):
        hl.SpreadingClassifier().fit(X, y).predict({"a": 1})
