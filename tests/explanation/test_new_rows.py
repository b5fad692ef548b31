"""Explanations of new rows, the rows similar to one, and how both are shown."""

from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from reference import communities, hide
from sklearn.metrics.pairwise import cosine_similarity

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import NodeClassifier
from hyperloom.explanation.nodes import probe_of
from hyperloom.structure.surroundings import Variants

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

NAMES = [
    name
    for name, model in MODELS.items()
    if issubclass(model, NodeClassifier) and "hyperloom." in model.__module__
]
FEATURES, Y, H = communities(121, separation=1.5)
X = pd.DataFrame(FEATURES.round(2), [f"n{row}" for row in range(121)]).add_prefix("x")
GROUPS = hl.Hypergraph(H, nodes=X.index, edges=[f"g{edge}" for edge in range(30)])
GRAPH = hl.build.neighborhoods(pd.DataFrame(H @ H.T >= 2, X.index, X.index))
ROW = X.iloc[120].to_dict()
JOINS = [f"g{edge}" for edge in np.flatnonzero(H[120])]
LINKS = X.index[:120][H[:120] @ H[120] >= 2].tolist()


@cache
def fitted(name, graph=False, features=True):
    model = MODELS[name]()
    model = model.set_params(epochs=30) if "epochs" in model.get_params() else model
    hypergraph = (GRAPH if graph else GROUPS).subset(X.index[:120])
    y = pd.Series(hide(Y[:120], 2), X.index[:120])
    return model.fit(X[:120] if features else None, y, hypergraph)


@pytest.mark.parametrize(
    ("name", "graph", "features"),
    [(name, name == "gcn", True) for name in NAMES]
    + [("auto", True, True), ("auto", False, False), ("auto", True, False), ("gcn", True, False)],
)
def test_a_new_row_is_explained_by_what_gave_its_answer(name, graph, features):
    model, row, joins = (
        fitted(name, graph, features),
        ROW if features else None,
        LINKS if graph else JOINS,
    )
    why, (expected,) = model.explain(X=row, hypergraph=joins), model.predict_proba(row, joins)
    assert (why.prediction, why.label) == (expected.argmax(), None)
    assert why.confidence == pytest.approx(expected.max(), abs=1e-6)

    probe = probe_of(model.model_, model.model_.read(row, joins, False))
    whole = Variants(
        np.ones((1, probe.features.nnz), bool), np.ones((1, len(probe.around.edges)), bool)
    )
    assert_allclose(
        model.model_.fitted.replay(probe, torch.device("cpu"))(whole)[0], expected, atol=0.03
    )

    given = [edge for edge in why.hyperedges if edge.group in ("hyperedges", "neighborhoods")]
    assert {edge.id for edge in given} <= {*joins, None}
    assert sum(edge.weight for edge in given) > 0
    assert all(member.label == Y[X.index.get_loc(member.id)] for member in why.members)
    assert all(feature.value == ROW[feature.column] for feature in why.features)


def test_every_form_of_one_row_gives_the_same_explanation():
    model = fitted("hgnn")
    expected = model.explain(X=ROW, hypergraph=JOINS)
    sizes = {f"g{edge}": H[:, edge].sum() for edge in np.flatnonzero(H[120])}
    assert {edge.id: edge.size for edge in expected.hyperedges} == sizes
    one = hl.Hypergraph.from_pairs([("someone", group) for group in JOINS])
    for x, joins in (
        (X[120:], GROUPS),
        (X.iloc[120], GROUPS),
        (ROW, one),
        (X.to_numpy()[120], one),
    ):
        assert model.explain(X=x, hypergraph=joins) == expected

    alone = model.explain(X=ROW, no_structure=True)
    assert alone.hyperedges == alone.members == []
    assert alone.features[0].weight > 0
    with pytest.raises(hl.InputError, match="Got 2 new rows"):
        model.explain(X=X[119:], hypergraph=GROUPS)
    with pytest.raises(hl.InputError, match="either a fitted row's id"):
        model.explain("n0", X=ROW)


