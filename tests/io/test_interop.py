import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperloom as hl
from hyperloom import interop

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")


@st.composite
def hypergraphs(draw, memberships=(0, 1, 0.5)):
    ids = st.lists(
        st.integers(-2, 5) | st.text("ab7", max_size=2), min_size=1, max_size=5, unique=True
    )
    nodes, edges = draw(ids), draw(ids)
    matrix = [[draw(st.sampled_from(memberships)) for _ in edges] for _ in nodes]
    weights = [draw(st.sampled_from([1, 0.25, 3])) for _ in edges]
    return hl.Hypergraph(matrix, weights=weights, nodes=nodes, edges=edges)


@given(hypergraphs())
def test_pandas_round_trip(content, hypergraph):
    assert content(interop.from_pandas(interop.to_pandas(hypergraph))) == content(hypergraph)


@given(hypergraphs())
def test_networkx_round_trip(content, hypergraph):
    pytest.importorskip("networkx")
    assert content(interop.from_networkx(interop.to_networkx(hypergraph))) == content(hypergraph)


@given(hypergraphs(memberships=(0, 1)))
def test_xgi_round_trip(content, hypergraph):
    pytest.importorskip("xgi")
    back = interop.from_xgi(interop.to_xgi(hypergraph))
    assert content(back) == content(hypergraph)
    assert back.nodes.tolist() == hypergraph.nodes.tolist()


@given(hypergraphs(memberships=(0, 1)))
def test_pyg_round_trip(hypergraph):
    index, weights = interop.to_pyg(hypergraph)
    assert hypergraph.incidence().toarray()[tuple(index.numpy())].all()
    back = interop.from_pyg(index, weights, hypergraph.n_nodes)
    assert np.array_equal(back.incidence().toarray(), hypergraph.incidence().toarray())
    assert back.edge_weights.tolist() == hypergraph.edge_weights.tolist()


def test_the_links_of_a_plain_graph_become_hyperedges():
    graph = pytest.importorskip("networkx").Graph([("a", "b", {"weight": 2}), ("b", "c")])
    assert interop.from_networkx(graph).node_degrees.tolist() == [2, 3, 1]


def test_files_go_both_ways_with_xgi(tmp_path):
    xgi = pytest.importorskip("xgi")
    hl.io.write(hl.Hypergraph.from_edges([["a", 1], [1]], [3, 0.5]), tmp_path / "ours.json")
    network = xgi.read_hif(tmp_path / "ours.json")
    assert network.edges.members(dtype=dict) == {0: {"a", 1}, 1: {1}}
    network.add_node("alone", colour="red")
    xgi.write_hif(network, tmp_path / "theirs.json")
    back = hl.io.read(tmp_path / "theirs.json")
    assert dict(zip(back.nodes, back.node_degrees, strict=True)) == {"a": 3, 1: 3.5, "alone": 0}
    assert interop.to_xgi(back).nodes["alone"] == {"colour": "red"}


def test_direction_goes_both_ways_with_xgi(tmp_path):
    xgi = pytest.importorskip("xgi")
    hypergraph = interop.from_xgi(xgi.DiHypergraph([([np.int64(1), 2], [2, 3])]))
    hl.io.write(hypergraph, tmp_path / "a.json")
    for network in (xgi.read_hif(tmp_path / "a.json"), interop.to_xgi(hypergraph)):
        assert network.edges.dimembers(0) == ({1, 2}, {2, 3})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"who": [1, 2]}, "no column 'node'"),
        ({"node": [1, 2], "weight": [1, -1]}, "the weight -1"),
        ({"node": [1, 2], "group_weight": [1, 2]}, "hyperedge 'g' two weights"),
    ],
)
def test_bad_frames(columns, message):
    with pytest.raises(hl.InputError, match=message):
        interop.from_pandas(pd.DataFrame(columns | {"group": "g"}))


@pytest.mark.parametrize("index", [[[0, -1], [0, 0]], [[0.5], [0]], [0, 1], [[3], [0]]])
def test_bad_hyperedge_index(index):
    with pytest.raises(hl.InputError, match="hyperedge_index"):
        interop.from_pyg(index, n_nodes=3)


def test_the_index_of_a_series_names_the_hyperedges():
    frame = pd.DataFrame({"id": ["a", "b", "b"], "actor": ["Zoe", "Zoe", "Al"]})
    weights = pd.Series({"Zoe": 2, "Al": 3})
    hypergraph = hl.Hypergraph.from_edges(frame.groupby("actor").id.agg(list), weights)
    assert hypergraph.edges.tolist() == ["Al", "Zoe"]
    assert hypergraph.edge_weights.tolist() == [3, 2]
    assert hl.Hypergraph.from_edges(pd.Series([["a"], ["b"]])).edge_ids is None
