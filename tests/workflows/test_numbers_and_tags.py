"""Numbers and tags, from the table to the report."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import communities
from sklearn.metrics import average_precision_score, f1_score, r2_score
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.report.presentations import presentation
from hyperloom.report.scatter import error_histogram, scatter

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(200)
PRICES = (1_000 + 300 * X[:, 0] + 100 * Y).round(2)
FLAGS = pd.DataFrame({"a": X[:, 0] > 0, "b": X[:, 1] > 0, "<c>": Y == 0, "any": True})
TAGS = [FLAGS.columns[row].tolist() for row in FLAGS.to_numpy()]
TEST = np.arange(200) >= 150
TABLE = pd.DataFrame(X[:, :4]).add_prefix("x")
TABLE = TABLE.assign(club=H.argmax(axis=1), split=np.where(TEST, "test", "train"))
QUICK = {"split": "split", "group_by": "club", "model": "hgnn", "epochs": 60}
FIT = "fit t.csv --label y --split split --group-by club --model hgnn --set epochs=60 --out run"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_numbers_through_every_command():
    written = [f"{price:.2f} €".replace(".", ",") for price in PRICES]
    TABLE.assign(y=written).to_csv("t.csv", index=False, sep=";")
    assert "R²" in run(f"{FIT} --metric mae")
    metrics, answers = json.loads(Path("run/metrics.json").read_text()), "run/predictions.csv"
    answers = pd.read_csv(answers)
    assert (metrics["task"], metrics["metric"]) == ("number", "mae")
    assert answers.columns[:4].tolist() == ["id", "prediction", "low", "high"]
    assert_allclose(metrics["test"]["r2"], r2_score(PRICES[TEST], answers["prediction"][TEST]))
    assert metrics["test"]["r2"] > 0.5

    run("predict run t.csv --out new.csv")
    new = pd.read_csv("new.csv")
    assert ((new["low"] < new["prediction"]) & (new["prediction"] < new["high"])).all()
    assert r2_score(PRICES, new["prediction"]) > 0.5
    assert_allclose(json.loads(run("explain run 3 --json"))["prediction"], answers["prediction"][3])
    assert "with a mean of" in run("explain run 3")
    assert json.loads(run("inspect run --json"))["task"] == "number"
    assert len(json.loads(run("similar run 3 --json"))) == 10
    assert "predicts no numbers" in run(f"{FIT} --model dual-view --force", 2)
    assert "no metric for numbers" in run(f"{FIT} --metric auc --force", 2)


def test_tags_through_every_command():
    TABLE.assign(y=[";".join(tags) for tags in TAGS]).to_csv("t.csv", index=False)
    assert "4 tags" in run(FIT)
    metrics, answers = json.loads(Path("run/metrics.json").read_text()), "run/predictions.csv"
    answers = pd.read_csv(answers)
    found = answers[[f"p_{tag}" for tag in FLAGS]]
    assert (metrics["task"], metrics["metric"]) == ("tags", "macro_ap")
    assert_allclose(metrics["test"]["macro_ap"], average_precision_score(FLAGS[TEST], found[TEST]))
    assert "<c>" not in Path("run/report.html").read_text()

    from_lists = hl.fit(TABLE.assign(y=TAGS), "y", **QUICK)
    assert_allclose(from_lists.predictions[found.columns], found, atol=1e-4)
    run("predict run t.csv --out new.csv")
    assert pd.read_csv("new.csv")["prediction"].str.contains("any").all()
    why = json.loads(run("explain run 3 --json"))
    assert ("|".join(why["prediction"]), set(why["label"])) == (
        answers["prediction"][3],
        {*TAGS[3]},
    )
    assert f"log-odds of {why['prediction'][0]!r}" in run("explain run 3")
    assert json.loads(run("inspect run --json"))["tags"] == sorted(FLAGS)

    said = answers["prediction"].str.get_dummies()[TEST]
    by_tag = presentation(from_lists.fitted).sections(from_lists.judged).content["by_tag"]
    for score, average in by_tag:
        tag = score.name
        assert_allclose(score.f1, f1_score(FLAGS[tag][TEST], said[tag]))
        assert_allclose(average, average_precision_score(FLAGS[tag][TEST], found[f"p_{tag}"][TEST]))


@pytest.mark.parametrize("labels", [PRICES, TAGS], ids=["numbers", "tags"])
def test_texts_and_tiny_tables_get_a_report(labels):
    texts = [
        f"The {'good' if x > 0 else 'bad'} one of kind{y}." for x, y in zip(X[:, 0], Y, strict=True)
    ]
    table = pd.DataFrame({"text": texts, "y": labels})
    result = hl.fit(table, "y", text="text", model="hypergat", epochs=3, out="run")
    assert "<mark" in result.page()
    assert "Words" in run("explain run 3")
    task = result.metrics["task"]
    for count in (3, 8):
        tiny = TABLE[["x0"]].assign(y=labels)[:: 200 // count]
        assert "Map of" in hl.fit(tiny, "y", task=task, model="hgnn", epochs=3).page()


@pytest.mark.parametrize(
    ("usual", "rare", "words"),
    [
        (np.where(X[:, 0] > 0, "a", "b"), "z", "The class 'z' is never predicted"),
        (np.where(X[:, 0] > 0, "a", "a|b"), "a|z", "The tag 'z' is never predicted"),
    ],
)
def test_what_is_never_predicted_is_named(usual, rare, words):
    table = pd.DataFrame({"x": X[:, 0] > 0, "y": np.where(np.arange(200) == 7, rare, usual)})
    table.to_csv("t.csv", index=False)
    assert words in run("fit t.csv --label y --model hgnn --out run")
    assert words.replace("'", "&#39;") in Path("run/report.html").read_text()


def test_a_plot_colours_numbers_by_their_range():
    model = hl.HGNNRegressor(epochs=20).fit(X, PRICES)
    names = [text.get_text() for text in hl.plot.embeddings(model).get_legend().get_texts()]
    assert names[0].startswith("under ")
    assert names[-1].endswith(" or more")
    assert hl.plot.learning_curves(model, "accuracy").get_ylabel() == "R²"


def test_charts_put_numbers_at_their_ticks():
    values, covered = np.array([10.0, 100.0]), np.array([True, False])
    drawn = scatter(values, values[::-1], covered, skewed=True)
    assert drawn.ticks == ["10", "100", "1,000"]
    assert sorted(drawn.points) == [(0, 50, True), (50, 0, False)]
    errors = error_histogram(np.append(np.linspace(-1, 1, 99), 1e6))
    assert (errors.ticks, errors.beyond) == (["-1", "-0.5", "0", "0.5", "1"], 1)
    assert sum(count for _, count in errors.bars) == 100
