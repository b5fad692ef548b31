"""`hl.fit`, which must agree with the command on the same data."""

import json
import os
import stat
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from reference import communities
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.io.tables.frames import read_frame

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(90)
IDS = np.array([f"{row:03}" for row in range(90)])
TABLE = pd.DataFrame(
    {
        "id": IDS,
        "age": np.where(np.arange(90) == 5, np.nan, X[:, 0]),
        "price": [f"{value:.2f} €".replace(".", ",") for value in X[:, 1]],
        "member": X[:, 2] > 0,
        "since": pd.date_range("2020-01-13", periods=90),
        "city": pd.Categorical(np.resize(["Oslo", "Rome", None], 90)),
        "segment": pd.array(np.where(np.arange(90) % 2, Y, None), "Int64"),
    }
)
PAIRS = pd.DataFrame({"id": IDS[H.nonzero()[0]], "product": [f"p{j}" for j in H.nonzero()[1]]})
LINKS = sp.csr_array(np.triu(H @ H.T >= 2, 1).astype(float))
FRIENDS = pd.DataFrame(np.column_stack([IDS[end] for end in LINKS.nonzero()]), None, ["a", "b"])
PHOTOS = pd.DataFrame(X[:, 3:6], IDS).add_prefix("x")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(table=TABLE, **keywords):
    return hl.fit(table, label="segment", **{"model": "hgnn", "epochs": 3} | keywords)


def agree(first, second):
    assert_frame_equal(first.predictions, second.predictions, atol=1e-5)


def test_frames_give_what_the_command_gives_for_files():
    for name, frame in ("table", TABLE), ("members", PAIRS), ("edges", FRIENDS):
        frame.to_csv(f"{name}.csv", index=False)
    PHOTOS.to_csv("photos.csv", index_label="id")
    line = (
        "fit table.csv --label segment --members members.csv --edges edges.csv --group-by city "
        "--view photo=photos.csv --model hgnn --set epochs=3 --seed 4 --out command"
    )
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    before = TABLE.copy()
    result = fit(
        members=PAIRS, edges=FRIENDS, group_by="city", views={"photo": PHOTOS[::-1]}, seed=4
    )
    assert_frame_equal(TABLE, before)
    result.save("python")
    assert all(Path("python", path.name).exists() for path in Path("command").iterdir())
    assert_frame_equal(*(pd.read_csv(f"{run}/predictions.csv") for run in ("python", "command")))
    written = json.loads(Path("command/metrics.json").read_text())
    assert result.metrics | {"seconds": 0} == written | {"seconds": 0}
    assert isinstance(result.model, hl.HGNNClassifier)


def test_the_index_gives_the_ids_unless_it_counts_rows():
    expected = fit(members=PAIRS)
    agree(fit(TABLE.set_index("id").rename_axis(None), members=PAIRS), expected)
    named = TABLE.rename(columns={"id": "who"})
    pairs = PAIRS.rename(columns={"id": "who"})[["product", "who"]]
    agree(fit(named.set_index("who"), members=pairs), expected)
    agree(fit(named.set_index("who", drop=False), members=pairs), expected)
    agree(fit(TABLE.set_axis(range(90, 0, -1)), members=PAIRS), expected)
    assert fit(TABLE.drop(columns="id")[10:]).predictions["id"][0] == "10"
    assert fit(TABLE.drop(columns="id")[10:], id="").predictions["id"][0] == "0"


def test_a_shuffled_index_is_not_matched_to_another_columns_ids():
    numbers = np.random.default_rng(0).permutation(90)
    table = TABLE.drop(columns="id").assign(customer=numbers)[::-1]
    pairs = pd.DataFrame({"node": numbers[H.nonzero()[0]], "group": H.nonzero()[1]})
    with pytest.raises(hl.InputError, match="'customer' looks like its ids"):
        fit(table, members=pairs)
    assert fit(table, members=pairs, id="customer").predictions["id"][0] == str(numbers[-1])


def test_hypergraphs_and_arrays_stand_for_pairs():
    expected, order = fit(members=PAIRS), np.random.default_rng(0).permutation(90)
    for members in (
        PAIRS.to_numpy(),
        list(PAIRS.itertuples(index=False)),
        sp.csr_array(H),
        hl.Hypergraph(H[order], nodes=IDS[order]),
    ):
        agree(fit(members=members), expected)
    expected = fit(edges=FRIENDS)
    shuffled = hl.build.neighborhoods(LINKS[order][:, order]).replace(nodes=IDS[order])
    agree(fit(edges=LINKS), expected)
    agree(fit(hypergraph=shuffled), expected)
    several = fit(members={"bought": PAIRS, "seen": PAIRS[::2]}, views={"photo": X[:, 3:6]})
    assert {"bought", "seen"} <= set(several.model.group_weights_)


