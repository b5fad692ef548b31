import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from hyperloom.boosting.binning import Binned
from hyperloom.boosting.ensemble import grow
from hyperloom.boosting.grower import Growth, boost
from hyperloom.boosting.trees import Trees, leaves


@pytest.fixture(scope="module")
def columns():
    rng = np.random.default_rng(0)
    kinds = [*rng.normal(size=(2, 900)), rng.integers(4, size=900), rng.random(900) < 0.1]
    return np.array([*kinds, np.ones(900)], np.float32)


def binned(columns, most=32):
    return Binned.of(columns, np.full(len(columns), most))


def test_bins_follow_their_edges_and_hold_equal_shares(columns):
    data = binned(columns)
    assert np.diff(data.first_slots).tolist() == [32, 32, 4, 2, 1]
    for column, values in enumerate(columns):
        edges = data.edges[data.first_slots[column] : data.first_slots[column + 1]]
        assert_array_equal(data.bins[column], edges.searchsorted(values))
    assert np.ptp(np.bincount(data.bins[0])) <= 1


def test_adjacent_floats_get_bins_of_their_own():
    values = np.float32([1, 1 + 2**-23, 1 + 2**-22])
    assert binned(values[None]).bins.tolist() == [[0, 1, 2]]


def reference_tree(bins, gradients, curvatures, n_leaves):
    """Return each row's value in a tree that tries every split, and takes the best leaf first."""

    def merit(rows):
        return gradients[rows].sum() ** 2 / (curvatures[rows].sum() + 1)

    leaves = [np.ones(bins.shape[1], bool)]
    while len(leaves) < n_leaves:
        splits = [
            (place, rows & (column <= last), rows & (column > last))
            for place, rows in enumerate(leaves)
            for column in bins
            for last in np.unique(column)
        ]
        place, *halves = max(splits, key=lambda s: merit(s[1]) + merit(s[2]) - merit(leaves[s[0]]))
        leaves[place : place + 1] = halves
    return sum(
        -rows.astype(int) * gradients[rows].sum() / (curvatures[rows].sum() + 1) for rows in leaves
    )


@pytest.mark.parametrize("binary", [False, True])
def test_boosting_equals_a_search_of_every_split(columns, binary):
    rng, data = np.random.default_rng(1), binned(columns)
    y = columns[0] * (columns[2] - 1) + columns[1] + 2 * columns[3] + rng.normal(size=900)
    y, weights = 1.0 * (y > 0) if binary else y, rng.uniform(0.5, 1.5, 900)
    # A sample that is far larger than the data takes every row.
    growth = Growth(binary, 3, 3, 0.3, 5, column_share=1.0, sample_size=1e9)
    grown = boost(data, y, weights, np.zeros(900, bool), 0.2, growth, (0, 0))

    scores = np.full(900, 0.2)
    for _ in range(3):
        found = expit(scores) if binary else scores
        curvatures = weights * (found * (1 - found) if binary else 1)
        scores = scores + 0.3 * reference_tree(data.bins, weights * (found - y), curvatures, 5)
    assert_allclose(Trees.of(0.2, grown, data).predict(columns), scores, atol=1e-4)


def test_held_out_rows_stop_the_trees_and_do_not_shape_them(columns):
    data, held = binned(columns), np.arange(900) % 3 == 0
    y, growth = np.random.default_rng(1).normal(size=900), Growth(False, 50, 5, 0.1, 8, 0.5, 400.0)
    noise, other = (
        boost(data, targets, np.ones(900), held, 0.0, growth, (0, 0))
        for targets in (y, np.where(held, -y, y))
    )
    assert len(noise.values) < 10
    assert_array_equal(noise.values[0], other.values[0])


def test_the_walk_and_the_sweep_agree_and_models_average(columns):
    y, folds = columns[0] * columns[2], [np.arange(900) % 3 == fold for fold in range(3)]
    grown = grow(columns, np.ones(5, bool), y, np.ones(900), folds, False, seed=0)
    for model, held in zip(grown, folds, strict=True):
        assert np.square(model.predict(columns) - y)[held].mean() < 0.1 * y.var()
    each = [model.predict(columns) for model in grown]
    mean = Trees.mean(grown)
    assert_allclose(mean.predict(columns), np.mean(each, axis=0), atol=1e-5)
    reached = leaves(columns.T, mean.roots, mean.columns, mean.thresholds, mean.children)
    assert_allclose(mean.values[reached].sum(axis=0, dtype=float), mean.predict(columns))
