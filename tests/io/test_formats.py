import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hyperloom as hl

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")

AWKWARD = ["007", "7", "NA", "a b", "a,b", "a;b", "a\tb", 'a"b', "#", "# a", "#a", "ñ北", "node"]
IDS = st.sampled_from([*AWKWARD, "12345678901234567890", "1.0", "-1", "Total"])
WEIGHTS = st.sampled_from([1, 1, 2, 0.5, 1.234, 1e-7, 1e22])
FEW = settings(max_examples=12)


@st.composite
def hypergraphs(draw, ids=IDS):
    nodes, edges = (draw(st.lists(ids, min_size=1, max_size=5, unique=True)) for _ in range(2))
    matrix = np.array([[draw(st.just(0) | WEIGHTS) for _ in edges] for _ in nodes], float)
    matrix[0, 0] = 1
    return hl.Hypergraph(matrix, weights=[draw(WEIGHTS) for _ in edges], nodes=nodes, edges=edges)


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    folder = tmp_path_factory.mktemp("round-trips")

    def write_and_read(hypergraph, ending):
        hl.io.write(hypergraph, folder / f"h{ending}")
        return hl.io.read(folder / f"h{ending}")

    return write_and_read


def member_sets(hypergraph):
    return [set(hypergraph.members(edge)) for edge in range(hypergraph.n_edges)]


@FEW
@given(hypergraphs(st.text(max_size=3) | st.integers()), st.sampled_from([".json", ".hif.gz"]))
def test_hif_round_trip(again, content, hypergraph, ending):
    back = again(hypergraph, ending)
    assert content(back) == content(hypergraph)
    assert back.nodes.tolist() == hypergraph.nodes.tolist()


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
@FEW
@given(hypergraph=hypergraphs())
def test_membership_table_round_trip(again, content, ending, hypergraph):
    assert content(again(hypergraph, ending)) == content(hypergraph)


@FEW
@given(hypergraphs())
def test_matrix_market_round_trip(again, hypergraph):
    back = again(hypergraph, ".mtx")
    assert back.incidence().toarray().tolist() == hypergraph.incidence().toarray().tolist()


@FEW
@given(hypergraphs())
def test_hmetis_round_trip(again, hypergraph):
    back, filled = again(hypergraph, ".hgr"), hypergraph.edge_degrees > 0
    assert np.array_equal(
        back.incidence().toarray(), hypergraph.incidence().toarray()[:, filled] > 0
    )
    assert back.edge_weights.tolist() == hypergraph.edge_weights[filled].tolist()


@FEW
@given(hypergraphs())
@example(hl.Hypergraph.from_edges([[one] for one in AWKWARD]))
@example(hl.Hypergraph.from_edges([AWKWARD]))
def test_lines_round_trip(again, hypergraph):
    assert member_sets(again(hypergraph, ".txt")) == list(filter(None, member_sets(hypergraph)))


@pytest.mark.parametrize(
    ("text", "edge_weights", "node_weights"),
    [
        ("2 3\n1 2\n2 3\n", [1, 1], [1, 1, 1]),
        ("2 3 1\n5 1 2\n7 2 3\n", [5, 7], [1, 1, 1]),
        ("2 3 10\n1 2\n2 3\n4\n0\n6\n", [1, 1], [4, 0, 6]),
        ("2 3 11\n5 1 2\n7 2 3\n4\n0\n6\n", [5, 7], [4, 0, 6]),
    ],
)
def test_every_hmetis_weight_mode(saved, again, tmp_path, text, edge_weights, node_weights):
    hypergraph = hl.io.read(saved("% note\n" + text.replace("\n", " \r\n\n"), "a.hgr"))
    assert member_sets(hypergraph) == [{1, 2}, {2, 3}]
    assert hypergraph.edge_weights.tolist() == edge_weights
    assert hypergraph.records.weights_of("node").tolist() == node_weights
    hl.io.write(again(hypergraph, ".json"), tmp_path / "b.hgr")
    assert (tmp_path / "b.hgr").read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "a,007\n007,c\n",
        "# note\na 007 \t\n\n007  c c",
        "a\t007\r007\tc\r",
        "a; 007;\n007;c;\n",
        '"a" "007"\n007 c\n',
    ],
)
def test_lines_with_any_separator(saved, text):
    assert member_sets(hl.io.read(saved(text, "a.txt"))) == [{"a", "007"}, {"007", "c"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("coordinate pattern general\n% note\n2 3 2\n1 1\n2 3", [[1, 0, 0], [0, 0, 1]]),
        ("coordinate integer symmetric\n2 2 1\n2 1 4\n", [[0, 4], [4, 0]]),
        ("array real general\n2 2\n1\n.5\n0\n2e0\n", [[1, 0], [0.5, 2]]),
        ("coordinate real general\n1 2 0\n", [[0, 0]]),
    ],
)
def test_matrix_market(saved, text, expected):
    hypergraph = hl.io.read(saved(f"%%MatrixMarket matrix {text}", "a.mtx"))
    assert hypergraph.incidence().toarray().tolist() == expected


@pytest.mark.parametrize("text", ["ann,p1\nbob,p2\n", "ann,x\nbob,x\n", "who,what\nann,x\nbob,y\n"])
def test_a_pair_list_keeps_its_first_pair(saved, text):
    assert hl.io.read(saved(text)).nodes.tolist() == ["ann", "bob"]


def test_other_columns_of_a_membership_table_are_named(saved):
    with pytest.warns(hl.Notice, match="left out 'role'"):
        assert hl.io.read(saved("node,group,role\na,x,chair\n")).n_memberships == 1


