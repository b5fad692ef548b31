import time
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load, save

from hyperloom import InputError
from hyperloom.boosting import (
    Booster,
    Category,
    Describer,
    Fold,
    LabelStatistics,
    Memberships,
    ResidualPropagation,
    Ridge,
    booster,
)

TASKS = ["number", "two classes", "classes", "tags"]


def propagate(rows, labels):
    return ResidualPropagation.fit(rows, labels, Ridge.fit(rows, labels)[1])


FITS = [LabelStatistics.fit, Ridge.fit, Booster.fit, propagate]


def explained(truth, outputs):
    return 1 - np.square(truth - outputs).mean() / truth.var(axis=0).mean()


def new_rows(world, describer, index):
    families = [family[index] for family in world.families]
    return describer.describe(world.columns[index], families)


@pytest.mark.parametrize("task", TASKS)
def test_the_trees_learn_from_the_hyperedges(world, task):
    labels = world.labels(task)
    model, out_of_fold = Booster.fit(world.rows, labels)
    assert explained(labels.values[labels.held_out], out_of_fold) > 0.7
    for rows in world.rows[world.test], new_rows(world, world.describer, world.test):
        outputs = model.predict(rows)
        assert explained(labels.values[world.test], outputs) > 0.7
        if labels.loss == "softmax":
            assert_allclose(outputs.sum(axis=1), 1)


@pytest.mark.parametrize("fit", [LabelStatistics.fit, Ridge.fit])
def test_a_fold_is_answered_without_its_own_labels(world, fit):
    labels, held = world.labels("tags"), world.folds[0].held_out
    changed = labels.values.copy()
    changed[held] = 1 - changed[held]
    before, after = (
        fit(world.rows, replace(labels, values=y))[1] for y in (labels.values, changed)
    )
    assert_array_equal(before[: len(held)], after[: len(held)])
    assert not np.allclose(before[len(held) :], after[len(held) :])


@pytest.mark.parametrize("fit", [LabelStatistics.fit, Ridge.fit])
def test_no_later_label_reaches_an_earlier_row(world, fit):
    folds = [Fold(np.arange(end), np.arange(end, end + 100)) for end in (100, 200)]
    labels = replace(world.labels("number"), folds=folds)
    changed = np.where(np.arange(400)[:, None] < 100, labels.values, 0)
    before, after = (
        fit(world.rows, replace(labels, values=y))[1] for y in (labels.values, changed)
    )
    assert len(before) == 200
    assert_array_equal(before[:100], after[:100])


@pytest.mark.parametrize("fit", FITS)
def test_only_training_labels_and_weights_are_read(world, fit):
    labels = world.labels("number", np.linspace(1, 2, 400))
    values, weights = labels.values.copy(), labels.weights.copy()
    values[world.test] = weights[world.test] = np.nan
    model, outputs = fit(world.rows, labels)
    blind, blind_outputs = fit(world.rows, replace(labels, values=values, weights=weights))
    assert_array_equal(outputs, blind_outputs)
    assert_array_equal(model.predict(world.rows), blind.predict(world.rows))


def test_the_trees_can_do_without_the_neighbours_labels(world):
    labels = world.labels("number")
    model, outputs = Booster.fit(world.rows, labels, label_statistics=False)
    propagation, _ = ResidualPropagation.fit(world.rows, labels, outputs)
    rows, truth = world.rows[world.test], labels.values[world.test]
    plain = model.predict(rows)
    assert_array_equal(plain, model.predict(replace(rows, families=(), pairs=())))
    assert explained(truth, plain + propagation.predict(rows)) > explained(truth, plain) > 0.3


def test_noise_is_not_learnt(world):
    labels = replace(world.labels("number"), values=np.random.default_rng(1).normal(size=(400, 1)))
    assert explained(labels.values[labels.held_out], Booster.fit(world.rows, labels)[1]) < 0.05


@pytest.mark.parametrize("fit", FITS)
def test_a_stored_model_answers_each_new_row_on_its_own(world, fit):
    model, _ = fit(world.rows, world.labels("tags"))
    together = model.predict(new_rows(world, world.describer, world.test))
    describer, model = (
        type(part).from_state(load(save(part.state()))) for part in (world.describer, model)
    )
    for index in [0], [99], []:
        alone = model.predict(new_rows(world, describer, world.test[index]))
        assert_allclose(alone, together[index], atol=1e-5)


