"""Write results all or nothing."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hyperloom.errors import InputError

_MOVER = Path(__file__).with_name("mover.py")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path of the same name to write to, which becomes `path` if the block succeeds."""
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".hyperloom-", path.parent) as stage:
            yield (draft := Path(stage, path.name))
            _flush(draft)
            draft.replace(path)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write in, whose files move into `folder` if the block succeeds.

    Until then `folder` is not touched, and afterwards its other files are still there. No system
    call replaces several files at once, so they are moved by a process of its own, which no signal
    to this one or its group reaches. If this one dies earlier, that process removes the stage.
    """
    folder = folder.resolve()
    anchor = next(path for path in (folder, *folder.parents) if path.exists())
    # On the same file system as the target, where a rename is atomic.
    stage = anchor / f".hyperloom-{uuid.uuid4().hex[:8]}.partial"
    with _explained(folder):
        mover = subprocess.Popen(
            [sys.executable, "-I", "-S", _MOVER, stage, folder],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        order = "discard\n"
        try:
            stage.mkdir()
            yield stage
            for path in stage.iterdir():
                _flush(path)
            order = "move\n"
        finally:
            _, fault = mover.communicate(order)
        if mover.returncode:
            raise OSError(fault.strip() or "the files could not be moved")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None
