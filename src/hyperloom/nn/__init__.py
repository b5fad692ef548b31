"""Layers and networks. Each is a `torch.nn.Module` that is called as ``module(x, hypergraph)``."""

from hyperloom.nn.aggregation import HyperedgeAttention, VertexConv
from hyperloom.nn.chebyshev import ChebyshevConv, ChebyshevNetwork
from hyperloom.nn.dhgnn import DHGNN, DynamicConv
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.nn.hgnn import HGNN, HGNNConv
from hyperloom.nn.hypergat import HyperGAT, HyperGATConv
from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack

__all__ = [
    "DHGNN",
    "HGNN",
    "ChebyshevConv",
    "ChebyshevNetwork",
    "Dropout",
    "DualViewHGNN",
    "DynamicConv",
    "HGNNConv",
    "HyperGAT",
    "HyperGATConv",
    "HyperedgeAttention",
    "Linear",
    "Stack",
    "VertexConv",
]