def test_a_new_row_has_its_own_nearest_neighbours():
    model = hl.HGNNRegressor(epochs=30, residual=0).fit(X[:120], 10.0 * Y[:120])
    why = model.explain(X=ROW)
    assert why.prediction == pytest.approx(model.predict(ROW)[0])
    (own,) = (edge for edge in why.hyperedges if edge.id is None)
    assert (own.name, own.size) == ("nearest neighbours of the new row", 10)
    assert repr(why).startswith(f"Answer: {why.prediction:.6g}\nPositive weights raise it")
    assert "9 labelled, with a mean of" in repr(why)


@pytest.mark.parametrize(
    "model",
    [
        hl.AutoClassifier(epochs=10),
        hl.SpreadingClassifier(),
        hl.HGNNRegressor(epochs=10),
        hl.Embedder(dim=8, epochs=1),
        hl.Clusterer(n_clusters=3, n_seeds=1),
        hl.Recommender(),
        hl.HyperedgePredictor(),
    ],
    ids=lambda model: model.model_name,
)
def test_every_model_lists_similar_rows(model):
    model.fit(X, Y, GROUPS)
    found, cosines = model.similar("n7", k=5), cosine_similarity(model.embedding_)[7]
    assert_allclose(found["similarity"], np.sort(np.delete(cosines, 7))[:-6:-1], atol=1e-5)
    assert_allclose(found["similarity"], cosines[X.index.get_indexer(found["id"])], atol=1e-5)
    assert "n7" not in found["id"].tolist()
    if model.model_name != "hyperedge-predictor":
        new = cosine_similarity(model.transform(ROW, JOINS), model.embedding_)[0]
        found = model.similar(X=ROW, hypergraph=JOINS, k=3)
        assert_allclose(found["similarity"], np.sort(new)[:-4:-1], atol=1e-5)


def test_a_basket_is_explained_as_the_fitted_node_with_the_same_groups():
    model = hl.Recommender().fit(X, hypergraph=GROUPS)
    pd.testing.assert_frame_equal(model.explain(hypergraph=JOINS), model.explain("n120"))
    assert model.recommend(hypergraph=JOINS)["group"].equals(
        model.recommend(nodes=["n120"])["group"]
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_users_text_stays_text_in_a_notebook_and_a_terminal():
    marked = "<img src=x>&amp;\x1b[2J"
    hypergraph = GROUPS.replace(
        nodes=[marked + node for node in X.index], edges=[marked + edge for edge in GROUPS.edges]
    )
    labels = [f"{marked}{label}" for label in Y]
    model = hl.HGNNClassifier(epochs=10).fit(
        X.set_axis(hypergraph.nodes).add_prefix(marked), labels, hypergraph
    )
    texts = [f"The invoice {marked} is wrong.", "The app crashes."] * 3
    reader = hl.HyperGATClassifier(epochs=10).fit(texts, [marked, "tech"] * 3)
    assert reader.similar(X=texts[0], k=3)["id"].tolist() == [0, 2, 4]
    why, shown = model.explain(marked + "n0"), "<img src=x>&amp;\\x1b[2J"
    for thing in (hypergraph, why, reader.explain(texts[0])):
        page = Page(thing._repr_html_())
        assert page.tags <= {
            "div",
            "p",
            "strong",
            "table",
            "caption",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
        }
        assert any(shown in text for text in page.texts)
        assert "\x1b" not in repr(thing)

    largest = H.sum(axis=0).argmax()
    assert Page(hypergraph._repr_html_()).texts[6:8] == [
        f"{shown}g{largest}",
        f"{H[:, largest].sum():.0f}",
    ]
    assert repr(why).startswith(f"Answer: {shown}0, with confidence {why.confidence:.1%}\n")
    assert f"{why.hyperedges[0].weight:+.2f}" in repr(why).split("Groups\n")[1].split("\n")[0]
