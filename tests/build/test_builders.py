import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from hyperloom import Hypergraph, InputError, Notice, build
from hyperloom.build.probability import link_weights, probability_bandwidth
from hyperloom.hypergraph import Group
from hyperloom.neighbors.lloyd import closest_centres, lloyd

X = np.random.default_rng(0).normal(size=(150, 6))
DISTANCES = cdist(X, X)
RANKS = DISTANCES.argsort(axis=0).argsort(axis=0)
PATH = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]])


def members(hypergraph):
    return [hypergraph.members(edge).tolist() for edge in range(hypergraph.n_edges)]


def matrix(hypergraph):
    return hypergraph.incidence().toarray()


@pytest.mark.parametrize("form", [np.asarray, sp.coo_matrix, torch.tensor, pd.DataFrame])
def test_knn_holds_each_centres_nearest(form):
    hypergraph = build.knn(form(X), 4)
    assert_array_equal(matrix(hypergraph), RANKS < 4)
    assert hypergraph.node_ids is None


def test_the_metric_decides():
    table = pd.DataFrame([[1, 0], [10, 1], [0, 1], [-1, 0]], index=list("pqrs"))
    assert members(build.knn(table, 2, "cosine"))[0] == ["p", "q"]
    assert members(build.knn(table, 2))[0] == ["p", "r"]


@pytest.mark.parametrize("memberships", ["binary", "gaussian"])
def test_identical_rows_hold_their_own_centres(memberships):
    hypergraph = build.knn(np.ones((10, 2)), 3, memberships=memberships)
    assert members(hypergraph) == [[0, 1, max(row, 2)] for row in range(10)]
    assert_array_equal(hypergraph.edge_degrees, 3)


def test_gradients_survive_a_search():
    x = torch.tensor(X, requires_grad=True)
    doubled = 2 * x
    assert members(build.knn(doubled)) == members(build.knn(X))
    doubled.sum().backward()
    assert (x.grad == 2).all()


def test_gaussian_groups_follow_the_formula():
    hypergraph = build.knn(X, [5, 2], memberships="gaussian", bandwidth=0.5)
    values = np.exp(-(DISTANCES**2) / (0.5 * DISTANCES.mean(axis=0)) ** 2)
    assert hypergraph.groups == (Group("knn5", 0, 150), Group("knn2", 150, 300))
    assert_allclose(matrix(hypergraph), np.hstack([values * (RANKS < 5), values * (RANKS < 2)]))
    assert build.knn(X, 5, memberships="gaussian", bandwidth=1e-9).n_memberships == 750


@pytest.mark.parametrize("sparse", [False, True])
def test_lloyd_matches_scikit_learn_and_resumes(sparse):
    x, start = torch.tensor(X).to_sparse() if sparse else torch.tensor(X), torch.tensor(X[:5])
    expected = KMeans(5, init=X[:5], max_iter=4, tol=0).fit(X).cluster_centers_
    centres = lloyd(x, lloyd(x, start, 1), 3)
    assert_allclose(centres, expected)
    assert_array_equal(start, X[:5])
    assert_array_equal(closest_centres(x, centres, 2), cdist(X, expected).argsort()[:, :2])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, lambda x: np.float32(x + 1e6)])
def test_kmeans_finds_separate_clusters(form):
    truth = np.arange(150) % 3
    points = form(X + 30 * truth[:, None])
    assert sorted(members(build.kmeans(points, 3))) == [list(range(i, 150, 3)) for i in range(3)]
    assert_array_equal(build.kmeans(points, 3, nearest=2).node_degrees, 2)


def test_kmeans_is_seeded_and_drops_empty_clusters():
    states = lambda: (torch.get_rng_state(), np.random.get_state()[1:3])  # noqa: E731, NPY002
    before = states()
    assert members(build.kmeans(X, 9)) == members(build.kmeans(X, 9))
    assert members(build.kmeans(X, 9)) != members(build.kmeans(X, 9, random_state=1))
    assert members(build.kmeans(np.ones((4, 2)), 3, random_state=None)) == [[0, 1, 2, 3]]
    assert torch.equal(states()[0], before[0])
    np.testing.assert_equal(states()[1], before[1])


def test_a_path_as_neighbourhoods():
    table = pd.DataFrame(PATH, index=list("abc"), columns=list("abc"))[["c", "a", "b"]]
    hypergraph = build.neighborhoods(table)
    assert members(hypergraph) == [["a", "b"], ["a", "b", "c"], ["b", "c"]]
    assert hypergraph.groups == (Group("neighborhoods", 0, 3, graph=True),)


@pytest.mark.parametrize("hops", [1, 2, 3, 10**9])
def test_neighbourhoods_reach_as_far_as_shortest_paths(hops):
    links = sp.random_array((60, 60), density=0.02, format="csr", random_state=0)
    steps = shortest_path(links.toarray(), directed=False, unweighted=True)
    hypergraph = build.neighborhoods(links, hops)
    assert_array_equal(matrix(hypergraph), steps <= hops)
    assert hypergraph.groups[0].graph == (hops == 1)


def test_link_weights_become_memberships():
    links = [[9, 2, 0, 0], [3, 0, 0.5, 0], [0, 0, 0, 0], [0, 0, 0, 7]]
    expected = [[3, 3, 0, 0], [3, 3, 0.5, 0], [0, 0.5, 0.5, 0], [0, 0, 0, 1]]
    assert_array_equal(matrix(build.neighborhoods(links, weighted=True)), expected)


