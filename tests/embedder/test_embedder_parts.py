"""The walk, the loss and the training-free coordinates, against dense formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose
from reference import communities, dense_smoothing, random_hypergraph, signal
from torch.testing import assert_close

from hyperloom import Hypergraph
from hyperloom.nn.randomness import seeded
from hyperloom.nn.refiner import Refiner
from hyperloom.ops.primitives import as_operand
from hyperloom.training.contrast import RandomWalk, WalkContrast
from hyperloom.training.coordinates import diffusion_map, principal_axes

CPU = torch.device("cpu")


def test_the_walk_follows_weights_and_memberships():
    H = np.array([[1, 2, 1], [3, 0, 0], [0, 1, 0], [0, 0, 1.0]])
    walk = RandomWalk(Hypergraph.from_incidence(H, weights=[3, 1, 0]))
    ends = walk.step(np.zeros(40_000, dtype=int), np.random.default_rng(0))
    expected = 3 / 5 * H[:, 0] / 4 + 2 / 5 * H[:, 1] / 3
    assert_allclose(np.bincount(ends, minlength=4) / len(ends), expected, atol=0.01)
    assert 3 not in ends


def test_an_untrained_refiner_changes_nothing():
    vectors = F.normalize(signal(5, 8)).float()
    assert_close(Refiner(8)(vectors), vectors)


def test_the_loss_is_info_nce_over_connected_nodes():
    # Each walk ends at its own node or at its twin, and node 4 is isolated.
    hypergraph = Hypergraph.from_edges([[0, 1], [2, 3]], nodes=range(5))
    network = Refiner(3)
    (loss,) = WalkContrast(network, torch.eye(3)[[0, 0, 1, 1, 2]], hypergraph, 0).gradients()
    assert loss.item() == pytest.approx(np.log(2 * np.exp(2) + 2) - 2, abs=1e-6)
    assert network.correction.weight.grad.abs().sum() > 0


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_principal_axes_are_those_of_the_smoothed_features(form):
    S = dense_smoothing(random_hypergraph(40, 60, density=0.1)).float()
    X = (signal(40, 30).detach() * 0.8 ** torch.arange(30) + 1).float()
    with seeded(0):
        axes = principal_axes(as_operand(form(X.numpy())), lambda x: S @ x, 3, CPU)
    exact = torch.linalg.svd(S @ X - (S @ X).mean(dim=0)).Vh[:3]
    assert_close((exact @ axes).abs(), torch.eye(3), atol=1e-2, rtol=0)


def test_the_diffusion_map_holds_the_regularised_eigenvectors():
    H = communities()[2]
    hypergraph = Hypergraph.from_incidence(H)
    damping = torch.tensor(H.sum(axis=1) / (H.sum(axis=1) + 3)).sqrt()
    P = damping[:, None] * dense_smoothing(hypergraph) * damping
    with seeded(0):
        found = diffusion_map(hypergraph, 20, CPU).double()
    values = torch.linalg.eigvalsh(P).flip(0)[:20]
    assert_close(P @ found, found * values, atol=1e-4, rtol=0)

    def carriers(steps):
        return (values[1:] ** steps).sum() ** 2 / (values[1:] ** (2 * steps)).sum()

    steps = next(t for t in range(1, 33) if carriers(t) <= 150**0.5)
    assert_close(found.norm(dim=0), (values / values[0]) ** (steps / 2), atol=1e-4, rtol=0)
