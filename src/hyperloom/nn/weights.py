"""A network's weights as NumPy arrays, the form in which a model file holds them."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from hyperloom.nn.randomness import seeded

_Network = TypeVar("_Network", bound=nn.Module)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """Return the parameters and buffers by name. On the CPU they share the network's memory."""
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Copy what `weights_of` returned into a network of the same shape."""
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def with_weights(build: Callable[[], _Network], weights: Mapping[str, np.ndarray]) -> _Network:
    """Return a fresh network that holds `weights`, in evaluation mode. No random state moves."""
    with seeded(0), torch.random.fork_rng([]):
        network = build().float().eval()
    load_weights(network, weights)
    return network