def test_new_rows_are_read_as_the_fitted_ones():
    result = fit(members=PAIRS)
    result.save("run")
    new, joins = TABLE[:9], PAIRS[PAIRS["id"].isin(IDS[:9])]
    new.to_csv("new.csv", index=False)
    joins.to_csv("joins.csv", index=False)
    line = "predict run new.csv --members joins.csv --out answers.parquet"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    found = result.predict(new, members=joins)
    assert_allclose(found["p_0"], pd.read_parquet("answers.parquet")["p_0"], atol=1e-6)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"table": X}, "a path or a DataFrame"),
        ({"table": TABLE[:0]}, "the table is empty"),
        ({"table": pd.concat([TABLE.drop(columns="id")] * 2)}, "row 90.*a duplicate of the id"),
        ({"members": PAIRS.assign(id="nobody")}, "members, row 0.*'nobody'"),
        ({"members": 3}, "members must be a path"),
        ({"members": hl.Hypergraph(H[:50])}, "50 nodes without ids"),
        ({"members": hl.Hypergraph(H, nodes=range(90))}, "no row for .* nodes of members"),
        ({"views": {"photo": X[:50]}}, "photo has 50 rows"),
        ({"views": {"photo": pd.DataFrame(X)}}, "no column 'id' to join it by"),
        ({"table": TABLE.assign(vector=list(X))}, "'vector'.*holds lists"),
        ({"views": [X]}, "views must be a dict"),
        ({"epoch": 3}, "Did you mean 'epochs'"),
    ],
)
def test_bad_input_is_named(keywords, words):
    with pytest.raises(hl.InputError, match=words):
        fit(**keywords)


def test_cells_of_any_type_are_read():
    frame = pd.DataFrame(
        {
            "lists": [["a", 1], "whole", None, {"y", "x"}],
            "mixed": [1, "a", None, 2.0],
            "long": [2**70, 1, 2, 3],
            "months": pd.period_range("2020-01", periods=4, freq="M"),
        }
    )
    assert [cells.to_pylist() for cells in read_frame(frame).columns] == [
        [["a", "1"], ["whole"], None, ["x", "y"]],
        ["1", "a", "", "2"],
        [str(2**70), "1", "2", "3"],
        ["2020-01", "2020-02", "2020-03", "2020-04"],
    ]


def test_saving_is_as_safe_as_the_command():
    Path("inputs").mkdir()
    TABLE.to_csv("inputs/predictions.csv", index=False)
    result = fit("inputs/predictions.csv", out="run")
    with pytest.raises(hl.InputError, match="one of the input files"):
        result.save("inputs", force=True)
    with pytest.raises(hl.InputError, match="force=True"):
        result.save("run")

    added = [Path("run/model.rows.safetensors"), Path("run/predictions.parquet")]
    for path in added:
        path.unlink()
    Path("run/model.safetensors").chmod(0o600)
    result.model.fit(X, Y)  # The result stays what it was.
    result.save("run", force=True)
    assert [stat.S_IMODE(path.stat().st_mode) for path in added] == [0o600, 0o600]
    assert hl.load("run").nodes_.tolist() == IDS.tolist()


def test_a_notebook_shows_the_report_in_a_frame():
    result = fit(out="run")
    start, page, end = result._repr_html_().rsplit('"', 2)
    assert start.startswith('<iframe sandbox="allow-scripts allow-downloads"')
    assert end == "></iframe>"
    assert unescape(page) == Path("run/report.html").read_text()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes")
def test_a_pipe_is_read():
    reading, writing = os.pipe()
    with open(writing, "w") as pipe:  # noqa: PTH123
        TABLE.to_csv(pipe, index=False)
    agree(fit(f"/dev/fd/{reading}"), fit())
    os.close(reading)


def test_the_result_shows_its_score_and_answers_a_dict():
    table = pd.DataFrame({"x": np.arange(40) / 7, "kind": np.repeat(["low", "high"], 20)})
    result = hl.fit(table, label="kind", model="spreading", quiet=True)
    accuracy = result.metrics["validation"]["accuracy"]
    assert repr(result).endswith(f"2 classes; validation accuracy {accuracy:.1%})")
    assert result.predict({"x": 5.5})["prediction"].tolist() == ["high"]
