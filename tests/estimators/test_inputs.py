"""How rows, labels and columns reach an estimator."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide

import hyperloom as hl
from hyperloom.features import Encoder

X, Y, H = communities()
IDS = [f"n{row}" for row in range(len(Y))]
GROUPS = {f"g{j}": [IDS[i] for i in np.flatnonzero(H[:, j])] for j in range(H.shape[1])}
NAMED = hl.Hypergraph.from_edges(GROUPS)
FRAME = pd.DataFrame(X, index=IDS)


def model(**keywords):
    return hl.HGNNClassifier(epochs=20, **keywords)


def test_a_frame_is_joined_to_named_nodes_and_answers_follow_its_rows():
    expected = model().fit(X, hide(Y), hl.Hypergraph.from_incidence(H))
    labels = pd.Series(hide(Y), IDS).dropna().sample(frac=1, random_state=0)
    found = model().fit(FRAME, labels, NAMED)
    assert found.nodes_.tolist() == IDS
    assert_allclose(found.label_distributions_, expected.label_distributions_, atol=1e-5)


def test_a_named_graph_is_joined_too():
    links = pd.DataFrame(H @ H.T >= 2, IDS, IDS).astype(float)
    shuffled = links.iloc[::-1, ::-1]
    one, other = (model().fit(FRAME, hide(Y), hl.build.neighborhoods(a)) for a in (links, shuffled))
    request = hl.Hypergraph.from_edges({0: ["new"], 3: ["new"]})
    mirrored = hl.Hypergraph.from_edges({149: ["new"], 146: ["new"]})
    row = FRAME[:1].set_axis(["new"])
    assert_allclose(other.predict_proba(row, mirrored), one.predict_proba(row, request), atol=1e-5)


def test_labels_by_id_need_no_features():
    found = hl.HGNNClassifier().fit(None, {"n0": "a", "n1": "b", "n2": "c"}, NAMED)
    answers = pd.Series(found.transduction_, found.nodes_)[IDS]
    assert (answers == np.array(["a", "b", "c"])[Y]).mean() > 0.9


@pytest.mark.parametrize(
    ("x", "y", "hypergraph", "message"),
    [
        (X, Y, NAMED, "order of the hypergraph's nodes was inferred"),
        (None, Y, NAMED, "order of the hypergraph's nodes was inferred"),
        (FRAME.rename({"n0": "N0"}), Y, NAMED, "the id 'N0' where the hypergraph has 'n0'"),
        (FRAME.rename({"n1": "n0"}), Y, NAMED, "duplicate id 'n0'"),
        (pd.DataFrame(X)[::-1], pd.Series(Y), None, "by index or by position"),
        (X[1:], Y[1:], hl.Hypergraph.from_incidence(H), "149 rows, but the hypergraph has 150"),
        (X, Y[1:], None, "149 labels for 150 rows"),
        (None, Y, None, "neither features nor hyperedges"),
        (X, Y, H, "must be a Hypergraph"),
        ({"a": X, "b": X[1:]}, Y, None, "'a' has 150, 'b' has 149"),
        ({"a": FRAME, "b": FRAME.rename({"n4": "x"})}, Y, None, "View 'b' has no row .* 'n4'"),
        (np.where(X > 4, np.inf, X), Y, None, "infinite value at row"),
        (X, pd.Series(IDS, name="who"), None, "Column 'who' are all different"),
        (X, pd.Series(X[:, 0], name="price"), None, "Column 'price' is continuous"),
        (X, np.ones(150), None, "only one class"),
        (X, [None] * 150, None, "no labels"),
        (X, np.where(X[:, 0] > 3, -1, Y), None, "unlabeled=-1 .* unlabeled=None"),
    ],
)
def test_bad_input_is_named(x, y, hypergraph, message):
    with pytest.raises(hl.InputError, match=message):
        model().fit(x, y, hypergraph)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 151}, "k=151 is more than the 150 rows"),
        ({"dropout": 1}, "dropout must be"),
        ({"hidden": 2.5}, "hidden must be a whole number"),
        ({"device": "cuda:99"}, "no device"),
        ({"feature_views": ["audio"]}, "feature_views names 'audio'"),
    ],
)
def test_bad_keywords_are_named(keywords, message):
    with pytest.raises(hl.InputError, match=message):
        model(**keywords).fit(X, Y)


@pytest.mark.parametrize(
    ("y", "unlabeled", "classes"),
    [
        (np.where(Y == 0, -1, 1), "auto", [-1, 1]),
        (Y - 1, None, [-1, 0, 1]),
        (Y - 1, -1, [0, 1]),
        (["a", "", "b"] * 50, "auto", ["a", "b"]),
        (np.ma.masked_equal(Y, 2), "auto", [0, 1]),
        (["a", np.nan, "b"] * 50, "auto", ["a", "b"]),
        (pd.array([1, None, 2] * 50), "auto", [1, 2]),
        (pd.Categorical(["x", "?", "y"] * 50), "?", ["x", "y"]),
    ],
)
def test_what_counts_as_a_class(y, unlabeled, classes):
    assert model(unlabeled=unlabeled).fit(X, y).classes_.tolist() == classes


def test_a_mask_and_positions_choose_the_same_rows():
    mask = np.arange(150) % 5 == 0
    one, other = (model().fit(X, Y, validation=rows) for rows in (mask, np.flatnonzero(mask)))
    assert_array_equal(one.label_distributions_, other.label_distributions_)


def test_new_rows_join_by_hyperedge_id_and_unknown_groups_are_counted():
    fitted, row = model().fit(FRAME, hide(Y), NAMED), FRAME[:1]
    expected = fitted.predict_proba(row, hl.Hypergraph.from_edges({"g4": ["n0"]}))
    with pytest.warns(hl.Notice, match="1 unknown group, such as 'other'"):
        found = fitted.predict_proba(row, hl.Hypergraph.from_edges({"other": ["n0"], "g4": ["n0"]}))
    assert_array_equal(found, expected)


TABLE = pd.DataFrame(
    {
        "age": [20.0, 40.0, np.nan] * 10,
        "city": ["Oslo", "Rome", None] * 10,
        "since": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"] * 10),
        "note": [f"text {row}" for row in range(30)],
        "customer_id": range(30),
        "nothing": np.nan,
    }
)


def test_a_table_is_scaled_encoded_and_filled():
    with pytest.warns(hl.Notice, match="'note', 'customer_id'"):
        encoder, x = Encoder.fit(TABLE, "X", scale=True)
    assert [column.kind for column in encoder.columns] == [
        "number",
        "category",
        "date",
        "unique",
        "unique",
        "empty",
    ]
    s = 1.5**0.5
    assert_allclose(x[:3], [[-s, -s, 1, 0], [s, 0, 0, 1], [0, s, 0, 0]], atol=1e-6)
    assert_array_equal(encoder(TABLE[["since", "city", "age"]].assign(extra=1)), x)


def test_unseen_categories_count_as_gaps_and_missing_columns_are_named():
    encoder, x = Encoder.fit(TABLE[["age", "city", "since"]], "X", scale=True)
    with pytest.warns(hl.Notice, match="'Paris'"):
        assert_array_equal(encoder(TABLE[2:3].assign(city="Paris")), x[2:3])
    with pytest.raises(hl.InputError, match="'age'"):
        encoder(TABLE.drop(columns="age"))


def test_counts_stay_sparse_and_a_large_measurement_does_not_drown_them():
    rng = np.random.default_rng(0)
    counts = np.c_[rng.random((200, 99)) < 0.1, rng.normal(5e4, 1e4, 200)]
    x = Encoder.fit(counts, "X", scale=True)[1]
    assert_allclose(x.toarray(), Encoder.fit(sp.csr_array(counts), "X", scale=True)[1].toarray())
    assert_allclose((x * x).sum(axis=1), 1, atol=1e-6)
    assert (x.toarray()[:, -1] ** 2).mean() < 0.2


def test_the_callers_arrays_are_left_alone():
    x = X.astype(np.float32)
    for scale in (True, False):
        model(scale=scale, input_dropout=0.5).fit(x, Y)
    assert_array_equal(x, X.astype(np.float32))


def test_a_flag_that_is_nearly_always_set_stays_a_flag_among_counts():
    counts = np.c_[np.random.default_rng(0).random((200, 99)) < 0.1, np.arange(200) > 1]
    x = Encoder.fit(counts, "X", scale=True)[1].toarray()
    assert_allclose(x, counts / np.linalg.norm(counts, axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("x", [X, None])
def test_a_dict_of_labels_goes_by_its_keys(x):
    labels = {row: Y[row] for row in range(148, 0, -2)}
    found = hl.SpreadingClassifier().fit(x, labels, hl.Hypergraph.from_incidence(H))
    assert (found.transduction_ == Y).mean() > 0.95


def test_label_tables_masks_and_scores_go_by_index():
    y = pd.Series(Y, IDS)[::-1]
    found = model().fit(
        FRAME, y.to_frame("label"), validation=pd.Series(np.arange(150) < 9, IDS)[::-1]
    )
    assert found.validation_rows_.tolist() == list(range(9))
    assert found.score(FRAME, y) == found.score(FRAME, Y) > 0.9
    assert found.score(FRAME, hide(Y)) == found.score(FRAME[::4], Y[::4])


def test_the_label_is_refused_as_a_feature():
    frame = FRAME.assign(label=hide(Y))
    with pytest.raises(hl.InputError, match="holds the labels"):
        model().fit(frame, frame["label"])


def test_a_file_holds_the_keywords_of_the_fit_and_any_kind_of_class(tmp_path):
    fitted = model().fit(X, pd.cut(Y, 3)).set_params(hidden=3)
    fitted.save(tmp_path / "model")
    assert hl.load(tmp_path / "model").predict(X).tolist() == fitted.predict(X).tolist()
