"""Checkpoints, from which a fit that was stopped goes on to the same result.

A fit is a fixed sequence of trainings, with quick and repeatable work between them. A checkpoint
holds the outcome of each finished training and the whole state of the one under way. Resuming runs
the fit again, and each training picks up where its record ends.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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


class Checkpointer:
    """The records of one fit's trainings, in order. Without a `path`, none is written."""

    def __init__(
        self, path: Path | None, every: float = math.inf, resume: bool = False, force: bool = False
    ) -> None:
        self._path, self._every, self._resume, self._force = path, every, resume, force
        self._earlier: list[Record] | None = []
        self._finished: list[Record] = []
        self._choices: dict[int, Any] = {}
        self._due = math.inf
        self.owns_file = False

    @classmethod
    def replaying(cls, record: Record | None) -> "Checkpointer":
        """Return a checkpointer that only hands `record` to the next training."""
        checkpointer = cls(None)
        checkpointer._earlier = [record] if record else []
        return checkpointer

    def open(self, identity: Callable[[], dict[str, Any]] | None) -> None:
        """Begin a fit. Once it trains, `identity` returns all that decides its result, by name.

        Without one, the fit cannot be repeated, and gets no checkpoint.
        """
        self._earlier, self._finished, self._due = [], [], math.inf
        self._choices = {}
        if identity is None and self._resume:
            raise InputError("This fit cannot resume: a time limit or own code decides its course.")
        if identity is not None and self._path is not None:
            self._fingerprint = cache(lambda: {k: fingerprint(v) for k, v in identity().items()})
            self._due = time.monotonic() + self._every
            # A file that this block wrote for an earlier fit has served.
            self._earlier = [] if self.owns_file else None

    def next_record(self) -> Record | None:
        """Return how far the next training had come."""
        if self._earlier is None:
            self._earlier = self._read()
        done = len(self._finished)
        return self._earlier[done] if done < len(self._earlier) else None

    def choice(self, choose: Callable[[], Any]) -> Any:
        """Return what was chosen for the next training before, since the machine may differ now."""
        done = len(self._finished)
        if self.next_record() is None or done not in self._choices:
            self._choices[done] = choose()
        return self._choices[done]

    def save_if_due(self, record: Callable[[], Record]) -> None:
        """Write a checkpoint of the training under way, if one is due."""
        if self._path is None or (start := time.monotonic()) < self._due:
            return
        trainings = [*self._finished, record()]
        content = {"fit": self._fingerprint(), "trainings": trainings, "choices": self._choices}
        try:
            if self._path.exists() and not (self.owns_file or self._force):
                raise InputError(f"Something else has written {self._path} meanwhile.")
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
        content = {}
        with suppress(InputError):
            content = read_model(self._path)
        if "trainings" not in content:
            raise InputError(f"{self._path} is no checkpoint, or is damaged. Move or delete it.")
        differing = [
            part for part, now in self._fingerprint().items() if content["fit"][part] != now
        ]
        if not differing:
            notify(f"Resuming from {self._path}.")
            self.owns_file, self._choices = True, content["choices"]
            return content["trainings"]
        if self._resume or not self._force:
            instead = " in place of --resume" * self._resume
            raise InputError(
                f"{self._path} belongs to a fit with other {' and '.join(differing)}. Repeat that "
                f"fit exactly, or pass --force{instead} to start afresh (force=True in Python)."
            )
        notify(f"{self._path} belongs to another fit, and this one may replace it.")
        return []


_checkpointer: ContextVar[Checkpointer | None] = ContextVar("checkpointer", default=None)


def current_checkpointer() -> Checkpointer:
    """Return the checkpointer of this thread's fit."""
    return _checkpointer.get() or Checkpointer(None)


@contextmanager
def using_checkpointer(checkpointer: Checkpointer) -> Iterator[None]:
    """Make `checkpointer` this thread's checkpointer."""
    token = _checkpointer.set(checkpointer)
    try:
        yield
    finally:
        _checkpointer.reset(token)


@contextmanager
def checkpoints(
    path: str | os.PathLike[str], every: float = 10, resume: bool = False, force: bool = False
) -> Iterator[None]:
    """Let the fit in this block write a checkpoint to `path`, and go on from one that is there.

    The file is removed once the block has succeeded.

    Parameters
    ----------
    every : float
        The least number of seconds between checkpoints. With 0, one follows each epoch.
    resume : bool
        Expect to go on: say so if there is no checkpoint, and never replace another fit's.
    force : bool
        Start afresh if the checkpoint is of another fit, and replace it. Else it is refused.
    """
    if not (isinstance(every, int | float) and every >= 0):
        raise InputError(f"Checkpoints need a number of seconds of 0 or more; got {every!r}.")
    for name, value in (("resume", resume), ("force", force)):
        if not isinstance(value, bool):
            raise InputError(f"{name} must be True or False; got {value!r}.")
    try:
        with using_checkpointer(checkpointer := Checkpointer(Path(path), every, resume, force)):
            yield
    except BaseException:
        if checkpointer.owns_file:
            notify(f"The same fit can resume from {path}.")
        raise
    if checkpointer.owns_file:
        Path(path).resolve().unlink(missing_ok=True)
