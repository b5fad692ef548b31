"""How much memory a fit may have. One without room is refused before the system kills it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from hyperloom.arrays import Matrix
from hyperloom.disk import on_disk
from hyperloom.errors import InputError, counted

_CURE = "Use fewer rows or columns, a smaller network (--set hidden=16) or --model spreading."


def free_bytes() -> int:
    """Return how much more this process may take, within the machine, its container and ulimit."""
    room = [limit - used for limit, used in _limits()]
    return max(0, min([psutil.virtual_memory().available, *room]))


def capacity(device: torch.device) -> int:
    """Return all the memory that a fit may have. Unlike what is free, it is the same each time."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return min([psutil.virtual_memory().total, *(limit for limit, _ in _limits())])


def must_stay_on_disk(x: Matrix) -> bool:
    """Whether `x` is a memory map that there is no room to copy."""
    return on_disk(x) and x.nbytes > capacity(torch.device("cpu")) / 2


def _limits() -> Iterator[tuple[int, int]]:
    """Yield each limit that is set on this process, and how much of it is used."""
    process = psutil.Process()
    used = process.memory_info()
    with suppress(OSError, ValueError):
        yield int(Path("/sys/fs/cgroup/memory.max").read_text()), used.rss
    if hasattr(psutil, "RLIMIT_AS"):
        for kind, taken in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            if (limit := process.rlimit(kind)[0]) > 0:
                yield limit, getattr(used, taken)


def check_memory(
    keywords: Mapping[str, Any], n_rows: int, n_features: int, n_outputs: int, device: torch.device
) -> None:
    """Refuse at once a model whose answers, or whose hidden layers, cannot fit."""
    # The logits, and the probabilities in float64 with their copies.
    what = f"Answering {counted(n_rows, 'row')} over {n_outputs:,} classes"
    cure = "Merge rare classes, or fit on fewer rows and give the others to predict."
    _require(6 * n_rows * n_outputs, what, cure)
    hidden, layers = keywords.get("hidden", "auto"), keywords.get("layers", 2)
    if hidden != "auto" and layers > 1 and device.type == "cpu":
        # A weight has a gradient and Adam's two means, and a hidden value at least two copies.
        weights = n_features + (layers - 2) * hidden + n_outputs
        per_unit = 4 * weights + 3 * n_rows * (layers - 1)
        fitting = max(1, free_bytes() // (16 * per_unit))
        what = f"A network of width {hidden:,} on {counted(n_rows, 'row')}"
        _require(per_unit * hidden, what, f"Try --set hidden={min(fitting, 64)}.")


def _require(floats: int, what: str, cure: str) -> None:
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
