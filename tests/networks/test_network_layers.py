"""Each layer and network against its formula, written with dense matrices and plain loops."""

import math
from itertools import combinations

import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from hypothesis import given
from reference import dense_smoothing, hypergraphs, inverse, random_hypergraph, signal
from torch.autograd import gradcheck
from torch.func import functional_call
from torch.testing import assert_close

from hyperloom import Hypergraph, InputError
from hyperloom.nn.allset import AllSetConv, AllSetTransformer
from hyperloom.nn.edhnn import EDHNN, EDHNNConv
from hyperloom.nn.hgnn_plus import HGNNPlus, HGNNPlusConv
from hyperloom.nn.hnhn import HNHN, HNHNConv
from hyperloom.nn.hypergcn import HyperGCN, HyperGCNConv, MediatorGraph
from hyperloom.nn.randomness import seeded
from hyperloom.nn.unigcnii import UniGCNII, UniGCNIIConv
from hyperloom.ops import SparseMatrix, rectified, smooth
from hyperloom.ops.pooling import pools

# A singleton, an empty hyperedge, one of weight 0, a pair, and node 6 in none.
AWKWARD = Hypergraph.from_edges(
    [[0, 1, 2, 3], [2, 3, 4], [3], [], [4, 5], [0, 4]], [0.5, 2, 1, 1, 0, 3], nodes=range(7)
)


def made(make):
    """Return a module in float64 whose biases and norms are not at their neutral start."""
    with seeded(0):
        module = make().double().eval()
    for seed, parameter in enumerate(module.parameters()):
        parameter.data += 0.3 * signal(*parameter.shape, seed=seed).detach()
    return module


def matrices(hypergraph):
    w = torch.tensor(hypergraph.edge_weights)
    return torch.tensor(hypergraph.incidence().toarray()) * (w > 0), w


def means(weights):
    return weights * inverse(weights.sum(dim=1, keepdim=True))


def power(values, exponent):
    return torch.where(values > 0, values, 1) ** exponent * (values > 0)


def hgnn_plus(layer, x, H, w):
    return means(H * w) @ means(H.T) @ layer.theta(x)


def hnhn(layer, x, H, w):
    y = (means(H.T * power(H @ w, layer.beta)) @ layer.node_theta(x)).relu()
    return means(H * w * power(H.sum(dim=0), layer.alpha)) @ layer.edge_theta(y)


def mediator_matrix(scores, H, w):
    A = torch.eye(len(H), dtype=H.dtype)
    for e in range(H.shape[1]):
        members = sorted(H[:, e].nonzero()[:, 0].tolist(), key=lambda i: scores[i].item())
        for i, j in combinations(members, 2):
            if i == members[0] or j == members[-1]:
                A[i, j] += w[e] * H[i, e] * H[j, e] / (2 * len(members) - 3)
                A[j, i] = A[i, j]
    return A / (A.sum(dim=0) * A.sum(dim=1, keepdim=True)).sqrt()


def hypergcn(layer, x, H, w):
    z = layer.theta(x)
    return mediator_matrix(z @ layer.direction, H, w) @ z + layer.bias


def unigcnii(layer, x, H, w, initial=None):
    d = H @ w
    U = (power(d, -0.5)[:, None] * H * w * power(means(H.T) @ d, -0.5)) @ means(H.T) @ x
    S = (1 - layer.alpha) * U + layer.alpha * (x if initial is None else initial)
    return (1 - layer.beta) * S + layer.beta * S @ layer.theta.weight


def set_attention(block, x, weights):
    heads = len(block.query)
    keys, values = block.key(x).chunk(heads, 1), block.value(x).chunk(heads, 1)
    joined = [
        q + means(weights * F.leaky_relu(k @ q, 0.2).exp()) @ v
        for q, k, v in zip(block.query, keys, values, strict=True)
    ]
    out = block.first_norm(torch.cat(joined, dim=1))
    return block.second_norm(out + block.mlp(out).relu())


def allset(layer, x, H, w):
    y = set_attention(layer.into_edges, x, H.T).relu()
    return set_attention(layer.into_nodes, y, H * w)


def edhnn(layer, x, H, w, initial=None):
    y = means(H.T) @ layer.send(x)
    replies = y.expand(len(x), -1, -1)
    if reply := layer.reply:
        pairs = torch.cat([x[:, None].expand_as(replies), replies], dim=2)
        first = torch.cat([reply.of_node.weight, reply.of_edge.weight])
        replies = reply.out((pairs @ first + reply.of_node.bias).relu())
    u = (means(H * w)[..., None] * replies).sum(dim=1)
    return layer.update((1 - layer.alpha) * u + layer.alpha * (x if initial is None else initial))


LAYERS = {
    "hgnn+": (lambda: HGNNPlusConv(4, 3), hgnn_plus),
    "hnhn": (lambda: HNHNConv(4, 3, 5), hnhn),
    "hypergcn": (lambda: HyperGCNConv(4, 3), hypergcn),
    "unigcnii": (lambda: UniGCNIIConv(4, 0.2, 0.4), unigcnii),
    "allset": (lambda: AllSetConv(4, 4, heads=2), allset),
    "ed-hnn": (lambda: EDHNNConv(4), edhnn),
    "ed-hnn with perceptrons": (lambda: EDHNNConv(4, 0.3, mlps=True), edhnn),
}
each_layer = pytest.mark.parametrize(("make", "formula"), LAYERS.values(), ids=LAYERS)


@each_layer
@given(hypergraph=hypergraphs)
def test_a_layer_follows_its_formula(make, formula, hypergraph):
    layer, x = made(make), signal(hypergraph.n_nodes, 4)
    assert_close(layer(x, hypergraph), formula(layer, x, *matrices(hypergraph)))


