import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from manual import CLASSES, LABELS, ROOT, TEXTS, H, Shell, X, check

import hyperloom as hl
from hyperloom.estimators import MODELS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SELF_CONTAINED = {"README.md", "python.md"}
COMMAND = r"(?:hyperloom|torchrun|python|pytest|pip|make) "
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Return the language and the code of each fenced block. Bare commands count as shell."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind or "sh" * bool(re.match(COMMAND, code)), code) for kind, code in found]


def usual_names(page):
    """Return what the examples take for granted that the reader has."""
    hg, adjacency = hl.Hypergraph(H), sp.csr_array(H @ H.T >= 2, dtype=float)
    # A new row joins a fitted graph by its links.
    joins = adjacency[:5] if "neighborhoods(adjacency)" in page.read_text("utf-8") else H[:5]
    memberships = hl.Hypergraph(joins)
    return {
        **{"hl": hl, "X": X, "y": LABELS, "X_new": X[:5], "points": X, "queries": X[:5]},
        **{"hg": hg, "hypergraph": hg, "structure": hg, "attributes": hl.build.knn(X)},
        **{"adjacency": adjacency, "memberships": memberships, "new_memberships": memberships},
        **{"x": torch.linspace(-1, 1, 960).sin().view(60, 16), "n_features": 16, "n_classes": 3},
        **{"texts": TEXTS, "labels": CLASSES, "new": TEXTS[:2]},
        "customers": pd.DataFrame({"age": X[:, 0], "segment": LABELS}),
        "purchases": pd.DataFrame(zip(*H.nonzero(), strict=True), columns=["node", "group"]),
    }


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget the models and figures that an example leaves."""
    monkeypatch.chdir(tmp_path)
    Path("circuit.hgr").write_text("2 3\n1 2\n2 3\n")
    registered = set(MODELS)
    yield
    for name in MODELS.keys() - registered:
        del MODELS[name]
    plt.close("all")


@pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_the_examples_run(page, folder):
    names, shell = {} if page.name in SELF_CONTAINED else usual_names(page), Shell()
    names["__name__"] = "example"
    for kind, code in blocks(page):
        assert kind in ("python", "sh", "text", "json", ""), f"No test runs a block of {kind}."
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        elif kind == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                shell.run(line)


@each_page
def test_the_commands_behind_figures_exist(page):
    pattern = r"`((?:hyperloom\sreproduce|python\sbenchmarks/|make\s)[^`]*)`"
    for line in re.findall(pattern, page.read_text("utf-8")):
        check(line.replace("[NAME]", ""))


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize(
    "line",
    [
        "hyperloom fit a.csv --label y --out run --modle hgnn",
        "hyperloom fit a.csv --label y --out run --set hiden=3",
        "hyperloom reproduce hgnn-nowhere",
        "python benchmarks/nowhere.py",
        'pip install ".[nothing]"',
    ],
)
def test_a_wrong_example_would_be_caught(line, folder):
    with pytest.raises(Exception, match=r"modle|hiden|nowhere|nothing"):
        Shell().run(line)
