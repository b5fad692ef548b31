"""The processes that torchrun started, and all that passes between them.

Process 0 leads: it alone reads the user's files, decides and writes. The others follow, and hold
only what it sends them for each training. Messages are JSON and tensors, never pickles.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from hyperloom import disk
from hyperloom.errors import InputError
from hyperloom.io.tree import pack, unpack

_PATIENCE_FOR_WORK = timedelta(days=7)
"""Followers wait while the leader reads and searches. A dead peer is noticed at once regardless."""


class LostContact(Exception):
    """Another process is dead, or does not answer."""


class ProcessGroup:
    """This process's end of the default process group."""

    def __init__(self) -> None:
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self.n_machines = max(1, self.size // int(os.environ.get("LOCAL_WORLD_SIZE", self.size)))
        self.training = False
        """On the leader: whether the followers are at work, rather than waiting for some."""
        self.bytes_sent = 0
        """What this process has given to exchanges while training."""
        self._gpus_checked = False

    def share(self, rows: np.ndarray) -> np.ndarray:
        """Return this process's run of `rows`."""
        return np.array_split(rows, self.size)[self.rank]

    def place(self, count: int) -> tuple[int, int]:
        """Return the sum of `count` over the earlier processes, and over all."""
        counts = self._counts(count)
        return sum(counts[: self.rank]), sum(counts)

    def total(self, values: Tensor) -> Tensor:
        """Replace `values` with their sum over the processes."""
        self._call(dist.all_reduce, values, sent=values)
        return values

    def concatenated(self, rows: Tensor) -> Tensor:
        """Return the `rows` of every process, in order."""
        copies = torch.cat([rows] * self.size)
        return self.swap(copies, [len(rows)] * self.size, self._counts(len(rows)))

    def gathered(self, rows: Tensor) -> Tensor:
        """Return the `rows` of every process on the leader, and none elsewhere."""
        nobody, counts = [0] * self.size, self._counts(len(rows))
        return self.swap(rows, [len(rows), *nobody[1:]], nobody if self.rank else counts)

    def swap(self, rows: Tensor, outgoing: Sequence[int], incoming: Sequence[int]) -> Tensor:
        """Send each process its run of `rows`, and return the runs that they send here."""
        received, rows = rows.new_empty(sum(incoming), *rows.shape[1:]), rows.contiguous()
        self._call(dist.all_to_all_single, received, rows, [*incoming], [*outgoing], sent=rows)
        return received

    def leader_says(self, flag: bool) -> bool:
        """Return the leader's `flag`."""
        self._call(dist.broadcast, word := torch.tensor([int(flag)]), 0)
        return bool(word)

    def send(self, rank: int, content: Any) -> None:
        """Send a follower plain values and arrays. What is on disk here will be on disk there."""
        arrays: dict[str, np.ndarray] = {}
        tree = pack(content, arrays)
        layout = {name: (a.dtype.str, a.shape, disk.on_disk(a)) for name, a in arrays.items()}
        header = np.frombuffer(json.dumps([tree, layout]).encode(), np.uint8)
        for array in (np.array([len(header)]), header, *arrays.values()):
            for block in disk.blocks(np.atleast_1d(array)):
                self._call(dist.send, _bytes(block.copy()), rank)

    def receive(self) -> Any:
        """Return the next thing that the leader sends."""
        (length,) = self._receive("int64", (1,))
        tree, layout = json.loads(self._receive("uint8", (length,)).tobytes())
        return unpack(tree, {name: self._receive(*about) for name, about in layout.items()})

    def _receive(self, dtype: str, shape: Sequence[int], on_disk: bool = False) -> np.ndarray:
        def filled(block: np.ndarray) -> np.ndarray:
            self._call(lambda: dist.irecv(_bytes(block), 0).wait(_PATIENCE_FOR_WORK))  # type: ignore[union-attr]
            return block

        if on_disk:
            outline = np.broadcast_to(np.zeros((), dtype), shape)
            return disk.spilled(filled(np.empty(b.shape, dtype)) for b in disk.blocks(outline))
        array = np.empty(shape, dtype)
        for block in disk.blocks(np.atleast_1d(array)):
            filled(block)
        return array

    def _counts(self, count: int) -> list[int]:
        counts = torch.zeros(self.size, dtype=torch.int64)
        counts[self.rank] = count
        return self.total(counts).tolist()

    def _check_gpus(self, device: torch.device) -> None:
        """Refuse a GPU that two processes share, which NCCL cannot serve. All of them call this."""
        self._gpus_checked = True
        # Not by number, which depends on the machine and on CUDA_VISIBLE_DEVICES.
        uuid = str(torch.cuda.get_device_properties(device).uuid)
        gpus = self._counts(zlib.crc32(uuid.encode()))
        if len(set(gpus)) < self.size:
            raise InputError(
                f"Two of the {self.size} processes are using the same GPU, and each needs its own. "
                "Start one for each GPU (torchrun --nproc-per-node gpu) and name no GPU by its "
                "number, or pass --device cpu."
            )

    def _call(self, call: Callable[..., Any], *arguments: Any, sent: Tensor | None = None) -> None:
        if sent is not None and sent.is_cuda and not self._gpus_checked:
            self._check_gpus(sent.device)
        self.bytes_sent += 0 if sent is None else sent.nbytes
        try:
            call(*arguments)
        except RuntimeError as error:
            raise LostContact(f"Process {self.rank} lost contact with the others") from error


def _bytes(block: np.ndarray) -> Tensor:
    return torch.from_numpy(block.reshape(-1).view(np.uint8))


_group: ContextVar[ProcessGroup | None] = ContextVar("group", default=None)


def current_group() -> ProcessGroup | None:
    """Return the group of `joined`. A process group of the user's own is left alone."""
    return _group.get()


@contextmanager
def joined() -> Iterator[ProcessGroup]:
    """Join the processes that torchrun's variables describe, each with a GPU of its own if any."""
    backend = "gloo"
    if torch.cuda.is_available() and dist.is_nccl_available():
        backend = "cpu:gloo,cuda:nccl"
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    dist.init_process_group(backend)
    token = _group.set(group := ProcessGroup())
    try:
        yield group
    finally:
        _group.reset(token)
        dist.destroy_process_group()
