import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl

FIT = "fit customers.csv --label segment --out run --model hgnn"
PREDICT = "predict run new-customers.csv --out answers.csv"


def read(path):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)


def accuracy(path, segments):
    answers = read(path)
    return (answers["prediction"].to_numpy() == segments[answers["id"]].to_numpy()).mean()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def edit(path, change):
    change(read(path)).to_csv(path, index=False)


def test_rows_that_only_neighbours_reach_are_counted(run, shop):
    edit("purchases.csv", lambda pairs: pairs[pairs["id"] < "140"])
    missing = 150 - read("purchases.csv")["id"].nunique()
    summary = run(f"{FIT} --members purchases.csv --set structure_views=X").stdout
    for text in (summary, Path("run/report.html").read_text("utf-8")):
        assert f"{missing} rows in none of your groups" in text


def test_the_baseline_without_features_is_never_below_chance(run):
    Path("rows.csv").write_text(
        "id,y\n" + "".join(f"{i},c{i % 6}\n" for i in range(24)) + "24,c0\n"
    )
    Path("pairs.csv").write_text("id,group\n" + "".join(f"{i},g{i % 5}\n" for i in range(25)))
    run("fit rows.csv --label y --members pairs.csv --set epochs=2 --out run")
    assert json.loads(Path("run/metrics.json").read_text())["baseline"]["accuracy"] == 5 / 25


def test_the_main_job(run, shop):
    summary = run(f"{FIT} --members purchases.csv --ignore club").stdout
    for words in (
        "'age', 'spend', 'visits'",
        "categories  'city'",
        "1 gap filled",
        "logistic regression",
    ):
        assert words in summary
    answers = read("run/predictions.csv")
    assert list(answers) == ["id", "prediction", "confidence", "p_budget", "p_family", "p_luxury"]
    assert (
        answers["id"].tolist()
        == pd.read_parquet("run/embeddings.parquet")["id"].tolist()
        == list(shop.index[:150])
    )
    assert_allclose(answers.filter(like="p_").max(axis=1), answers["confidence"])
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert (metrics["model"], metrics["test"]) == ("hgnn", None)
    assert min(metrics["validation"]["accuracy"], metrics["baseline"]["accuracy"]) > 0.9

    run(f"{PREDICT} --members new-purchases.csv")
    assert min(accuracy("run/predictions.csv", shop), accuracy("answers.csv", shop)) > 0.95


@pytest.mark.parametrize(
    ("options", "new_options"),
    [
        ("", ""),
        ("--edges friends.csv", "--edges new-friends.csv"),
        ("--edges friends.csv --model gcn", "--edges new-friends.csv"),
        ("--group-by club", ""),
        ("--members purchases.csv --model chebyshev --set order=1", "--members new-purchases.csv"),
        ("--members purchases.csv --model spreading", "--members new-purchases.csv"),
        ("--members purchases.csv", "--no-structure"),
        (
            "--members purchases.csv --edges friends.csv --group-by city",
            "--members new-purchases.csv --edges new-friends.csv --group-by city",
        ),
    ],
)
def test_every_kind_of_structure(run, shop, options, new_options):
    run(f"{FIT} {options}")
    run(f"{PREDICT} {new_options}")
    assert min(accuracy("run/predictions.csv", shop), accuracy("answers.csv", shop)) > 0.6


def test_the_default_is_auto_and_it_shows_its_members(run, shop):
    line = "fit customers.csv --label segment --out run --members purchases.csv --set epochs=20"
    summary, metrics = run(line).stdout, json.loads(Path("run/metrics.json").read_text())
    assert metrics["model"] == "auto"
    assert [name for name in metrics["members"] if name not in summary] == []
    assert metrics["baseline"]["accuracy"] > metrics["members"]["logistic regression"]["accuracy"]
    run(f"{PREDICT} --members new-purchases.csv")
    assert accuracy("answers.csv", shop) > 0.95


def test_ids_and_labels_alone_are_enough(run, shop):
    edit("customers.csv", lambda table: table[["id", "segment"]])
    assert "The groups helped" in run(f"{FIT} --members purchases.csv").stdout
    run(f"{PREDICT} --members new-purchases.csv")
    assert accuracy("answers.csv", shop) > 0.9


