import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import hyperloom as hl

RANK = "rank --members purchases.csv --candidates teams.csv --out run --set n_examples=100"


def read(path):
    return pd.read_csv(path, dtype={"id": str})


@pytest.mark.parametrize("table", ["customers.csv --ignore segment --ignore club", ""])
def test_cluster_and_then_predict(run, shop, table):
    said = run(f"cluster {table} --members purchases.csv --clusters 3 --out run").stdout
    found, metrics = read("run/clusters.csv"), json.loads(Path("run/metrics.json").read_text())
    assert found.columns.tolist() == ["id", "cluster"]
    assert (
        found["id"].tolist()
        == read("customers.csv" if table else "purchases.csv")["id"].unique().tolist()
    )
    assert [one["size"] for one in metrics["clusters"]] == found["cluster"].value_counts().tolist()
    for shown in (said, Path("run/report.html").read_text("utf-8")):
        assert "Made 3 clusters" in shown
        assert metrics["clusters"][0]["name"] in shown

    run(f"predict run {table and 'new-customers.csv'} --members new-purchases.csv --out new.csv")
    both = pd.concat([found, read("new.csv")])
    assert len(both) > len(found)
    assert adjusted_rand_score(shop[both["id"]], both["cluster"]) > 0.7


def test_cluster_chooses_the_number_and_escapes_names(run):
    pairs = [(f"<u>{row}", f"<i>{row % 3}") for row in range(30)]
    pd.DataFrame(pairs, columns=["id", "club"]).to_csv("clubs.csv", index=False)
    assert "Found 3 clusters" in run("cluster --members clubs.csv --out run").stdout
    page = Path("run/report.html").read_text("utf-8")
    assert "&lt;i&gt;0" in page and "<i>" not in page and "<u>" not in page
    refused = run("cluster --members clubs.csv --clusters 31 --out other", 2)
    assert "30 rows cannot form 31 clusters" in refused.stderr
    assert not Path("other").exists()


@pytest.mark.parametrize("table", ["customers.csv --ignore segment", ""])
def test_rank_scores_each_proposed_group(run, shop, table):
    ids = read("purchases.csv")["id"].unique()
    teams = {"<i>mixed": list(ids[:6]), "alike": list(ids[shop[ids] == "family"][:6])}
    pairs = [(node, name) for name, nodes in teams.items() for node in nodes]
    pd.DataFrame(pairs, columns=["id", "team"]).to_csv("teams.csv", index=False)
    said = run(f"{RANK} {table}").stdout
    found = pd.read_csv("run/candidates.csv")
    assert found.columns.tolist() == ["group", "score"]
    assert found["group"].tolist() == list(teams)
    assert found["score"].tolist() == pytest.approx(hl.load("run").predict_proba(teams), abs=1e-4)
    auc = json.loads(Path("run/metrics.json").read_text())["test"]["auc"]["sized"]
    page = Path("run/report.html").read_text("utf-8")
    assert f"{auc:.3f}" in said and f"{auc:.3f}" in page
    assert "&lt;i&gt;mixed" in page and "<i>" not in page


def test_rank_refuses_what_it_cannot_score(run, shop):
    Path("teams.csv").write_text("id,team\n001,a\nzoe,a\n")
    assert "'zoe'" in run(RANK, 2).stderr
    assert "--members" in run("rank customers.csv --candidates teams.csv --out run", 2).stderr
    assert not Path("run").exists()


def test_rank_never_replaces_its_own_candidates(run, shop):
    Path("run").mkdir()
    Path("run/candidates.csv").write_text(text := "id,team\n001,a\n002,a\n")
    run(RANK.replace("teams.csv", "run/candidates.csv") + " --force", 2)
    assert Path("run/candidates.csv").read_text() == text
