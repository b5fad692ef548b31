import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.cli.convert import run_convert
from hyperloom.cli.inspect import describe, run_inspect


def test_convert_replaces_only_with_force_and_never_its_input(saved):
    source, target = saved("1 2\n1 2\n", "a.hgr"), saved("old", "b.txt")
    with pytest.raises(hl.InputError, match="--force"):
        run_convert(source, target, None, False)
    with pytest.raises(hl.InputError, match="one of the input"):
        run_convert(source, source, None, True)
    assert target.read_text() == "old"
    run_convert(source, target, None, True)
    assert target.read_text() == "1,2\n"


def test_convert_says_what_is_lost(saved, tmp_path):
    text = '{"incidences": [{"edge": 1, "node": "a", "direction": "head", "attrs": {"x": 1}}]}'
    with pytest.warns(hl.Notice, match="id types, membership attributes, directions"):
        run_convert(saved(text, "a.json"), tmp_path / "b.csv", None, False)
    assert (tmp_path / "b.csv").read_text() == "node,group\na,1\n"


@pytest.mark.parametrize(
    ("name", "text"), [("a.hgr", "2 4\n1 2\n2\n"), ("a.csv", "node,group\na,x\nb,x\nb,y\nc,\nd,\n")]
)
def test_inspect_a_hypergraph(saved, capsys, name, text):
    run_inspect(saved(text, name), None, True)
    facts = json.loads(capsys.readouterr().out)
    counts = ("n_nodes", "n_edges", "n_memberships", "n_isolated_nodes")
    assert [facts[key] for key in counts] == [4, 2, 3, 2]


def test_inspect_a_table_shows_every_column_and_its_fault(saved, capsys):
    path = saved("id;x;day;\x1b[1m\n1;0,5;01/02/2024;a\n2;;01/03/2024;b\n")
    columns = describe(path)["columns"]
    assert [column["kind"] for column in columns] == ["id", "number", "unreadable", "category"]
    assert columns[1] == {"name": "x", "kind": "number", "missing": 1, "distinct": 1}
    run_inspect(path, None, False)
    printed = capsys.readouterr().out
    assert "the day or the month" in printed
    assert "\x1b" not in printed


def test_a_json_file_is_hif_or_a_table(saved):
    assert describe(saved('{"id": 1}\n', "a.json"))["kind"] == "table"
    assert describe(saved('{"incidences": []}', "a.json"))["format"] == "HIF"


def test_inspect_a_model(tmp_path):
    hypergraph = hl.Hypergraph.from_edges([[0, 1], [2, 3]])
    model = hl.SpreadingClassifier().fit(None, ["a", None, "b", None], hypergraph)
    model.save(tmp_path / "model.safetensors")
    facts = describe(tmp_path)
    assert [facts[key] for key in ("model", "classes", "n_nodes")] == ["spreading", ["a", "b"], 4]


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_inspect_a_matrix(tmp_path, name):
    values = np.array([[0, 1.5, np.nan], [0, 0, 2]], np.float32, order="F")
    np.save(tmp_path / "a.npy", values)
    sp.save_npz(tmp_path / "a.npz", sp.csr_array(values))
    facts = describe(tmp_path / name)
    counts = [facts[f"n_{key}"] for key in ("rows", "columns", "nonzero", "not_finite")]
    assert (counts, facts["type"], facts["sparse"]) == ([2, 3, 3, 1], "float32", name == "a.npz")


@pytest.mark.parametrize("values", [np.zeros((2, 2, 2)), np.array(["a"]), np.array([{}]), 1.0])
def test_inspect_refuses_arrays_that_are_no_matrices(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(hl.InputError, match="cannot be read as a matrix"):
        describe(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "text", "target", "cure"),
    [
        ("a.csv", "who,shop,price\nc,x,3\n", "b.hgr", "Call them node and group"),
        ("a.jsonl", '{"node": "a", "group": [1, 2]}', "b.hgr", "one plain value"),
        ("a.txt", "a b", "a.txt/b.hgr", "a folder is needed"),
    ],
)
def test_convert_names_no_option_of_fit(saved, tmp_path, name, text, target, cure):
    with pytest.raises(hl.InputError, match=cure) as error:
        run_convert(saved(text, name), tmp_path / target, None, False)
    assert " --" not in str(error.value)


def test_embed_reads_memberships_from_a_pipe(tmp_path):
    command = [sys.executable, "-m", "hyperloom", "embed", "--members", "/dev/stdin"]
    pairs = "node,group\na,x\nb,x\nb,y\nc,y\n"
    subprocess.run([*command, "--out", tmp_path], input=pairs, text=True, check=True)
    assert pd.read_parquet(tmp_path / "embeddings.parquet")["id"].tolist() == ["a", "b", "c"]


def test_fit_and_predict_without_a_header(saved, tmp_path):
    table = saved("".join(f"{n % 2 + n / 100},{'ab'[n % 2]}\n" for n in range(20)))
    run, answers = str(tmp_path / "run"), str(tmp_path / "answers.csv")
    fit = ["fit", str(table), "--label", "column2", "--model", "spreading", "--out", run]
    assert "--no-header" in CliRunner().invoke(app, fit).output
    for command in (fit, ["predict", run, str(table), "--out", answers]):
        assert CliRunner().invoke(app, [*command, "--no-header"]).exit_code == 0
    assert pd.read_csv(answers)["prediction"].tolist() == ["a", "b"] * 10
