import sys

import pytest
import torch
from device import stand_in

from hyperloom.devices import resolve_device

_NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=_NEEDS_GPU)])
def device(request, monkeypatch):
    """The name of a device other than the CPU."""
    if request.param == "cuda":
        yield "cuda"
        return

    def admitting(name):
        return torch.device(name) if str(name).startswith(stand_in.NAME) else resolve_device(name)

    for name, module in list(sys.modules.items()):
        if name.startswith("hyperloom.") and "resolve_device" in vars(module):
            monkeypatch.setattr(module, "resolve_device", admitting)
    with stand_in.second_device():
        yield stand_in.NAME
