import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import dense_smoothing, random_hypergraph
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import hyperloom as hl
from hyperloom.learners.clustering.partition import divide, modularity, silhouette
from hyperloom.structure.hypergraph import FittedHypergraph

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")


def planted(n_nodes=240, count=4, seed=0):
    """Return features, communities, and memberships of which a tenth cross between those."""
    rng, y = np.random.default_rng(seed), np.arange(n_nodes) % count
    H = np.zeros((n_nodes, 2 * n_nodes))
    for edge in range(H.shape[1]):
        inside = rng.choice(np.flatnonzero(y == edge % count), 5)
        H[np.where(rng.random(5) < 0.1, rng.integers(n_nodes, size=5), inside), edge] = 1
    return 6 * np.eye(count, 6)[y] + rng.normal(size=(n_nodes, 6)), y, H


X, Y, H = planted()
NOISE = np.random.default_rng(1).normal(size=X.shape)
SOURCES = {
    "structure": lambda rows: {"X": None, "hypergraph": hl.Hypergraph(H[rows])},
    "features": lambda rows: {"X": X[rows]},
    "both": lambda rows: {"X": X[rows], "hypergraph": hl.Hypergraph(H[rows])},
    "useless features": lambda rows: {"X": NOISE[rows], "hypergraph": hl.Hypergraph(H[rows])},
    "views": lambda rows: {"X": {"a": X[rows, :2], "b": X[rows, 2:4]}},
}


@pytest.mark.parametrize("source", SOURCES)
def test_it_finds_the_communities_and_places_new_rows(source, tmp_path):
    old, new = SOURCES[source](slice(200)), SOURCES[source](slice(200, None))
    model = hl.Clusterer(max_clusters=12).fit(**old)
    found = np.append(model.labels_, model.predict(**new))
    assert model.n_clusters_ == 4
    assert adjusted_rand_score(Y, found) > 0.9
    assert model.stability_ > 0.9
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert model.predict(**SOURCES[source](slice(203, 204))) == found[203]

    model.save(tmp_path / "model")
    assert_array_equal(hl.load(tmp_path / "model", rows=False).predict(**new), found[200:])
    assert hl.load(tmp_path / "model").clusters_ == model.clusters_


@pytest.mark.parametrize("count", [2, 7, 17])
def test_it_chooses_the_number_of_blobs(count):
    points, y = make_blobs(30 * count, 8, centers=count, random_state=0)
    assert adjusted_rand_score(y, hl.Clusterer(n_seeds=1).fit_predict(points)) == 1


@pytest.mark.parametrize("count", [3, 12, 31])
def test_separate_groups_are_one_cluster_each(count):
    clubs = hl.Hypergraph.from_edges(np.arange(6 * count).reshape(count, 6))
    assert hl.Clusterer(n_seeds=1).fit(hypergraph=clubs).n_clusters_ == count


def test_clusters_of_noise_are_called_unstable():
    noise = np.random.default_rng(0).normal(size=(300, 40))
    model = hl.Clusterer(n_clusters=8).fit(noise)
    assert model.stability_ < 0.6
    assert np.mean([cluster.stability for cluster in model.clusters_]) < 0.7


def test_a_seed_repeats_and_the_order_of_rows_does_not_matter():
    model, order = hl.Clusterer(n_clusters=4), np.random.default_rng(0).permutation(len(X))
    labels = model.fit_predict(**SOURCES["both"](slice(None)))
    assert_array_equal(clone(model).fit_predict(**SOURCES["both"](slice(None))), labels)
    assert adjusted_rand_score(model.fit_predict(**SOURCES["both"](order)), labels[order]) == 1