@each_layer
def test_a_layer_has_exact_gradients_on_an_awkward_hypergraph(make, formula):
    layer, x = made(make), signal(7, 4, seed=99)
    names, parameters = zip(*layer.named_parameters(), strict=True)

    def run(x, *values):
        return functional_call(layer, dict(zip(names, values, strict=True)), (x, AWKWARD))

    assert_close(layer(x, AWKWARD), formula(layer, x, *matrices(AWKWARD)))
    assert gradcheck(run, (x, *parameters), fast_mode=True)


@each_layer
def test_one_huge_hyperedge_needs_no_node_by_node_matrix(make, formula):
    hypergraph = Hypergraph.from_edges([range(50_000)])
    out = made(make)(torch.ones(50_000, 4, dtype=torch.float64), hypergraph)
    assert out.isfinite().all()
    assert_close(out[1], out[-2])


def stacked(formula):
    def network_formula(network, x, H, w):
        first, second = network.layers
        return formula(second, formula(first, x, H, w).relu(), H, w)

    return network_formula


def fast_hypergcn(network, x, H, w):
    S = mediator_matrix(x @ network.direction, H, w)
    return stacked(lambda layer, x, *_: S @ layer.theta(x) + layer.bias)(network, x, H, w)


def unigcnii_network(network, x, H, w):
    assert [layer.beta for layer in network.layers] == pytest.approx(
        [math.log(1.5), math.log(1.25)]
    )
    out = initial = network.encoder(x).relu()
    for layer in network.layers:
        out = unigcnii(layer, out, H, w, initial).relu()
    return network.head(out)


def allset_network(network, x, H, w):
    return network.head(stacked(allset)(network, x, H, w).relu())


def edhnn_network(network, x, H, w):
    out = initial = network.encoder(x).relu()
    for _ in range(3):
        out = edhnn(network.layer, out, H, w, initial).relu()
    return network.head(out)


@pytest.mark.parametrize(
    ("make", "formula"),
    [
        (lambda: HGNNPlus(5, 8, 3), stacked(hgnn_plus)),
        (lambda: HNHN(5, 8, 3), stacked(hnhn)),
        (lambda: HNHN(5, 8, 3, alpha=1, beta=0, narrow=True), stacked(hnhn)),
        (lambda: HyperGCN(5, 8, 3), fast_hypergcn),
        (lambda: HyperGCN(5, 8, 3, fast=False), stacked(hypergcn)),
        (lambda: UniGCNII(5, 8, 3), unigcnii_network),
        (lambda: AllSetTransformer(5, 8, 3, layers=2), allset_network),
        (lambda: EDHNN(5, 8, 3, layers=3, alpha=0.5, mlps=True), edhnn_network),
    ],
)
def test_a_network_follows_its_formula_for_dense_and_sparse_input(make, formula):
    network, hypergraph, x = made(make), random_hypergraph(12, 15), signal(12, 5).detach().relu()
    expected = formula(network, x, *matrices(hypergraph))
    assert_close(network(x, hypergraph), expected)
    sparse = SparseMatrix.from_scipy(sp.csr_array(x.numpy()), torch.float64)
    assert_close(network(sparse, hypergraph), expected)


def test_tied_members_still_give_two_ends():
    scores = torch.zeros(7, 1, dtype=torch.float64)
    assert_close(
        MediatorGraph(scores, AWKWARD)(torch.eye(7, dtype=torch.float64)),
        mediator_matrix(scores, *matrices(AWKWARD)),
    )


@given(hypergraphs)
def test_the_mediator_graph_folds_into_one_matrix(hypergraph):
    scores, x = signal(hypergraph.n_nodes, 1), signal(hypergraph.n_nodes, 2, seed=1)
    folded = MediatorGraph(scores, hypergraph).operator()
    assert_close(folded(x), mediator_matrix(scores, *matrices(hypergraph)) @ x)
    assert folded.factors[0].nnz <= 4 * hypergraph.n_memberships + hypergraph.n_nodes


def test_attention_survives_scores_far_apart():
    x, scores = torch.tensor([[1.0], [2.0], [4.0]]), torch.tensor([[900.0], [-900.0], [-900.0]])
    to_edges, _ = pools(Hypergraph.from_edges([[0, 1], [1, 2]]), x)
    assert to_edges.attend(x, scores).tolist() == [[1.0], [3.0]]


def test_rectified_sums_do_not_depend_on_the_blocks(monkeypatch):
    monkeypatch.setattr(rectified, "_CELLS_AT_ONCE", 12)
    H = random_hypergraph(6, 5, density=0.6).incidence()
    matrix, left, right = (
        SparseMatrix.from_scipy(H, torch.float64),
        signal(6, 3),
        signal(5, 3, seed=1),
    )
    expected = (torch.tensor(H.toarray())[..., None] * (left[:, None] + right).relu()).sum(dim=1)
    assert_close(rectified.rectified_sum(matrix, left, right), expected)
    assert gradcheck(lambda *sides: rectified.rectified_sum(matrix, *sides), (left, right))


@given(hypergraphs)
def test_pools_stand_in_for_a_hypergraph_in_smooth(hypergraph):
    x = signal(hypergraph.n_nodes, 2)
    assert_close(smooth(x, pools(hypergraph, x)), dense_smoothing(hypergraph) @ x)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="multiple of heads"):
        made(lambda: AllSetConv(4, 6, heads=4))
    with pytest.raises(InputError, match="needs a Hypergraph, not Tensor"):
        made(lambda: HNHNConv(4, 3))(signal(7, 4), torch.ones(7, 2))


@each_layer
def test_a_wrong_number_of_rows_is_refused(make, formula):
    with pytest.raises(InputError, match="7 rows"):
        made(make)(signal(5, 4), AWKWARD)
