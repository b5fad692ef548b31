"""Write results all or nothing."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hyperloom.errors import InputError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write in, whose files move into `folder` if the block succeeds.

    Until then `folder` is not touched, and afterwards its other files are still there.
    """
    folder = folder.resolve()
    anchor = next(path for path in (folder, *folder.parents) if path.exists())
    # On the same file system as the target, where a rename is atomic.
    stage = anchor / f".hyperloom-{uuid.uuid4().hex[:8]}.partial"
    try:
        stage.mkdir()
        yield stage
        for path in stage.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        with _uninterrupted():
            if folder.exists():
                for path in stage.iterdir():
                    path.replace(folder / path.name)
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                stage.rename(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and `kill` until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pending: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, frame: pending.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held in pending:
            signal.raise_signal(held)