@pytest.mark.parametrize(("last", "n_nodes"), [("Total,x,2", 3), ("Total,,2", 2)])
def test_a_member_called_total_is_no_row_of_totals(saved, last, n_nodes):
    assert hl.io.read(saved(f"node,group,weight\na,x,1\nb,x,1\n{last}\n")).n_nodes == n_nodes


def test_numbers_from_1_stay_with_their_nodes(saved, again):
    hypergraph = hl.io.read(saved("3,1\n2,3\n", "a.txt"))
    assert member_sets(again(hypergraph, ".hgr")) == [{1, 3}, {2, 3}]


def test_hyperedges_of_several_groups_get_distinct_ids(again):
    part = hl.Hypergraph.from_edges([[0, 1]])
    assert again(hl.build.join({"a": part, "b": part}), ".json").edges.tolist() == ["a/0", "b/1"]


@pytest.mark.parametrize(
    ("ending", "lost"),
    [
        (".hgr", "node ids, membership weights, empty hyperedges"),
        (".mtx", "node ids, hyperedge weights"),
        (".txt", "hyperedge weights, membership weights, isolated nodes, empty hyperedges"),
    ],
)
def test_what_a_format_cannot_hold_is_named(tmp_path, ending, lost):
    hypergraph = hl.Hypergraph([[0.5, 0], [0, 0]], weights=[2, 1], nodes="ab")
    with pytest.warns(hl.Notice, match=f"cannot hold the {lost}, so"):
        hl.io.write(hypergraph, tmp_path / f"a{ending}")


def test_ids_that_are_one_as_text_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(hl.InputError, match="7 and '7'"):
        hl.io.write(hl.Hypergraph.from_edges([[7, "7"]]), tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


MTX = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xyz", "1 2", "names no hypergraph format"),
        ("a.hgr", "% nothing\n", "is empty"),
        ("a.hgr", "1 2 5\n1 2\n", "line 1.*1, 10 or 11"),
        ("a.hgr", "2 2\n1 2\n", "claims 2 more lines, but the file has 1"),
        ("a.hgr", "1 2\n\n0 1\n", "line 3.*node 0 is out of range"),
        ("a.hgr", "1 2\n1 2.5\n", "line 2.*node numbers"),
        ("a.hgr", "1 2 1\n-1 1 2\n", "line 2.*0 or more"),
        ("a.hgr", "1 2 1\n1e999 1 2\n", "line 2.*finite"),
        ("a.mtx", "1 1 1\n1 1 1\n", "needs a line such as"),
        ("a.mtx", MTX + "real general\n1 1 1\n1 1 0,5\n", "line 3.*such as 0.5"),
        ("a.mtx", MTX + "integer general\n1 1 1\n1 1 0.5\n", "line 3.*whole number"),
        ("a.mtx", MTX + "pattern general\n1 1 1\n1 1 5\n", "line 3.*no more"),
        ("a.mtx", MTX + "real general\n1 1 1\n2 1 1\n", "out of bounds"),
        ("a.mtx", MTX + "real symmetric\n2 1 1\n2 1 1\n", "only a general matrix"),
        ("a.txt", 'a,b\n"c,d\n', "line 2.*quote"),
        ("a.mtx", MTX + "real general\0\n1 2 1\n1 1 1\n", "needs a line such as"),
        ("a.csv", "node,group\n,x\n,y\n", "'node' of a.csv is empty"),
        ("a.txt", " \n", "is empty"),
        ("a.txt", "2 6\n1 2 3\n4 5 6\n", "hMETIS.*ending .hgr"),
        ("a.txt", "% weighted\n2 3 1\n9 1 2\n8 3\n", "hMETIS.*ending .hgr"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, name, text, message):
    with pytest.raises(hl.InputError, match=message):
        hl.io.read(saved(text, name))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("hmetis/ibm01.weight.hgr", (12_752, 14_111, 50_566)),
        ("hmetis/ibm02.hgr", (19_601, 19_584, 81_199)),
        ("cornell/house-committees/hyperedges-house-committees.txt", (1_290, 341, 11_843)),
    ],
)
def test_real_files(shared, name, counts):
    hypergraph = hl.io.read(shared / name)
    assert (hypergraph.n_nodes, hypergraph.n_edges, hypergraph.n_memberships) == counts


@pytest.mark.parametrize("text", ["2 5\n1 2 3\n4 5 6\n", "3 6\n1 2 3\n4 5 6\n", "2,6\n1,2\n4,5\n"])
def test_a_first_line_that_is_no_hmetis_header_for_the_rest_is_a_hyperedge(saved, text):
    assert hl.io.read(saved(text, "a.txt")).n_edges == 3


@pytest.mark.parametrize(("suffix", "start"), [("bz2", b"BZh"), ("xz", b"\xfd7zXZ")])
def test_compressed_output(tmp_path, suffix, start):
    path = tmp_path / f"a.txt.{suffix}"
    hl.io.write(hl.Hypergraph.from_edges([["a", "b"]]), path)
    assert path.read_bytes().startswith(start)
    assert member_sets(hl.io.read(path)) == [{"a", "b"}]


def test_lines_in_a_fence_or_below_excels_separator(saved):
    for text in ("```csv\na,b\n```\n", "sep=,\na,b\n"):
        with pytest.warns(hl.Notice, match="comment line"):
            assert member_sets(hl.io.read(saved(text, "a.txt"))) == [{"a", "b"}]
