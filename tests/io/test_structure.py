from pathlib import Path

import pandas as pd
import pytest

from hyperloom.errors import InputError, Notice
from hyperloom.io.files import split_spec
from hyperloom.io.hypergraphs.structure import group_by, read_edges, read_links, read_members

IDS = pd.Index(["007", "7", "c"])


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ("node,group\nc,Target\n007,Target\n007,y\n", ""),
        ("shop,customer_id\nTarget,c\nTarget,007\ny,007\n", ""),
        ("% bip unweighted\nc Target 1 5\n007 Target 1 6\n007 y 1 7\n", ""),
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
        ("e.csv", "kind,target,source\nx,7,007\ny,007,7\nz,c,c\n", 1),
        ("e.csv", "c,c\n7,007\n", 1),
        ("e.txt", "# An edge list\n7 007\nc c\n", 1),
        ("e.csv", "a,b,cost\n7,007,9\n", 1),
        ("e.csv", "source,target,value\n7,007,0.1\nc,c,9\n", 0.1),
        ("e.tsv", '"from"\t"to"\n"1"\t"7"\t"007"\n"2"\t"c"\t"c"\n', 1),
        ("out.toy", "% sym unweighted\n7 007\nc c\n", 1),
        ("out.toy", "% sym posweighted\n7 007 3\nc c 4\n", 3),
        ("out.toy", "% asym posweighted\n% 2 3 3\n7\t007  3 1262304000\nc\tc  4 12623049 \n", 3),
        ("e.txt", "# two ends\n% and more\n\n 7   007\n\nc c\n", 1),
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


@pytest.mark.parametrize(
    ("read", "data", "settled"),
    [
        (read_edges, "7 007 0.1\nc 7 9\n", ":column1,column2"),
        (read_edges, "source,target,year\n7,007,2020\nc,7,2021\n", ":source,target"),
        (read_members, "node,group,stars\n7,x,4\nc,x,5\n", ":node,group"),
    ],
)
def test_a_further_column_of_numbers_may_be_the_weight(saved, read, data, settled):
    path, more = saved(data, "e.txt"), [None] * (read is read_members)
    with pytest.raises(InputError, match=f"may be the weight.*If not, pass .*{settled}"):
        read(path, IDS, *more)
    found = read(f"{path}{settled}", IDS, *more)[0]
    assert set((found.incidence() if more else found).data) == {1}


@pytest.mark.parametrize("header", ["edges,nodes", "group_id,user_id", "team,Member"])
def test_names_tell_the_node_from_the_group_where_both_hold_ids(saved, header):
    hypergraph, _ = read_members(saved(f"{header}\n7,007\n7,c\n"), IDS, "id")
    assert (hypergraph.edges.tolist(), hypergraph.members(0).tolist()) == (["7"], [0, 2])


@pytest.mark.parametrize(("header", "cure"), [("a,b\n", "b,a"), ("", "column2,column1")])
def test_two_columns_of_ids_without_telling_names_are_refused(saved, header, cure):
    path = saved(f"{header}7,007\n7,c\n")
    with pytest.raises(InputError, match=f"--members data.csv:{cure}"):
        read_members(path, IDS, "id")
    assert read_members(f"{path}:{cure}", IDS, "id")[0].edges.tolist() == ["7"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("out.x", "% bip unweighted\n7 7\n", "as --members"),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n", "Matrix Market"),
        ("a.graphml", "<graphml/>", "GraphML"),
    ],
)
def test_what_is_no_list_of_edges_is_named(saved, name, data, message):
    with pytest.raises(InputError, match=message):
        read_edges(saved(data, name), IDS)


def test_a_gap_under_group_by_is_no_group(table_of):
    table = table_of("id,Town\n1,a\n2,\n3,NA\n4,a\n5,NA\n6,null\n")
    hypergraph = group_by(table, "town")
    assert (hypergraph.edges.tolist(), hypergraph.members(0).tolist()) == (["a"], [0, 3])
    assert table.repairs == ["data.csv: 'NA', 'null' in 'Town' means no group."]


def test_groups_that_differ_in_case_stay_apart_with_a_notice(saved, table_of):
    data = "node,group\n7,golf\nc,GOLF\n"
    with pytest.warns(Notice, match="'golf' and 'GOLF'.*two groups"):
        assert read_members(saved(data), IDS, None)[0].n_edges == 2
    with pytest.warns(Notice, match="'golf' and 'GOLF'.*two groups"):
        assert group_by(table_of(data), "group").n_edges == 2


def test_split_spec():
    assert split_spec("a.csv:x, y,w") == (Path("a.csv"), ["x", "y", "w"])
    assert split_spec(r"C:\data\a.csv") == (Path(r"C:\data\a.csv"), [])
    with pytest.raises(InputError, match="must name two columns"):
        split_spec("a.csv:x,")
