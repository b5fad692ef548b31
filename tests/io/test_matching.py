import json

import pandas as pd
import pytest

from hyperloom.errors import InputError, Notice
from hyperloom.io.hypergraphs.matching import read_as_table, read_hypergraph
from hyperloom.io.tables.labels import read_ids, read_labels
from hyperloom.io.tables.values import read_features

HGR = "1 3 1\n5 1 2\n"


def hif(*nodes, **more):
    return json.dumps({"incidences": [{"edge": 9, "node": node, **more} for node in nodes]})


@pytest.mark.parametrize(
    ("name", "text", "ids", "id_column", "expected"),
    [
        ("a.hgr", HGR, "012", None, [1, 1, 0]),
        ("a.hgr", HGR, "321", "id", [0, 1, 1]),
        ("a.hgr", HGR, "2x1", "id", [1, 0, 1]),
        ("a.txt", "c a\n", "abc", "id", [1, 0, 1]),
        ("a.txt", "0 2\n", "012", None, [1, 0, 1]),
        ("a.json", hif(7, "c"), ["007", "7", "c"], "id", [0, 1, 1]),
    ],
)
def test_nodes_find_their_rows(saved, name, text, ids, id_column, expected):
    hypergraph, _ = read_hypergraph(saved(text, name), pd.Index(list(ids)), id_column)
    assert hypergraph.incidence().toarray()[:, 0].tolist() == expected
    assert hypergraph.edge_weights.tolist() == [5 if name == "a.hgr" else 1]


@pytest.mark.parametrize(
    ("name", "text", "ids", "id_column", "message"),
    [
        ("a.hgr", HGR, "0123", None, "3 nodes, but the table has 4 rows"),
        ("a.hgr", HGR, "012", "id", "no node 0.*'id' counts from 0"),
        ("a.hgr", HGR, "abc", "id", "no row for 2 of the 3 nodes.*--id"),
        ("a.txt", "1 2\n", "012", None, "no node 0"),
        ("a.json", hif(7, "7"), "7", "id", "same as text"),
        ("a.json", hif("a", weight=-2), "a", "id", "node 'a' in hyperedge 9 has a negative"),
    ],
)
def test_nothing_is_matched_by_accident(saved, name, text, ids, id_column, message):
    with pytest.raises(InputError, match=message):
        read_hypergraph(saved(text, name), pd.Index(list(ids)), id_column)


def test_a_hif_file_stands_as_the_table(saved):
    document = json.loads(hif(7, "b", direction="head"))
    document["nodes"] = [
        {"node": "007", "attrs": {"y": "cat", "age": 3, "ID": "z", "tags": [1]}},
        {"node": 7, "attrs": {"y": 1, "age": 4.5}},
    ]
    with pytest.warns(Notice, match="ignores direction"):
        table, hypergraph = read_as_table(saved(json.dumps(document), "a.json"))
    assert table.columns == ["id", "y", "age", "attrs.ID"]
    assert read_ids(table, None)[1].tolist() == ["007", "7", "b"]
    assert read_labels(table, "y").tolist() == ["cat", "1", None]
    assert read_features(table, ["age"])["age"].fillna(0).tolist() == [3, 4.5, 0]
    assert (hypergraph.edges.tolist(), hypergraph.members(0).tolist()) == (["9"], [1, 2])
    assert table.repairs == ["a.json: left out the lists or objects in 'tags'."]
