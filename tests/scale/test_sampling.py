"""Sampled batches, and features that stay on disk."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide, random_hypergraph

import hyperloom as hl
from hyperloom import disk, kernels
from hyperloom.estimators import MODELS
from hyperloom.io import model_file
from hyperloom.learners.networks import large
from hyperloom.nn import dropout
from hyperloom.nn.randomness import seeded, sharing
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.training.sampled import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(300)
HYPERGRAPH = hl.Hypergraph(H)
OPERATOR = smoothing_operator(random_hypergraph(40, 30, density=0.3), np.full(40, 0.5))
SIGNAL = torch.randn(40, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
ROWS = np.array([31, 2, 17])


def smoothed(sampler, rows, seed, hops):
    operator, nodes = sampler.around(rows, seed)
    x = SIGNAL[nodes]
    for _ in range(hops):
        x = operator(x)
    return x[np.searchsorted(nodes, rows)]


def test_a_sample_that_leaves_nothing_out_is_exact():
    found = smoothed(Sampler(OPERATOR, 2, 10**12), ROWS, 0, 2)
    assert_allclose(found, OPERATOR(OPERATOR(SIGNAL))[ROWS], atol=1e-6)


def test_samples_are_right_on_average():
    sampler = Sampler(OPERATOR, 1, 3)
    samples = torch.stack([smoothed(sampler, ROWS, seed, 1) for seed in range(1_000)])
    assert samples.std(dim=0).min() > 0.05
    assert_allclose(samples.mean(dim=0), OPERATOR(SIGNAL)[ROWS], atol=0.025)


def test_the_sample_of_a_row_does_not_depend_on_its_batch():
    sampler = Sampler(OPERATOR, 2, 2)
    assert_allclose(smoothed(sampler, ROWS[:1], 7, 2), smoothed(sampler, ROWS, 7, 2)[:1])


def test_the_fan_out_bounds_a_batch_however_large_the_hyperedges():
    everyone = smoothing_operator(hl.Hypergraph(np.ones((50_000, 8))))
    assert len(Sampler(everyone, 2, 3).around(np.array([5]), 0)[1]) <= (1 + 3 * 3) ** 2


@pytest.mark.parametrize("name", ["hgnn", "chebyshev", "gcn", "hgnn+"])
def test_sampled_batches_learn_and_report_the_exact_score(name):
    hypergraph = hl.build.neighborhoods(H @ H.T >= 2) if name == "gcn" else HYPERGRAPH
    y, held_out = np.where(np.arange(300) < 150, Y, None), np.arange(100, 150)
    model = MODELS[name](batch_size=32, fan_out=3, epochs=10).fit(X, y, hypergraph, held_out)
    right = model.transduction_ == Y
    assert right[150:].mean() > 0.9
    assert model.validation_scores_["accuracy"] == pytest.approx(right[held_out].mean())


def test_batches_are_chosen_when_the_full_one_would_not_fit(monkeypatch):
    assert hl.HGNNClassifier(epochs=1).fit(X, hide(Y), HYPERGRAPH).batch_size_ is None
    monkeypatch.setattr(large, "capacity", lambda device: 100_000)
    with pytest.warns(hl.Notice, match="sampled batches"):
        assert hl.HGNNClassifier(epochs=1).fit(X, hide(Y), HYPERGRAPH).batch_size_ == 16


@pytest.fixture
def mapped(monkeypatch, tmp_path):
    """Save a matrix and map it, with limits so low that it counts as large and has many blocks."""
    for name, value in (("LARGE", 100), ("_CELLS_AT_ONCE", 500), ("_BYTES_RESIDENT", 2_000)):
        monkeypatch.setattr(disk, name, value)
    monkeypatch.setattr(model_file, "_MAPPED_ABOVE", 100)

    def save(x, mode="r"):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", x)
        return np.load(path, mmap_mode=mode)

    return save


@pytest.mark.parametrize("keywords", [{}, {"batch_size": 32}, {"scale": False}])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_mapped_features_stay_on_disk_and_give_the_same_answers(mapped, dtype, keywords, tmp_path):
    x = (4 * X).astype(dtype)
    found, expected = (
        hl.HGNNClassifier(epochs=4, **keywords).fit(features, hide(Y), HYPERGRAPH)
        for features in (mapped(x), x)
    )
    assert_allclose(found.label_distributions_, expected.label_distributions_, atol=1e-5)
    found.save(tmp_path / "model")
    loaded, request = hl.load(tmp_path / "model"), (x[:5], hl.Hypergraph(H[:5]))
    assert all(disk.on_disk(model.model_.context.views.matrices["X"]) for model in (found, loaded))
    assert_allclose(loaded.predict_proba(*request), expected.predict_proba(*request), atol=1e-5)


def test_a_mapped_view_is_joined_with_others_on_disk(mapped):
    found, expected = (
        hl.HGNNClassifier(epochs=4).fit({"a": first, "b": X[:, :2]}, hide(Y), HYPERGRAPH)
        for first in (mapped(X), X)
    )
    assert disk.on_disk(found.model_.context.features())
    assert_allclose(found.label_distributions_, expected.label_distributions_, atol=1e-5)


def test_mapped_counts_become_sparse(mapped):
    counts = np.random.default_rng(0).poisson(0.1, (300, 50))
    found, expected = (
        hl.HGNNClassifier(epochs=1).fit(x, hide(Y), HYPERGRAPH).model_.context.features()
        for x in (mapped(counts), counts)
    )
    assert sp.issparse(found)
    assert_array_equal(found.toarray(), expected.toarray())


def test_a_gap_in_a_map_is_named_and_a_private_change_to_it_is_kept(mapped):
    x = mapped(X, "c")
    x[250, 1] = np.nan
    with pytest.raises(hl.InputError, match="NaN at row 250, column 1"):
        hl.HGNNClassifier().fit(x, hide(Y), HYPERGRAPH)
    assert np.isnan(x[250, 1])


def test_a_large_product_is_the_same_in_blocks(monkeypatch):
    expected = OPERATOR(SIGNAL)
    monkeypatch.setattr(kernels, "HUGE", 1)
    monkeypatch.setattr(kernels, "_BLOCK", 100)
    assert_array_equal(OPERATOR(SIGNAL), expected)


@pytest.mark.parametrize("period", [dropout._PERIOD, 1_009])
def test_shards_draw_the_mask_of_the_whole(monkeypatch, period):
    monkeypatch.setattr(dropout, "_PERIOD", period)
    with seeded(0):
        whole = hl.nn.Dropout(0.25).mask(torch.empty(900, 8))
    with seeded(0), sharing(lambda size: (700 * 8, 900 * 8)):
        assert_array_equal(hl.nn.Dropout(0.25).mask(torch.empty(200, 8)), whole[700:])
    assert whole.mean() == pytest.approx(1, abs=0.05)
