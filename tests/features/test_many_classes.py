"""Hundreds of classes cost no more than they must."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl


def clusters(n_classes, rows_a_class):
    rng = np.random.default_rng(0)
    y = np.arange(n_classes * rows_a_class) % n_classes
    return rng.normal(size=(n_classes, 10))[y] + rng.normal(0, 0.3, (len(y), 10)), y


def test_a_forest_of_200_classes_makes_a_small_file(tmp_path):
    x, y = clusters(200, 10)
    model = hl.AutoClassifier(epochs=5).fit(x, y)
    assert model.leaderboard_.loc["random forest", "weight"] > 0
    model.save(tmp_path / "model")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 20e6
    assert_allclose(hl.load(tmp_path / "model").predict_proba(x[:9]), model.predict_proba(x[:9]))


def test_the_slowest_members_stay_out_above_500_classes():
    x, y = clusters(501, 3)
    with pytest.warns(hl.Notice, match="501 classes: .*random forest"):
        model = hl.AutoClassifier(epochs=5).fit(x, y)
    assert "random forest" not in model.leaderboard_.index
    assert (model.predict(x) == y).mean() > 0.9
