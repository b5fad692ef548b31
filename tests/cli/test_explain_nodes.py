import json

import numpy as np
import pandas as pd


def test_explain_agrees_with_the_files_and_shows_only_trained_labels(run, shop):
    table = pd.read_csv("customers.csv", dtype={"id": str})
    table["segment"], table["part"] = shop[:150].to_numpy(), np.repeat(["train", "val", "test"], 50)
    table["city"] += "\x1b[2J"
    table.to_csv("split.csv", index=False)
    options = "--split part --members purchases.csv --edges friends.csv --group-by club"
    run(f"fit split.csv --label segment {options} --set epochs=10 --out run")

    why = json.loads(run("explain run 107 --json").stdout)
    answer = pd.read_csv("run/predictions.csv", dtype=str).set_index("id").loc["107"]
    assert (why["id"], why["prediction"], why["label"]) == ("107", answer["prediction"], None)
    assert why["confidence"] == float(answer["confidence"])
    assert all(m["id"] < "050" and m["label"] == shop[m["id"]] for m in why["members"])
    bought = pd.read_csv("purchases.csv", dtype=str).query("id == '107'")["product"]
    assert {edge["name"] for edge in why["hyperedges"]} >= {
        *(f"purchases: {product}" for product in bought),
        f"club: {table['club'][107]}",
        "friends: neighbours of 107",
        "nearest neighbours of 107",
    }

    printed = run("explain run 107").stdout
    assert printed.startswith(f"107: {why['prediction']}, with confidence {why['confidence']:.1%}")
    assert printed.split("Labelled rows in them\n")[1].split()[1] == why["members"][0]["id"]
    assert "city = Rome\\x1b[2J" in printed
    assert f"own label, {shop['007']}" in run("explain run 007").stdout
    assert "own label" not in run("explain run 057").stdout
    assert "no row with the id '7'" in run("explain run 7", 2).stderr
    assert "does not read texts" in run("explain run --text hello", 2).stderr


def test_vectors_have_no_answers_to_explain(run, shop):
    run("embed --members purchases.csv --set epochs=2 --out vectors")
    assert "no answers" in run("explain vectors 007", 2).stderr