def test_views_are_joined_by_id_and_weighed(run, shop):
    rng = np.random.default_rng(0)
    photo = pd.get_dummies(shop) * 3 + rng.standard_normal((180, 3))
    # A copy of the label in a view must not become a feature.
    photo.assign(segment=shop).rename_axis("id").iloc[::-1].to_csv("photo.csv")
    np.save("noise.npy", rng.standard_normal((150, 20)))
    np.save("new-noise.npy", rng.standard_normal((30, 20)))
    summary = run(f"{FIT} --view photo=photo.csv --view noise=noise.npy").stdout
    weights = hl.load("run").view_weights_
    assert weights["photo"] > weights["table"] > weights["noise"]
    assert f"{weights['photo']:.0%} of the input" in summary
    assert "left out 'segment'" in summary
    assert "Pass --view noise=FILE" in run(f"{PREDICT} --view photo=photo.csv", 2).stderr
    run(f"{PREDICT} --view photo=photo.csv --view noise=new-noise.npy")
    assert accuracy("answers.csv", shop) > 0.9


def test_test_labels_serve_the_score_alone(run, shop):
    split = np.array(["train", "val", "test", "train", "test"] * 30)
    labels = shop[:150].to_numpy()
    edit("customers.csv", lambda table: table.assign(segment=labels, part=split))
    run(f"{FIT} --split part --members purchases.csv")
    first, score = (
        Path("run/predictions.csv").read_bytes(),
        json.loads(Path("run/metrics.json").read_text())["test"],
    )
    assert (
        score["accuracy"]
        == (read("run/predictions.csv")["prediction"] == labels)[split == "test"].mean()
    )

    edit(
        "customers.csv",
        lambda table: table.assign(segment=np.where(split == "test", "other", labels)),
    )
    run(f"{FIT} --split part --members purchases.csv --force")
    assert Path("run/predictions.csv").read_bytes() == first
    assert json.loads(Path("run/metrics.json").read_text())["test"]["accuracy"] == 0


def test_python_gives_what_the_command_line_gives(run, shop):
    run(f"{FIT} --ignore club --seed 3 --set hidden=8")
    table = pd.read_csv("customers.csv", index_col="id").drop(columns="club")
    model = hl.HGNNClassifier(hidden=8, random_state=3).fit(
        table.drop(columns="segment"), table["segment"]
    )
    assert_allclose(
        read("run/predictions.csv").filter(like="p_"), model.label_distributions_, atol=1e-5
    )
    model.save("model.safetensors")
    run("predict model.safetensors new-customers.csv --out answers.csv")
    assert_allclose(
        read("answers.csv").filter(like="p_"),
        model.predict_proba(read("new-customers.csv")),
        atol=1e-5,
    )


def test_another_process_answers_each_row_as_it_answers_all(run, shop):
    run(FIT)
    subprocess.run([sys.executable, "-m", "hyperloom", *PREDICT.split()], check=True)
    model, new = hl.load("run"), read("new-customers.csv")
    singly = np.vstack([model.predict_proba(new[row : row + 1]) for row in range(30)])
    assert_allclose(read("answers.csv").filter(like="p_"), singly, atol=1e-5)


