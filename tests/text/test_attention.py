import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from text.dense_hypergat import PaddedHyperGAT, dense_layer
from torch.autograd import grad, gradcheck
from torch.testing import assert_close

from hyperloom import Hypergraph, InputError
from hyperloom.nn.hypergat import HyperGAT, HyperGATConv
from hyperloom.nn.randomness import seeded
from hyperloom.text.documents import Documents
from hyperloom.text.tokens import tokenize
from hyperloom.text.vocabulary import Vocabulary
from hyperloom.training.adam import Adam

NINE = Hypergraph.from_edges([[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 0]])
TEXTS = ["a b c. c d. e a f", "", "g", "b d. b d. f g h a"]


def make(kind, *arguments, **keywords):
    with seeded(0):
        return kind(*arguments, **keywords).double().eval()


def features(n_nodes):
    generator = torch.Generator().manual_seed(1)
    return torch.randn(n_nodes, 5, dtype=torch.float64, generator=generator).requires_grad_()


def packed():
    tokens = tokenize(TEXTS)
    vocabulary = Vocabulary.fit(tokens, [], None, 1)
    return Documents.build(tokens, vocabulary, np.array([[0, 3], [6, 7]])).pack(np.arange(4))


def assert_same_with_gradients(ours, reference, inputs):
    assert_close(ours, reference)
    found, expected = (grad(out.sin().sum(), inputs) for out in (ours, reference))
    assert_close([g.to_dense() for g in found], [g.to_dense() for g in expected])


@given(st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=8), st.booleans())
def test_the_layer_equals_its_dense_reference(edges, project):
    hypergraph = Hypergraph.from_edges(edges, nodes=range(7))
    layer, x = make(HyperGATConv, 5, 3 if project else 5, project=project), features(7)
    H = torch.from_numpy(hypergraph.incidence().toarray() > 0)
    reference = dense_layer(layer, x[None], H[None])[0]
    assert_same_with_gradients(layer(x, hypergraph), reference, [x, *layer.parameters()])


def test_gradcheck():
    layer = make(HyperGATConv, 5, 3)
    assert gradcheck(lambda x: layer(x, NINE), features(9))


def test_attention_sums_to_one_both_ways_and_is_not_uniform():
    layer, x = make(HyperGATConv, 5, 3), 3 * features(9)
    found, by_edge, by_node = layer.attend(x, NINE), NINE.transposed(), NINE.incidence()
    for matrix, weights in ((by_edge, found.of_nodes), (by_node, found.of_edges)):
        weights, sizes = weights.detach().numpy(), np.diff(matrix.indptr)
        np.testing.assert_allclose(np.add.reduceat(weights, matrix.indptr[:-1]), 1)
        assert np.abs(weights - np.repeat(1 / sizes, sizes)).max() > 0.01
    layer(x, NINE).square().sum().backward()
    assert all(parameter.grad.abs().max() > 1e-8 for parameter in layer.parameters())


def test_without_attention_both_steps_are_means():
    x, H = features(9), torch.from_numpy(NINE.incidence().toarray())
    layer = make(HyperGATConv, 5, 5, project=False, attention=False)
    assert_close(layer(x, NINE), (H / H.sum(1, keepdim=True)) @ (H / H.sum(0)).T @ x)


def test_a_single_hyperedge_makes_all_nodes_alike():
    out = make(HyperGATConv, 5, 3)(features(4), Hypergraph.from_edges([range(4)]))
    assert_close(out, out[:1].expand(4, 3))


def test_wrong_shapes_are_refused():
    with pytest.raises(InputError, match=r"shape \(9, 5\), got \(8, 5\)"):
        make(HyperGATConv, 5, 3)(features(8), NINE)
    with pytest.raises(InputError, match="project=True"):
        HyperGATConv(5, 3, project=False)


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_packed_batches_equal_padded_ones(layers):
    network, batch = make(HyperGAT, 8, 6, 4, 3, layers), packed()
    reference = PaddedHyperGAT.outputs(network, batch)[0]
    assert_same_with_gradients(network(batch), reference, list(network.parameters()))


@pytest.mark.parametrize("attention", [True, False])
def test_with_one_layer_relevance_adds_up_to_the_log_odds(attention):
    network, batch = make(HyperGAT, 8, 6, 4, 2, layers=1, attention=attention), packed()
    shares = network.relevance(batch, torch.ones(4, dtype=torch.int64))
    texts = shares.split(np.diff(batch.members.indptr[batch.starts]).tolist())
    assert_close(torch.stack([text.sum() for text in texts]), network(batch).diff()[:, 0])


def test_folding_the_vectors_changes_no_output():
    network, batch = make(HyperGAT, 8, 6, 4, 3), packed()
    plain, names = network(batch), list(network.state_dict())
    network.add_vectors(features(8).detach())
    network.mapping.data += features(6).detach().T
    mapped = network(batch)
    network.fold_vectors()
    assert_close(network(batch), mapped)
    assert list(network.state_dict()) == names
    assert not torch.allclose(mapped, plain)


def test_a_sparse_gradient_takes_a_plain_step_on_its_rows():
    table, bias = torch.zeros(4, 2, requires_grad=True), torch.zeros(1, requires_grad=True)
    (3 * torch.embedding(table, torch.tensor([2, 0, 2]), sparse=True) + bias).sum().backward()
    Adam([table, bias], lr=0.1, weight_decay=0, sparse_lr=2).step(pace=0.5)
    assert table[:, 0].tolist() == [-3, 0, -6, 0]
    assert bias.item() == pytest.approx(-0.05)
