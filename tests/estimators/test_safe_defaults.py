"""Inputs with two readings are refused, and no answer rests on a label that is not there."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import communities

import hyperloom as hl
from hyperloom.report.doubts import doubted_labels

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
X, Y, H = communities(60)


@pytest.mark.parametrize("marker", [-1, np.nan])
def test_a_marker_that_numpy_turned_into_text_is_asked_about(marker):
    y = np.array(["a", "b", marker] * 20)
    with pytest.raises(hl.InputError, match="unlabeled="):
        hl.SpreadingClassifier().fit(X, y)
    for unlabeled in (marker, str(marker)):
        assert hl.SpreadingClassifier(unlabeled=unlabeled).fit(X, y).classes_.tolist() == ["a", "b"]


def test_a_sorted_table_is_not_matched_to_numbered_nodes_by_position():
    table = pd.DataFrame(X).sort_values(0)
    y = pd.Series(Y).loc[table.index]
    with pytest.raises(hl.InputError, match="by index or by position"):
        hl.SpreadingClassifier().fit(table, y, hl.Hypergraph(H))
    model = hl.SpreadingClassifier().fit(table, y, hl.Hypergraph(H, nodes=range(60)))
    assert (model.hypergraph_.incidence().toarray()[:, : H.shape[1]] == H[table.index]).all()


def test_some_unnamed_hyperedges_are_not_matched_by_position():
    model = hl.SpreadingClassifier().fit(None, Y, hl.Hypergraph(H))
    with pytest.raises(hl.InputError, match="cannot be matched by position"):
        model.predict(None, hl.Hypergraph.from_edges([[0], [0, 1]]))


def test_auto_fits_without_any_hyperedge():
    model = hl.AutoClassifier(structure_views=(), epochs=5).fit(X[:45], Y[:45])
    assert model.hypergraph_.n_edges == 0
    assert model.score(X[45:], Y[45:]) > 0.7


@pytest.mark.parametrize("model", [hl.AutoClassifier, hl.HGNNClassifier, hl.SpreadingClassifier])
def test_a_node_that_no_label_reaches_gets_the_class_shares(model):
    groups = {"p": ["a", "b"], "q": ["c", "d", "e", "f"], "far": ["x", "y"]}
    labels = {"a": "one", "c": "two", "d": "two", "e": "two"}
    model = model().fit(None, labels, hl.Hypergraph.from_edges(groups))
    assert model.model_.n_unreached == 2
    assert_allclose(model.label_distributions_[-2:], [[0.25, 0.75]] * 2)
    new = model.predict_proba(None, hl.Hypergraph.from_edges({"far": ["n"], "p": ["m"]}))
    assert_allclose(new[0], [0.25, 0.75])
    assert new[1, 0] > 0.5


@pytest.mark.parametrize("model", [hl.AutoClassifier, hl.SpreadingClassifier])
def test_a_rows_own_label_does_not_come_back_as_evidence(model):
    groups = {"lonely": ["me", "u", "v"], "p": ["a", "b", "c", "w"], "q": ["d", "e", "f", "z"]}
    labels = dict.fromkeys(["me", "a", "b", "c"], "one") | dict.fromkeys("def", "two")
    model = model().fit(None, labels, hl.Hypergraph.from_edges(groups))
    assert sum(abs(edge.weight) for edge in model.explain("me").hyperedges) < 0.3
    assert model.explain("a").hyperedges[0].weight > 1


def test_a_wrong_label_is_doubted_although_its_unlabelled_neighbours_repeat_it():
    groups = [range(20), range(20, 40), *([0, 40 + i] for i in range(20))]
    y = [1, *[0] * 19, *[1] * 20, *[None] * 20]
    model = hl.SpreadingClassifier().fit(None, y, hl.Hypergraph.from_edges(groups))
    assert doubted_labels(model.model_).rows.tolist() == [0]
