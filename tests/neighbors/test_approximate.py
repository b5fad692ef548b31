import re
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import hyperloom as hl
from hyperloom import parallel
from hyperloom.neighbors import approximate, duplicates, search, tiles
from hyperloom.neighbors.approximate import AdaptiveIndex, TooSlowError
from hyperloom.neighbors.search import NeighborIndex

N = 4_000


def surface(rng, n_rows=N):
    return np.tanh(rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, 16)) / 2)


DATA = {
    "surface": surface,
    "float32 far from the origin": lambda rng: (surface(rng) + 50).astype(np.float32),
    "tiny": lambda rng: surface(rng) * 1e-60,
    "outliers": lambda rng: np.vstack([surface(rng), 1e6 * rng.normal(size=(9, 16))]),
    "wild outliers": lambda rng: np.vstack([surface(rng), 1e9 * rng.normal(size=(9, 16))]),
    "duplicates": lambda rng: surface(rng)[rng.integers(N, size=2 * N)],
    "zero rows": lambda rng: np.where(rng.random((N, 1)) < 0.9, surface(rng), 0),
    "ties": lambda rng: np.rint(4 * surface(rng)),
}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", DATA)
def test_recall_reaches_the_floor_and_distances_are_true(name, metric):
    points = DATA[name](np.random.default_rng(0))
    with pytest.warns(hl.Notice, match="approximately") as notices:
        indices, distances = AdaptiveIndex(points, metric, search="approximate").search(10)
    radii = NeighborIndex(points, metric).search(10).distances[:, -1:]
    stated = float(re.search(r"recall is ([\d.]+)", str(notices[0].message))[1])

    assert (distances[:, 1:] <= radii).mean() >= max(0.95, stated - 0.015)
    assert_array_equal(indices[:, 0], np.arange(len(points)))
    assert (np.diff(np.sort(indices)) > 0).all()
    for row in np.flatnonzero(points.any(axis=1))[::400]:
        expected = cdist(points[[row]], points[indices[row]], metric)[0]
        assert_allclose(distances[row], expected, atol=1e-12 * (metric == "cosine"))


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (np.random.default_rng(0).normal(size=(N, 64)), "of all comparisons"),
        (sp.random_array((2_000, 900), density=0.01, format="csr", random_state=0), "sparse"),
        (np.eye(8)[np.arange(N) % 8], "too few"),
    ],
)
def test_search_is_exact_where_approximation_gains_nothing(points, reason):
    with pytest.warns(hl.Notice, match=reason):
        found = AdaptiveIndex(points, search="approximate").search(5)
    assert_array_equal(found, NeighborIndex(points).search(5))


@pytest.mark.filterwarnings("ignore::hyperloom.Notice")
def test_the_thread_count_changes_nothing(monkeypatch):
    points, found = surface(np.random.default_rng(0), 20_000), []
    for count in (1, 3):
        for module in (parallel, tiles):
            monkeypatch.setattr(module, "thread_count", lambda count=count: count)
        found.append(AdaptiveIndex(points, search="approximate").search(10))
    assert_array_equal(*found)


def test_torch_loads_only_when_used_and_keeps_its_threads():
    program = """
import sys, numpy as np
from hyperloom import build
X = np.random.default_rng(0).normal(size=(3000, 4)).repeat(2, axis=1)
build.knn(X, search="auto", device="auto")
assert "torch" not in sys.modules
import torch
torch.set_num_threads(3)
build.knn(X, search="approximate")
assert "faiss" not in sys.modules and torch.get_num_threads() == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_the_device_auto_is_the_cpu_even_beside_a_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(search, "TorchScreen", pytest.fail)
    monkeypatch.setattr(approximate, "HUGE_SEARCH", N * N)
    points = surface(np.random.default_rng(0))
    with pytest.warns(hl.Notice, match="approximately"):
        found = [AdaptiveIndex(points, device=name).search(5) for name in ("auto", "cpu")]
    assert_array_equal(*found)
    assert hl.build.kmeans(points, 3, device="auto").n_edges == 3


def test_a_named_gpu_is_not_budgeted_for_the_cpus_tree(monkeypatch):
    points = np.random.default_rng(0).normal(size=(N, 2))
    monkeypatch.setattr(approximate, "_TREE_PAIRS", 1e-3)
    AdaptiveIndex(points, seconds=1e-5).search(5)
    with pytest.raises(TooSlowError):
        AdaptiveIndex(points, device="cuda", seconds=1e-5).search(5)


def test_knn_is_exact_unless_asked(monkeypatch):
    monkeypatch.setattr(approximate, "HUGE_SEARCH", 0)
    points = surface(np.random.default_rng(0))
    with warnings.catch_warnings(action="error"):
        exact = hl.build.knn(points).incidence()
    with pytest.warns(hl.Notice, match="approximately"):
        assert 0.95 <= (hl.build.knn(points, search="auto").incidence() * exact).sum() / N / 10 < 1
    with pytest.raises(hl.InputError, match="search must be"):
        hl.build.knn(points, search="fast")


def test_mean_distances_come_from_one_sample_for_old_and_new_rows():
    points = surface(np.random.default_rng(0))
    index = AdaptiveIndex(points, search="approximate")
    with pytest.warns(hl.Notice, match="Estimated the mean distances"):
        means = index.mean_distances()
    assert_allclose(means[:50], cdist(points[:50], points).mean(axis=1), rtol=0.04)
    assert_allclose(index.mean_distances(points[7:8]), means[7:8])


def test_a_search_that_would_take_too_long_does_not_start():
    with pytest.raises(TooSlowError):
        AdaptiveIndex(surface(np.random.default_rng(0)), seconds=1e-4).search(5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_few_queries_copy_nothing_of_a_memory_map(metric, tmp_path):
    shape = (search.MANY_POINTS + 1, 64)
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
    points = np.load(tmp_path / "x.npy", mmap_mode="r")
    query = points[:1] + 0.5
    tracemalloc.start()
    found = NeighborIndex(points, metric).search(30, query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < points.nbytes / 4
    assert_array_equal(found.indices, np.argsort(cdist(query, points, metric))[:, :30])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_rows_whose_hashes_collide_stay_apart(form, monkeypatch):
    monkeypatch.setattr(duplicates, "hash", lambda key: 0, raising=False)
    distinct = duplicates.DistinctRows(form(np.array([[1.0, 0], [0, 2], [1, 0], [3, 3]])))
    assert distinct.inverse.tolist() == [0, 1, 0, 2]
