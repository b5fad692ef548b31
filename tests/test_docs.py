import re
from dataclasses import fields
from pathlib import Path

import make_reference
import matplotlib.pyplot as plt
import pytest
from manual import LABELS, ROOT, H, Shell, X, check

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.experiments import EXPERIMENTS

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("benchmarks/*.md"), *ROOT.glob("docs/**/*.md")])
SELF_CONTAINED = {"README.md", "python.md"}
COMMAND = r"(?:hyperloom|torchrun|python|pytest|pip|make) "


def name(page):
    return page.relative_to(ROOT).as_posix()


each_page = pytest.mark.parametrize("page", PAGES, ids=name)


def blocks(page):
    """Return the language and the code of each fenced block. Bare commands count as shell."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind or "sh" * bool(re.match(COMMAND, code)), code) for kind, code in found]


def usual_names():
    """Return what the examples take for granted that the reader has."""
    fitted = {"X": X, "y": LABELS, "hg": hl.Hypergraph(H)}
    return {"hl": hl, **fitted, "X_new": X[:5], "new_memberships": hl.Hypergraph(H[:5])}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget the models and figures that an example leaves."""
    monkeypatch.chdir(tmp_path)
    Path("circuit.hgr").write_text("2 3\n1 2\n2 3\n")
    registered = set(MODELS)
    yield
    for model in MODELS.keys() - registered:
        del MODELS[model]
    plt.close("all")


@pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=name)
def test_the_examples_run(page, folder):
    names, shell = {} if page.name in SELF_CONTAINED else usual_names(), Shell()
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


def test_the_readme_repeats_the_measured_figures():
    def rows(path):
        found = re.findall(r"^\| `(\S+)` (.*)", (ROOT / path).read_text("utf-8"), re.MULTILINE)
        return {
            experiment: [cell.split("±")[0].strip() for cell in rest.split("|")[1:4]]
            for experiment, rest in found
            if experiment in EXPERIMENTS
        }

    assert rows("README.md")
    assert rows("README.md").items() <= rows("docs/measurements/accuracy.md").items()


def test_the_reference_is_current():
    pytest.importorskip("typer", minversion="0.36")  # The oldest loses the arguments' help texts.
    pages = make_reference.pages().items()
    stale = [path.name for path, text in pages if path.read_text("utf-8") != text]
    assert stale == [], "Run make reference."


@pytest.mark.parametrize("estimator", make_reference.ESTIMATORS)
def test_every_keyword_is_explained(estimator):
    found = [make_reference.entries(cls, "Parameters") for cls in estimator.__mro__]
    explained = {
        key for entries in found for keys, _, meaning in entries if meaning for key in keys
    }
    assert {keyword.name for keyword in fields(estimator)} <= explained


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
