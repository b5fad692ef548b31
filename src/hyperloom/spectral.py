"""The spectral theory under HGNN: the Laplacian ``L = I - P``, whose spectrum lies in [0, 1].

Signals are tensors of shape ``(n_nodes,)`` or ``(n_nodes, width)``. Only `fourier_basis`, and the
functions that use it, form a node-by-node matrix.
"""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor

from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.smoothing import Structure, smooth, smoothing_operator

__all__ = [
    "MAX_EXACT_NODES",
    "Spectrum",
    "exact_filter",
    "fourier_basis",
    "fourier_transform",
    "inverse_fourier_transform",
    "laplacian",
    "leading_eigenvectors",
    "regularizer",
    "spread",
]

MAX_EXACT_NODES = 5_000
"""The whole spectrum takes cubic time and quadratic memory: here about 20 seconds and 1 GB."""


class Spectrum(NamedTuple):
    """Eigenvalues of L in ascending order, and orthonormal eigenvectors as columns, in float64."""

    values: Tensor
    vectors: Tensor


_bases: WeakKeyDictionary[Hypergraph, Spectrum] = WeakKeyDictionary()


def laplacian(hypergraph: Hypergraph) -> LinearOperator:
    """Return L as a SciPy operator. For tensors, ``L x`` is ``x - ops.smooth(x, hypergraph)``.

    Examples
    --------
    >>> hg = Hypergraph.from_edges([[0, 1], [1, 2]])
    >>> (laplacian(hg) @ np.eye(3)).round(4)[0].tolist()
    [0.5, -0.3536, 0.0]
    """
    half, transpose = smoothing_operator(hypergraph).factors

    def apply(x: np.ndarray) -> np.ndarray:
        return x - half @ (transpose @ x)

    shape = (hypergraph.n_nodes, hypergraph.n_nodes)
    return LinearOperator(shape, apply, rmatvec=apply, matmat=apply, rmatmat=apply, dtype=float)


def regularizer(x: Tensor, hypergraph: Hypergraph) -> Tensor:
    """Return the roughness ``trace(x^T L x)`` of Zhou et al. (2007). It is differentiable.

    It equals their sum over the pairs within each hyperedge, so an isolated node adds nothing.
    """
    roughness = x * (x - smooth(x, hypergraph))
    return roughness[torch.from_numpy(np.flatnonzero(hypergraph.node_degrees > 0))].sum()


def fourier_basis(hypergraph: Hypergraph) -> Spectrum:
    """Return the whole spectrum of a small hypergraph. It is computed once."""
    if hypergraph.n_nodes > MAX_EXACT_NODES:
        raise InputError(
            f"The whole spectrum is limited to {MAX_EXACT_NODES:,} nodes, and this hypergraph has "
            f"{hypergraph.n_nodes:,}. Use leading_eigenvectors, or filter with nn.ChebyshevConv."
        )
    if hypergraph not in _bases:
        values, vectors = torch.linalg.eigh(
            torch.from_numpy(laplacian(hypergraph) @ np.eye(hypergraph.n_nodes))
        )
        _bases[hypergraph] = Spectrum(values.clamp(0, 1), _with_fixed_signs(vectors))
    return _bases[hypergraph]


def fourier_transform(x: Tensor, hypergraph: Hypergraph) -> Tensor:
    """Return ``V^T x``: the signal's coordinates in `fourier_basis`."""
    return _basis_for(x, hypergraph).T @ x


def inverse_fourier_transform(coefficients: Tensor, hypergraph: Hypergraph) -> Tensor:
    """Return the signal ``V coefficients``."""
    return _basis_for(coefficients, hypergraph) @ coefficients


def exact_filter(x: Tensor, hypergraph: Hypergraph, response: Callable[[Tensor], Tensor]) -> Tensor:
    """Return ``V diag(response(eigenvalues)) V^T x``, differentiable in `x` and in the response."""
    coefficients = fourier_transform(x, hypergraph)
    gains = response(fourier_basis(hypergraph).values.to(x, copy=True))
    return inverse_fourier_transform(
        coefficients * (gains if x.ndim == 1 else gains[:, None]), hypergraph
    )


