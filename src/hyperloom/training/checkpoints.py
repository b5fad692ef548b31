"""Checkpoints, from which a fit that was stopped goes on to the same result.

A fit is a fixed sequence of trainings, with quick and repeatable work between them. A checkpoint
holds the outcome of each finished training and the whole state of the one under way. Resuming runs
the fit again, and each training picks up where its record ends.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from hyperloom.errors import InputError, notify
from hyperloom.io.model_file import read_model, write_model
from hyperloom.io.tree import fingerprint

Record: TypeAlias = dict[str, Any]

_WORK_PER_WRITE = 20
"""A checkpoint waits for this many times as long as the last one took."""


class Logbook:
    """The records of one fit's trainings, in order. Without a `path`, none is written."""

    def __init__(self, path: Path | None, every: float = math.inf, resume: bool = False) -> None:
        self._path, self._every, self._resume = path, every, resume
        self._earlier: list[Record] | None = []
        self._finished: list[Record] = []
        self._due = math.inf
        self.owns_file = False

    @classmethod
    def replaying(cls, record: Record | None) -> "Logbook":
        """Return a logbook that only hands `record` to the next training."""
        book = cls(None)
        book._earlier = [record] if record else []
        return book

    def open(self, identity: Callable[[], Any] | None) -> None:
        """Begin a fit. Once it trains, `identity` returns all that decides its result.

        Without one, the fit cannot be repeated, and gets no checkpoint.
        """
        self._earlier, self._finished, self._due = [], [], math.inf
        if identity is None and self._resume:
            raise InputError("This fit cannot resume: a time limit or own code decides its course.")
        if identity is not None and self._path is not None:
            self._fingerprint = cache(lambda: fingerprint(identity()))
            self._earlier, self._due = None, time.monotonic() + self._every

    def upcoming(self) -> Record | None:
        """Return how far the next training had come."""
        if self._earlier is None:
            self._earlier = self._read()
        done = len(self._finished)
        return self._earlier[done] if done < len(self._earlier) else None

    def offer(self, record: Callable[[], Record]) -> None:
        """Write a checkpoint of the training under way, if one is due."""
        if self._path is None or (start := time.monotonic()) < self._due:
            return
        content = {"fit": self._fingerprint(), "trainings": [*self._finished, record()]}
        try:
            write_model(content, self._path)
            self.owns_file = True
        except InputError as error:
            notify(f"The fit goes on without a checkpoint. {error}")
        now = time.monotonic()
        self._due = now + (self._every and max(self._every, _WORK_PER_WRITE * (now - start)))

    def close_training(self, record: Callable[[], Record]) -> None:
        """Note the outcome of a training."""
        if self._due < math.inf:
            self._finished.append(record())

    def _read(self) -> list[Record]:
        if self._path is None or not self._path.exists():
            if self._resume:
                notify(f"There is no checkpoint {self._path}, so the fit starts from the top.")
            return []
        content = read_model(self._path)
        if "trainings" not in content:
            raise InputError(f"{self._path} is a model, not a checkpoint. Move it elsewhere.")
        if content["fit"] == self._fingerprint():
            notify(f"Resuming from {self._path}.")
            self.owns_file = True
            return content["trainings"]
        if self._resume:
            raise InputError(
                f"{self._path} belongs to a fit with other data, options or version. Repeat that "
                "fit exactly, or leave out --resume to start afresh."
            )
        notify(f"{self._path} belongs to another fit, and this one may replace it.")
        return []


_logbook: ContextVar[Logbook | None] = ContextVar("logbook", default=None)


def logbook() -> Logbook:
    """Return the logbook of this thread's fit."""
    return _logbook.get() or Logbook(None)


@contextmanager
def keeping(book: Logbook) -> Iterator[None]:
    """Make `book` this thread's logbook."""
    token = _logbook.set(book)
    try:
        yield
    finally:
        _logbook.reset(token)


@contextmanager
def checkpoints(
    path: str | os.PathLike[str], every: float = 10, resume: bool = False
) -> Iterator[None]:
    """Let the fit in this block write a checkpoint to `path`, and go on from one that is there.

    The file is removed once the block has succeeded.

    Parameters
    ----------
    every : float
        The least number of seconds between checkpoints. With 0, one follows each epoch.
    resume : bool
        Refuse a checkpoint of another fit, rather than start afresh and replace it.
    """
    try:
        with keeping(book := Logbook(Path(path), every, resume)):
            yield
    except BaseException:
        if book.owns_file:
            notify(f"The same fit can resume from {path}.")
        raise
    if book.owns_file:
        Path(path).unlink(missing_ok=True)
