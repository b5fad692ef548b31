"""``explain --table``, ``predict --separate`` and ``similar``, against the same in Python."""

import json

import pandas as pd
import pytest

import hyperloom as hl

FIT = "fit customers.csv --label segment --model hgnn --set epochs=20 --out run"
OWN = "--members purchases.csv --edges friends.csv --group-by club"
NEW = "--members new-purchases.csv --edges new-friends.csv"


def read(name):
    return pd.read_csv(name, dtype={"id": str, "source": str, "target": str})


@pytest.mark.filterwarnings("ignore::hyperloom.Notice")
def test_a_new_row_gets_one_answer_from_predict_explain_and_a_dict(run, shop):
    run(f"{FIT} {OWN}")
    run(f"predict run new-customers.csv {NEW} --out new.csv")
    answer = read("new.csv").set_index("id").loc["164"]
    why = json.loads(run(f"explain run 164 --table new-customers.csv {NEW} --json").stdout)
    assert (why["id"], why["prediction"], why["label"]) == ("164", answer["prediction"], None)
    assert why["confidence"] == pytest.approx(answer["confidence"], abs=1e-6)

    row = read("new-customers.csv").to_dict("records")[14]
    groups = {
        "purchases": read("new-purchases.csv").query("id == '164'")["product"].tolist(),
        "friends": read("new-friends.csv").query("source == '164'")["target"].tolist(),
    }
    names = {edge["name"] for edge in why["hyperedges"]}
    assert names >= {f"club: {row['club']}", *(f"purchases: {p}" for p in groups["purchases"])}
    found = hl.load("run", rows=False).predict_proba(row, groups)
    assert found.max() == pytest.approx(answer["confidence"], abs=1e-6)

    assert "Groups" not in run("explain run 164 --table new-customers.csv --no-structure").stdout
    assert "no id '007'" in run(f"explain run 007 --table new-customers.csv {NEW}", 2).stderr
    assert "--table FILE" in run(f"explain run 164 {NEW}", 2).stderr


def test_a_separate_copy_with_other_names_gets_the_fitted_answers(run, shop):
    run(f"{FIT} {OWN}")
    read("purchases.csv").assign(product=lambda p: "x" + p["product"]).to_csv("b.csv", index=False)
    line = "predict run customers.csv --members b.csv --edges friends.csv"
    assert "pass --separate" not in run(f"{line} --separate --out other.csv").stderr
    pd.testing.assert_frame_equal(read("other.csv"), read("run/predictions.csv"), atol=1e-4)
    lacking = run("predict run customers.csv --members b.csv --separate --out less.csv", 2)
    assert "Pass --edges FILE for 'friends'" in lacking.stderr


def test_recommendations_for_a_new_basket_are_explained(run, shop):
    run("recommend --members purchases.csv --out run")
    run("predict run --members new-purchases.csv --out new.csv")
    why = json.loads(run("explain run 164 --members new-purchases.csv --json").stdout)
    expected = read("new.csv").query("id == '164'")["group"].tolist()
    assert [one["group"] for one in why["recommendations"]] == expected
    refused = run("predict run --members new-purchases.csv --separate --out other.csv", 2)
    assert "fit it on the other hypergraph" in refused.stderr


@pytest.mark.parametrize(
    "command",
    [FIT, "recommend --out run", "cluster --out run", "rank --candidates purchases.csv --out run"],
)
def test_similar_reads_every_kind_of_folder(run, shop, command):
    run(f"{command} --members purchases.csv")
    found = pd.DataFrame(json.loads(run("similar run 007 -k 4 --json").stdout))
    expected = hl.load("run").similar("007", 4)
    assert found["id"].tolist() == expected["id"].tolist()
    assert (shop[found["id"]] == shop["007"]).all()