def test_in_a_graph_a_new_row_is_described_as_a_fitted_one(world):
    describer, rows = Describer.fit(world.columns, [world.families[3]])
    new = describer.describe(world.columns, rows.families)
    # Only the first number differs: a fitted row does not count itself in its neighbours' degrees.
    assert_allclose(new.context[:, 1:], rows.context[:, 1:], atol=1e-4)
    assert_allclose(new.spectral, rows.spectral, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("trees.children", lambda array: array + 10**6),
        ("trees.roots", lambda array: array.astype(np.int32) - 5),
        ("trees.columns", lambda array: array + 10**6),
        ("trees.thresholds", lambda array: array[:-1]),
        ("ridge.intercept", None),
    ],
)
def test_damaged_arrays_are_refused(world, name, damage):
    state = Booster.fit(world.rows, world.labels("two classes"), deadline=0)[0].state()
    array = state.pop(name)
    with pytest.raises(InputError, match="stored"):
        Booster.from_state(state | ({name: damage(array)} if damage else {})).predict(world.rows)


def test_a_deadline_only_takes_trees_away(world):
    free, distant, passed = (
        Booster.fit(world.rows, world.labels("number"), deadline=time.monotonic() + seconds)
        for seconds in (np.inf, 1e6, -1)
    )
    assert_array_equal(free[1], distant[1])
    assert len(passed[0].trees.roots) == 3 * 11 < len(free[0].trees.roots)


def test_weights_move_the_probabilities(world):
    values = np.eye(2)[np.random.default_rng(1).integers(2, size=400)]
    labels = replace(world.labels("two classes"), values=values, weights=values @ [1, 9])
    assert Booster.fit(world.rows, labels)[1][:, 1].mean() == pytest.approx(0.9, abs=0.05)


def test_many_tags_take_no_more_pairs_and_keep_their_rates(world):
    tags = 1.0 * (np.random.default_rng(1).random((400, 60)) < np.linspace(0.02, 0.9, 60))
    present, absent = booster._sampling_rates(tags)
    assert np.where(tags > 0, present, absent).sum() == pytest.approx(2_000)
    outputs = Booster.fit(world.rows, replace(world.labels("tags"), values=tags))[1]
    assert np.abs(outputs.mean(axis=0) - tags.mean(axis=0)).mean() < 0.04


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("loss", "values"),
    [
        ("squared", np.full((6, 1), 7.0)),
        ("softmax", np.eye(2)[[0, 0, 0, 0, 1, 0]]),
        ("softmax", np.eye(6)),
        ("logistic", np.column_stack([np.zeros(6), np.ones(6), np.eye(6)[0]])),
    ],
)
@pytest.mark.parametrize("width", [0, 1])
def test_next_to_nothing_to_learn_from(world, fit, loss, values, width):
    empty = [Memberships(kind, sp.csr_array((6, 6))) for kind in ("groups", "graph")]
    empty.append(Category(np.full(6, -1), 6))
    _, rows = Describer.fit(np.ones((6, width)), empty * (1 - width))
    train = np.arange(5)
    folds = [Fold(train[:3], train[3:]), Fold(train[3:], train[:3])]
    labels = replace(world.labels("number"), values=values, loss=loss, train=train, folds=folds)
    model, outputs = fit(rows, labels)
    assert np.isfinite(outputs).all() and np.isfinite(model.predict(rows)).all()
    if loss == "squared" and fit in (Ridge.fit, Booster.fit):
        assert_allclose(model.predict(rows), 7)


@pytest.mark.parametrize(
    "folds",
    [[([0], [1])], [([0], [1]), ([2], [1])], [([0], [1]), ([2], [2])], [([0], [1]), ([399], [0])]],
)
def test_folds_that_would_leak_are_refused(world, folds):
    with pytest.raises(ValueError, match="fold"):
        replace(world.labels("number"), folds=[Fold(*map(np.array, fold)) for fold in folds])
