"""Refuse a fit that the machine has no room for, before the operating system kills it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from hyperloom.errors import InputError

_CURE = "Use fewer rows or columns, a smaller network (--set hidden=16) or --model spreading."


def free_bytes() -> int:
    """Return how much more this process may take, within the machine, its container and ulimit."""
    process, room = psutil.Process(), [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):
        room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - process.memory_info().vms)
    return max(0, min(room))


def require_memory(floats: int, what: str, cure: str) -> None:
    """Refuse at once if even this many float32 values, a lower bound on the need, do not fit."""
    if (needed := 4 * floats) > 2**27 and needed > (free := free_bytes()):
        raise InputError(
            f"{what} needs at least {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"free. {cure}"
        )


@contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """Turn a failed allocation into advice."""
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise InputError(f"The fit ran out of memory. {_CURE}") from None
    except RuntimeError as error:
        # torch has no class of its own for this on the CPU.
        if "allocate memory" not in str(error):
            raise
        raise InputError(f"The fit ran out of memory. {_CURE}") from None
