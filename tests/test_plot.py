import io
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist

import hyperloom as hl
from hyperloom import plot
from hyperloom.plot import layout
from hyperloom.plot.outlines import outlines

FIXTURES = Path(__file__).parent / "fixtures"
CLUBS = hl.Hypergraph.from_edges({"$x^$": ["_a", "$b^$"], "golf": ["$b^$", "c\x1b", "d"]})


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def model():
    X, y, H = communities(120)
    y = np.where(np.arange(120) % 2, y.astype(object), None)
    return hl.HGNNClassifier(epochs=12).fit(X, y, hypergraph=hl.Hypergraph(H))


def texts(artist):
    return [text.get_text() for text in artist.texts]


def dots(ax):
    return np.vstack([collection.get_offsets() for collection in ax.collections])


def holds(path, points):
    # `contains_points` alone would count a hole as inside.
    return sum(type(path)(ring).contains_points(points) for ring in path.to_polygons()) % 2 == 1


@pytest.mark.parametrize(("n_nodes", "n_edges", "share"), [(1, 1, 1), (15, 12, 0.4), (70, 20, 0.1)])
def test_an_outline_holds_its_members_and_no_other_node(n_nodes, n_edges, share):
    members = np.random.default_rng(0).random((n_nodes, n_edges)) < share
    members[np.arange(n_edges), np.arange(n_edges)] = True
    points = layout.lay_out(members, 0)
    assert pdist(points).min(initial=1) > 0.999
    inside = [holds(path, points) for path in outlines(points, members)]
    assert_array_equal(np.transpose(inside), members)


def test_a_chain_is_laid_out_without_holes():
    chain = hl.Hypergraph.from_edges([range(i, i + 4) for i in range(0, 18, 3)])
    members = chain.incidence().toarray() > 0
    points = layout.lay_out(members, 0)
    assert [len(path.to_polygons()) for path in outlines(points, members)] == [1] * 6
    assert np.linalg.norm(points[0] - points[-1]) > 0.8 * pdist(points).max()
    assert_array_equal(points, layout.lay_out(members, 0))


def test_the_layouts_gradient():
    rng = np.random.default_rng(0)
    members, x = rng.random((8, 3)) < 0.5, rng.normal(size=16)
    arguments = (*layout._springs(members), members, 0.7)
    expected = approx_fprime(x, lambda x: layout._energy(x, *arguments)[0])
    assert_allclose(layout._energy(x, *arguments)[1], expected, atol=1e-4)


def test_ids_and_classes_stay_text_and_no_setting_changes():
    before = dict(mpl.rcParams)
    ax = plot.hypergraph(CLUBS, {"_a": "_low", "d": "$high^$"})
    ax.figure.savefig(io.BytesIO())  # As a formula, each of these would raise.
    plt.close(ax.figure)
    assert texts(ax) == ["_a", "$b^$", "c\\x1b", "d", "$x^$", "golf"]
    assert texts(ax.get_legend()) == ["$high^$", "_low", "no class"]
    assert dict(mpl.rcParams) | {"backend": None} == before | {"backend": None}


def test_each_dot_is_its_nodes(ax):
    assert plot.hypergraph(CLUBS, pd.Series({"d": 2, "_a": 1}), ax=ax) is ax
    places = {text.get_text(): text.xy for text in ax.texts}
    assert_allclose(dots(ax)[:2], [places["_a"], places["d"]])
    assert holds(ax.patches[1].get_path(), dots(ax)[:2]).tolist() == [False, True]


def test_nodes_without_hyperedges_and_hyperedges_without_nodes(ax):
    lonely = hl.Hypergraph.from_edges([[]], nodes=["a", "b"])
    with pytest.warns(hl.Notice, match="1 empty hyperedge"):
        assert texts(plot.hypergraph(lonely, ax=ax)) == ["a", "b"]
    ax.clear()
    assert plot.surroundings(lonely, "b", ax=ax).get_title() == "b: 0 hyperedges"
    assert texts(ax) == ["b"]


def test_surroundings_sample_the_strongest_hyperedges(ax):
    edges = {"all": range(5000), "pair": [7, 4000], "many": range(100), "far": [1, 2]}
    plot.surroundings(hl.Hypergraph.from_edges(edges), 7, hyperedges=2, others=9, ax=ax)
    assert ax.get_title() == "7: 2 of 3 hyperedges"
    assert texts(ax)[9:] == ["4000", "pair", "many (9 of 100)"]


