import numpy as np
import pytest
import torch
from hypothesis import given
from reference import dense_smoothing, hypergraphs, random_hypergraph, signal
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from hyperloom import Hypergraph, InputError, ops
from hyperloom.ops.smoothing import smoothing_operator

T = [["a", "b"], ["b", "c"]]


def operator_of(hypergraph):
    return ops.smooth(torch.eye(hypergraph.n_nodes, dtype=torch.float64), hypergraph)


def pattern(hypergraph):
    index = ops.incidence(hypergraph).index
    return index, (index.rows.long(), index.columns.long())


@given(hypergraphs)
def test_gather_sum_is_a_matrix_product(hypergraph):
    index, places = pattern(hypergraph)
    weights, x = signal(hypergraph.n_memberships), signal(hypergraph.n_edges, 3)
    dense = torch.zeros(index.shape, dtype=torch.float64).index_put(places, weights)
    assert_close(ops.gather_sum(index, weights, x), dense @ x)
    if hypergraph.n_memberships:
        assert gradcheck(
            lambda *inputs: ops.gather_sum(index, *inputs), (weights, x), fast_mode=True
        )


@given(hypergraphs.filter(lambda hypergraph: hypergraph.n_memberships))
def test_pair_dot_samples_a_matrix_product(hypergraph):
    index, places = pattern(hypergraph)
    left, right = signal(hypergraph.n_nodes, 3), signal(hypergraph.n_edges, 3, seed=1)
    assert_close(ops.pair_dot(index, left, right), (left @ right.T)[places])
    assert gradcheck(lambda *inputs: ops.pair_dot(index, *inputs), (left, right), fast_mode=True)


@given(hypergraphs.filter(lambda hypergraph: hypergraph.n_memberships))
def test_segment_softmax_is_a_masked_softmax(hypergraph):
    index, places = pattern(hypergraph)
    scores = signal(hypergraph.n_memberships, 2)
    dense = torch.full((*index.shape, 2), -torch.inf, dtype=torch.float64).index_put(places, scores)
    assert_close(ops.segment_softmax(index, scores + 1000), dense.softmax(dim=1)[places])
    assert_close(ops.segment_softmax(index, scores[:, 0]), dense.softmax(dim=1)[places][:, 0])
    assert gradcheck(lambda scores: ops.segment_softmax(index, scores), scores, fast_mode=True)


def test_second_derivatives():
    hypergraph = random_hypergraph(5, 4, density=0.6)
    index, _ = pattern(hypergraph)
    weights, x = signal(hypergraph.n_memberships), signal(4, 2)
    assert gradgradcheck(
        lambda w, x: ops.gather_sum(index, ops.segment_softmax(index, w), x), (weights, x)
    )


@given(hypergraphs)
def test_smooth_and_its_gradient_follow_the_formula(hypergraph):
    x, pull = signal(hypergraph.n_nodes, 3), signal(hypergraph.n_nodes, 3, seed=1)
    expected, found = dense_smoothing(hypergraph) @ x, ops.smooth(x, hypergraph)
    assert_close(found, expected)
    assert_close(torch.autograd.grad(found, x, pull), torch.autograd.grad(expected, x, pull))
    assert_close(ops.smooth(x.float(), hypergraph), expected.float())
    assert_close(ops.smooth(x[:, 0], hypergraph), expected[:, 0])


@given(hypergraphs.filter(lambda hypergraph: hypergraph.n_edges))
def test_hyperedge_weights_get_their_gradient(hypergraph):
    x = signal(hypergraph.n_nodes, 2)
    weights = (signal(hypergraph.n_edges).detach().abs() + 0.1).requires_grad_()
    assert_close(ops.smooth(x, hypergraph, weights), dense_smoothing(hypergraph, weights) @ x)
    assert gradcheck(lambda x, w: ops.smooth(x, hypergraph, w), (x, weights), fast_mode=True)


@pytest.mark.parametrize(
    ("hypergraph", "entries"),
    [
        (Hypergraph.from_edges(T), {(0, 0): 0.5, (1, 1): 0.5, (0, 1): 0.3536, (1, 2): 0.3536}),
        (Hypergraph.from_edges(T, 0.8), {(0, 0): 0.5, (0, 1): 0.3536}),
        (Hypergraph.from_edges(T, [3, 1]), {(0, 1): 0.4330, (1, 2): 0.25}),
        (Hypergraph.from_edges(T, [30, 10]), {(0, 1): 0.4330, (1, 2): 0.25}),
        (
            Hypergraph.from_incidence([[1, 0], [0.5, 1], [0, 1]]),
            {(0, 0): 0.6667, (0, 1): 0.2722, (1, 1): 0.4444},
        ),
        (Hypergraph.from_edges([*T, []], nodes="abcd"), {(0, 0): 0.5, (0, 1): 0.3536, (3, 3): 0}),
        (
            Hypergraph.from_edges([*T, ["a", "c"], ["a", "b", "c"]]),
            {(0, 0): 0.4444, (0, 2): 0.2778},
        ),
    ],
)
def test_known_values(hypergraph, entries):
    found = operator_of(hypergraph)
    assert {place: round(float(found[place]), 4) for place in entries} == entries


def test_one_huge_hyperedge_costs_only_its_memberships():
    hypergraph = Hypergraph.from_edges([range(50_000)])
    assert_close(
        ops.smooth(torch.ones(50_000, 2), hypergraph), torch.ones(50_000, 2), atol=1e-3, rtol=0
    )
    assert [factor.nnz for factor in smoothing_operator(hypergraph).factors] == [50_000, 50_000]


@given(hypergraphs)
def test_a_restricted_operator_gives_the_same_rows(hypergraph):
    rows, x = np.arange(hypergraph.n_nodes)[::-2].copy(), signal(hypergraph.n_nodes, 2)
    own = np.where(hypergraph.node_degrees > 0, 0.3, 1)
    restricted, needed = smoothing_operator(hypergraph, own).restricted(rows)
    expected = 0.7 * dense_smoothing(hypergraph) @ x + torch.tensor(own)[:, None] * x
    assert_close(restricted(x[needed]), expected[rows])


def test_tensors_cached_in_inference_mode_still_train():
    hypergraph, x = random_hypergraph(5, 4), signal(5, 2)
    with torch.inference_mode():
        ops.smooth(x, hypergraph)
    assert gradcheck(lambda x: ops.smooth(x, hypergraph), x)


@pytest.mark.parametrize(
    "x", [torch.ones(2, 1), torch.ones(3, 1, dtype=torch.long), np.ones((3, 1))]
)
def test_a_signal_that_does_not_fit_is_refused(x):
    with pytest.raises(InputError, match=r"3 nodes|floating-point"):
        ops.smooth(x, Hypergraph.from_edges(T))
