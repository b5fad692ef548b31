import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer

import hyperloom as hl
from hyperloom.arrays import dense
from hyperloom.features import Views, describe_columns, infer_kind
from hyperloom.features.columns import FEATURIZERS, Column
from hyperloom.io.tables import read_table
from hyperloom.io.tables.values import read_features

FILLERS = ["the", "we", "our", "since", "monday", "again", "please", "help", "with", "this"]
TAGS = ["red", "green", "blue", "dark grey", "pink"]


def prose(rng, *words):
    return " ".join(rng.permutation([*words, *rng.choice(FILLERS, 9)])).capitalize() + "."


def tag_lists(rng, count):
    return [rng.choice(TAGS, rng.integers(1, 4), replace=False).tolist() for _ in range(count)]


def encoded(values, **options):
    return Views.fit({"X": pd.DataFrame({"a": values})}, True, **options)


def test_a_family_says_which_rows_share_a_value():
    table = pd.DataFrame({"a": list("xxyxz"), "size": [1.5, 2, 3, 4, 9], "b": list("ppqqq")})
    views = Views.fit({"X": table}, scale=True)
    new = views.encode({"X": table[::-1]})["X"]

    assert [family[:3] for family in views.families()] == [("X", c, "category") for c in "ab"]
    for _, column, _, span, _ in views.families():
        members, values = dense(views.matrices["X"][:, span]) > 0, table[column].to_numpy()
        assert (members @ members.T == (values[:, None] == values)).all()
        assert ((dense(new[:, span]) > 0) == members[::-1]).all()


def examples():
    rng = np.random.default_rng(0)
    lists, towns = tag_lists(rng, 200), ["Portland, OR", "Salem, OR", "Salem, MA", "Austin, TX"]
    yield "text", [prose(rng) for _ in range(200)]
    yield "text", [prose(rng) for _ in range(50)] * 4
    yield "text", [f"{prose(rng)[:-1]}, {prose(rng)}" for _ in range(200)]
    yield "text", ["".join(rng.choice(list("今天打印机坏了请帮助我们"), 20)) for _ in range(200)]
    for separator in (", ", ";", "|"):
        yield "list", [separator.join(items) for items in lists]
    yield "list", [",".join(sorted(items)) for items in lists]
    for form in (list, set, np.array, str, json.dumps):
        yield "list", list(map(form, lists))
    yield "category", towns * 50
    yield "category", [*towns, "Queens, New York, NY", "New York, NY", "Singapore", "Salem"] * 25
    yield "category", [prose(rng) for _ in range(5)] * 40
    yield "unique", [f"{n:,}" for n in rng.integers(10**7, size=200)]
    yield "unique", [f"Lee, Mr. Bo {''.join(rng.choice(list('ABCDEF'), 8))}" for _ in range(200)]
    yield "unique", list(rng.normal(size=(200, 3)))
    yield "unique", [f"pictures/{n}.png" for n in range(200)]
    yield "code", rng.choice(rng.integers(10**6, size=30), 200)
    yield "number", rng.integers(10**6, size=200)
    yield "number", rng.integers(20, size=200) * (rng.random(200) < 0.4)


@pytest.mark.parametrize(("kind", "values"), list(examples()))
def test_kinds_are_inferred(kind, values):
    assert infer_kind(pd.Series(values, name="a")) == kind


def test_many_columns_of_whole_numbers_are_measurements():
    pixels = pd.DataFrame(np.random.default_rng(0).integers(17, size=(100, 64)))
    assert {column.kind for column in describe_columns(pixels)} == {"number"}


def test_text_is_tf_idf_in_a_view_of_its_own():
    rng = np.random.default_rng(0)
    texts = [prose(rng, f"once{n}") for n in range(30)]
    views = Views.fit({"X": pd.DataFrame({"size": rng.random(30), "note": texts})}, True)
    assert list(views.matrices) == ["X", "note"]
    words = [views.encoders["note"].describe(at)[1] for at in range(len(FILLERS))]
    expected = TfidfVectorizer(vocabulary=words, sublinear_tf=True).fit_transform(texts)
    assert_allclose(dense(views.matrices["note"])[:, :-1], expected.toarray(), atol=1e-6)
    # Otherwise an empty text would be nearer to every text than most others are.
    new = views.encode({"X": pd.DataFrame({"size": 0, "note": [None, "", "once7"]})})
    assert dense(new["note"]).tolist() == [[0] * len(FILLERS) + [1]] * 3


