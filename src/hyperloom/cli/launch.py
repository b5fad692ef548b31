"""Running as one of the processes that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hyperloom.cli.terminal import reporting, say
from hyperloom.errors import InputError

if TYPE_CHECKING:
    from hyperloom.distributed.group import ProcessGroup


def rank() -> int | None:
    """Return this process's number among several, or None if it runs alone."""
    launched = all(name in os.environ for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"))
    return (
        int(os.environ["RANK"]) if launched and os.environ.get("WORLD_SIZE", "1") != "1" else None
    )


@contextmanager
def leading() -> Iterator[None]:
    """Let any other processes share the training in this block."""
    if rank() is None:
        yield
        return
    from hyperloom.learners.processes import release

    with _joined() as group:
        try:
            yield
        except InputError:
            # The leader's message says all, so those who wait leave without one of their own.
            if not group.training:
                release(group)
            raise
        release(group)


def run_follower() -> None:
    """Train what the first process sends. This one reads and writes no file of the user's."""
    from hyperloom.learners.processes import follow
    from hyperloom.learners.recipes import DISTRIBUTED

    with reporting(), _joined() as group:
        follow(group, DISTRIBUTED)


@contextmanager
def _joined() -> Iterator["ProcessGroup"]:
    from hyperloom.distributed.group import LostContact, joined

    try:
        with joined() as group:
            yield group
    except LostContact as error:
        cure = "Once the cause is fixed, run the same command with --resume."
        say(f"Error: {error}: one has failed or was stopped. {cure}", error=True)
        raise SystemExit(1) from None
