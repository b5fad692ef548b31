import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hyperloom import Hypergraph, InputError, Notice
from hyperloom.io.hypergraphs.structure import read_members


def test_it_reads_a_frame_as_members_reads_the_file(tmp_path):
    pairs = pd.DataFrame(
        {
            "group": ["golf", "chess", "golf", "golf", None],
            "node": ["007", " 7", "7", "007", "x"],
            "weight": [2, 0.5, 1, 2, 1],
            "group_weight": [3, None, None, None, None],
        }
    )
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    from_file, repairs = read_members(tmp_path / "pairs.csv", pd.Index(["007", "7", "x"]), None)
    with pytest.warns(Notice) as notices:
        found = Hypergraph.from_pairs(pairs)
    assert len(notices) == len(repairs) == 3
    assert (found.nodes.tolist(), found.edges.tolist()) == (["007", "7", "x"], ["golf", "chess"])
    assert found.incidence().toarray().tolist() == [[2, 0], [1, 0.5], [0, 0]]
    assert_array_equal(found.incidence().toarray(), from_file.incidence().toarray())
    assert found.edge_weights.tolist() == from_file.edge_weights.tolist() == [3, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "pairs",
    [
        pd.DataFrame({"customer": [30, 10, 30], "product": [5, 5, 6]}, index=[9, 9, 2]),
        pd.DataFrame([[30.0, 5], [10.0, 5], [30.0, 6]]).astype({1: "category"}),
        pd.Series([5, 5, 6], pd.Index([30, 10, 30], name="customer"), name="product"),
        np.array([[30, 5], [10, 5], [30, 6]]),
        [(30, 5), (10, 5), (30, 6)],
    ],
)
def test_numbers_stay_ids_of_their_own_type(pairs):
    found = Hypergraph.from_pairs(pairs)
    assert [repr(one) for one in (*found.nodes, *found.edges)] == ["30", "10", "5", "6"]
    assert found.order_inferred
    listed = Hypergraph.from_pairs(pairs, nodes=pd.Index([10, 20, 30]))
    assert listed.incidence().toarray().tolist() == [[1, 0], [0, 0], [1, 1]]
    assert not listed.order_inferred


@pytest.mark.parametrize(
    ("pairs", "nodes", "message"),
    [
        ({"golf": ["a"]}, None, "use Hypergraph.from_edges"),
        (pd.DataFrame({"node": [], "group": []}), None, "pairs is empty"),
        (pd.DataFrame({"node": [1, 2], "group": [1, 1], "year": [1, 2]}), None, "call it 'weight'"),
        (pd.DataFrame({"a": ["x"], "b": ["y"], "c": ["z"]}), None, "Call them node and group"),
        ([("a", "golf", -1)], None, "0 or more"),
        ([("a", "golf"), ("b", "golf")], ["a"], "row 1: column 'node' holds 'b'.*nodes="),
    ],
)
def test_unclear_pairs_are_refused(pairs, nodes, message):
    with pytest.raises(InputError, match=message):
        Hypergraph.from_pairs(pairs, nodes)