def test_shared_attributes_drop_rare_and_common_columns():
    table = pd.DataFrame({"all": [1, 1, 1, 1], "one": [0, 0, 0, 1], "two": [3, 0, 1, 0]})
    hypergraph = build.shared_attributes(table)
    assert members(hypergraph) == [[0, 2], [1], [3]]
    assert_array_equal(hypergraph.edge_degrees, [2, 1, 1])
    assert hypergraph.group("attributes").edges.tolist() == ["two"]
    loose = build.shared_attributes(sp.csr_array(table.to_numpy()), min_size=1, max_share=1)
    assert loose.edges.tolist() == [0, 1, 2]
    assert members(build.shared_attributes(np.zeros((2, 2)))) == [[0], [1]]


def test_join_keeps_groups_and_scales_weights():
    graph, near = build.neighborhoods(PATH), build.knn(X[:3], [1, 2])
    joined = build.join({"links": graph, "near": near}, weights={"near": 0.5})
    assert_array_equal(matrix(joined), np.hstack([matrix(graph), matrix(near)]))
    assert joined.groups == (
        Group("links", 0, 3, graph=True),
        Group("near/knn1", 3, 6),
        Group("near/knn2", 6, 9),
    )
    assert joined.edge_weights.tolist() == [1] * 3 + [0.5] * 6
    assert joined.node_ids is None
    assert joined.edge_ids is None


def test_join_aligns_nodes_by_id():
    inferred = Hypergraph.from_edges({"x": ["c", "a"], "y": ["b"]})
    given = Hypergraph.from_edges([["a", "b"]], nodes=list("abc"))
    joined = build.join([inferred, given, Hypergraph.from_edges([[0, 2]])], weights=[1, 2, 3])
    assert members(joined) == [["a", "c"], ["b"], ["a", "b"], ["a", "c"]]
    assert joined.edges.tolist() == ["x", "y", 0, 0]
    assert not joined.order_inferred
    assert build.join([inferred, inferred]).order_inferred


def test_a_graphs_hyperedges_move_with_their_centres():
    graph = build.neighborhoods(PATH).replace(nodes=list("abc"), weights=[1, 2, 3])
    joined = build.join([Hypergraph.from_edges([["a"]], nodes=list("bca")), graph]).group("1")
    assert members(joined) == [["b", "c", "a"], ["b", "c"], ["b", "a"]]
    assert joined.edge_weights.tolist() == [2, 3, 1]


@pytest.mark.parametrize(("scale", "power"), [("mean", 1), ("squared", 2)])
def test_probability_graph_follows_the_formula(scale, power):
    expected = np.exp(-2 * DISTANCES**2 / DISTANCES.mean() ** power)
    graph = build.probability_graph(X + 1e5, scale=scale)
    assert_allclose(graph, expected, rtol=1e-6)
    assert_array_equal(graph, graph.T)
    assert_allclose(link_weights(DISTANCES, probability_bandwidth(X, scale)), expected, rtol=1e-6)
    truncated = build.probability_graph(X, top_k=4, scale=scale)
    assert_allclose(truncated.toarray(), expected * (np.minimum(RANKS, RANKS.T) < 4), rtol=1e-6)


@pytest.mark.parametrize("top_k", [None, 3])
def test_underflow_is_reported_and_leaves_the_diagonal(top_k):
    with pytest.warns(Notice, match="150 rows without a link"):
        graph = build.probability_graph(X * 1e6, top_k=top_k)
    assert_array_equal(sp.csr_array(graph).toarray(), np.eye(150))
    assert build.probability_graph(np.ones((3, 2)), top_k=top_k).sum() == 9


def named(order):
    return Hypergraph.from_edges([order], nodes=order)


PAIR = Hypergraph.from_edges([[0, 1]])
MISTAKES = {
    "k=151 is more than the 150 rows": lambda: build.knn(X, [3, 151]),
    "k must be a whole number": lambda: build.knn(X, 2.5),
    "several different": lambda: build.knn(X, [3, 3]),
    "metric must be 'euclidean' or 'cosine'": lambda: build.knn(X, metric="l1"),
    "memberships must be": lambda: build.knn(X, memberships="soft"),
    "bandwidth must be": lambda: build.knn(X, bandwidth=0),
    "NaN at row 1, column 0": lambda: build.knn([[0], [np.nan]], 1),
    "needs a row and a column": lambda: build.knn(X[:, :0]),
    "n_clusters=200": lambda: build.kmeans(X, 200),
    "more than the 2 clusters": lambda: build.kmeans(X, 2, nearest=3),
    "one row and one column": lambda: build.neighborhoods(X),
    "node 0 to node 1 has the negative": lambda: build.neighborhoods(-PATH),
    "one hop only": lambda: build.neighborhoods(PATH, 2, weighted=True),
    "at most 1": lambda: build.shared_attributes(X, max_share=50),
    "Pass top_k": lambda: build.probability_graph(np.zeros((20_000, 1))),
    "scale must be": lambda: build.probability_graph(X, scale="median"),
    "one Hypergraph or more": lambda: build.join([]),
    "has 150 nodes, but '0' has 2": lambda: build.join([PAIR, build.knn(X)]),
    "was inferred": lambda: build.join([PAIR, Hypergraph.from_edges([["a", "b"]])]),
    "different orders": lambda: build.join([PAIR, named(["a", "b"]), named(["b", "a"])]),
    "differ in 2 nodes, such as 'b'": lambda: build.join([named(["a", "b"]), named(["a", "c"])]),
    "weights names 'b'": lambda: build.join({"a": PAIR}, {"b": 1}),
    "has weight -1": lambda: build.join([PAIR], [-1]),
    "for 1 part": lambda: build.join([PAIR], [1, 2]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_explained(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()
