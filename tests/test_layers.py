import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from reference import dense_smoothing, hypergraphs, random_hypergraph, signal
from torch.autograd import gradcheck
from torch.testing import assert_close

from hyperloom import Hypergraph, nn, ops, spectral
from hyperloom.nn.randomness import seeded


@given(hypergraphs)
def test_hgnn_conv_follows_the_formula(hypergraph):
    layer, x = nn.HGNNConv(3, 2).double(), signal(hypergraph.n_nodes, 3)
    layer.bias.data += 0.5
    assert_close(layer(x, hypergraph), dense_smoothing(hypergraph) @ x @ layer.theta.weight + 0.5)


@pytest.mark.parametrize("network", [nn.HGNN(3, 4, 2, layers=3), nn.ChebyshevNetwork(3, 4, 2)])
def test_networks_take_sparse_input_and_more_hyperedges_than_nodes(network):
    hypergraph = Hypergraph.from_edges([[0, 1], [1, 2], [0, 2], [0, 1, 2], []], nodes=range(4))
    network, x = network.double().eval(), signal(4, 3)
    sparse = ops.SparseMatrix.from_scipy(sp.csr_array(x.detach().numpy()), torch.float64)
    assert_close(network(sparse, hypergraph), network(x, hypergraph))
    assert_close(network(x.detach().to_sparse(), hypergraph), network(x, hypergraph))
    assert gradcheck(lambda x: network(x, hypergraph), x)


@pytest.mark.parametrize("order", range(5))
@pytest.mark.parametrize("lambda_max", [1.0, 2.0])
def test_chebyshev_equals_the_exact_filter(order, lambda_max):
    hypergraph, x = random_hypergraph(9, 6), signal(9, 3)
    layer = nn.ChebyshevConv(3, 2, order, lambda_max).double()
    expected = sum(
        spectral.exact_filter(
            x, hypergraph, lambda value, k=k: (k * (2 * value / lambda_max - 1).acos()).cos()
        )
        @ theta.weight
        for k, theta in enumerate(layer.thetas)
    )
    assert_close(layer(x, hypergraph), expected)


def test_first_order_chebyshev_is_hgnn():
    hypergraph, x = random_hypergraph(9, 6), signal(9, 3)
    hgnn, chebyshev = nn.HGNNConv(3, 2).double(), nn.ChebyshevConv(3, 2, 1, lambda_max=2).double()
    chebyshev.thetas[0].weight.data.zero_()
    chebyshev.thetas[1].weight.data = -hgnn.theta.weight.data
    assert_close(chebyshev(x, hypergraph), hgnn(x, hypergraph))


def test_dropout_drops_each_unit_independently_and_only_in_training():
    dropout, x = nn.Dropout(0.3), torch.ones(40, 10)
    with seeded(0):
        masks = torch.stack([dropout(x) for _ in range(2000)]).flatten(1).numpy()
    assert np.unique(masks).tolist() == pytest.approx([0, 1 / 0.7])
    assert np.abs((masks == 0).mean(axis=0) - 0.3).max() < 0.05
    assert np.abs(np.corrcoef(masks.T) - np.eye(400)).max() < 0.13
    assert dropout.eval()(x) is x
