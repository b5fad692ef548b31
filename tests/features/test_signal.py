"""Ordinary tables fit, and what decides their labels survives the encoding."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import hyperloom as hl


def accuracy(model, x, y):
    """Hide every fourth label, and return the share of them that `model` finds."""
    hidden = np.arange(len(y)) % 4 == 0
    model.fit(x, np.where(hidden, None, y))
    return (model.transduction_[hidden] == y[hidden]).mean()


def wide_indices(x):
    x = sp.csr_array(x)
    return sp.csr_array((x.data, x.indices.astype(np.int64), x.indptr.astype(np.int64)), x.shape)


@pytest.mark.parametrize("beside", ["categories", "flags", "sparse flags"])
def test_numbers_fit_beside_sparse_features(beside):
    rng = np.random.default_rng(0)
    age, flags = rng.normal(40, 10, (400, 1)), rng.random((400, 200)) < 0.05
    x = {
        "categories": pd.DataFrame({"age": age[:, 0], "city": [f"c{n % 129}" for n in range(400)]}),
        "flags": {"age": age, "flags": flags},
        "sparse flags": {"age": age, "flags": wide_indices(flags)},
    }[beside]
    assert accuracy(hl.AutoClassifier(epochs=10), x, age[:, 0] > 40) > 0.9


@pytest.mark.parametrize("rows_a_shop", [4, 1.8])
def test_every_value_that_repeats_counts(rows_a_shop):
    rng = np.random.default_rng(0)
    shops, kinds = rng.integers(1500, size=int(1500 * rows_a_shop)), rng.integers(2, size=1500)
    x = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "age": rng.normal(size=len(shops))})
    model = hl.HGNNClassifier(residual=1.0, epochs=60).fit(x, kinds[shops])
    repeats = np.bincount(shops)[shops] > 1
    assert (model.predict(x) == kinds[shops])[repeats].mean() > 0.97


def spending(rng, big):
    """Return what 40 products cost customers who buy alike, but ten times as much where `big`."""
    amounts = rng.lognormal(0, 0.4, (len(big), 40)) * np.where(big, 20, 2)[:, None]
    return amounts * (rng.random(amounts.shape) < 0.2)


@pytest.mark.parametrize(
    "form", ["cents", "whole", "millions", "sparse", "beside flags", "outlier"]
)
def test_sparse_amounts_keep_their_size(form):
    rng = np.random.default_rng(0)
    big = rng.random(600) < 0.5
    x = spending(rng, big)
    x = {
        "cents": x.round(2),
        "whole": np.ceil(x),
        "millions": x / 1e6,
        "sparse": sp.csr_array(x),
        "beside flags": np.c_[x, np.eye(4)[rng.integers(4, size=(600, 10))].reshape(600, -1)],
        "outlier": np.where(np.eye(600, 40) * big[:, None], 1e300, x),
    }[form]
    assert accuracy(hl.AutoClassifier(epochs=30), x, big) >= 0.98


def test_measurements_beside_dummies_keep_their_size():
    rng = np.random.default_rng(0)
    numbers, dummies = rng.normal(50, 10, (600, 3)), np.eye(60)[rng.integers(60, size=600)]
    far = np.linalg.norm(numbers - 50, axis=1) > 15
    assert accuracy(hl.AutoClassifier(epochs=30), np.c_[numbers, dummies], far) > 0.85


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("cells", "unit"),
    [([99999], 1), ([99999] * 80, 1), ([1e300, -1.7e308, 1.7e308], 1), ([], 1e300), ([], 1e-300)],
)
def test_a_column_with_absurd_cells_still_counts(cells, unit):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"size": unit * rng.normal(50, 5, 400), "noise": rng.normal(size=400)})
    y = (x["size"] > 50 * unit).to_numpy()
    x.loc[: len(cells) - 1, "size"] = np.array(cells, dtype=float)
    x.loc[399, "size"] = np.nan
    model = hl.HGNNClassifier().fit(x, y)
    assert (model.predict(x) == y)[len(cells) :].mean() > 0.93


def test_outliers_keep_their_order():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(50, 5, 500), rng.uniform(1e5, 2e5, 100)][:, None]
    assert accuracy(hl.AutoClassifier(epochs=30), x, x[:, 0] > 1.5e5) >= 0.98


def test_the_forest_finds_a_common_category_among_many_rare_ones():
    rng = np.random.default_rng(0)
    towns = rng.integers(4, size=2400)
    x = pd.DataFrame({"shop": (np.arange(2400) // 2).astype(str), "town": towns.astype(str)})
    model = hl.AutoClassifier(epochs=5).fit(x, towns == 2)
    assert model.leaderboard_.loc["random forest", "accuracy"] > 0.99
    assert (model.predict(x[:50]) == (towns == 2)[:50]).all()
