import json
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from recommender.shoppers import PAIRS, TABLE, aisles

import hyperloom as hl


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def metrics():
    return json.loads(Path("run/metrics.json").read_text())


@pytest.fixture(autouse=True)
def _files(run):
    PAIRS.to_csv("bought.csv", index=False)
    table = TABLE.assign(town=["Oslo", "Rome", "Lima"] * 80).rename_axis("customer")
    table.to_csv("customers.csv")
    table[:4].to_csv("new.csv")
    Path("baskets.csv").write_text("item,basket\np1,b1\np5,b1\np2,b2\np6,b2\nsoap,b3\n")


def test_from_memberships_to_lists_reasons_and_baskets(run):
    printed = run("recommend --members bought.csv --out run -k 3").stdout
    found = read("run/recommendations.csv")
    assert_frame_equal(found, hl.load("run").recommend(k=3), check_dtype=False)
    assert (aisles(found) == found["id"].astype(int) % 4).mean() > 0.95
    for text in (printed, Path("run/report.html").read_text()):
        assert "Better than recommending the most popular groups" in text
        assert all(
            f"{metrics()[part]['recall']:.1%}" in text for part in ("validation", "baseline")
        )

    first = json.loads(run("explain run 000 --json").stdout)["recommendations"][0]
    assert first["group"] == found["group"][0]
    assert sum(one["weight"] for one in first["because"]) == pytest.approx(first["score"], abs=1e-5)
    assert f"{first['because'][0]['group']} (+" in run("explain run 000").stdout

    done = run("predict run --members baskets.csv:basket,item --out more.csv -k 2")
    assert "for 3 rows" in done.stdout
    assert "such as 'soap'" in done.stderr
    assert read("more.csv")["id"].tolist() == ["b1", "b1", "b2", "b2", "b3", "b3"]
    assert aisles(read("more.csv"))[:4].tolist() == [1, 1, 2, 2]
    assert "Pass --members" in run("predict run new.csv --out no.csv", 2).stderr
    assert "need --members" in run("predict run new.csv --no-structure --out no.csv", 2).stderr


def test_a_table_serves_the_nodes_without_memberships(run):
    PAIRS[PAIRS["customer"] > "003"].to_csv("bought.csv", index=False)
    run("recommend customers.csv --id customer --members bought.csv --out run -k 2")
    assert aisles(read("run/recommendations.csv"))[:8].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert "similar features" in run("explain run 000").stdout

    run("predict run new.csv --out new-lists.csv -k 2")
    assert_frame_equal(read("new-lists.csv"), read("run/recommendations.csv")[:8])
    run("predict run --members baskets.csv:basket,item --out more.csv -k 1")
    assert read("more.csv")["id"].tolist() == ["b1", "b2", "b3"]


def test_columns_that_group_the_rows_are_never_recommended(run):
    views = "--view more=customers.csv --group-by town"
    run(f"recommend customers.csv --id customer {views} --members bought.csv --out run -k 500")
    assert set(read("run/recommendations.csv")["group"]) == set(PAIRS["product"])
    run("predict run new.csv --view more=new.csv --out new-lists.csv -k 1")
    assert read("new-lists.csv")["id"].tolist() == ["000", "001", "002", "003"]


@pytest.mark.parametrize("unit", [1, pd.Timedelta(days=1)])
def test_member_time_holds_out_the_latest(run, unit):
    # Everyone's last purchase is a product that nobody had before.
    last = pd.DataFrame({"customer": TABLE.index, "product": "novelty", "when": 2})
    log = pd.concat([last, PAIRS.assign(when=1)]).groupby("customer").head(10)
    start = 0 if unit == 1 else pd.Timestamp("2024-01-01")
    log.assign(when=start + log["when"] * unit).to_csv("log.csv", index=False)
    run("recommend --members log.csv --member-time when --out run")
    assert metrics()["held_out"] == "latest"
    assert metrics()["validation"] == {"nodes": 240, "memberships": 240, "recall": 0, "ndcg": 0}
    run("predict run --members log.csv --out again.csv")
    assert_frame_equal(read("again.csv"), read("run/recommendations.csv"))


def test_tiny_input_and_markup_in_ids(run):
    Path("few.csv").write_text("node,group\n<i>a,<u>x\nb,<u>x\n")
    done = run("recommend --members few.csv --out run --set eigenvectors=1")
    assert "already in every group" in done.stderr
    assert "There is no score" in done.stdout
    assert read("run/recommendations.csv").empty
    assert "already in every group" in run("explain run b").stdout
    page = Path("run/report.html").read_text()
    assert "&lt;u&gt;x" in page
    assert "<u>" not in page


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("customers.csv", "no groups to recommend"),
        ("--members bought.csv --member-time when", "no column 'when'"),
        ("--members bought.csv --member-time product", "dates or numbers"),
        ("customers.csv --member-time when", "exactly one"),
        ("--members bought.csv --set bost=1", "Did you mean 'boost'?"),
    ],
)
def test_bad_input_is_named(run, line, words):
    assert words in run(f"recommend {line} --out run", 2).stderr
    assert not Path("run").exists()