def test_surroundings_in_a_model_show_labels_solid_and_answers_hollow(ax, model):
    plot.surroundings(model, 4, ax=ax)
    node_at = {tuple(text.xy): text.get_text() for text in ax.texts}
    for group, name in zip(ax.collections[:-1], texts(ax.get_legend())[:-1], strict=True):
        for point, face in zip(group.get_offsets(), group.get_facecolors(), strict=True):
            row = int(node_at[tuple(point)])
            assert (face == 1).all() == (row % 2 == 0)
            assert int(name) == (model.labels_ if row % 2 else model.transduction_)[row]


@pytest.mark.parametrize("name", ["auto", "dhgnn", "dual-view", "embedder", "gcn", "spreading"])
def test_loaded_models_are_drawn(ax, name):
    model = hl.load(FIXTURES / f"{name}.v1.safetensors")
    assert "3" in texts(plot.surroundings(model, 3, hyperedges=2, others=5, ax=ax))
    ax.clear()
    assert len(dots(plot.embeddings(model, ax=ax))) == len(model.nodes_)


def test_a_map_samples_but_keeps_the_highlighted(ax):
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(900)], "x": range(900), "y": 1.0})
    plot.embeddings(frame, highlight=["r123"], rows=50, ax=ax)
    assert ax.get_title() == "51 of 900 rows"
    assert [(text.get_text(), *text.xy) for text in ax.texts] == [("r123", 123, 1)]


def test_one_of_a_models_own_ids_can_be_highlighted(ax, model):
    assert texts(plot.embeddings(model, highlight=model.nodes_[7], ax=ax)) == ["7"]


def test_rare_classes_are_grey_beyond_the_colours(ax):
    classes = [*range(30), *range(11, 30)]
    plot.embeddings(np.random.default_rng(0).random((49, 2)), classes, ax=ax)
    assert texts(ax.get_legend()) == [*map(str, range(11, 30)), "other"]


def test_curves_are_the_models_history(ax, model):
    history = model.history_
    plot.learning_curves(model, ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [history.loss, history.validation_loss]
    ax.clear()
    plot.learning_curves(model, "accuracy", ax=ax)
    best = history.best_epoch
    assert dots(ax).tolist() == [[best, history.validation_accuracy[best - 1]]]


@pytest.mark.parametrize(
    ("name", "first"), [("auto", "hgnn"), ("auto-text", "hypergat"), ("hypergat", "hypergat")]
)
def test_curves_of_blends_and_texts(ax, name, first):
    plot.learning_curves(hl.load(FIXTURES / f"{name}.v1.safetensors"), ax=ax)
    assert texts(ax.get_legend())[0].startswith(first)
    assert ax.lines[0].get_ydata()[-1] < ax.lines[0].get_ydata()[0]


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plot.hypergraph(hl.Hypergraph.from_edges([range(201)])), "plot.surroundings"),
        (lambda: plot.hypergraph(CLUBS, list("abcd")), "dict or a Series by id"),
        (lambda: plot.hypergraph(CLUBS, {"z": 1}), "matched by id"),
        (lambda: plot.hypergraph(hl.HGNNClassifier()), "fitted model"),
        (lambda: plot.surroundings(CLUBS, "z"), "0 nodes have the id 'z'"),
        (lambda: plot.surroundings(CLUBS, "d", others=500), "others 1 to 199"),
        (lambda: plot.embeddings(np.eye(3), [1, 2]), "each of 3 nodes"),
        (lambda: plot.embeddings([[1, np.nan]]), "NaN"),
        (lambda: plot.embeddings(hl.Embedder()), "Fit it first"),
        (lambda: plot.learning_curves(hl.SpreadingClassifier()), "no learning curves"),
    ],
)
def test_a_refusal_names_the_cure_and_opens_no_figure(draw, words):
    figures = plt.get_fignums()
    with pytest.raises(hl.InputError, match=words):
        draw()
    assert plt.get_fignums() == figures


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sys.modules['matplotlib'] = None; hl.plot", 'pip install ".[plot]"'),
        (
            "hl.plot.hypergraph(hl.Hypergraph([[1]])); sys.exit(str('torch' in sys.modules))",
            "False",
        ),
    ],
)
def test_it_needs_matplotlib_but_no_torch(code, words):
    command = [sys.executable, "-c", f"import sys, hyperloom as hl; {code}"]
    assert words in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
