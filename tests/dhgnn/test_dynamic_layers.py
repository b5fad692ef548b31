from copy import deepcopy

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from dhgnn import dense_dhgnn as dense
from hypothesis import given
from hypothesis import strategies as st
from reference import dense_smoothing, hypergraphs, random_hypergraph, signal, split_of
from torch.autograd import gradcheck
from torch.func import functional_call
from torch.testing import assert_close

import hyperloom as hl
from hyperloom.nn.aggregation import HyperedgeAttention, VertexConv
from hyperloom.nn.dhgnn import DHGNN, DynamicConv
from hyperloom.nn.randomness import seeded
from hyperloom.nn.sampling import draw_members, spread_rows
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.training.dynamic import DynamicBatches, Inputs


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0):
        yield


def scrambled(module):
    """Parameters away from their start, where zeros and equal values would hide mistakes."""
    for seed, parameter in enumerate(module.double().parameters()):
        parameter.data = signal(*parameter.shape, seed=seed).detach() / 2
    return module


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


def test_vertex_convolution_follows_the_formula():
    layer, x = scrambled(VertexConv(4, k=3)), signal(6, 4)
    members = torch.tensor([[0, 1, 2], [5, 5, 0], [3, 2, 1], [1, 2, 3]])
    assert_close(layer(x, members), dense.vertex_conv(layer, x, members))


def test_attention_follows_the_formula():
    layer, y = scrambled(HyperedgeAttention(8)), signal(5, 3, 8)
    assert_close(layer(y), dense.attention(layer, y))
    assert_close(layer.attend(y)[1].sum(dim=1), torch.ones(5).double())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_layer_follows_the_formula(metric):
    layer = scrambled(DynamicConv(4, 2, k=5, clusters=3, nearest_clusters=2, metric=metric))
    x = signal(30, 4)
    out = layer(x, random_hypergraph(30, 8))
    assert_close(out, dense.dynamic_conv(layer, x, layer.members))
    assert torch.equal(layer.members["neighbors"], dense.neighbors(x.detach(), 5, metric))
    distances = torch.cdist(x, layer.clusters.centres)
    drawn_from = distances.argmin(dim=1)[layer.members["clusters"][..., 1:]]
    assert (drawn_from == distances.argsort(dim=1)[:, :2, None]).all()


def test_gradients_reach_the_input_and_every_parameter():
    layer = scrambled(DynamicConv(3, 2, k=3, clusters=2)).eval()
    hypergraph, names = random_hypergraph(8, 4), list(dict(layer.named_parameters()))

    def run(x, *values):
        return functional_call(layer, dict(zip(names, values, strict=True)), (x, hypergraph))

    assert gradcheck(run, (signal(8, 3), *layer.parameters()), fast_mode=True)


def test_stacked_layers_each_build_from_their_own_input():
    network = scrambled(DHGNN(4, 6, 2, layers=3, k=4, clusters=3)).eval()
    x, hypergraph = signal(25, 4), random_hypergraph(25, 20)
    out = network(x, hypergraph)
    expected = dense_smoothing(hypergraph) @ x @ network.static.theta.weight + network.static.bias
    for layer in network.layers:
        z = expected.relu()
        assert_close(z[layer.members["neighbors"]], z[dense.neighbors(z, 4, "euclidean")])
        expected = dense.dynamic_conv(layer, z, layer.members)
    assert_close(out, expected)


def test_plain_means_are_means():
    layer, x = DynamicConv(3, 2, k=4, clusters=0, plain_means=True).double(), signal(9, 3)
    assert_close(layer(x), layer.theta(x[dense.neighbors(x, 4, "euclidean")[:, 0]].mean(dim=1)))


@pytest.mark.parametrize(("refresh", "partners"), [(1, [1, 2, 2]), (2, [1, 1, 2]), (None, [1] * 3)])
def test_the_structure_follows_the_input_at_each_refresh(refresh, partners):
    layer, found = DynamicConv(1, 1, k=2, clusters=2, refresh=refresh), []
    for x in (column(0, 1, 10, 11), column(0, 10, 1, 11), column(0, 10, 1, 11)):
        layer(x)
        found.append(int(layer.members["neighbors"][0, 0, 1]))
    assert found == partners


def test_centres_go_on_from_where_they_were_and_rest_in_evaluation():
    layer, x = DynamicConv(1, 1, k=2, clusters=3), column(0, 1, 10, 11, 20, 21)
    layer.clusters.centres.copy_(column(19, 2, 12))
    layer(x + 1)
    assert_close(layer.clusters.centres, column(21.5, 1.5, 11.5))
    layer.eval()(x)
    assert_close(layer.state_dict()["clusters.centres"], column(21.5, 1.5, 11.5))


def test_a_centre_without_points_restarts():
    layer = DynamicConv(1, 1, k=2, clusters=2)
    layer.clusters.centres.copy_(column(5, 1000))
    layer(column(0, 1, 10, 11))
    assert sorted(layer.clusters.centres.flatten().tolist()) == [0.5, 10.5]


def test_identical_rows_each_hold_their_own_centre():
    layer = DynamicConv(2, 2, k=3, clusters=4)
    layer(torch.ones(10, 2))
    members = layer.members["neighbors"][:, 0].tolist()
    assert [(edge[0], len(set(edge))) for edge in members] == [(row, 3) for row in range(10)]


