"""Write files all or nothing. A file that is replaced keeps its permissions, and a link stays."""

import hashlib
import json
import os
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hyperloom.errors import InputError
from hyperloom.io import mover


def check_target(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a file that cannot be written or must not be replaced."""
    with explaining_write_errors(path):
        real = _real_file(path)
        if real.exists() and any(one.exists() and one.samefile(real) for one in inputs):
            raise InputError(
                f"{path} is one of the input files, and will not be replaced. Write elsewhere."
            )
        if os.path.lexists(path) and not force:
            raise InputError(
                f"{path} already exists. Pass --force to replace it, or write elsewhere."
            )
        # Only trying tells: permissions say nothing of quotas or of a read-only mount.
        mover.draft_folder(_nearest_folder(real.parent) / real.name).cleanup()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path of the same name to write to, which becomes `path` if the block succeeds."""
    with explaining_write_errors(path):
        real = _real_file(path)
        real.parent.mkdir(parents=True, exist_ok=True)
        with mover.draft_folder(real) as stage:
            yield (draft := Path(stage, path.name))
            mover.finish(draft, real)
            draft.replace(real)


class Stage(NamedTuple):
    """Where a folder's files are written first. See `reserved`."""

    path: Path
    """A hidden folder, for the writer to make and fill."""
    commit: Callable[[list[str]], None]
    """Moves its files into the folder, and removes from there the names that it is given."""


@contextmanager
def reserved(folder: Path) -> Iterator[Stage]:
    """Lock `folder` against other writers, and yield a stage for its new files.

    No system call replaces several files at once, so they are moved by a process of its own, which
    no signal to this one or its group reaches. If this one dies, that process cleans up.
    """
    from filelock import FileLock, Timeout

    with explaining_write_errors(folder):
        real = Path(os.path.realpath(folder))
        # On the same file system as the target, where a rename is atomic.
        anchor = _nearest_folder(real)
        stage = anchor / f".hyperloom-{uuid.uuid4().hex[:8]}.partial"
        key = hashlib.sha256(bytes(real.relative_to(anchor))).hexdigest()[:16]
        lock = FileLock(anchor / f".hyperloom-{key}.lock", timeout=0)
        try:
            with suppress(NotImplementedError):  # Some network file systems have no locks.
                lock.acquire()
        except Timeout:
            raise InputError(
                f"Another hyperloom run is writing to {folder}. Wait for it, or write elsewhere."
            ) from None
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", mover.__file__, stage, real, lock.lock_file],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def commit(outdated: list[str]) -> None:
        _, fault = process.communicate(json.dumps(outdated) + "\n")
        if process.returncode:
            raise OSError(fault.strip() or "the files could not be moved")

    try:
        with process:  # Closes its input, and waits for it.
            yield Stage(stage, commit)
    finally:
        lock.release()


@contextmanager
def explaining_write_errors(target: Path) -> Iterator[None]:
    """Turn the system's refusal to write `target` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None


def _real_file(path: Path) -> Path:
    """Return where `path` leads. A rename must not put a file in place of a device or a pipe."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # Unlike `exists`, it fails on a loop of links.
        if not path.is_file():
            what = "a folder" if path.is_dir() else "no ordinary file"
            raise InputError(f"{path} is {what}, and will not be replaced. Write elsewhere.")
    return path.resolve()


def _nearest_folder(folder: Path) -> Path:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a folder is needed there. Write elsewhere.")
    return nearest