def leading_eigenvectors(hypergraph: Hypergraph, k: int, tol: float = 1e-6) -> Spectrum:
    """Return the `k` smallest eigenvalues of L and their vectors, by Lanczos iteration.

    Each connected part has an eigenvalue 0. Those come first, the largest part leading.
    """
    n_nodes = hypergraph.n_nodes
    if not 1 <= k <= n_nodes:
        raise InputError(f"k must be between 1 and the {counted(n_nodes, 'node')}, not {k}.")
    if n_nodes <= max(500, 2 * k):
        whole = fourier_basis(hypergraph)
        return Spectrum(whole.values[:k].clone(), whole.vectors[:, :k].clone())

    # Lanczos misses copies of a repeated eigenvalue, so the known null space is set aside.
    null = _null_space(hypergraph)[:, :k]
    values, vectors = np.zeros(null.shape[1]), null.toarray()
    if wanted := k - null.shape[1]:
        operator = laplacian(hypergraph)
        shifted = LinearOperator(
            operator.shape, lambda x: 2 * x - operator @ x - 2 * (null @ (null.T @ x)), dtype=float
        )
        start = np.random.default_rng(0).standard_normal(n_nodes)
        found, basis = eigsh(
            shifted,
            wanted,
            which="LA",
            tol=tol,
            v0=start,
            ncv=min(n_nodes, max(2 * wanted + 1, 40)),
        )
        values = np.concatenate([values, 2 - found[::-1]])
        vectors = np.hstack([vectors, basis[:, ::-1]])
    return Spectrum(
        torch.from_numpy(values).clamp(0, 1), _with_fixed_signs(torch.from_numpy(vectors))
    )


@torch.no_grad()
def spread(seeds: Tensor, hypergraph: Structure, alpha: float = 0.9, tol: float = 1e-6) -> Tensor:
    """Return ``(1 - alpha) (I - alpha P)^-1 seeds``, by conjugate gradients on all columns at once.

    With one-hot `seeds` this is the transductive classifier of Zhou et al. (2007). It stops when
    every column's residual has shrunk by the factor `tol`.
    """
    if not 0 <= alpha < 1:
        raise InputError(f"alpha must be at least 0 and below 1, not {alpha}.")
    residual = (1 - alpha) * seeds
    solution, direction = torch.zeros_like(residual), residual.clone()
    size = residual.square().sum(dim=0)
    goal = size * tol**2
    # The condition number is at most 1 / (1 - alpha), which bounds the steps that are needed.
    for _ in range(10 + int(np.log(2 / tol) / (1 - alpha) ** 0.5)):
        if not (active := size > goal).any():
            return solution
        image = torch.add(direction, smooth(direction, hypergraph), alpha=-alpha)
        step = torch.where(active, size / (direction * image).sum(dim=0), 0)
        solution.addcmul_(direction, step)
        residual.addcmul_(image, step, value=-1)
        size, before = residual.square().sum(dim=0), size
        direction.mul_(torch.where(active, size / before, 0)).add_(residual)
    notify(f"Spreading did not reach tol={tol} in {seeds.dtype}. Raise tol, or use float64.")
    return solution


def _basis_for(x: Tensor, hypergraph: Hypergraph) -> Tensor:
    if not isinstance(x, Tensor) or not x.is_floating_point() or len(x) != hypergraph.n_nodes:
        raise InputError(
            f"Expected a floating-point tensor with {counted(hypergraph.n_nodes, 'row')}."
        )
    return fourier_basis(hypergraph).vectors.to(x)


def _null_space(hypergraph: Hypergraph) -> sp.csc_array:
    """Return one unit column for each connected part: the roots of its nodes' degrees."""
    half = smoothing_operator(hypergraph).factors[0] > 0
    links = sp.block_array([[None, half], [half.T, None]], format="csr")
    part = connected_components(links, directed=False)[1][: hypergraph.n_nodes]
    nodes = np.flatnonzero(hypergraph.node_degrees > 0)
    part, degrees = np.unique(part[nodes], return_inverse=True)[1], hypergraph.node_degrees[nodes]
    volumes = np.bincount(part, degrees)
    entries = (np.sqrt(degrees / volumes[part]), (nodes, part))
    return sp.csc_array(entries, shape=(hypergraph.n_nodes, len(volumes)))[
        :, np.argsort(-volumes, kind="stable")
    ]


def _with_fixed_signs(vectors: Tensor) -> Tensor:
    """Make each column's largest entry positive."""
    return vectors * vectors.gather(0, vectors.abs().argmax(dim=0, keepdim=True)).sign()