@pytest.mark.parametrize(
    ("line", "addition", "words"),
    [
        (
            "fit customers.csv --label segmnt --out run",
            None,
            ["customers.csv", "'segmnt'", "'segment'?"],
        ),
        ("fit nobody.csv --label segment --out run", None, ["nobody.csv does not exist"]),
        (FIT, ("customers.csv", "007,1,1,1,Oslo,1,\n"), ["line 152", "'007'", "duplicate"]),
        (FIT, ("customers.csv", "900,1,1,1,Oslo,1,,9,9\n"), ["customers.csv, line 152"]),
        (
            f"{FIT} --members purchases.csv",
            ("purchases.csv", "7,p1\n"),
            ["purchases.csv, line", "'7'"],
        ),
        ("fit customers.csv --label spend --task class --out run", None, ["'spend' is continuous"]),
        (f"{FIT} --group-by segment", None, ["'segment'", "is the label"]),
        (f"{FIT} --members customers.csv:id,segment", None, ["by their label"]),
        (f"{FIT} --model hgn", None, ["Did you mean 'hgnn'?"]),
        (f"{FIT} --set hiden=3", None, ["Did you mean 'hidden'?"]),
        (f"{FIT} --set lr=fast", None, ["lr must be a number"]),
        (f"{FIT} --set k=500", None, ["k=500", "150 rows"]),
        (f"{FIT} --view photo", None, ["NAME=FILE"]),
        ("fit customers.csv --label segment --out friends.csv", None, ["friends.csv is a file"]),
        (PREDICT, None, ["run does not exist"]),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, shop, line, addition, words):
    if addition:
        with Path(addition[0]).open("a") as file:
            file.write(addition[1])
    before = contents()
    result = run(line, 2)
    assert [word for word in words if word not in result.stderr] == []
    assert (result.stdout, contents()) == ("", before)


def test_row_numbers_do_not_pass_for_a_forgotten_id_column(run, shop):
    for path in ("customers.csv", "purchases.csv"):
        edit(path, lambda table: table.astype({"id": int}).rename(columns={"id": "who"})[::-1])
    assert "Pass --id 'who'" in run(f"{FIT} --members purchases.csv", 2).stderr


def test_new_files_are_paired_with_the_fitted_ones_by_name_first(run, shop):
    read("customers.csv")[["id", "club"]].to_csv("clubs.csv", index=False)
    read("new-customers.csv")[["id", "club"]].to_csv("new-clubs.csv", index=False)
    Path("new-purchases.csv").rename("buys.csv")
    run(f"{FIT} --members purchases.csv --members clubs.csv")
    notes = run(f"{PREDICT} --members new-clubs.csv --members buys.csv").stderr
    assert "Took buys.csv for the fitted group 'purchases'" in notes
    assert accuracy("answers.csv", shop) > 0.95


def test_a_table_without_labels_is_refused(run, shop):
    edit("customers.csv", lambda table: table.assign(segment=""))
    assert "'segment' of customers.csv has no labels" in run(FIT, 2).stderr


def test_predict_asks_for_what_the_model_was_fitted_with(run, shop):
    run(f"{FIT} --members purchases.csv --set epochs=2")
    assert "Pass --members FILE for 'purchases', or --no-structure" in run(PREDICT, 2).stderr
    assert (
        "input files"
        in run("predict run new-customers.csv --out new-customers.csv --force", 2).stderr
    )
    edit("new-customers.csv", lambda table: table.drop(columns="age"))
    assert "no column 'age'" in run(f"{PREDICT} --no-structure", 2).stderr


def test_only_force_replaces_a_result_and_other_files_stay(run, shop):
    run(f"{FIT} --set epochs=2")
    Path("run/notes.txt").write_text("mine")
    before = contents()
    assert "--force" in run(FIT, 2).stderr
    assert contents() == before
    assert run(f"{FIT} --force --quiet").stderr == ""
    assert contents().keys() == before.keys()
    assert contents()[Path("run/predictions.csv")] != before[Path("run/predictions.csv")]


@pytest.mark.parametrize(
    "moment", ["hyperloom.training.adam.Adam.step", "hyperloom.HGNNClassifier.save"]
)
def test_ctrl_c_leaves_the_earlier_result(run, shop, monkeypatch, moment):
    run(f"{FIT} --set epochs=2")
    before = contents()
    monkeypatch.setattr(moment, lambda *arguments: os.kill(os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run(f"{FIT} --force", 130)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents() == before


def test_users_text_stays_text_in_the_terminal(run, shop):
    edit("customers.csv", lambda table: table.rename(columns={"club": "[red]\x1b[2J"}))
    Path("customers.csv").rename("\x1b[2Jcustomers.csv")
    summary = run("fit \x1b[2Jcustomers.csv --label segment --out run --model spreading").stdout
    assert "\x1b" not in summary
    assert r"[red]\x1b[2J" in summary


def test_the_demo_needs_no_connection(run, monkeypatch):
    monkeypatch.setattr(
        socket.socket, "connect", lambda *arguments: pytest.fail("it tried to connect")
    )
    printed = run("demo --out here").stdout
    for text in (printed, Path("here/report.html").read_text("utf-8")):
        assert "This data is generated" in text
        assert "The groups and similar rows helped" in text
    metrics = json.loads(Path("here/metrics.json").read_text())
    assert metrics["test"]["accuracy"] > max(0.92, metrics["baseline"]["accuracy"])
    assert len(read("here/new-answers.csv")) == 200


def test_help_imports_nothing_heavy():
    code = "import sys, hyperloom.cli; print({'torch', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