def test_a_list_gives_the_same_features_in_any_form(tmp_path):
    lists = [*tag_lists(np.random.default_rng(0), 60), [], ["rare", "red", "red"], None]
    views, frame = encoded(lists), pd.DataFrame({"a": lists, "b": 1})
    ((*_, kind, span, _),) = views.families()
    items = [views.encoders["X"].describe(at)[1] for at in range(span.start, span.stop)]
    assert (kind, sorted(items)) == ("list", sorted(TAGS))
    x = views.matrices["X"]
    assert (x > 0).tolist() == [[item in (cell or []) for item in items] for cell in lists]

    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.feather")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "t.csv", index=False)
    forms = [read_features(read_table(path), ["a"])["a"] for path in tmp_path.iterdir()]
    for form in (*forms, [(cell and " ; ".join(cell)) or None for cell in lists]):
        assert_allclose(encoded(form).matrices["X"], x)
        assert_allclose(views.encode({"X": pd.DataFrame({"a": form})})["X"], x)


def test_items_may_hold_a_weaker_separator():
    views = encoded(["Lee, Bo; Ng, Al", "Ng, Al", "Lee, Bo"], columns={"a": "list"})
    assert [views.encoders["X"].describe(at)[1] for at in (0, 1)] == ["Lee, Bo", "Ng, Al"]


def test_an_age_has_a_family_but_keeps_its_distances():
    ages = np.random.default_rng(0).integers(18, 70, 500)
    views = encoded(ages)
    ((*_, kind, span, _),) = views.families()
    x = dense(views.matrices["X"])
    assert kind == "code"
    assert ((x[:, span] > 0) @ (x[:, span] > 0).T == (ages[:, None] == ages)).all()
    assert_allclose(x[:, 0], (ages - ages.mean()) / ages.std(), atol=1e-5)
    assert np.linalg.norm(x[:, span], axis=1).max() < 0.11


@pytest.mark.parametrize(
    ("column", "cause"),
    [("note", "note has invoice"), ("tags", "tags has red"), ("shop", "shop = ")],
)
def test_each_kind_is_learnt_saved_and_explained(tmp_path, column, cause):
    rng = np.random.default_rng(0)
    words, lists = rng.choice(["invoice", "printer"], 400), tag_lists(rng, 400)
    shops = rng.integers(10**6, size=20)[codes := rng.integers(20, size=400)]
    table = pd.DataFrame({"size": rng.random(400), "tags": map(", ".join, lists), "shop": shops})
    table["note"] = [prose(rng, word) for word in words]
    truths = {
        "note": words == "invoice",
        "tags": ["red" in one for one in lists],
        "shop": codes < 9,
    }
    y = np.array(truths[column])
    hl.HGNNClassifier().fit(table[:300], y[:300]).save(tmp_path / "model")

    model = hl.load(tmp_path / "model")
    assert model.score(table[300:], y[300:]) > 0.9
    assert model.feature_names_in_.tolist() == list(table)
    assert (model.view_weights_["note"] > 0.5) == (column == "note")
    names = [feature.name for feature in model.explain(y.argmax()).features]
    assert names[0].startswith(cause)
    assert len(set(names)) == len(names)
    assert table["note"][0].encode() not in (tmp_path / "model").read_bytes()


def test_the_user_overrides_a_kind():
    table = pd.DataFrame({"zip": [1, 2, 3, 1], "name": ["Red Fox", "Red Hen", "Old Fox", "Hen"]})
    views = Views.fit({"X": table}, True, {"zip": "category", "name": "text"})
    assert {name: x.shape[1] for name, x in views.matrices.items()} == {"X": 3, "name": 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"aa": "text"}}, "names 'aa'.*Did you mean 'a'"),
        ({"columns": {"a": "words"}}, "The kinds are"),
        ({"columns": {"a": "number"}}, "Column 'a' should hold numbers"),
        ({"columns": {"a": "list"}, "encoders": {"a": "m"}}, "only text and image"),
    ],
)
def test_a_wrong_kind_is_refused(options, message):
    with pytest.raises(hl.InputError, match=message):
        encoded(["x", "y"], **options)


def test_a_featurizer_that_learns_nothing_survives_saving(monkeypatch):
    stateless = SimpleNamespace(state=dict, from_state=lambda _: "restored")
    monkeypatch.setitem(FEATURIZERS, "weekday", stateless)
    saved = Column("day", "weekday", 0, stateless).state()
    assert Column.from_state(saved).featurizer == "restored"
