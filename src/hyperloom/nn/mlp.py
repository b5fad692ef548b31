"""The small perceptron inside a layer."""

from torch import nn

from hyperloom.nn.linear import Linear


def mlp(width: int) -> nn.Module:
    """Return two affine maps of one width, with ReLU between them."""
    return nn.Sequential(Linear(width, width), nn.ReLU(inplace=True), Linear(width, width))
