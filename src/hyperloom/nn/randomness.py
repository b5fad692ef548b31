"""Where layers draw their random numbers: torch's global generator, unless inside `seeded`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
_placing: ContextVar[Callable[[int], tuple[int, int]] | None] = ContextVar("placing", default=None)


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


@contextmanager
def sharing(placing: Callable[[int], tuple[int, int]]) -> Iterator[None]:
    """Say that this thread's tensors are runs of rows in larger ones. See `place`."""
    token = _placing.set(placing)
    try:
        yield
    finally:
        _placing.reset(token)


def place(size: int) -> tuple[int, int]:
    """Return how many values of the whole tensor come before these `size`, and how many it has.

    Processes that share a tensor thereby drop the units that one process alone would have.
    """
    placing = _placing.get()
    return (0, size) if placing is None else placing(size)
