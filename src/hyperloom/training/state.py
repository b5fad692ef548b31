"""Copy out, and put back, what an object hands from one epoch to the next.

It names those attributes in `state_attributes`. Each holds numbers, tensors, containers of them, or
a random generator. Tensors come back on the host.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch


def state_dict(value: Any) -> Any:
    """Return a copy of `value` as plain values and arrays."""
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, torch.Generator):
        return value.get_state().numpy()
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().numpy().copy()
    if isinstance(value, dict | list | tuple):
        return _each(state_dict, value)
    if value is None or isinstance(value, int | float):
        return value
    return {
        name: state_dict(getattr(value, name)) for name in getattr(value, "state_attributes", ())
    }


def load_state_dict(target: Any, state: Any) -> None:
    """Give a generator, or an object with `state_attributes`, what `state_dict` returned."""
    if isinstance(target, np.random.Generator):
        target.bit_generator.state = state
    elif isinstance(target, torch.Generator):
        target.set_state(as_tensors(state))
    for name in getattr(target, "state_attributes", ()):
        held = getattr(target, name)
        if isinstance(held, np.random.Generator):
            load_state_dict(held, state[name])
        else:
            setattr(target, name, as_tensors(state[name]))


def as_tensors(state: Any) -> Any:
    """Return `state` with a tensor in place of each array."""
    if isinstance(state, dict | list | tuple):
        return _each(as_tensors, state)
    return torch.tensor(state) if isinstance(state, np.ndarray) else state


def _each(function: Callable[[Any], Any], container: Any) -> Any:
    if isinstance(container, dict):
        return {key: function(value) for key, value in container.items()}
    return type(container)(map(function, container))
