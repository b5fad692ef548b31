"""Keep a model as named arrays."""

from collections.abc import Mapping
from typing import Any, Self, get_origin, get_type_hints

import numpy as np

from hyperloom.errors import InputError


class Stored:
    """For a dataclass whose fields are arrays, tuples of arrays, or other such dataclasses."""

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays that `from_state` needs."""
        state = {}
        for name in get_type_hints(type(self)):
            value = getattr(self, name)
            if isinstance(value, np.ndarray):
                state[name] = np.ascontiguousarray(value)
            else:
                parts = value.state().items() if isinstance(value, Stored) else enumerate(value)
                state |= {f"{name}.{key}": np.ascontiguousarray(part) for key, part in parts}
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """Return the model that gave `state`."""
        fields: dict[str, Any] = {}
        try:
            for name, kind in get_type_hints(cls).items():
                prefix = f"{name}."
                parts = {
                    key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)
                }
                if kind is np.ndarray:
                    fields[name] = state[name]
                elif get_origin(kind) is tuple:
                    fields[name] = tuple(parts[str(key)] for key in range(len(parts)))
                else:
                    fields[name] = kind.from_state(parts)
        except KeyError as error:
            raise InputError(f"The stored {cls.__name__} lacks the array {error}.") from None
        return cls(**fields)
