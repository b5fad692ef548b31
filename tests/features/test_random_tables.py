"""Any table gets valid answers that survive a model file, or an InputError.

Set HYPERLOOM_TEST_TABLES to a number to draw more tables than usual.
"""

import os

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import hyperloom as hl

# Sizes lie on both sides of the thresholds in features/ and in the estimators.
ROWS = [2, 3, 5, 10, 11, 12, 40, 95, 105, 160, 400, 740, 760, 1024, 1300]
CATEGORIES = [1, 2, 10, 11, 128, 129, 499, 501]
WIDTHS = [1, 3, 31, 32, 140]
DENSITIES = [0, 0.02, 0.24, 0.26, 1]
CLASSES = [2, 2, 3, 8, 9, 21, 70]
OUTLIERS = [99999, -1e12, 1e39, 1e300, -1.7e308, 5e-324]


def pick(rng, options):
    return options[rng.integers(len(options))]


def with_outliers(rng, values):
    hit = (rng.random(values.shape) < pick(rng, [0, 0, 0.01, 0.3])) & (values != 0)
    return np.where(hit, rng.choice(OUTLIERS, 2)[rng.integers(2, size=values.shape)], values)


def draw_column(rng, n):
    codes = rng.permutation(n) % pick(rng, CATEGORIES)
    days = pd.to_datetime(rng.integers(20_000, size=n), unit="D")
    values = pick(
        rng,
        [
            with_outliers(rng, rng.normal(50, 5, n) * pick(rng, [1, 1e-300, 1e300])),
            with_outliers(rng, rng.lognormal(0, 3, n) * (rng.random(n) < 0.1)),
            np.full(n, pick(rng, [0, 0.1, 1e300])),
            codes,
            pd.array(codes, "Int64"),
            pd.array(codes % 2 == 0, "boolean"),
            [f"c{code}" for code in codes],
            pd.Categorical(codes),
            [code if code % 2 else f"c{code}" for code in codes],
            [f"text {row}" for row in range(n)],
            pick(rng, [days, days.tz_localize("UTC"), days.date, days - days[0]]),
        ],
    )
    return pd.Series(values).mask(rng.random(n) < pick(rng, [0, 0, 0.1, 0.9, 1]))


def draw_matrix(rng, n):
    shape = (n, pick(rng, WIDTHS))
    values = pick(
        rng,
        [
            np.ones(shape),
            rng.geometric(0.7, shape),
            rng.lognormal(3, 1, shape),
            rng.normal(size=shape),
        ],
    )
    return with_outliers(rng, values * (rng.random(shape) < pick(rng, DENSITIES)))


def draw_view(rng, n):
    if (form := pick(rng, ["table", "table", "wide table", "dense", "sparse"])) == "dense":
        return draw_matrix(rng, n)
    if form == "sparse":
        return sp.csr_array(draw_matrix(rng, n))
    table = pd.DataFrame({f"x{j}": draw_column(rng, n) for j in range(rng.integers(1, 7))})
    return table.join(pd.DataFrame(draw_matrix(rng, n))) if form == "wide table" else table


def draw_labels(rng, n):
    n_classes = min(pick(rng, CLASSES), max(2, n // 3))
    codes = rng.choice(n_classes, n, p=rng.dirichlet(np.full(n_classes, pick(rng, [0.5, 50]))))
    y = np.where(rng.random(n) < pick(rng, [0.05, 0.5, 1, 1]), codes, None)
    y[:2] = 0, 1
    return y


@pytest.mark.filterwarnings("ignore::hyperloom.Notice", "error::RuntimeWarning")
@pytest.mark.parametrize("model_type", [hl.AutoClassifier, hl.HGNNClassifier])
@pytest.mark.parametrize("seed", range(int(os.environ.get("HYPERLOOM_TEST_TABLES", 50))))
def test_a_random_table_is_answered_or_refused(seed, model_type, tmp_path, monkeypatch):
    monkeypatch.setattr("hyperloom.features.columns._FEW_CELLS", 1_000)
    rng = np.random.default_rng(seed)
    n = pick(rng, ROWS)
    views = {f"view{j}": draw_view(rng, n) for j in range(pick(rng, [1, 1, 2, 3]))}
    members = rng.random((n, pick(rng, [1, 5, 60]))) < pick(rng, [0.01, 0.2, 1])
    given, y = rng.random() < 0.5, draw_labels(rng, n)

    def inputs(rows):
        hypergraph = hl.Hypergraph.from_incidence(members[rows]) if given else None
        return {"X": {name: view[rows] for name, view in views.items()}, "hypergraph": hypergraph}

    try:
        model = model_type(epochs=5).fit(y=y, **inputs(slice(None)))
    except hl.InputError as error:
        # Every draw has two classes, so only a want of usable columns can be at fault.
        assert "features" in str(error)
        return
    new = inputs(slice(7))
    answers = model.predict_proba(**new)
    for probabilities, n_rows in ((model.label_distributions_, n), (answers, min(n, 7))):
        assert probabilities.shape == (n_rows, len(set(y) - {None}))
        assert (probabilities >= 0).all()
        assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert np.isfinite(model.embedding_).all()
    model.save(tmp_path / "model")
    loaded = hl.load(tmp_path / "model")
    assert_allclose(loaded.label_distributions_, model.label_distributions_, atol=1e-6)
    assert_allclose(loaded.predict_proba(**new), answers, atol=1e-5)
