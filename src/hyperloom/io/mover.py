"""The program that ends a staged write: ``mover.py STAGE FOLDER LOCK``. See `atomic.reserved`.

It reads one line: a JSON list of the names to remove from the folder, once the staged files have
moved in. Without a line, because the writer has failed or died, it only removes the stage and the
lock. It imports nothing of the package, so that it starts at once.
"""

import json
import os
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory


def draft_folder(target: Path) -> TemporaryDirectory[str]:
    """Return a private folder beside `target`, from which a rename to it is atomic."""
    return TemporaryDirectory(".partial", ".hyperloom-", target.parent)


def finish(draft: Path, target: Path) -> None:
    """Flush `draft` to the disk, and give it the permissions and owner of the file it replaces."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if not target.exists():
        return
    shutil.copystat(target, draft)
    os.utime(draft)
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, target.stat().st_gid)
            os.chown(draft, target.stat().st_uid, -1)  # Only root may.


def _move(stage: Path, folder: Path, outdated: list[str]) -> None:
    drafts = {folder / draft.name: draft for draft in stage.iterdir()}
    with ExitStack() as stack:
        for name, draft in drafts.items():
            if name.is_symlink():  # It may lead to another file system.
                beside = stack.enter_context(draft_folder(name.resolve()))
                drafts[name] = Path(shutil.move(draft, beside))
            finish(drafts[name], name)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            stage.rename(folder)
            return
        for name, draft in drafts.items():
            draft.replace(name.resolve())
    for old in outdated:
        (folder / old).unlink(missing_ok=True)


if __name__ == "__main__":
    stage, folder, lock = map(Path, sys.argv[1:])
    try:
        if (line := sys.stdin.readline()).endswith("\n"):
            _move(stage, folder, json.loads(line))
    except OSError as error:
        sys.exit(error.strerror or str(error))
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        with suppress(OSError):
            lock.unlink()
