import numpy as np
import pytest
import torch
from hypothesis import given
from reference import dense_smoothing, hypergraphs, inverse, random_hypergraph, signal
from torch.autograd import gradcheck
from torch.testing import assert_close

from hyperloom import Hypergraph, InputError, build, spectral


def dense_laplacian(hypergraph):
    return torch.tensor(spectral.laplacian(hypergraph) @ np.eye(hypergraph.n_nodes))


@pytest.mark.parametrize(("weights", "second"), [([3, 1], 0.4583), ([1, 1], 5 / 12)])
def test_known_spectra(weights, second):
    values = spectral.fourier_basis(Hypergraph.from_edges([[0, 1, 2], [2, 3]], weights)).values
    assert values.tolist() == pytest.approx([0, second, 1, 1], abs=1e-4)


@given(hypergraphs)
def test_the_transform_is_orthogonal_and_diagonalises_the_laplacian(hypergraph):
    x = signal(hypergraph.n_nodes, 2)
    coefficients = spectral.fourier_transform(x, hypergraph)
    assert_close(coefficients.norm(), x.norm())
    assert_close(spectral.inverse_fourier_transform(coefficients, hypergraph), x)
    assert_close(
        spectral.exact_filter(x, hypergraph, lambda value: 1 - value),
        dense_smoothing(hypergraph) @ x,
    )


@given(hypergraphs)
def test_the_regulariser_is_the_double_sum(hypergraph):
    g = signal(hypergraph.n_nodes)
    H, w = torch.tensor(hypergraph.incidence().toarray()), torch.tensor(hypergraph.edge_weights)
    scaled = g * inverse(H @ w).sqrt()
    gaps = (scaled[:, None] - scaled[None]) ** 2
    expected = torch.einsum("e,ie,je,ij->", w * inverse(H.sum(dim=0)), H, H, gaps) / 2
    assert_close(spectral.regularizer(g, hypergraph), expected)
    assert gradcheck(lambda g: spectral.regularizer(g, hypergraph), g, fast_mode=True)


def test_pairs_give_half_the_graph_laplacian():
    pairs, weights = [[0, 1], [1, 2], [2, 0], [2, 3]], [1.0, 2.0, 0.5, 3.0]
    A = torch.zeros(4, 4, dtype=torch.float64)
    for (i, j), weight in zip(pairs, weights, strict=True):
        A[i, j] = A[j, i] = weight
    scale = torch.diag(A.sum(dim=0).rsqrt())
    assert_close(
        dense_laplacian(Hypergraph.from_edges(pairs, weights)),
        (torch.eye(4) - scale @ A @ scale) / 2,
    )


def test_neighbourhoods_are_two_steps_of_gcn():
    A = torch.tensor([[1, 1, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0], [0, 1, 0, 1]]).double()
    step = A / torch.outer(A.sum(dim=0), A.sum(dim=0)).sqrt()
    assert_close(dense_laplacian(build.neighborhoods(A)), torch.eye(4) - step @ step)


@given(hypergraphs)
@pytest.mark.parametrize("alpha", [0, 0.9, 0.99])
def test_spreading_equals_the_closed_form(alpha, hypergraph):
    seeds = (signal(hypergraph.n_nodes, 3) > 0.5).double()
    system = torch.eye(hypergraph.n_nodes) - alpha * dense_smoothing(hypergraph)
    expected = (1 - alpha) * torch.linalg.solve(system, seeds)
    assert_close(spectral.spread(seeds, hypergraph, alpha, tol=1e-10), expected)


@pytest.mark.parametrize("k", [2, 8])
def test_leading_eigenvectors_find_every_connected_part(k):
    parts = [random_hypergraph(n, n // 2, seed=n, density=8 / n) for n in (400, 150, 60)]
    hypergraph, _ = Hypergraph.batch(parts)
    values, vectors = spectral.leading_eigenvectors(hypergraph, k, tol=1e-10)
    L = dense_laplacian(hypergraph)
    assert_close(values, torch.linalg.eigvalsh(L)[:k])
    assert_close(L @ vectors, vectors * values)
    assert_close(vectors.T @ vectors, torch.eye(k, dtype=torch.float64))


def test_the_whole_spectrum_is_guarded():
    with pytest.raises(InputError, match="leading_eigenvectors"):
        spectral.fourier_basis(Hypergraph.from_edges([range(spectral.MAX_EXACT_NODES + 1)]))
