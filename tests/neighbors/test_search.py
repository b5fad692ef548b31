import os
import subprocess
import sys
import tracemalloc

import numba
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from hyperloom import InputError
from hyperloom.arrays import dense
from hyperloom.neighbors import search
from hyperloom.neighbors.metrics import METRICS, Rows
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.neighbors.tiles import TileScreen

N = 301


def nearest(points, k, queries=None, **keywords):
    return NeighborIndex(points, **keywords).search(k, queries)


def one_hot(rng, *sizes):
    return np.hstack([np.eye(size)[rng.integers(size, size=N)] for size in sizes])


def mostly_zero(rng, share=0.01):
    return rng.normal(size=(N, 300)) * (rng.random((N, 300)) < share)


DATA = {
    "gaussian": lambda rng: rng.normal(size=(N, 33)),
    "float32": lambda rng: rng.normal(size=(N, 600)).astype(np.float32),
    "plane": lambda rng: rng.normal(size=(N, 2)),
    "grid": lambda rng: rng.integers(-15, 15, size=(N, 2)) / 10,
    "far": lambda rng: rng.normal(size=(N, 9)) + 1e9,
    "far clusters": lambda rng: rng.normal(size=(N, 9)) + 1e9 * rng.integers(2, size=(N, 1)),
    "uneven lengths": lambda rng: rng.normal(size=(N, 9)) * 10 ** rng.uniform(-25, 25, (N, 1)),
    "tiny": lambda rng: rng.normal(size=(N, 9)) * 1e-60,
    "binary": lambda rng: rng.integers(2, size=(N, 12)).astype(np.float32),
    "one-hot": lambda rng: one_hot(rng, 2, 3, 4),
    "scaled one-hot": lambda rng: one_hot(rng, 2, 200) * 0.3,
    "identical": lambda rng: np.ones((N, 4)),
    "zero rows": lambda rng: rng.normal(size=(N, 5)) * rng.integers(2, size=(N, 1)),
    "sparse": mostly_zero,
    "sparse binary": lambda rng: (mostly_zero(rng) != 0) * 1.0,
    "sparse and far": lambda rng: (mostly_zero(rng) != 0) + 1e9 * (np.arange(300) == 0),
}


def brute_force(points, k, queries, metric):
    own = queries is None
    points = points.astype(float)
    queries = points if own else queries.astype(float)
    # Rows that the search keeps sparse are summed from left to right.
    sparse = NeighborIndex(points)._sparse
    total = (lambda x: x.cumsum(axis=1)[:, -1]) if sparse else (lambda x: x.sum(axis=1))
    if metric == "euclidean":
        keys = np.array([total((points - query) ** 2) for query in queries])
    else:
        dots = np.array([total(points * query) for query in queries])
        left, right = (np.where(x.any(axis=1), total(x * x), 1) for x in (queries, points))
        keys = (1 - np.sign(dots) * np.sqrt(dots**2 / right / left[:, None])).clip(0, 2)
    if own:
        np.fill_diagonal(keys, -1)
    indices = np.argsort(keys, kind="stable")[:, :k]
    keys = np.take_along_axis(keys, indices, axis=1).clip(min=0)
    return indices, np.sqrt(keys) if metric == "euclidean" else keys


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", DATA)
def test_every_route_gives_the_brute_force_answer(name, metric, monkeypatch):
    rng = np.random.default_rng(0)
    points = DATA[name](rng)
    others = np.vstack([DATA[name](rng)[:20], points[:5], 0 * points[:1], points[:1] + 1e30])
    # "cpu:0" takes the route through torch that a GPU takes.
    routes = [(np.inf, "cpu", np.asarray), (0, "cpu", sp.csr_array), (0, "cpu:0", np.asarray)]
    for k, queries in [(1, None), (7, None), (7, others), (N, others)]:
        indices, distances = brute_force(points, k, queries, metric)
        for large, device, form in routes:
            monkeypatch.setattr(search, "LARGE_SEARCH", large)
            found = nearest(form(points), k, queries=queries, metric=metric, device=device)
            assert_array_equal(found.indices, indices)
            assert_array_equal(found.distances, distances)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", DATA)
def test_a_few_queries_among_many_points_get_the_brute_force_answer(name, metric, monkeypatch):
    monkeypatch.setattr(search, "MANY_POINTS", 0)
    rng = np.random.default_rng(0)
    points = DATA[name](rng)
    queries = np.vstack([DATA[name](rng)[:6], points[:2], 0 * points[:1], points[:1] + 1e30])
    expected = brute_force(points, 7, queries, metric)
    for form in (np.asarray, sp.csr_array):
        index = NeighborIndex(form(points), metric)
        for rows in ([0], [6], [8], [9], slice(None)):
            assert_array_equal(index.search(7, form(queries[rows])), [e[rows] for e in expected])


