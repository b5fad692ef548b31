"""Layers and networks. Each is a `torch.nn.Module` that is called as ``module(x, hypergraph)``."""

from hyperloom.nn.aggregation import HyperedgeAttention, VertexConv
from hyperloom.nn.allset import AllSetConv, AllSetTransformer
from hyperloom.nn.chebyshev import ChebyshevConv, ChebyshevNetwork
from hyperloom.nn.dhgnn import DHGNN, DynamicConv
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.nn.edhnn import EDHNN, EDHNNConv
from hyperloom.nn.hgnn import HGNN, HGNNConv
from hyperloom.nn.hgnn_plus import HGNNPlus, HGNNPlusConv
from hyperloom.nn.hnhn import HNHN, HNHNConv
from hyperloom.nn.hypergat import HyperGAT, HyperGATConv
from hyperloom.nn.hypergcn import HyperGCN, HyperGCNConv
from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack
from hyperloom.nn.unigcnii import UniGCNII, UniGCNIIConv

__all__ = [
    "DHGNN",
    "EDHNN",
    "HGNN",
    "HNHN",
    "AllSetConv",
    "AllSetTransformer",
    "ChebyshevConv",
    "ChebyshevNetwork",
    "Dropout",
    "DualViewHGNN",
    "DynamicConv",
    "EDHNNConv",
    "HGNNConv",
    "HGNNPlus",
    "HGNNPlusConv",
    "HNHNConv",
    "HyperGAT",
    "HyperGATConv",
    "HyperGCN",
    "HyperGCNConv",
    "HyperedgeAttention",
    "Linear",
    "Stack",
    "UniGCNII",
    "UniGCNIIConv",
    "VertexConv",
]
