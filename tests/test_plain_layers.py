"""The compiled objective against autograd on the whole hypergraph."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from reference import random_hypergraph
from torch.testing import assert_close

from hyperloom import InputError, nn
from hyperloom.nn.randomness import seeded
from hyperloom.ops.compiled import stages
from hyperloom.ops.operator import Operator
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.tasks import Classification, Regression, Split, Tagging
from hyperloom.training.full_batch import full_batch
from hyperloom.training.loop import Schedule, train
from hyperloom.training.plain_layers import ByAutograd, plain_objective, receptive_fields

RNG = np.random.default_rng(0)
X = (RNG.standard_normal((400, 5)) * (RNG.random((400, 5)) < 0.6)).astype(np.float32)
LABELS = {
    Classification: X[:, :3].argmax(axis=1),
    Regression: X[:, 0] + X[:, 1] ** 2,
    Tagging: 1 * (X[:, :3] + RNG.normal(size=(400, 3)) > 1),
}
# So sparse that the receptive fields are proper subsets.
OPERATOR = smoothing_operator(random_hypergraph(400, 200, density=0.008))
FORMS = pytest.mark.parametrize("form", [np.array, sp.csr_array])


def split_for(kind=Classification, **changes):
    task, targets = kind.read(LABELS[kind], "auto", "y")
    split = Split.of(task, targets, np.arange(300, 340), seed=0)
    return split._replace(**{"train": np.arange(200, 0, -2)} | changes)


def by_autograd(network, x, operator, split):
    return ByAutograd(network, *receptive_fields(network, x, operator, split), split)


def trained(objective, x=X, operator=OPERATOR, split=None, hidden=12, **keywords):
    split, schedule = split or split_for(), Schedule(0.02, 1e-3, 8, milestones=[5], eps=1e-4)
    with seeded(0):
        network = nn.HGNN(5, hidden, split.task.n_outputs, **{"dropout": 0} | keywords)
        history = train(network, objective(network, x, operator, split), schedule, split.task.loss)
    return vars(history), network.state_dict()


def assert_same(objective, other, *arguments, **keywords):
    found, expected = (trained(one, *arguments, **keywords) for one in (objective, other))
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


@FORMS
@pytest.mark.parametrize("objective", [plain_objective, by_autograd])
@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("bias_first", [False, True])
def test_receptive_fields_train_as_the_whole_does(form, objective, layers, bias_first):
    assert_same(objective, full_batch, form(X), layers=layers, bias_first=bias_first, init="paper")


@FORMS
def test_a_dense_operator_that_is_not_symmetric(form):
    assert_same(plain_objective, full_batch, form(X), Operator([RNG.random((400, 400)) / 200]))


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("weights", [None, RNG.random(400)])
def test_every_task_trains_and_scores_as_its_loss_does(kind, weights):
    split = split_for(kind, weights=weights)
    assert_same(plain_objective, full_batch, split=split)
    network = nn.HGNN(5, 16, split.task.n_outputs)
    objective, whole = (make(network, X, OPERATOR, split) for make in (plain_objective, full_batch))
    held_out = whole.validation()
    assert_close(objective.validation(), held_out)
    expected = split.task.loss.validate(held_out[0], split.batch(split.validation, "cpu"))
    assert objective.scores() == pytest.approx(expected, abs=1e-5)


@FORMS
@pytest.mark.parametrize("input_dropout", [0, 0.4])
@pytest.mark.parametrize(("layers", "hidden"), [(1, 1), (2, 2), (2, 64), (4, 20)])
@pytest.mark.parametrize("validation", [np.arange(0), np.arange(300, 340)])
def test_dropout_is_that_of_autograd(form, input_dropout, layers, hidden, validation):
    shape = {"layers": layers, "hidden": hidden, "dropout": 0.3, "input_dropout": input_dropout}
    split = split_for(validation=validation)
    assert_same(plain_objective, by_autograd, form(X), split=split, **shape)


@FORMS
def test_stages_in_parts_on_several_threads(form, monkeypatch):
    monkeypatch.setattr(stages, "_PART_WORK", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert_same(plain_objective, by_autograd, form(X), layers=3, dropout=0.3)


def test_fits_in_threads_leave_each_other_alone():
    def fit(hidden):
        return trained(plain_objective, hidden=hidden, dropout=0.5)

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(fit, [8, 16, 24] * 2))
    assert_close(together, [fit(hidden) for hidden in [8, 16, 24] * 2], atol=0, rtol=0)


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        trained(plain_objective, X * np.nan)


@FORMS
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_field_of_nearly_all_rows_is_taken_whole(form, share, monkeypatch):
    monkeypatch.setattr("hyperloom.ops.operator._MANY_COLUMNS", 0)
    monkeypatch.setattr("hyperloom.ops.operator._NEARLY_ALL", share)
    assert len(OPERATOR.restricted(np.arange(200))[1]) == 400
    assert_same(plain_objective, full_batch, form(X), layers=3)
