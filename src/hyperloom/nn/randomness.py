"""Where layers draw their random numbers: torch's global generator, unless inside `seeded`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give this thread's hyperloom layers a generator of their own, leaving the global one alone.

    It draws on the CPU, so a seed gives the same weights and dropout masks on every device.
    """
    token = _generator.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)


def generator() -> torch.Generator | None:
    """Return the `generator` argument for torch's random functions."""
    return _generator.get()
