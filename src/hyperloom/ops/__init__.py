"""Differentiable operators on hypergraphs, and the three sparse primitives under them."""

from hyperloom.kernels import CSRIndex
from hyperloom.ops.pooling import pools
from hyperloom.ops.primitives import SparseMatrix, gather_sum, pair_dot, segment_softmax
from hyperloom.ops.smoothing import incidence, smooth

__all__ = [
    "CSRIndex",
    "SparseMatrix",
    "gather_sum",
    "incidence",
    "pair_dot",
    "pools",
    "segment_softmax",
    "smooth",
]
