import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_array_equal
from reference import random_hypergraph

from hyperloom import Hypergraph, InputError, build

T = [["a", "b"], ["b", "c"]]


def test_names_are_ordered_as_they_appear_unless_given():
    assert Hypergraph.from_edges([["z", "a"], ["m", "a"]]).nodes.tolist() == ["z", "a", "m"]
    hypergraph = Hypergraph.from_edges(T, weights=[3, 1], nodes=["d", "c", "b", "a"])
    assert hypergraph.node_degrees.tolist() == [0, 1, 4, 3]
    assert hypergraph.members(1).tolist() == ["c", "b"]


def test_integers_are_positions_and_repeats_count_once():
    hypergraph = Hypergraph.from_edges([[3, 1, 3], torch.tensor([0, 1])])
    assert_array_equal(hypergraph.incidence().toarray(), [[0, 1], [1, 1], [0, 0], [1, 0]])


def test_a_dict_names_the_hyperedges():
    assert Hypergraph.from_edges({"x": ["a"], 7: ["a", "b"]}).edges.tolist() == ["x", 7]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        sp.coo_matrix,
        sp.csc_array,
        torch.tensor,
        lambda H: torch.tensor(H).to_sparse(),
        pd.DataFrame,
    ],
)
def test_real_memberships_survive_every_form(form):
    H = np.array([[1, 0], [0.5, 1], [0, 2.25]])
    assert_array_equal(Hypergraph.from_incidence(form(H)).incidence().toarray(), H)


@pytest.mark.parametrize("weights", [0.8, [0.8, 0.8], np.full(2, 0.8)])
def test_weights_may_be_a_scalar_a_list_or_an_array(weights):
    assert Hypergraph.from_edges(T, weights).edge_weights.tolist() == [0.8, 0.8]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Hypergraph.from_edges(T, [1, 2, 3]), "3 weights for 2 hyperedges"),
        (lambda: Hypergraph.from_edges(T, [1, -2]), "hyperedge 1 is negative"),
        (lambda: Hypergraph.from_edges(T, [np.nan, 1]), "hyperedge 0 is NaN"),
        (lambda: Hypergraph.from_edges([[0, 5]], nodes=range(3)), "5, which is out of range"),
        (lambda: Hypergraph.from_edges([[0, 10**12]]), "too large for a row position"),
        (lambda: Hypergraph.from_edges(T, nodes="abca"), "'a' is a duplicate"),
        (lambda: Hypergraph.from_edges(["ab"]), "list of members"),
        (lambda: Hypergraph.from_incidence([[1, -1]]), "negative membership -1.0 in hyperedge 1"),
        (lambda: Hypergraph.from_incidence([[1], [np.inf]]), "infinite value at row 1, column 0"),
        (
            lambda: Hypergraph.from_incidence(sp.csr_array(([1.0], [9], [0, 1]), (1, 2))),
            "not a valid",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_isolated_nodes_and_empty_hyperedges_are_reported():
    hypergraph = Hypergraph.from_edges([*T, []], nodes="abcd")
    assert (hypergraph.isolated_nodes.tolist(), hypergraph.empty_edges.tolist()) == ([3], [2])
    assert "1 isolated node, 1 empty hyperedge" in repr(hypergraph)


def test_it_is_immutable_and_keeps_no_link_to_its_input():
    H, weights = sp.csr_array(np.eye(2)), np.ones(2)
    hypergraph = pickle.loads(pickle.dumps(Hypergraph.from_incidence(H, weights)))
    other = Hypergraph.from_incidence(H, weights)
    H.data[:], weights[:] = 5, 5
    assert other.node_degrees.tolist() == [1, 1]
    with pytest.raises(AttributeError, match="immutable"):
        hypergraph.edge_weights = weights
    for array in (hypergraph.edge_weights, hypergraph.incidence().data, hypergraph.nodes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 2


def test_a_batch_is_block_diagonal():
    parts = [random_hypergraph(3, 2), random_hypergraph(2, 0), random_hypergraph(4, 5)]
    union, owner = Hypergraph.batch(parts)
    assert owner.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 2]
    assert_array_equal(union.incidence().toarray()[5:, 2:], parts[2].incidence().toarray())
    assert_array_equal(union.node_degrees, np.concatenate([part.node_degrees for part in parts]))


def test_a_group_comes_back_as_it_went_in():
    second = random_hypergraph(4, 3, seed=1)
    found = build.join({"one": random_hypergraph(4, 2), "two": second}).group("two")
    assert_array_equal(found.incidence().toarray(), second.incidence().toarray())
    assert_array_equal(found.edge_weights, second.edge_weights)


def test_it_does_not_import_torch():
    code = "import sys; from hyperloom import Hypergraph; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
