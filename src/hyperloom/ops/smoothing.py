"""The hypergraph smoothing operator ``P = Dv^-1/2 H W De^-1 H^T Dv^-1/2``."""

from collections.abc import Callable
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import reciprocal, rescaled
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import SparseMatrix

Structure: TypeAlias = Hypergraph | Callable[[Tensor], Tensor]
"""What a layer smooths over: a hypergraph, or a function that stands in for its operator."""

_operators: WeakKeyDictionary[Hypergraph, Operator] = WeakKeyDictionary()
_incidences: WeakKeyDictionary[Hypergraph, dict[object, SparseMatrix]] = WeakKeyDictionary()


def smooth(x: Tensor, hypergraph: Structure, edge_weights: Tensor | None = None) -> Tensor:
    """Return ``P x``, in time and memory that follow the number of memberships.

    Parameters
    ----------
    x : Tensor of shape (n_nodes,) or (n_nodes, width)
    hypergraph : Hypergraph
        A node in no hyperedge gets a zero row.
    edge_weights : Tensor of shape (n_edges,), optional
        Replaces the hypergraph's weights, and receives a gradient.

    Examples
    --------
    >>> hg = Hypergraph.from_edges([[0, 1], [1, 2]])
    >>> smooth(torch.eye(3), hg)[0]
    tensor([0.5000, 0.3536, 0.0000])
    """
    if not isinstance(hypergraph, Hypergraph):
        return hypergraph(x)
    _check_signal(x, hypergraph)
    if x.ndim == 1:
        return smooth(x[:, None], hypergraph, edge_weights)[:, 0]
    if edge_weights is not None:
        return _smooth_with_weights(x, hypergraph, edge_weights)
    if hypergraph not in _operators:
        _operators[hypergraph] = smoothing_operator(hypergraph)
    return _operators[hypergraph](x)


def smoothing_operator(hypergraph: Hypergraph, own_share: np.ndarray | None = None) -> Operator:
    """Return P as the product ``A A^T``, with all degrees and weights folded into A.

    With `own_share`, node i keeps that share s of its own value: ``(1 - s) P + s I`` where all
    nodes that have hyperedges have the same share.
    """
    node_scale = np.sqrt(reciprocal(hypergraph.node_degrees))
    edge_scale = np.sqrt(hypergraph.edge_weights * reciprocal(hypergraph.edge_degrees))
    if own_share is None or not own_share.any():
        half = rescaled(hypergraph.incidence(), node_scale, edge_scale)
    else:
        shared = rescaled(hypergraph.incidence(), node_scale * np.sqrt(1 - own_share), edge_scale)
        own = sp.diags_array(np.sqrt(own_share), format="csr")[:, np.flatnonzero(own_share)]
        half = sp.hstack([shared, own], format="csr")
    return Operator([half, half.T.tocsr()])


def incidence(
    hypergraph: Hypergraph, dtype: torch.dtype = torch.float32, device: torch.device | str = "cpu"
) -> SparseMatrix:
    """Return H for use with the primitives. It is made once for each dtype and device."""
    cache, key = _incidences.setdefault(hypergraph, {}), (dtype, torch.device(device))
    if key not in cache:
        cache[key] = SparseMatrix.from_scipy(hypergraph.incidence(), *key)
    return cache[key]


def _smooth_with_weights(x: Tensor, hypergraph: Hypergraph, edge_weights: Tensor) -> Tensor:
    if edge_weights.shape != (hypergraph.n_edges,):
        raise InputError(
            f"Got edge_weights of shape {tuple(edge_weights.shape)} for "
            f"{hypergraph.n_edges} hyperedges. Give one for each."
        )
    memberships = incidence(hypergraph, x.dtype, x.device)
    weights = edge_weights.to(x.dtype)[:, None]
    node_scale = degree_power(memberships @ weights, -0.5)
    edge_scale = weights * degree_power(memberships.T @ x.new_ones(len(x), 1), -1)
    return node_scale * (memberships @ (edge_scale * (memberships.T @ (node_scale * x))))


def degree_power(degrees: Tensor, exponent: float) -> Tensor:
    """Return ``degrees ** exponent``, with 0 where a degree is 0."""
    # Masking the result alone would leave NaN in the gradient of a zero degree.
    positive = degrees > 0
    return torch.where(positive, degrees, 1).pow(exponent) * positive


def _check_signal(x: Tensor, hypergraph: Hypergraph) -> None:
    if not isinstance(x, Tensor) or not x.is_floating_point() or x.layout != torch.strided:
        raise InputError("x must be a dense floating-point tensor. Try torch.as_tensor(x).float().")
    if x.ndim not in (1, 2) or len(x) != hypergraph.n_nodes:
        raise InputError(
            f"x has shape {tuple(x.shape)}, but it needs one row for each of the hypergraph's "
            f"{hypergraph.n_nodes} nodes."
        )