@pytest.mark.parametrize("metric", METRICS)
def test_distances_are_scipys(metric):
    points, queries = np.split(np.random.default_rng(0).normal(size=(90, 7)), [80])
    points[40:] = points[:40]
    index, expected = NeighborIndex(points, metric), cdist(queries, points, metric)

    assert_allclose(index.search(5, sp.csr_array(queries)).distances, np.sort(expected)[:, :5])
    assert_allclose(index.mean_distances(queries), expected.mean(axis=1))
    assert_allclose(index.mean_distances(), cdist(points, points, metric).mean(axis=1))


@pytest.mark.parametrize("name", ["far", "sparse and far"])
def test_mean_distances_hold_far_from_the_origin(name):
    points = DATA[name](np.random.default_rng(0))
    assert_allclose(NeighborIndex(points).mean_distances(), cdist(points, points).mean(axis=1))


@pytest.mark.parametrize("name", ["float32", "scaled one-hot", "sparse", "binary"])
def test_an_answer_depends_on_neither_batch_nor_threads(name):
    points = DATA[name](np.random.default_rng(1))
    queries = np.vstack([points[:200], points[:1] + 0.1])
    index = NeighborIndex(points, "cosine")
    together = index.search(6, queries)
    with threadpool_limits(1):
        assert_array_equal(index.search(6, queries), together)
    for row in range(0, 201, 25):
        assert_array_equal(index.search(6, queries[[row]]), [part[[row]] for part in together])


@pytest.mark.parametrize("n_features", [1, 7, 256, 515])
def test_tiles_bound_every_gap_closely_from_below(n_features):
    # Equal magnitudes bring the integer sums nearest to overflow.
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(300, n_features)), rng.choice([-3, 3], (290, n_features))])
    points, rows = Rows(values), np.arange(590)
    screen, gaps = TileScreen(points), cdist(values, values, "sqeuclidean")

    for indices, bounds in screen.shortlist_own(590)(rows), screen.shortlist(points, rows, 590):
        assert (np.sort(indices) == rows).all()
        shortfall = np.take_along_axis(gaps, indices, axis=1) - bounds
        assert 0 <= shortfall.min() <= shortfall.max() < 1e-3 * gaps.max()


def test_cosine_ignores_extreme_lengths():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(50, 4))
    stretched = points * 2.0 ** rng.integers(-900, 900, size=(50, 1))
    assert_array_equal(nearest(stretched, 5, metric="cosine"), nearest(points, 5, metric="cosine"))


@pytest.mark.parametrize("name", ["binary", "one-hot", "identical", "sparse binary"])
def test_ties_cost_no_extra_measurements(name, monkeypatch):
    monkeypatch.delattr(Rows, "gaps")
    nearest(DATA[name](np.random.default_rng(0)), 10)


def test_memory_stays_far_below_the_square_and_the_dense_form():
    # With a plain seed, SciPy would shuffle all 800 million cells.
    rng = np.random.default_rng(0)
    points = sp.random_array((8_000, 100_000), density=1e-4, format="csr", random_state=rng)
    tracemalloc.start()
    with threadpool_limits(1):
        nearest(points, 5, metric="cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000**2


def test_neighbours_become_columns():
    found = nearest(np.array([[0.0], [1], [10]]), 2, queries=np.array([[9.0], [-1]]))
    assert dense(found.incidence(3)).tolist() == [[0, 1], [1, 1], [1, 0]]
    assert dense(found.incidence(3, found.distances)).tolist() == [[0, 1], [8, 2], [1, 0]]
    assert nearest(np.eye(3), 2, queries=np.empty((0, 3))).incidence(3).shape == (3, 0)


def test_bad_searches_are_explained():
    with pytest.raises(InputError, match="queries have 2 features, but the points have 3"):
        nearest(np.eye(3), 1, queries=np.eye(2))
    with pytest.raises(InputError, match="overflow"):
        nearest(np.eye(3) * 1e200, 1)


def test_small_jobs_load_neither_numba_nor_torch():
    script = """
import sys, numpy as np
from hyperloom import build
X = np.random.default_rng(0).normal(size=(2000, 100))
build.join([build.knn(X), build.neighborhoods(np.eye(2000))])
assert not {"numba", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(numba.version_info.short < (0, 62), reason="needs the choice of a locator")
def test_kernels_load_without_a_cache_folder():
    # This locator serves notebook cells alone, so Numba finds no folder for a file.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    script = "from hyperloom.neighbors.tiles import _scan; assert _scan.stats.cache_path is None"
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
