"""Layers and networks. Each is a `torch.nn.Module` that is called as ``module(x, hypergraph)``."""

from hyperloom.nn.chebyshev import ChebyshevConv, ChebyshevNetwork
from hyperloom.nn.dropout import Dropout
from hyperloom.nn.hgnn import HGNN, HGNNConv
from hyperloom.nn.linear import Linear
from hyperloom.nn.stack import Stack

__all__ = ["HGNN", "ChebyshevConv", "ChebyshevNetwork", "Dropout", "HGNNConv", "Linear", "Stack"]
