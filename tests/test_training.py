import numpy as np
import pytest
import torch
import torch.nn.functional as F
from reference import random_hypergraph, split_of
from torch.testing import assert_close

from hyperloom import InputError, nn
from hyperloom.nn.randomness import seeded
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.training.full_batch import FullBatch
from hyperloom.training.loop import Schedule, train

RNG = np.random.default_rng(0)
X = RNG.standard_normal((60, 5)) * (RNG.random((60, 5)) < 0.6)
GIVEN = split_of(RNG.integers(3, size=60), np.arange(0, 12, 2), np.arange(40, 50))
LOSS = GIVEN.task.loss
OPERATOR = smoothing_operator(random_hypergraph(60, 30, density=0.04))


def network(**keywords):
    with seeded(0):
        return nn.HGNN(5, 4, 3, **keywords).double()


def plain(net, x=X):
    return FullBatch(net, lambda: net(as_operand(x, torch.float64), OPERATOR), GIVEN)


def test_the_loop_steps_as_torch_adam_does():
    ours, theirs = network(dropout=0), network(dropout=0)
    given = GIVEN._replace(validation=GIVEN.train[:0])
    train(
        ours,
        FullBatch(ours, lambda: ours(torch.tensor(X), OPERATOR), given),
        Schedule(0.05, 0.01, 5),
    )
    optimizer = torch.optim.Adam(theirs.parameters(), lr=0.05, weight_decay=0.01)
    for _ in range(5):
        optimizer.zero_grad()
        logits = theirs(torch.tensor(X), OPERATOR)
        F.cross_entropy(logits[given.train], torch.tensor(given.targets[given.train])).backward()
        optimizer.step()
    assert_close(ours.state_dict(), theirs.state_dict())


def test_early_stopping_keeps_the_best_epoch():
    net = network(dropout=0)
    history = train(net, objective := plain(net), Schedule(0.1, 0, 500, patience=5), LOSS)
    assert len(history.loss) == history.best_epoch + 5 < 500
    kept = F.cross_entropy(*objective.validation()).item()
    assert kept == pytest.approx(history.validation_loss[history.best_epoch - 1])


def test_divergence_is_an_error():
    net = network()
    with pytest.raises(InputError, match="diverged"):
        train(net, plain(net, x=X * np.nan), Schedule(0.1, 0, 3))
