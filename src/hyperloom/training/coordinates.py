"""Coordinates that take no training: principal axes of features, and of a hypergraph itself."""

from collections.abc import Callable

import torch
from torch import Tensor

from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.randomness import generator
from hyperloom.ops.primitives import Operand
from hyperloom.ops.smoothing import smoothing_operator

_SPARE_COLUMNS = 10
_FEATURE_ROUNDS, _STRUCTURE_ROUNDS = 2, 6
_LONGEST_DIFFUSION = 32
_ADDED_MEMBERSHIPS = 3


def principal_axes(
    x: Operand, smoothing: Callable[[Tensor], Tensor], count: int, device: torch.device
) -> Tensor:
    """Return the `count` orthonormal axes along which ``smoothing(x)`` varies most.

    `smoothing` is linear and symmetric. It only ever meets projections of `x`, which stays sparse.
    """

    def covariance(axes: Tensor) -> Tensor:
        smoothed = smoothing(x @ axes)
        return x.T @ smoothing(smoothed - smoothed.mean(dim=0))

    if count == x.shape[1]:
        return torch.eye(count, device=device)
    return leading_eigenpairs(covariance, x.shape[1], count, _FEATURE_ROUNDS, device)[1]


def diffusion_map(hypergraph: Hypergraph, count: int, device: torch.device) -> Tensor:
    """Return at most `count` eigenvectors of the regularised P, each scaled by its eigenvalue^t.

    A few memberships are added to every degree. Without them, the leading eigenvectors of a sparse
    hypergraph each pick out a tiny component, or some nodes that hang on by one hyperedge.
    """
    degrees = torch.tensor(hypergraph.node_degrees, device=device)[:, None]
    added = _ADDED_MEMBERSHIPS * degrees.sum() / hypergraph.n_memberships
    damping = (degrees / (degrees + added)).nan_to_num().sqrt().float()
    smooth = smoothing_operator(hypergraph)

    def two_steps(x: Tensor) -> Tensor:
        return damping * smooth(damping**2 * smooth(damping * x))

    squares, vectors = leading_eigenpairs(
        two_steps, hypergraph.n_nodes, count, _STRUCTURE_ROUNDS, device
    )
    values = (squares / squares[0]).nan_to_num().clamp(min=0).sqrt()
    # One t cannot suit all: a spectrum may fall at once, or hold a few communities over a high
    # floor of noise. So diffusion runs until about sqrt(n) coordinates carry the variance.
    for steps in range(1, _LONGEST_DIFFUSION + 1):
        variances = values[1:].double() ** steps
        if variances.sum() ** 2 <= hypergraph.n_nodes**0.5 * variances.square().sum():
            break
    return vectors * values ** (steps / 2) * (degrees > 0)


def leading_eigenpairs(
    apply: Callable[[Tensor], Tensor], size: int, count: int, rounds: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Approximate a semidefinite operator's largest eigenvalues and their vectors.

    Subspace iteration takes a fixed number of block products, where Lanczos iteration would take
    thousands of single ones to tell apart eigenvalues whose order does not matter here.
    """
    basis = torch.randn(size, min(size, count + _SPARE_COLUMNS), generator=generator()).to(device)
    for _ in range(rounds):
        basis = torch.linalg.qr(apply(basis)).Q.contiguous()
    values, rotation = torch.linalg.eigh((basis.T @ apply(basis)).double())
    return values.flip(0)[:count].float(), basis @ rotation.flip(1)[:, :count].float()
