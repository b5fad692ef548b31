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
