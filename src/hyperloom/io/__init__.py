"""Reading and writing users' files. `read` and `write` take hypergraphs, by the file's ending."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperloom.io.hypergraphs.formats import read, write

__all__ = ["read", "write"]


def __getattr__(name: str) -> Any:
    # Opening a model file should not wait for every reader's libraries.
    if name not in __all__:
        raise AttributeError(f"module 'hyperloom.io' has no attribute {name!r}")
    return getattr(import_module("hyperloom.io.hypergraphs.formats"), name)
