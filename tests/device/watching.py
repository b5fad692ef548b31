"""Note each operation for which the host must wait for a device, real or not."""

import functools
import inspect
from contextlib import contextmanager
from typing import NamedTuple

import torch
from device.stand_in import INDEXING, Mode, aten, tensors_in

_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_CHECKED_ON_THE_HOST = {aten._linalg_eigh, aten._linalg_svd, aten._linalg_check_errors}


class Read(NamedTuple):
    op: str
    callers: list[str]
    """The qualified names of the library's functions that led to it, innermost first."""


@contextmanager
def host_reads():
    """Yield a list that fills with copies to the host, and results that the host must look at."""
    watcher = _Watcher()
    # A device's backward pass would run in a thread of its own, without its callers.
    with watcher, torch.autograd.set_multithreading_enabled(False):
        yield watcher.reads


class _Watcher(Mode):
    def __init__(self):
        super().__init__()
        self.reads = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        out = op(*args, **kwargs or {})
        if _reads(op, args, kwargs or {}, out):
            self.reads.append(Read(op.overloadpacket.__name__, list(_callers())))
        return out


def _reads(op, args, kwargs, out):
    if op in (aten._to_copy.default, aten.copy_.default):
        return out.is_cpu and not all(tensor.is_cpu for tensor in tensors_in(args))
    if op.overloadpacket in INDEXING:
        return any(index.dtype == torch.bool and not index.is_cpu for index in tensors_in(args[1]))
    if op.overloadpacket is aten.repeat_interleave and kwargs.get("output_size") is not None:
        return False
    return _waits(op) and not args[0].is_cpu


@functools.cache
def _waits(op):
    return not _TAGS.isdisjoint(op.tags) or op.overloadpacket in _CHECKED_ON_THE_HOST


def _callers():
    frame = inspect.currentframe()
    while frame := frame.f_back:
        if frame.f_globals.get("__name__", "").startswith("hyperloom."):
            yield frame.f_code.co_qualname
