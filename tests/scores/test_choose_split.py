import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import hyperloom as hl
from hyperloom.errors import InputError

N = 300
ROWS = np.arange(N)
PATIENT = ROWS // 5
DAYS = pd.Series(pd.date_range("2020-01-01", periods=N))


def table(**columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=[*"abc"]).assign(
        **columns
    )


def labels(hidden=ROWS >= 250):
    return np.where(hidden, None, np.random.default_rng(1).choice(["x", "y"], N))


def fit(X, y, hypergraph=None, **keywords):
    model = hl.HGNNClassifier(epochs=3, random_state=0)
    return model.fit(X, y, hypergraph, **keywords)


def by(codes):
    return hl.Hypergraph.from_edges({c: np.flatnonzero(codes == c) for c in np.unique(codes)})


def kept_whole(model, codes):
    others = np.setdiff1d(np.flatnonzero(model.labels_ >= 0), model.validation_rows_)
    return len(model.validation_rows_) > 0 and not {*codes[model.validation_rows_]} & {
        *codes[others]
    }


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, sp.csr_array])
@pytest.mark.parametrize("hidden", [ROWS >= 240, ROWS < 0])
def test_copies_stay_on_one_side(form, hidden):
    model = fit(form(table().to_numpy()[ROWS // 3]), labels(hidden))
    assert kept_whole(model, ROWS // 3)
    assert model.hold_out_.startswith("Equal rows")


def test_copies_may_differ_in_an_id_but_not_in_their_groups():
    X = table().iloc[ROWS // 3].reset_index(drop=True).assign(name=[f"r{row}" for row in ROWS])
    assert kept_whole(fit(X, labels()), ROWS // 3)
    assert "at random" in fit(X, labels(), by(ROWS % 7)).hold_out_


def test_copies_are_divided_where_the_rows_to_answer_are_copies_too():
    assert "at random" in fit(table().to_numpy()[ROWS // 3], labels(ROWS % 3 == 0)).hold_out_
    shops = pd.DataFrame({"shop": [f"s{code}" for code in PATIENT]})
    assert "at random" in fit(shops, labels(ROWS < 0)).hold_out_
    assert "at random" in fit(None, labels(ROWS < 0), by(PATIENT)).hold_out_


def test_equal_texts_stay_on_one_side():
    texts = [f"word{row // 3} and more" for row in ROWS]
    model = hl.HyperGATClassifier(epochs=1, random_state=0).fit(texts, labels())
    assert kept_whole(model, ROWS // 3)


@pytest.mark.parametrize("column", [PATIENT, [f"p{code}" for code in PATIENT]])
def test_a_column_of_new_patients_is_judged_apart_from_a_shared_one(column):
    X = table(patient=column, ward=[f"w{row % 4}" for row in ROWS])
    model = fit(X, labels())
    assert kept_whole(model, PATIENT)
    assert "'patient'" in model.hold_out_
    assert "at random" in fit(X, labels(ROWS % 5 == 0)).hold_out_


def test_groups_that_overlap_are_held_out_as_components():
    links = sp.csr_array((np.ones(240), (ROWS[ROWS % 5 < 4], ROWS[ROWS % 5 > 0])), (N, N))
    hypergraph = hl.build.join({"links": hl.build.neighborhoods(links), "ward": by(ROWS % 4)})
    assert kept_whole(fit(table(), labels(), hypergraph), PATIENT)


def test_one_component_with_nearly_everything_is_split_at_random():
    model = fit(table(), labels(), by(ROWS // 250))
    assert_array_equal(model.validation_rows_, fit(table(), labels()).validation_rows_)
    assert "may be too high" in model.hold_out_


def test_a_held_out_group_without_features_gets_the_answer_of_a_new_group():
    model = fit(None, np.where(ROWS >= 250, None, np.where(PATIENT % 4, "y", "x")), by(PATIENT))
    assert {*model.validation_answers_} == {1}
    assert {*model.transduction_[250:]} == {"y"}


@pytest.mark.parametrize("column", [DAYS, DAYS.dt.strftime("%Y-%m-%d"), DAYS.dt.date, ROWS])
def test_a_date_that_separates_the_rows_holds_out_the_nearest(column):
    assert_array_equal(fit(table(day=column), labels()).validation_rows_, ROWS[200:250])
    assert_array_equal(fit(table(day=column), labels(ROWS < 50)).validation_rows_, ROWS[50:100])
    assert_array_equal(fit(table(day=column), labels(ROWS >= 150)).validation_rows_, ROWS[100:150])
    assert "at random" in fit(table(day=column), labels(ROWS % 6 == 0)).hold_out_


def test_marked_rows_stay_as_they_are():
    model = fit(table(day=DAYS, patient=PATIENT), labels(), validation=ROWS[:250:7], time="day")
    assert_array_equal(model.validation_rows_, ROWS[:250:7])
    assert "you marked" in model.hold_out_


def test_groups_and_times_can_be_given_and_outlast_the_file(tmp_path):
    shuffled = pd.Series(PATIENT, name="patient").sample(frac=1, random_state=0)
    model = fit(table(), labels(ROWS < 0), groups=shuffled)
    assert kept_whole(model, PATIENT)
    model.save(tmp_path / "model.safetensors")
    assert "'patient'" in hl.load(tmp_path / "model.safetensors").hold_out_
    assert_array_equal(fit(table(), labels(ROWS < 0), time=-ROWS).validation_rows_, ROWS[:60])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"groups": "nothing"}, "no column"),
        ({"groups": PATIENT[:5]}, "does not match"),
        ({"groups": np.zeros(N)}, "too few different groups"),
        ({"time": np.zeros(N)}, "too few different times"),
        ({"time": ["soon"] * N}, "must be numbers, dates"),
        ({"time": DAYS.where(ROWS != 7)}, "without a time"),
        ({"time": ROWS, "groups": ROWS % 50}, "overlap in time"),
    ],
)
def test_groups_and_times_that_cannot_serve_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        fit(table(), labels(), **keywords)


def test_a_subset_keeps_ids_and_only_the_links_among_its_nodes():
    links = pd.DataFrame([[0, 2, 0], [0, 0, 5], [0, 0, 0]], [*"abc"], [*"abc"])
    clubs = hl.Hypergraph.from_edges({"x": ["a", "c"], "y": ["c"]}, [3, 4], nodes=[*"abc"])
    whole = hl.build.join({"clubs": clubs, "links": hl.build.neighborhoods(links, weighted=True)})
    part = whole.subset(["b", "a"])
    assert (part.nodes.tolist(), part.edges.tolist()) == (["b", "a"], ["x", 1, 0])
    assert_array_equal(part.incidence().toarray(), [[0, 2, 2], [1, 2, 2]])
    assert part.edge_weights.tolist() == [3, 1, 1]
    with pytest.raises(InputError, match="no node 'z'"):
        whole.subset(["z"])
