"""The dual-view network and its objective, against dense formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from reference import dense_smoothing, random_hypergraph, signal, split_of
from torch.autograd import gradcheck
from torch.func import functional_call
from torch.testing import assert_close

from hyperloom import Hypergraph, InputError
from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.nn.randomness import seeded
from hyperloom.ops import SparseMatrix
from hyperloom.training.co_training import CoTraining, choose_prior, choose_sharpness, consensus

VIEWS = [random_hypergraph(9, 4, seed=1), random_hypergraph(9, 12, seed=2)]
X = signal(9, 5).detach()


def make(**keywords):
    with seeded(0):
        network = DualViewHGNN(5, 4, 3, dropout=0, **keywords).double().eval()
    for seed, (name, parameter) in enumerate(network.named_parameters()):
        if name.endswith("bias"):
            parameter.data = signal(len(parameter), seed=seed).detach() / 4
    return network


def affine(layer, x):
    return x @ layer.weight + layer.bias


def reference(network, x, views):
    embeddings = []
    for specific, view in zip(network.specific, views, strict=True):
        P, (first, second) = dense_smoothing(view), (*specific, *network.shared)
        hidden = (P @ x @ first.theta.weight + first.bias).relu()
        embeddings.append(P @ hidden @ second.theta.weight + second.bias)
    M, _, q = network.scorer
    s, a = (affine(M, z).tanh() @ q.weight for z in embeddings)
    share = torch.sigmoid(s - a + network.prior[0] - network.prior[1])
    fused = share * embeddings[0] + (1 - share) * embeddings[1]
    logits = network.sharpness * affine(network.classifier, fused)
    return logits, fused, torch.stack(embeddings), torch.cat([share, 1 - share], dim=1).T


@pytest.mark.parametrize("shared_layers", [0, 1, 2])
def test_the_outputs_follow_the_formulas(shared_layers):
    network = make(shared_layers=shared_layers)
    network.prior[0], network.sharpness[()] = 0.7, 1.5
    expected = reference(network, X, VIEWS)
    assert (len(network.shared), len(network.specific[1])) == (shared_layers, 2 - shared_layers)
    for x in (X, SparseMatrix.from_scipy(sp.csr_array(X.numpy()), torch.float64)):
        assert_close(tuple(network.outputs(x, VIEWS)), expected)


def test_gradcheck_in_the_input_and_every_parameter():
    network = make()
    names, parameters = zip(*network.named_parameters(), strict=True)

    def logits(x, *values):
        return functional_call(network, dict(zip(names, values, strict=True)), (x, VIEWS))

    assert gradcheck(logits, (signal(9, 5), *parameters))


def test_equal_views_with_equal_weights_get_half_each():
    network = make()
    network.specific[1].load_state_dict(network.specific[0].state_dict())
    halves = torch.full((2, 9), 0.5, dtype=torch.float64)
    assert_close(network.outputs(X, [VIEWS[0]] * 2).attention, halves)
    assert_close(make(attention=False).outputs(X, VIEWS).attention, halves)


def test_more_hyperedges_than_nodes_and_none_at_all():
    crowded = Hypergraph.from_edges([[0, 1], [1, 2], [0, 2], [0, 1, 2]])
    network, views = make(), [crowded, Hypergraph.from_edges([], nodes=range(3))]
    logits = network(X[:3], views)
    assert_close(logits, reference(network, X[:3], views)[0])
    logits.square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_impossible_shapes_are_refused():
    with pytest.raises(InputError, match="list of 2 hypergraphs"):
        make()(X, VIEWS[0])
    with pytest.raises(InputError, match="shared_layers=3"):
        make(shared_layers=3)


def test_the_loss_and_its_gradients_follow_the_formula():
    network, y, rows = make(), torch.arange(9) % 3, torch.arange(6)
    given = split_of(y.numpy(), rows.numpy(), np.arange(6, 9))
    objective = CoTraining(network, X, VIEWS, given, agreement=2.0, weigh=True)
    for _ in range(6):
        network.zero_grad()
        loss = next(objective.gradients())

    logits, _, embeddings, _ = reference(network, X, VIEWS)
    own = affine(network.classifier, embeddings)
    targets = consensus(own.mean(dim=0).detach().T, torch.full((3,), 1 / 3, dtype=X.dtype)).T
    expected = F.cross_entropy(logits[rows], y[rows]) / 2
    for view in own:
        expected += F.cross_entropy(view[rows], y[rows]) / 4
        expected += 2.0 * 5 / 20 * F.cross_entropy(view, targets) / 2
    assert_close(loss, expected)
    gradients = torch.autograd.grad(expected, list(network.parameters()))
    assert_close([parameter.grad for parameter in network.parameters()], list(gradients))
    assert all(gradient.any() for gradient in gradients)


def test_the_consensus_is_sharper_and_keeps_a_class_from_taking_all():
    logits = signal(2, 400).detach() + torch.tensor([[1.0], [0.0]])
    plain, targets = logits.softmax(dim=0), consensus(logits, torch.tensor([0.5, 0.5]))
    assert_close(targets.sum(dim=0), plain.sum(dim=0))
    assert targets.amax(dim=0).mean() > plain.amax(dim=0).mean()
    assert 0.5 < targets[0].mean() < plain[0].mean()


def test_the_prior_follows_the_evidence():
    labels = torch.arange(200) % 2
    right = 2.0 * F.one_hot(labels)
    logits, scores = torch.stack([right.flip(1), right]), torch.zeros(2, 200)
    assert choose_prior(logits, scores, labels).exp()[1] > 0.95
    assert 0.5 < choose_prior(logits[:, :1], scores[:, :1], labels[:1]).exp()[1] < 0.7


def test_sharpness_undoes_overconfidence():
    # Right on three rows in four, so the calibrated odds are 3 to 1.
    labels = (torch.arange(400) % 4 == 0).long()
    logits = torch.tensor([2 * np.log(3), 0.0]).expand(400, 2)
    assert choose_sharpness(logits, labels).item() == pytest.approx(0.5, abs=0.04)
