import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from text.tickets import MARKERS, tickets
from typer.testing import CliRunner

from hyperloom.cli.app import app
from hyperloom.estimators import HyperGATClassifier

FIT = "fit tickets.csv --text body --label team"


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tickets")
    texts, labels = tickets(80)
    table = pd.DataFrame({"id": [f"{row:03}" for row in range(80)], "body": texts, "team": labels})
    table["age"], table["part"] = 3, np.repeat(["train", "test"], [60, 20])
    table.loc[:5, "team"] = None
    table.loc[0, "body"] = None
    table.to_csv(folder / "tickets.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield run(f"{FIT} --model hypergat --split part --set epochs=15 --out run")


def test_fit_answers_for_every_row_and_says_how_it_read_them(fitted):
    answers = pd.read_csv("run/predictions.csv", dtype={"id": str})
    assert answers["id"][7] == "007"
    assert answers["prediction"].tolist()[1:] == tickets(80)[1][1:]
    assert pd.read_parquet("run/embeddings.parquet").shape == (80, 65)
    metrics = pd.read_json("run/metrics.json", typ="series")
    assert (metrics["model"], metrics["test"]["accuracy"]) == ("hypergat", 1)
    assert metrics["baseline"]["name"].startswith("TF-IDF")
    assert metrics["baseline"]["accuracy"] == 1
    assert re.search(r"left out +.?age", fitted.stdout)
    assert "22 terms" in fitted.stdout
    assert "1 text without a known word" in fitted.stderr


def test_predict_finds_the_column_or_is_told_it(fitted):
    run("predict run tickets.csv --out same.csv")
    pd.testing.assert_frame_equal(pd.read_csv("same.csv"), pd.read_csv("run/predictions.csv"))
    pd.DataFrame({"message": ["It crashed!", "Two invoices"]}).to_csv("new.csv")
    assert "--text" in run("predict run new.csv --out out.csv", 2).stderr
    run("predict run new.csv --text message --out out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["tech", "billing"]


def test_explain_a_row_and_a_new_text(fitted):
    why = json.loads(run("explain run 007 --json").stdout)
    assert (why["id"], why["prediction"]) == ("007", "tech")
    assert why["confidence"] == pytest.approx(pd.read_csv("run/predictions.csv")["confidence"][7])
    assert why["words"][0]["word"] == MARKERS["tech"]
    printed = run("explain run --text 'Nice garden. Two Invoices came.'").stdout
    assert printed.startswith("The text: billing")
    assert printed.split("Sentences\n")[1].splitlines()[0].endswith("Two Invoices came.")
    assert json.loads(run("explain run --text '' --json").stdout)["words"] == []


def test_a_model_from_python_works_too(fitted):
    HyperGATClassifier(epochs=10).fit(*tickets(), validation=[]).save("own.safetensors")
    assert json.loads(run("explain own.safetensors 1 --json").stdout)["prediction"] == "tech"
    assert "--text COL" in run("predict own.safetensors tickets.csv --out x.csv", 2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit tickets.csv --label team --model hypergat --out x", "--text COL"),
        (f"{FIT} --model hgnn --out x", "does not read texts"),
        (f"{FIT} --model hypergat --group-by age --out x", "takes no --members"),
        ("fit tickets.csv --label team --text team --out x", "both name 'team'"),
        ("fit tickets.csv --label team --text bodi --out x", "Did you mean 'body'"),
        ("explain run", "either the ID"),
        ("explain run 7", "no row with the id '7'"),
    ],
)
def test_mistakes_get_a_message(fitted, line, message):
    assert message in run(line, 2).stderr


def test_other_models_say_that_they_do_not_read_texts(fitted):
    run("fit tickets.csv --label team --group-by part --model spreading --out nodes")
    assert "does not read texts" in run("explain nodes --text hello", 2).stderr
    assert "Drop --text" in run("predict nodes tickets.csv --text body --out x.csv", 2).stderr


def test_the_default_for_texts_is_the_blend(fitted):
    summary = run(f"{FIT} --split part --out blend").stdout
    assert "Fitted auto-text" in summary
    run("predict blend tickets.csv --out blended.csv")
    assert pd.read_csv("blended.csv")["prediction"].tolist()[1:] == tickets(80)[1][1:]
    assert json.loads(run("explain blend 007 --json").stdout)["words"][0]["word"] in str(MARKERS)