def test_a_cluster_is_named_by_what_sets_it_apart():
    rng, old = np.random.default_rng(0), np.arange(90) < 50
    table = pd.DataFrame(
        {"age": np.where(old, 70, 20) + rng.normal(size=90), "town": np.where(old, "Oslo", "Rome")},
        index=[f"p{row}" for row in range(90)],
    )
    clubs = {"bridge": table.index[:40], "surf": table.index[55:], "all": table.index}
    model = hl.Clusterer(n_clusters=2).fit(table, hypergraph=hl.Hypergraph.from_edges(clubs))
    first, second = model.clusters_
    assert (first.size, second.size) == (50, 40)
    assert [trait.name for trait in first.groups] == ["bridge"]
    assert first.groups[0].correlation == round(np.corrcoef(old, np.arange(90) < 40)[0, 1], 3)
    mean = table["age"][50:].mean()
    assert second.name == f"town = Rome, age low (about {mean:.3g}), surf"
    assert set(second.typical) <= set(table.index[50:])


def test_only_words_that_are_present_name_a_cluster():
    rng, topic = np.random.default_rng(0), np.arange(80) % 2
    words = (rng.random((80, 120)) < 0.3) & (np.arange(120) % 2 == topic[:, None])
    model = hl.Clusterer(n_clusters=2).fit(sp.csr_array(words, dtype=float))
    for cluster in model.clusters_:
        columns = {int(trait.name.removeprefix("column ")) % 2 for trait in cluster.features}
        assert columns == set(topic[cluster.typical]) and len(columns) == 1


def test_awkward_counts_get_clear_answers():
    with pytest.raises(hl.InputError, match="5 rows cannot form 6 clusters"):
        hl.Clusterer(n_clusters=6).fit(X[:5])
    assert sorted(hl.Clusterer(n_clusters=5).fit_predict(X[:5])) == [0, 1, 2, 3, 4]
    assert not hl.Clusterer(n_clusters=1).fit_predict(X[:20]).any()
    assert hl.Clusterer().fit_predict(X[:1]).tolist() == [0]
    assert hl.Clusterer().fit(np.ones((30, 3))).n_clusters_ == 1
    with pytest.warns(hl.Notice, match="Found 2 clusters, not 3"):
        hl.Clusterer(n_clusters=3).fit(hypergraph=hl.Hypergraph.from_edges([[0, 1, 2], [3, 4]]))


def test_a_node_of_which_nothing_is_known_gets_no_cluster():
    clubs = hl.Hypergraph.from_edges([["a", "b", "c"], ["d", "e"]], nodes=list("abcdez"))
    with pytest.warns(hl.Notice, match="1 row with no features and in no group"):
        model = hl.Clusterer().fit(hypergraph=clubs)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, -1]
    assert model.predict(hypergraph=hl.Hypergraph([[0, 1], [0, 0]])).tolist() == [1, -1]
    with pytest.raises(hl.InputError, match="Only 5 of the 6 rows"):
        hl.Clusterer(n_clusters=6).fit(hypergraph=clubs)


def test_modularity_follows_the_formula():
    hypergraph, labels = random_hypergraph(12, 20), np.arange(12) % 3
    roots = np.sqrt(hypergraph.node_degrees / hypergraph.node_degrees.sum())
    flow = roots[:, None] * np.linalg.matrix_power(dense_smoothing(hypergraph).numpy(), 3) * roots
    expected = (flow - np.outer(roots**2, roots**2))[labels[:, None] == labels].sum()
    assert_allclose(modularity(labels, FittedHypergraph(hypergraph)), expected, atol=1e-6)


def test_the_silhouette_counts_a_lone_row_as_zero():
    points, centers = np.array([[0.0], [2], [11]]), np.array([[1.0], [11]])
    assert_allclose(silhouette(points, centers), (1 - 1 / 11 + 1 - 1 / 9) / 3)


def test_refining_follows_the_shape_of_long_clusters():
    rng, side = np.random.default_rng(0), np.arange(600) % 2
    along = rng.normal(size=(600, 1)) * [1, 1]
    points = np.pad(along + 3 * side[:, None] * [1, 0], ((0, 0), (0, 20)))
    points += 0.1 * rng.normal(size=points.shape)
    assert adjusted_rand_score(side, divide(points, 2, 5, rng).assign(points)) > 0.95
