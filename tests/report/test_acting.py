"""What a reader does with a report: copy, save, search, zoom, and follow mistakes to their rows."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app

IDS = [
    "José",
    "東京-001",
    "محمد",
    "Ελένη",
    "Łukasz",
    "=1+1",
    'a\t"b"',
    "41271",
    "किताब",
    "Ana",
    "ana",
]
NAMES = [
    f"Technical support, tier {tier}, for the desktop application (Europe)" for tier in range(25)
]
N_ROWS, N_WRONG, FIRST_TEST, FIRST_UNLABELLED = 2_000, 130, 1_200, 1_700


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """25 long class names. The first labels are wrong, and the last two classes look the same."""
    rng, y = np.random.default_rng(0), np.arange(N_ROWS) % 25
    X = 8 * np.eye(24)[y.clip(max=23)] + rng.normal(size=(N_ROWS, 24))
    y[:N_WRONG] = (y[:N_WRONG] + rng.integers(2, 24, N_WRONG)) % 25
    split = np.repeat(["train", "test", ""], np.diff([0, FIRST_TEST, FIRST_UNLABELLED, N_ROWS]))
    table = pd.DataFrame(X).assign(
        id=[*IDS, *(f"row-{row}" for row in range(len(IDS), N_ROWS))],
        queue=np.where(split == "", None, np.array(NAMES)[y]),
        split=split,
    )
    out = tmp_path_factory.mktemp("acting") / "run"
    hl.fit(
        table, "queue", task="class", split="split", model="hgnn", epochs=40, out=out, quiet=True
    )
    return out


@pytest.fixture
def page(folder, browser):
    browser.open(folder / "report.html")
    yield browser
    assert browser.errors() == []


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False).stdout


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def chosen(page):
    return page.texts("#card:not([hidden]) > div .id")


def test_the_files_hold_the_whole_lists(folder):
    doubted, html = read(folder / "doubted-labels.csv"), (folder / "report.html").read_text("utf-8")
    assert len(doubted) >= N_WRONG
    assert f"{len(doubted)} go against" in html
    assert {*IDS} - {*doubted["id"]} == {"=1+1"}
    assert "'=1+1" in {*doubted["id"]}

    answers = pd.read_parquet(folder / "predictions.parquet").set_index("id")
    wanted, errors = read(folder / "label-next.csv"), read(folder / "worst-errors.csv")
    assert set(answers["role"][wanted["id"]]) == {"unlabelled"}
    for table in (wanted, errors):
        assert table["prediction"].tolist() == answers["prediction"][table["id"]].tolist()
    score = json.loads((folder / "metrics.json").read_text())["test"]
    assert len(errors) == round(score["rows"] * (1 - score["accuracy"]))
    assert html.index('id="wanted"') < html.index('id="doubts"') < html.index('id="curves"')


@pytest.mark.parametrize(
    ("part", "name"),
    [("doubts", "doubted-labels.csv"), ("wanted", "label-next.csv"), ("worst", "worst-errors.csv")],
)
def test_a_whole_list_is_copied_and_saved(page, folder, tmp_path, part, name):
    pasted = page.copied_by(f"#{part} [data-copy]").splitlines()
    assert [cell for (cell,) in csv.reader(pasted, delimiter="\t")] == [*read(folder / name)["id"]]
    assert page.saved_by(f"#{part} [data-save]", tmp_path / name) == (folder / name).read_bytes()


def test_a_refused_clipboard_is_reported(page):
    page.search("José")
    page.run("navigator.clipboard.writeText = () => Promise.reject(new Error())")
    page.click("#card .action")
    assert page.texts("#card [role=status]")[0].startswith("The browser did not allow copying")


def test_ids_are_found_as_people_type_them(page):
    typed = [
        "Jose",
        "JOSE\u0301 ",
        "東京－００１",
        " محمد",
        "ΕΛΕΝΗ",
        "lukasz",
        "किताब",
        "ana ",
        "Ana",
    ]
    for text, expected in zip(typed, [IDS[0], *IDS[:5], "किताब", "ana", "Ana"], strict=True):
        page.search(text)
        assert chosen(page) == [expected]
        assert page.copied_by("#card .action") == expected
    for text, status in (("4127", "No id is exactly that. 1 id contains"), ("ANA", "2 ids differ")):
        page.search(text)
        assert chosen(page) == []
        assert page.texts("#found")[0].startswith(status)


def test_arrow_keys_walk_the_matches_which_cover_nothing_on_a_phone(page, folder):
    page.open(folder / "report.html", 390)
    page.search("row-17")
    assert chosen(page) == ["row-17"]
    assert page.box("#matches")["bottom"] <= page.box("#card")["top"]
    matches = page.texts("#matches button")
    page.press("Down", "Down", "Down", "Up", "Enter")
    assert chosen(page) == [matches[1]]
    assert page.focused("#search")


def test_a_test_rows_card_has_its_label_and_claims_no_certainty(page):
    page.search(f"row-{FIRST_TEST}")
    answer, label = page.texts("#card p")
    assert label == f"Label: {NAMES[0]} (a test row, whose label the model never saw)"
    assert re.search(r"\(>?\d\d?\.\d% sure\)$", answer)
    assert page.run("[998, 1000].map(sureness)") == ["99.8%", ">99.9%"]


def test_the_weakest_classes_and_their_mistakes_come_first_by_full_name(page, folder):
    page.open(folder / "report.html", 390)
    assert page.overflow() == 0
    assert set(page.texts(".by-class summary bdi")[:2]) == set(NAMES[23:])
    label, answer = page.texts(".mistakes summary bdi")[:2]
    assert {label, answer} == set(NAMES[23:]) < set(page.texts("#confusion tbody bdi"))
    cut = "[...document.querySelectorAll('#classes :is(th, td)')]"
    assert not page.run(f"{cut}.some(cell => cell.scrollWidth > cell.clientWidth + 1)")

    errors = read(folder / "worst-errors.csv")
    ids = errors["id"][(errors["label"] == label) & (errors["prediction"] == answer)].tolist()
    page.click(".mistakes summary")
    assert page.copied_by(".mistakes [data-copy]").splitlines() == ids
    page.click(".mistakes a")
    assert chosen(page) == ids[:1]


def test_the_keyboard_follows_links_and_returns(page):
    page.click("nav a[href='#doubts']")
    assert page.focused("#doubts")
    page.run("document.querySelector('#doubts a').focus()")
    page.press("Enter")
    assert page.focused("#card")
    assert 0 <= page.box("#card")["top"] < page.box("#card")["bottom"] <= 900
    page.press("Escape")
    assert page.focused("#doubts a")


def test_zoom_spreads_the_points_around_the_chosen_row(page):
    def distance():
        return page.run("Math.hypot(spots[0][0] - spots[1][0], spots[0][1] - spots[1][1])")

    page.search("José")
    before = distance()
    page.click("[aria-label='Zoom in']")
    page.run("canvas.focus()")
    page.press("+", "+")
    assert distance() == pytest.approx(8 * before)
    ring, points = page.box("#ring"), page.box("#points")
    assert points["left"] < ring["x"] < points["right"]
    assert points["top"] < ring["y"] < points["bottom"]
    page.drag((points["x"] + 100, points["y"] + 100), (points["x"] + 130, points["y"] + 100))
    assert page.box("#ring")["x"] == pytest.approx(ring["x"] + 30, abs=1)
    assert chosen(page) == ["José"]
    page.press("0")
    assert distance() == pytest.approx(before)


def test_paper_has_every_class_and_cuts_nothing_off(page, folder):
    page.devtools("Emulation.setEmulatedMedia", media="print")
    try:
        page.open(folder / "report.html", 700)
        page.run("dispatchEvent(new Event('beforeprint'))")
        assert page.overflow() == 0
        rows = "[...document.querySelectorAll('.by-class tbody tr')]"
        assert page.run(f"{rows}.filter(row => row.checkVisibility()).length") == len(NAMES)
        assert page.run("byId('legend').scrollHeight === byId('legend').clientHeight")
    finally:
        page.devtools("Emulation.setEmulatedMedia", media="")


@pytest.fixture
def clubs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [(f"顧客{row}", f"клуб {row % 2}-{(row + k) % 5}") for row in range(40) for k in (0, 1)]
    pd.DataFrame(pairs, columns=["id", "group"]).to_csv("clubs.csv", index=False)


def test_a_rows_recommendations_are_found_and_all_are_saved(browser, clubs):
    run("recommend --members clubs.csv --out run")
    browser.open(Path("run/report.html"))
    browser.search("顧客7")
    best = read("run/recommendations.csv").query("id == '顧客7'")["group"][:3]
    assert browser.texts("#card p") == [f"Recommended: {', '.join(best)}"]
    saved = browser.saved_by("[data-save]", Path("saved/recommendations.csv"))
    assert saved == Path("run/recommendations.csv").read_bytes()


def test_a_clusters_ids_are_copied(browser, clubs):
    run("cluster --members clubs.csv --clusters 2 --out run")
    browser.open(Path("run/report.html"))
    first = read("run/clusters.csv").query("cluster == '0'")["id"].tolist()
    assert browser.copied_by("#clusters [data-copy]").splitlines() == first
    browser.search(first[0])
    assert browser.texts("#card p")[0].startswith("Cluster: 0: клуб")


def test_the_page_of_embed_names_the_rows_that_similar_lists(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(np.random.default_rng(0).normal(size=(80, 6))).add_prefix("x").to_csv(
        "table.csv", index=False
    )
    assert "the ids are row numbers" in run("embed table.csv --set dim=8 --set epochs=2 --out run")
    browser.open(Path("run/report.html"))
    assert "the ids are row numbers" in browser.texts("#map .note")[0]
    browser.search("7")
    similar = json.loads(run("similar run 7 --json"))
    assert browser.texts("#card li") == [f"{one['id']} {one['similarity']:.3f}" for one in similar]
    browser.click("#card li button")
    assert chosen(browser) == [similar[0]["id"]]
    assert browser.focused("#card")


@pytest.mark.parametrize(
    ("labels", "sentence"),
    [("aabb", "No label could be checked"), ("aaaaaabb", "2 labels could not be checked")],
)
def test_labels_of_tiny_classes_are_not_called_sound(labels, sentence):
    table = pd.DataFrame({"x": np.arange(12) / 7, "y": [*labels, *[None] * 12][:12]})
    assert sentence in hl.fit(table, "y", model="spreading", quiet=True).page()
