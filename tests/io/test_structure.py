from pathlib import Path

import pandas as pd
import pytest

from hyperloom.errors import InputError, Notice
from hyperloom.io.structure import group_by, read_edges, read_links, read_members, split_spec

IDS = pd.Index(["007", "7", "c"])


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ("node,group\nc,Target\n007,Target\n007,y\n", ""),
        ("shop,Customer\nTarget,c\nTarget,007\ny,007\n", ""),
        ("who,where\nc,Target\n007,Target\n007,y\n", ""),
        ("c,Target\n007,Target\n007,y\n", ""),
        ("n,shop,who\n5,Target,c\n6,Target,007\n7,y,007\n", ":who,Shop"),
        ("node,group\nc,Target\n007,Target\n007,y\n007,y\n7,\n", ""),
    ],
)
def test_members(saved, data, names):
    hypergraph, _ = read_members(f"{saved(data)}{names}", IDS, "customer")
    assert hypergraph.edges.tolist() == ["Target", "y"]
    assert hypergraph.incidence().toarray().tolist() == [[1, 1], [0, 0], [1, 0]]


def test_weights_and_repeats(saved):
    data = "node;group;weight;Group Weight\nc;x;0,5;3\n7;x;2;\n7;y;1;\nc;x;0,5;3\n"
    hypergraph, repairs = read_members(saved(data), IDS, None)
    assert hypergraph.incidence().toarray().tolist() == [[0, 0], [2, 1], [0.5, 0]]
    assert hypergraph.edge_weights.tolist() == [3, 1]
    assert repairs == ["data.csv: counted 1 repeated pair once."]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("node,group\nc,x\n07,x\n07,y\n", r"line 3.*'07'.*1 unknown id on 2 lines"),
        ("typo,x\nc,x\n", "line 1.*'typo'"),
        ("who,shop,price\nc,x,3\n", r"data\.csv:NODE,GROUP"),
        ("node,group,weight\nc,x,-1\n", "line 2.*0 or more"),
        ("node,group,weight\nc,x,1\nc,x,2\n", "line 3.*line 2 gives the same pair"),
        ("node,group,group_weight\nc,x,1\n7,x,2\n", "line 3.*line 2 gives the same group"),
    ],
)
def test_bad_members(saved, data, message):
    with pytest.raises(InputError, match=message):
        read_members(saved(data), IDS, None)


@pytest.mark.parametrize(
    ("name", "data", "weight"),
    [
        ("e.csv", "year,target,source\n2020,7,007\n2021,007,7\n2022,c,c\n", 1),
        ("e.csv", "c,c\n7,007\n", 1),
        ("e.txt", "# An edge list\n7 007\nc c\n", 1),
        ("e.csv", "a,b,cost\n7,007,9\n", 1),
        ("e.csv", "a,b,weight\n7,007,2.5\n007,7,2.5\n", 2.5),
    ],
)
def test_edges_are_symmetric_without_loops(saved, name, data, weight):
    adjacency, _ = read_edges(saved(data, name), IDS)
    assert adjacency.toarray().tolist() == [[0, weight, 0], [weight, 0, 0], [0, 0, 0]]


def test_links_run_in_either_direction_but_not_between_new_rows(saved):
    path = saved("source,target\np,7\nc,q\np,q\n7,c\n")
    with pytest.warns(Notice, match="1 link between new rows"):
        links, _ = read_links(path, pd.Index(["p", "q"]), IDS)
    assert links.toarray().tolist() == [[0, 1, 0], [0, 0, 1]]
    with pytest.raises(InputError, match=r"line 2.*'p'"):
        read_links(path, pd.Index(["q"]), IDS)


def test_links_of_a_row_do_not_depend_on_the_rest_of_the_request(saved):
    path = saved("source,target\n007,7\nc,7\n")
    together = read_links(path, IDS, IDS)[0].toarray().tolist()
    alone = [read_links(path, pd.Index([node]), IDS)[0].toarray()[0].tolist() for node in IDS]
    assert together == alone == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_group_by(table_of):
    hypergraph = group_by(table_of("id,Town\n1,NA\n2,\n3,b\n4,NA\n"), "town")
    assert hypergraph.edges.tolist() == ["NA", "b"]
    assert hypergraph.incidence().toarray().tolist() == [[1, 0], [0, 0], [0, 1], [1, 0]]


def test_split_spec():
    assert split_spec("a.csv:x, y,w") == (Path("a.csv"), ["x", "y", "w"])
    assert split_spec(r"C:\data\a.csv") == (Path(r"C:\data\a.csv"), [])
    with pytest.raises(InputError, match="must name two columns"):
        split_spec("a.csv:x,")