def test_candidates_bound_the_search():
    layer, x = DynamicConv(3, 2, k=4, clusters=3, candidates=20).double(), signal(100, 3)
    layer(x)
    pool = torch.as_tensor(spread_rows(100, 20))
    distances = torch.cdist(x, x).fill_diagonal_(torch.inf)[:, pool]
    assert abs(len(pool) - 20) <= 1
    assert torch.equal(layer.members["neighbors"][:, 0, 1:], pool[distances.argsort()[:, :3]])
    assert torch.isin(layer.members["clusters"][..., 1:], pool).all()


def test_more_hyperedges_slots_and_clusters_than_nodes():
    hypergraph = hl.Hypergraph.from_edges([[0, 1], [1, 2], [0, 2], [0, 1, 2]])
    layer, x = DynamicConv(2, 2).double(), signal(3, 2)
    with pytest.warns(hl.Notice, match="3 rows"):
        assert_close(layer(x, hypergraph), dense.dynamic_conv(layer, x, layer.members))


@given(hypergraphs, st.integers(1, 6))
def test_draws_share_a_hyperedge_with_their_node(hypergraph, k):
    H, own = hypergraph.incidence().toarray(), np.arange(hypergraph.n_nodes)[:, None]
    drawn = draw_members(hypergraph, k)
    assert (drawn[:, :1] == own).all()
    assert ((H @ H.T)[own, drawn] > 0)[hypergraph.node_degrees > 0].all()
    assert (drawn == own)[hypergraph.isolated_nodes].all()


def test_draws_follow_weights_and_memberships():
    hypergraph = random_hypergraph(6, 4, density=0.8)
    H = hypergraph.incidence().toarray()
    walk = (H * hypergraph.edge_weights / hypergraph.node_degrees[:, None]) @ (H / H.sum(axis=0)).T
    shares = [np.bincount(row[1:], minlength=6) / 2000 for row in draw_members(hypergraph, 2001)]
    np.testing.assert_allclose(shares, walk, atol=0.005)


def test_a_graph_gives_closed_neighbourhoods():
    path = hl.build.neighborhoods(np.eye(4, k=1))
    assert sorted(draw_members(path, 7)[1]) == [0, 0, 1, 1, 1, 2, 2]
    links = sp.csr_array([[0, 0, 0, 1.0], [0, 0, 0, 0]])
    assert draw_members(path, 3, links).tolist() == [[4, 3, 3], [5, 5, 5]]


def test_one_huge_hyperedge_costs_only_its_slots():
    drawn = draw_members(hl.Hypergraph.from_incidence(np.ones((50_000, 1))), 6)
    assert sorted(drawn[0, 1:] // 10_000) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("candidates", [None, 15])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("static", [True, False])
def test_a_batch_has_the_loss_and_gradient_of_the_whole_network(static, form, candidates):
    options = {"k": 3, "clusters": 3, "candidates": candidates}
    network = DHGNN(4, 12, 3, 3, dropout=0, static_layer=static, **options).double()
    x, hypergraph, labels = signal(60, 4).detach(), random_hypergraph(60, 30), np.arange(60) % 3
    known = split_of(labels, np.array([3, 17, 40]), np.array([5, 58]))
    inputs = Inputs(network, form(x.numpy()), smoothing_operator(hypergraph))
    batches = DynamicBatches(network, inputs, network.layers[0].draws(hypergraph, "cpu"), known, 8)
    loss, (logits, rows_labels) = next(batches.gradients()), batches.validation()

    whole = network.eval()(x, hypergraph)
    expected = F.cross_entropy(whole[known.train], torch.tensor(labels[known.train]))
    assert_close(loss, expected)
    assert_close(logits[rows_labels.argsort()], whole[[58, 5]])
    parameters = list(network.parameters())
    assert_close([p.grad for p in parameters], list(torch.autograd.grad(expected, parameters)))


@pytest.mark.parametrize("stop", [1, 2, 3, 5])
def test_the_weights_and_the_state_are_all_that_later_epochs_need(stop):
    x, hypergraph = signal(60, 4).detach().numpy(), random_hypergraph(60, 30)
    known = split_of(np.arange(60) % 3, np.arange(40), np.arange(40, 60))

    def start():
        network = DHGNN(4, 12, 3, 3, dropout=0, k=3, clusters=3, refresh=3)
        inputs = Inputs(network, x, smoothing_operator(hypergraph))
        draws = network.layers[0].draws(hypergraph, "cpu")
        return network, DynamicBatches(network, inputs, draws, known, batch_size=2, phase_in=2)

    def run(batches, epochs):
        with seeded(1):
            return [(list(batches.gradients()), batches.validation()) for _ in range(epochs)]

    (network, batches), (other, resumed) = start(), start()
    run(batches, stop)
    other.load_state_dict(network.state_dict())
    vars(resumed).update(
        {name: deepcopy(getattr(batches, name)) for name in batches.state_attributes}
    )
    assert_close(run(resumed, 3), run(batches, 3), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DynamicConv(2, 2, k=0), "k must be"),
        (lambda: DynamicConv(2, 2, refresh=0), "refresh must be"),
        (lambda: DynamicConv(2, 2, clusters=2, nearest_clusters=3), "2 clusters"),
        (lambda: DynamicConv(2, 2)(torch.ones(20, 3)), r"\(n_nodes, 2\)"),
        (lambda: DynamicConv(2, 2)(torch.ones(20, 2), random_hypergraph(5, 2)), "5 nodes"),
        (lambda: DynamicConv(2, 2, dynamic=False)(torch.ones(20, 2)), "Pass it a hypergraph"),
        (lambda: VertexConv(2, 3)(torch.ones(5, 2), torch.zeros(1, 2).long()), "3 members"),
        (lambda: HyperedgeAttention(2)(torch.ones(5, 2)), "count, 2"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(hl.InputError, match=message):
        call()
