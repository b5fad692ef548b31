"""The program that ends a staged write: ``mover.py STAGE FOLDER``. See `atomic.staged`.

It moves the files when it reads the line ``move``. On any other line, or on none because the writer
has died, it only removes the stage. It imports nothing of the package, so that it starts at once.
"""

import shutil
import sys
from pathlib import Path


def _move(stage: Path, folder: Path) -> None:
    if folder.exists():
        for path in list(stage.iterdir()):
            path.replace(folder / path.name)
    else:
        folder.parent.mkdir(parents=True, exist_ok=True)
        stage.rename(folder)


if __name__ == "__main__":
    stage, folder = map(Path, sys.argv[1:])
    try:
        if sys.stdin.readline() == "move\n":
            _move(stage, folder)
    except OSError as error:
        sys.exit(error.strerror)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
