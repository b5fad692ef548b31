"""Which device a keyword means."""

import torch

from hyperloom.errors import InputError


def resolve_device(device: str | torch.device) -> torch.device:
    """Return the device that `device` names; ``"auto"`` is a CUDA GPU if there is one."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        found = None
    if found is None or found.type not in ("cpu", "cuda"):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {device!r}.")
    if found.type == "cuda" and (found.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {device!r} on this machine. Use the device 'cpu'.")
    return found
