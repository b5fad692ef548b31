import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hyperloom.tasks import Classification, Split


def split_of(labels, seed=0, **keeping):
    task, targets = Classification.read(np.asarray(labels), -1, "y")
    return Split.of(task, targets, None, seed, **keeping)


def test_a_plain_split_keeps_its_rows_for_a_seed():
    assert split_of(np.arange(20) % 2, seed=3).validation.tolist() == [2, 7, 16, 17]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("pure", [True, False])
def test_units_stay_whole_and_every_fold_gets_its_share_of_a_rare_class(seed, pure):
    rng = np.random.default_rng(seed)
    units = rng.permutation(np.repeat(np.arange(100), rng.integers(2, 9, 100)))
    labels = ((units < 10) & (pure | (rng.random(len(units)) < 0.8))).astype(int)
    split = split_of(labels, seed, units=units)
    folds = list(split.folds(5, len(units), seed))
    assert sorted(np.concatenate([fold.validation for fold in folds])) == list(range(len(units)))
    for fold in (split, *folds):
        assert not set(units[fold.train]) & set(units[fold.validation])
        assert 0.15 < len(fold.validation) / len(units) < 0.25
        assert 1 <= len(set(units[fold.validation][labels[fold.validation] == 1])) <= 2
    parts = split.parts(split.validation, 5)
    assert len(set(zip(units[split.validation], parts, strict=True))) == 20


@pytest.mark.parametrize("seed", range(5))
def test_a_unit_that_nothing_can_replace_always_trains(seed):
    units = np.repeat(np.arange(12), [150, *[10] * 11])
    labels = np.where(units == 1, 2, np.arange(len(units)) % 2)
    split = split_of(labels, seed, units=units)
    for fold in (split, *split.folds(5, 1000, seed, lone=False)):
        assert len(fold.validation) == 50
        assert units[fold.validation].min() > 1


def test_two_units_are_enough_and_one_is_not():
    labels = np.arange(40) % 2
    assert len(split_of(labels, units=np.arange(40) // 20).validation) == 20
    single = split_of(labels, units=np.zeros(40, dtype=int))
    assert not len(single.validation)
    assert [len(fold.train) for fold in single.folds(4, 40, 0)] == [30] * 4


def test_the_latest_rows_are_held_out_and_only_earlier_ones_train():
    times = np.random.default_rng(0).permutation(200) // 4
    split = split_of(np.arange(200) % 2, times=times)
    assert_array_equal(split.validation, np.flatnonzero(times >= 40))
    for lone, starts in ((True, [40, 30, 20, 10]), (False, [40, 30])):
        folds = list(split.folds(5, 200, 0, lone))
        assert [times[fold.validation].min() for fold in folds] == starts
        for fold, start in zip(folds, starts, strict=True):
            assert_array_equal(fold.train, np.flatnonzero(times < start))


def test_with_units_and_times_the_units_that_begin_last_are_held_out():
    units = np.arange(100) // 5
    split = split_of(np.arange(100) % 2, units=units, times=units + np.arange(100) % 5 * 3.0)
    assert_array_equal(split.validation, np.arange(80, 100))
    assert_array_equal(next(split.folds(5, 1, 0)).train, np.arange(80))
