import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from reference import communities
from typer.testing import CliRunner

from hyperloom.cli.app import app
from hyperloom.learners.interface import Outputs
from hyperloom.model import FittedRows
from hyperloom.report import atlas
from hyperloom.settings import NODE_MODELS, TEXT_MODELS
from hyperloom.text.context import TextContext

PAGE = Path("run/report.html")
FIT = "fit table.parquet --label label --members members.parquet --set epochs=5"
LONG_ID = "start" + "x" * 5_000 + "end"
ODD_IDS = [
    "007",
    "7",
    "</script><!--",
    "<img src=x>",
    "{{ 1 }}",
    "שלום\u200f!",
    LONG_ID,
    "a\u202eb",
]
ODD_LABELS = ["007", "</script><i>", "W" * 300]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Write 90 rows with awkward ids and labels, and return a way to run commands on them."""
    monkeypatch.chdir(tmp_path)
    X, y, H = communities(90, separation=1.5)
    ids = np.array([*ODD_IDS, *(f"row-{row}" for row in range(len(ODD_IDS), 90))], dtype=object)
    labels = np.where(np.arange(90) < 30, "", np.array(ODD_LABELS)[y])
    pd.DataFrame({"id": ids, "<u>": X[:, 0], "b": X[:, 1], "label": labels}).to_parquet(
        "table.parquet"
    )
    H[:8] = 0
    rows, groups = H.nonzero()
    members = pd.DataFrame({"id": ids[rows], "group": [f"<s>{group}" for group in groups]})
    members.to_parquet("members.parquet")

    def invoke(line):
        result = CliRunner().invoke(app, f"{line} --out run --force", catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def edit(change):
    change(pd.read_parquet("table.parquet")).to_parquet("table.parquet")


def section(name):
    found = re.search(rf'<section id="{name}">(.*?)</section>', PAGE.read_text("utf-8"), re.DOTALL)
    return found and found[1]


def check_in(browser):
    for width in (380, 1200):
        browser.open(PAGE, width)
        assert browser.errors() == []
        assert browser.requests() == [PAGE.resolve().as_uri()]
        assert browser.overflow() == 0
    assert browser.texts("img, i, u, s") == []


@pytest.mark.parametrize("model", sorted((NODE_MODELS | TEXT_MODELS).keys() - {"auto-text"}))
def test_every_model_has_a_report_that_agrees_with_the_terminal(run, model):
    edit(
        lambda table: (
            table.assign(b=table["label"] + " some words") if model == "hypergat" else table
        )
    )
    line = {
        "hypergat": "fit table.parquet --label label --text b --set epochs=1",
        "gcn": "fit table.parquet --label label --set epochs=5",
        "spreading": FIT.removesuffix(" --set epochs=5"),
    }.get(model, FIT)
    printed = " ".join(run(f"{line} --model {model}").split())
    verdict = section("verdict").replace("&#39;", "'")
    assert re.search("<h1>(.*)</h1>", verdict)[1] in printed
    score = json.loads(Path("run/metrics.json").read_text())["validation"]
    sentence = f"right on {score['accuracy']:.1%} of {score['rows']} held-out rows"
    assert sentence in verdict
    assert sentence in printed
    hits = re.findall(r'class="right shade\d"[^>]*>(\d+)', section("classes"))
    assert sum(map(int, hits)) == round(score["accuracy"] * score["rows"])
    assert bool(section("curves")) == (model != "spreading")


def test_one_label_a_class_gives_no_score(run):
    edit(lambda table: table.assign(label=table["label"].mask(table["label"].duplicated(), "")))
    run(FIT)
    assert "There is no held-out score" in section("verdict")
    assert section("classes") is None
    assert section("wanted").count("data-place") > 5


def test_test_labels_change_no_answer_and_no_advice(run):
    def beside_the_scores():
        run(f"{FIT} --split part")
        parts = ("wanted", "doubts", "shares", "groups", "curves")
        data = json.loads(re.search(r'id="atlas">(.*?)</script>', PAGE.read_text("utf-8"))[1])
        answers = sorted(zip(data["ids"], data["said"], data["sure"], strict=True))
        return [re.sub(r'data-place="\d+"', "", section(part)) for part in parts], answers

    edit(lambda table: table.assign(part=np.where(table.index >= 70, "test", "")))
    before = beside_the_scores()
    assert not re.search(r"row-[78]\d", section("wanted") + section("doubts"))
    edit(lambda table: table.assign(label=table["label"].mask(table.index >= 70, "unseen")))
    assert beside_the_scores() == before
    assert "unseen" in section("classes")


def test_ids_stay_text_and_can_be_searched_and_hovered(run, browser):
    run(FIT)
    check_in(browser)
    shown = [*ODD_IDS[:6], f"{LONG_ID[:50]}…{LONG_ID[-50:]}", r"a\u202eb"]
    answers = pd.read_csv("run/predictions.csv", dtype=str)["prediction"]
    for typed, expected, answer in zip([*ODD_IDS[:7], r"A\U202Eb"], shown, answers, strict=False):
        browser.search(typed)
        name, found, *_ = browser.texts("#card bdi")
        assert (name, found[:50]) == (expected, answer[:50])

    browser.search("row-4")
    assert browser.texts("#found") == ["No id is exactly that. 10 ids contain it:"]
    first = browser.texts("#matches button")[0]
    browser.click("#matches button")
    ring = browser.box("#ring")
    browser.search("nobody")
    assert (browser.texts("#found"), browser.texts("#card")) == (["No such id."], [])
    browser.click("#points")
    browser.hover(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert browser.texts("#tip .id") == [first]

    browser.click("#wanted a")
    assert browser.texts("#card > div .id") == browser.texts("#wanted a")[:1]
    browser.click("#legend button")
    assert len(browser.texts("#legend [aria-pressed=true]")) == 1
    assert browser.errors() == []


def test_the_page_says_when_search_covers_a_sample(run, browser, monkeypatch):
    monkeypatch.setattr(atlas, "MOST_DRAWN", 20)
    monkeypatch.setattr(atlas, "MOST_SEARCHED", 50)
    run("embed --members members.parquet --set dim=8 --set epochs=2")
    check_in(browser)
    assert "Search covers only a sample of 50" in browser.texts("#map .note")[0]
    browser.search(browser.run("atlas.ids[49]"))
    assert browser.texts("#card .about") == ["Not among the rows that the map draws."]
    browser.search("nobody")
    assert browser.texts("#found") == ["No such id in the sample of 50 rows."]


def test_a_membership_list_shows_its_isolated_nodes(run, browser):
    edit(lambda table: table[["id", "label"]])
    run(FIT)
    check_in(browser)
    assert browser.texts("#groups a")[:6] == ODD_IDS[:6]
    assert not set(browser.texts("#wanted a")) & set(ODD_IDS)


def test_texts_show_their_words(run, browser):
    def with_texts(table):
        markers = np.array(["invoice", "crash", "parcel"])[communities(90, separation=1.5)[1]]
        texts = [f"<img src=x> My {marker} </script> today." for marker in markers]
        return table.assign(text=["", "so long " * 1_000, *texts[2:]])

    edit(with_texts)
    run("fit table.parquet --label label --text text")
    check_in(browser)
    assert {"invoice", "crash", "parcel"} <= set(browser.texts("blockquote .for.level3"))
    assert "<img src=x> My crash </script> today." in browser.texts("blockquote")


def test_hundreds_of_classes_fit_a_phone(run, browser):
    y = np.arange(1_200) % 300
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8))[y]).add_prefix("x")
    table.assign(label=[f"a class with a long name {code}" for code in y]).to_parquet(
        "many.parquet"
    )
    run("fit many.parquet --label label --model hgnn --set epochs=40")
    check_in(browser)
    assert browser.texts("#confusion tbody bdi")[12:] == ["all others"]
    assert len(browser.texts(".by-class tbody tr")) == 300


@pytest.mark.parametrize("name", ["row-{}", "{}" + "😀" * 200])
def test_the_sample_is_bounded_and_starts_with_the_pinned_rows(name, monkeypatch):
    monkeypatch.setattr(atlas, "project", lambda vectors: vectors)
    monkeypatch.setattr(atlas, "MOST_SEARCHED", 10_000)
    n_rows = 13_000
    nodes = np.array([name.format(row) for row in range(n_rows)], dtype=object)
    rows = FittedRows(nodes, Outputs(None, np.zeros((n_rows, 2))))
    model = SimpleNamespace(
        rows=rows, task=None, reads_texts=True, context=TextContext(nodes, None)
    )
    data = atlas.atlas(model, [12_345, 7, 12_345], atlas.MapOptions(listed=range(100, 130)))
    assert len(atlas.as_json(data)) <= atlas.MOST_BYTES
    assert 1_000 < len(set(data["ids"])) == len(data["ids"]) <= atlas.MOST_SEARCHED
    assert [re.search(r"\d+", found)[0] for found in data["ids"][:2]] == ["12345", "7"]
    if len(data["ids"]) > atlas.MOST_DRAWN:
        assert set(nodes[100:130]) < set(data["ids"])


@pytest.mark.parametrize(
    ("labels", "part", "card"),
    [
        (lambda t: 47.6 + t["b"] / 1_000, "numbers", r"Answer: 47\.\d{4,} \(90%: 47"),
        (lambda t: np.where(t.index % 2, "<i>|</script>", "<i>"), "tags", "Answer: .*<i>"),
    ],
)
def test_the_pages_of_numbers_and_tags_work(run, browser, labels, part, card):
    edit(lambda table: table.assign(label=labels))
    run(f"{FIT} --model hgnn")
    assert section(part)
    check_in(browser)
    browser.click("#worst a")
    assert browser.texts("#card .id")[0] == browser.texts("#worst a")[0]
    assert re.match(card, browser.texts("#card p")[0])
    file = Path("saved/worst-errors.csv")
    assert browser.saved_by("#worst [data-save]", file) == Path("run", file.name).read_bytes()
    assert not Path("run/doubted-labels.csv").exists()
