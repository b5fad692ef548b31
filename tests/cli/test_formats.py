"""Hypergraph files, and tables as people save them, through the commands."""

import json
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FIT = "--label segment --model hgnn --set epochs=30 --force"


def probabilities(path):
    return pd.read_csv(path).filter(like="p_").to_numpy()


def write_hif(path, table, purchases, **more):
    rows = pd.read_csv(table, dtype={"id": str}).drop(columns="age").to_dict("records")
    nodes = [
        {"node": row.pop("id"), "attrs": {k: v for k, v in row.items() if pd.notna(v)}}
        for row in rows
    ]
    pairs = pd.read_csv(purchases, dtype=str).itertuples(index=False)
    incidences = [{"node": node, "edge": edge, **more} for node, edge in pairs]
    kind = "directed" if more else "undirected"
    Path(path).write_text(
        json.dumps({"network-type": kind, "nodes": nodes, "incidences": incidences})
    )


@pytest.mark.parametrize("ending", ["json", "txt"])
def test_a_hypergraph_file_gives_what_its_memberships_give(run, shop, ending):
    run(f"fit customers.csv --members purchases.csv --out plain {FIT}")
    run(f"convert purchases.csv purchases.{ending}")
    run(f"fit customers.csv --hypergraph purchases.{ending} --out other {FIT}")
    assert probabilities("other/predictions.csv") == pytest.approx(
        probabilities("plain/predictions.csv"), abs=1e-4
    )
    assert json.loads(run(f"inspect purchases.{ending} --json").stdout)["n_edges"] == 30
    assert (
        "Pass --hypergraph FILE"
        in run("predict other new-customers.csv --out answers.csv", 2).stderr
    )


def test_a_hif_file_is_table_and_structure_and_needs_no_connection(run, shop, monkeypatch):
    monkeypatch.setattr(
        socket.socket, "connect", lambda *arguments: pytest.fail("it tried to connect")
    )
    write_hif("shop.json", "customers.csv", "purchases.csv", direction="head")
    write_hif("new.json", "new-customers.csv", "new-purchases.csv")
    assert "direction" in run(f"fit shop.json --out run {FIT}").output
    run("predict run new.json --out answers.csv")
    assert (pd.read_csv("answers.csv")["prediction"] == shop[150:].to_numpy()).mean() > 0.9
    run("embed shop.json --ignore segment --out vectors")
    nearest = json.loads(run("similar vectors 000 -k 3 --json").stdout)
    assert [shop[row["id"]] for row in nearest] == [shop["000"]] * 3


def test_hyperedges_without_ids_are_not_matched_by_accident(run, shop):
    run("convert purchases.csv purchases.txt")
    run(f"fit customers.csv --hypergraph purchases.txt --out run {FIT}")
    Path("new.txt").write_text("150 153\n151 154\n")
    assert (
        "only by position"
        in run("predict run new-customers.csv --hypergraph new.txt --out a.csv", 2).stderr
    )


def test_one_new_row_is_read_by_the_conventions_of_the_fitted_table(run):
    days = pd.date_range("2024-01-01", periods=60, freq="5D")
    table = pd.DataFrame({"price": np.arange(60) / 8, "day": days, "segment": ["a", "b", "b"] * 20})
    table.to_csv("table.csv", sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
    run(f"fit table.csv --out run {FIT}")
    Path("typed.csv").write_text("price;day\n1,125;01/09/2024\n")
    Path("clean.csv").write_text("price,day\n1.1250,2024-09-01\n")
    for name in ("typed", "clean"):
        run(f"predict run {name}.csv --out {name}-answers.csv")
    assert Path("typed-answers.csv").read_text() == Path("clean-answers.csv").read_text()


def test_a_fit_too_large_for_memory_is_refused_with_its_cure(run, shop):
    message = run(f"fit customers.csv --out run {FIT} --set hidden=2000000000", 2).stderr
    assert "GB of memory" in message
    assert "--set hidden=64" in message


def test_fit_and_embed_leave_each_others_results_alone(run, shop):
    run(f"fit customers.csv --out run {FIT}")
    run("embed --members purchases.csv --out vectors")
    assert "that fit wrote" in run("embed --members purchases.csv --out run --force", 2).stderr
    assert "that embed wrote" in run(f"fit customers.csv --out vectors {FIT}", 2).stderr
    assert "no answers" in run("predict vectors new-customers.csv --out answers.csv", 2).stderr
