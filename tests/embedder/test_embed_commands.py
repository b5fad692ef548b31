"""``embed`` and ``similar``."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide
from sklearn.metrics.pairwise import cosine_similarity

import hyperloom as hl
from hyperloom.cli import app
from hyperloom.cli.options import keywords, pairs
from hyperloom.cli.similar import run_similar
from hyperloom.estimators import MODELS, Embedder
from hyperloom.workflows.embed import EmbedResult
from hyperloom.workflows.sources import Sources

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

OUT = Path("out")
CLUBS = "node,group\n007,chess\n7,chess\nann,chess\nbo,golf\ncy,golf\ndee,golf\neve,\n"
X, Y, H = communities(60)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clubs.csv").write_text(CLUBS)
    table = pd.DataFrame(X).add_prefix("x").assign(id=[f"p{row}" for row in range(60)], kind=Y)
    table.to_csv("people.csv", index=False)


def embed(table=None, changes=(), force=False, views=(), id_column=None, **given):
    sources = Sources(id=id_column, views=pairs(views, "--view", "NAME=FILE"), **given)
    app.embed(OUT, sources, {}, keywords(["dim=8", "epochs=5", *changes]), table, force)
    return [pd.read_parquet(OUT / name).set_index("id") for name in EmbedResult.table_files]


def similar(capsys, row_id, k, run=OUT):
    capsys.readouterr()
    run_similar(run, row_id, k, as_json=True)
    return pd.DataFrame(json.loads(capsys.readouterr().out))


def test_a_membership_list_is_enough(capsys):
    nodes, hyperedges = embed(members=["clubs.csv"])
    assert "7 rows and 2 groups a vector of 8 numbers" in capsys.readouterr().out
    assert nodes.index.tolist() == ["007", "7", "ann", "bo", "cy", "dee", "eve"]
    assert hyperedges.pop("source").to_dict() == {"chess": "clubs", "golf": "clubs"}
    model = hl.load(OUT)
    assert_array_equal(nodes, model.embedding_)
    assert_array_equal(hyperedges, model.edge_embedding_)
    assert set(similar(capsys, "007", 2)["id"]) == {"7", "ann"}
    with pytest.warns(hl.Notice, match="only 5 other rows"):
        assert "eve" not in set(similar(capsys, "007", 10)["id"])
    with pytest.raises(hl.InputError, match="all zeros"):
        similar(capsys, "eve", 1)
    with pytest.raises(hl.InputError, match="no row with the id '07'"):
        similar(capsys, "07", 1)


@pytest.mark.parametrize("header", ["", "source,target\n", "from,to\n"])
def test_an_edge_list_is_enough(header):
    Path("links.csv").write_text(header + "a,b\nb,c\nd,e\n")
    nodes, hyperedges = embed(edges=["links.csv"])
    assert nodes.index.tolist() == hyperedges.index.tolist() == list("abcde")


@pytest.mark.parametrize("name", ["g.json", "g.hgr", "g.txt"])
def test_a_hypergraph_file_is_enough(name, capsys):
    hl.io.write(hl.Hypergraph.from_edges([["1", "2", "3"], ["4", "5", "6"]]), name)
    nodes, hyperedges = embed(hypergraphs=[name])
    assert (nodes.index.tolist(), len(hyperedges)) == (list("123456"), 2)
    assert set(similar(capsys, "4", 2)["id"]) == {"5", "6"}
    if name == "g.json":
        assert embed(Path(name), force=True)[0].equals(nodes)


def test_several_lists_give_all_their_nodes():
    Path("links.csv").write_text("source,target\nann,zoe\n")
    nodes, hyperedges = embed(members=["clubs.csv"], edges=["links.csv"])
    assert nodes.index[-1] == "zoe"
    assert hyperedges["source"].value_counts().to_dict() == {"links": 8, "clubs": 2}


def test_a_table_gives_what_python_gives(capsys):
    nodes, hyperedges = embed(Path("people.csv"), ignore=["kind"])
    assert_allclose(nodes, Embedder(dim=8, epochs=5).fit_transform(X), atol=1e-3)
    assert hyperedges["source"].to_dict() == dict.fromkeys(nodes.index, "features")
    cosines = pd.Series(cosine_similarity(nodes)[3], nodes.index).drop("p3").nlargest(4)
    found = similar(capsys, "p3", 4)
    assert found["id"].tolist() == cosines.index.tolist()
    assert_allclose(found["similarity"], cosines, atol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "nothing to read"),
        ({"members": ["clubs.csv"], "group_by": ["kind"]}, "columns of TABLE"),
        ({"members": ["clubs.csv"], "views": ["a=a.npy"]}, "needs a TABLE"),
        ({"members": ["clubs.csv"], "changes": ["dims=3"]}, "Did you mean 'dim'"),
    ],
)
def test_bad_input_writes_nothing(given, message):
    with pytest.raises(hl.InputError, match=message):
        embed(**given)
    assert not OUT.exists()


def test_an_earlier_result_is_replaced_whole_or_not_at_all(monkeypatch):
    embed(members=["clubs.csv"])
    before = {path: path.read_bytes() for path in OUT.iterdir()}
    with pytest.raises(hl.InputError, match="--force"):
        embed(Path("people.csv"))

    def full_disk(*arguments):
        raise OSError("No space left")

    with monkeypatch.context() as patch, pytest.raises(hl.InputError, match="No space left"):
        patch.setattr(Embedder, "save", full_disk)
        embed(Path("people.csv"), force=True)
    assert {path: path.read_bytes() for path in OUT.iterdir()} == before
    assert len(embed(Path("people.csv"), force=True)[0]) == 60


@pytest.mark.parametrize("name", ["auto", "hgnn", "spreading"])
def test_similar_reads_a_classifier(name, capsys):
    MODELS[name]().fit(X, hide(Y, 2)).save("model")
    assert (Y[similar(capsys, "4", 5, Path("model"))["id"].astype(int)] == Y[4]).all()


def test_similar_needs_no_torch():
    embed(members=["clubs.csv"])
    code = (
        "import sys, pathlib; from hyperloom.cli.similar import run_similar;"
        "run_similar(pathlib.Path('out'), 'bo', 2, False); print('torch' in sys.modules)"
    )
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(words) == ["1.000", "1.000", "False", "cy", "dee", "id", "similarity"]
