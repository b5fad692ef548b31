from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge as DenseRidge

from hyperloom.boosting import (
    Category,
    Describer,
    LabelStatistics,
    Memberships,
    ResidualPropagation,
    Ridge,
    propagation,
    ridge,
)


def row_means(matrix):
    return matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-30)


def category(codes, width):
    return Category(np.array(codes), width)


@pytest.fixture
def weights(world):
    return np.random.default_rng(1).uniform(0.2, 3, len(world.rows))


@pytest.mark.parametrize(("family", "steps"), [(0, [1]), (2, [1, 2, 4]), (3, [1, 2, 4])])
def test_label_statistics_follow_the_formula(world, weights, family, steps):
    labels, family = world.labels("tags", weights), world.rows.families[family]
    rows = replace(world.rows, families=(family,), pairs=())
    model, out_of_fold = LabelStatistics.fit(rows, labels)
    h = family.incidence.toarray()
    members = np.eye(len(h)) if family.kind == "graph" else h.T

    def expected(known):
        w = np.isin(np.arange(len(h)), known) * weights / weights[known].mean()
        centred = labels.values - np.average(labels.values, axis=0, weights=w)
        table = members @ np.column_stack([w[:, None] * centred, w]) / (members @ w + 1)[:, None]
        found = []
        for step in steps:
            sums = h @ np.linalg.matrix_power(row_means(members) @ row_means(h), step - 1) @ table
            means = sums[:, :-1] / (sums[:, -1:] + (0.5 if step == 1 else 0.05))
            found.append(np.column_stack([means, sums[:, -1]]))
        return np.dstack(found)

    assert_allclose(model.predict(rows[world.test]), expected(world.train)[world.test], atol=1e-4)
    by_fold = [expected(known)[held] for known, held in labels.folds]
    assert_allclose(out_of_fold, np.concatenate(by_fold), atol=1e-4)


def test_ridge_equals_the_dense_solution(world, weights, monkeypatch):
    monkeypatch.setattr(ridge, "_TOLERANCE", 1e-6)
    monkeypatch.setattr(ridge, "_MOST_STEPS", 200)
    labels = world.labels("tags", weights)
    x, sparse = ridge._dense(world.rows), ridge._sparse(world.rows)
    x, train = np.hstack([x, sparse.toarray()], dtype=float), world.train
    exact = DenseRidge(3.0).fit(x[train], labels.values[train], labels.weights_of(train))
    found = Ridge.fit(world.rows, labels)[0].predict(world.rows[world.test])
    assert_allclose(found, exact.predict(x[world.test]), atol=1e-4)


def test_ridge_reads_the_rare_columns_of_a_wide_matrix(world):
    noise = sp.csr_array(1.0 * (np.random.default_rng(1).random((400, 128)) < 0.3))
    rare = sp.csr_array(np.eye(8)[world.community])
    columns = sp.hstack([noise, rare], "csr")
    _, rows = Describer.fit(columns, [])
    found = Ridge.fit(rows, world.labels("classes"))[0].predict(rows[world.test])
    assert rows.rare_columns.shape[1] == 8
    assert (found.argmax(axis=1) == world.community[world.test]).mean() > 0.9


def test_corrections_are_the_conditional_mean(world, monkeypatch):
    monkeypatch.setattr(propagation, "_TOLERANCE", 1e-6)
    labels = world.labels("number")
    errors = labels.values - labels.values.mean()
    outputs = np.full((len(labels.held_out), 1), labels.values.mean())
    model, out_of_fold = ResidualPropagation.fit(world.rows, labels, outputs)

    h, adjacency = (family.incidence.toarray() for family in world.rows.families[2:4])
    links = h @ row_means(h.T) + adjacency
    roots = np.sqrt(np.maximum(links.sum(axis=1), 1e-30))
    precision = np.eye(len(h)) - model.correlation * links / np.outer(roots, roots)

    def expected(known):
        free, mean = np.setdiff1d(np.arange(len(h)), known), np.zeros_like(errors)
        pull = precision[np.ix_(free, known)] @ errors[known]
        mean[free] = -np.linalg.solve(precision[np.ix_(free, free)], pull)
        return model.strength * mean

    found = model.predict(world.rows[world.test])
    assert_allclose(found, expected(world.train)[world.test], atol=1e-3)
    by_fold = [expected(known)[held] for known, held in labels.folds]
    assert_allclose(out_of_fold, np.concatenate(by_fold), atol=1e-3)
    assert np.var(errors[world.test] - found) < 0.4 * errors.var()


def test_unrelated_residuals_are_hardly_spread(world):
    labels = replace(world.labels("number"), values=np.random.default_rng(0).normal(size=(400, 1)))
    model, _ = ResidualPropagation.fit(world.rows, labels, np.zeros((300, 1)))
    assert model.predict(world.rows[world.test]).var() < 0.03 * labels.values.var()


def test_the_context_leaves_the_row_itself_out():
    groups = Memberships("groups", sp.csr_array([[1.0, 0], [1, 0], [1, 0], [0, 1]]))
    model, rows = Describer.fit(np.array([[1.0], [2], [6], [9]]), [groups])
    new = model.describe(np.zeros((1, 1)), [Memberships("groups", sp.csr_array([[1.0, 0]]))])
    raw = np.vstack([rows.context, new.context]) * model.scale + model.centre
    assert_allclose(np.expm1(raw[:, :2]), [[2, 1], [2, 1], [2, 1], [0, 0], [3, 1]], atol=1e-5)
    assert_allclose(raw[:, 2], [4, 3.5, 1.5, 0, 3], atol=1e-5)


def test_a_new_row_finds_its_pair_of_categories():
    # The third category repeats the first, so that pair is not formed.
    first, second = category([0, 0, 1, 1, 2], 3), category([0, 1, 0, -1, 0], 2)
    model, rows = Describer.fit(np.empty((5, 0)), [first, second, first])
    assert model.paired.tolist() == [[0, 1], [2, 1]]
    first, second = category([1, 2, 0, -1], 3), category([0, 1, 1, 0], 2)
    new = model.describe(np.empty((4, 0)), [first, second, first])
    shared = (new.pairs[0].incidence @ rows.pairs[0].incidence.T).toarray()
    assert np.argwhere(shared).tolist() == [[0, 2], [2, 1]]
