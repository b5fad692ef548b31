import json

import numpy as np
import pandas as pd
import pytest

import hyperloom as hl


@pytest.fixture
def tickets(tmp_path):
    """Write tickets whose team shows in their words and in their tags, and 20 new ones."""
    rng = np.random.default_rng(0)
    teams = rng.choice(["invoice", "printer"], 140)
    fillers = ["the", "our", "is", "again", "since", "monday", "wrong", "please", "help"]
    table = pd.DataFrame({"id": [f"t{n}" for n in range(140)], "team": teams})
    table["Note"] = [" ".join(rng.permutation([team, *rng.choice(fillers, 8)])) for team in teams]
    extras = (rng.choice(["new", "vip"], rng.integers(3), replace=False) for _ in teams)
    table["tags"] = [
        "; ".join(rng.permutation([team[:3], *more]))
        for team, more in zip(teams, extras, strict=True)
    ]
    table["desk"] = rng.integers(15, size=140)
    table[:120].to_csv(tmp_path / "tickets.csv", index=False)
    table[120:].to_csv(tmp_path / "new.csv", index=False)
    return table


FIT = "fit tickets.csv --label team --model hgnn --out run"


def right_answers(tickets):
    return (pd.read_csv("answers.csv")["prediction"] == tickets["team"][120:].to_numpy()).mean()


def test_kinds_are_shown_and_new_rows_bring_them(run, tickets):
    lines = [line.split() for line in run(FIT).stdout.splitlines()]
    for shown in ("text 'Note'", "lists 'tags'", "numbers 'desk'", "also as categories 'desk'"):
        assert shown.split() in lines
    run("predict run new.csv --out answers.csv")
    assert right_answers(tickets) == 1
    assert f"Note has {tickets['team'][0]}" in run("explain run t0").stdout
    columns = json.loads(run("inspect tickets.csv --json").stdout)["columns"]
    assert [column["kind"] for column in columns[2:]] == ["text", "list", "number"]


def test_a_stray_cell_names_the_option_that_settles_it(run, tickets):
    tickets[:120].astype({"desk": str}).replace({"desk": {"3": "lobby"}}).to_csv("tickets.csv")
    assert "--column desk=category" in run(FIT, status=2).stderr
    run(f"{FIT} --column DESK=Category")
    assert ("desk", "category") in [f[1:3] for f in hl.load("run").model_.context.views.families()]
    run("predict run new.csv --out answers.csv")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--column dsk=category", "Did you mean 'desk'"),
        ("--column team=category", "--task"),
        ("--column desk=colour", "The kinds are"),
        ("--encoder Note=/no/such/folder", "no folder"),
    ],
)
def test_a_wrong_option_is_refused(run, tickets, option, message):
    assert message in run(f"{FIT} {option}", status=2).stderr


def test_text_goes_with_structure(run, tickets):
    run(f"{FIT} --text note --group-by desk")
    model = hl.load("run")
    assert model.feature_names_in_.tolist() == ["Note"]
    assert "desk" in model.group_weights_
    tickets[120:].rename(columns={"Note": "body"}).to_csv("new.csv")
    run("predict run new.csv --text body --out answers.csv")
    assert right_answers(tickets) > 0.8


def test_ids_beyond_the_table_become_unlabelled_nodes(run, shop):
    pd.concat(pd.read_csv(f"{n}purchases.csv", dtype=str) for n in ("", "new-")).to_csv(
        "log.csv", index=False
    )
    np.save("photo.npy", np.random.default_rng(0).random((150, 2)))
    line = "fit customers.csv --label segment --model hgnn --members log.csv --out run"
    assert "--extra-nodes" in run(line, status=2).stderr
    assert "30 unlabelled nodes" in run(f"{line} --extra-nodes --view photo=photo.npy").stdout
    answers = pd.read_csv("run/predictions.csv", dtype=str).set_index("id")["prediction"]
    assert answers.index.tolist() == shop.index.tolist()
    assert (answers == shop)[150:].mean() > 0.7


def test_extra_nodes_in_python_are_nobodys_neighbours():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 40))).assign(id=range(100), y=["a", "b"] * 50)
    pairs = [(node, node % 10) for node in range(300)]
    options = {"model": "spreading", "structure_views": "X", "extra_nodes": True, "quiet": True}
    result = hl.fit(table, "y", members=pairs, **options)
    assert result.predictions["prediction"].tolist() == ["a", "b"] * 150
    assert result.model.hypergraph_.group("X").incidence()[100:, :100].nnz < 20
    with pytest.raises(hl.InputError, match="No id of"):
        hl.fit(table, "y", members=[(f"c{node}", group) for node, group in pairs], **options)
