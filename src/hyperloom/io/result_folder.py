"""A folder of results, in which only what hyperloom wrote is ever replaced.

Its manifest names the command that wrote it, and holds a checksum of each file.
"""

import hashlib
import json
import mmap
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hyperloom.errors import InputError
from hyperloom.io.atomic import Stage, check_target, explaining_write_errors, reserved

MANIFEST = "hyperloom.json"

# Versions up to 0.2 wrote no manifest, so their files are known by what they contain.
_MARKS_OF_0_2 = {
    "model.safetensors": rb'\A.{8}\{"__metadata__":\{"hyperloom":',
    "report.html": rb"hyperloom report</title>",
    "metrics.json": rb'\A\{\s+"model": "[^"]+",\s+"seconds":',
    "embeddings.parquet": rb"dim_0",
    "hyperedges.parquet": rb"dim_0",
    **dict.fromkeys(
        ["predictions.csv", "new-answers.csv"], rb'\A"?id"?,"?prediction"?,"?confidence"?,"?p_'
    ),
    **dict.fromkeys(["digits.csv", "new-digits.csv"], rb"\Aid,pixel_0_0,"),
}


class _Manifest(NamedTuple):
    command: str
    sha256: dict[str, str]


@contextmanager
def result_folder(
    path: Path, command: str, names: Collection[str], force: bool, inputs: Collection[Path] = ()
) -> Iterator["ResultFolder"]:
    """Check that `path` can take a result, and keep other writers out during the block.

    Parameters
    ----------
    command : str
        The kind of result, such as ``"fit"``. One kind never replaces another.
    names : collection of str
        Every file that such a result can have.
    force : bool
        Whether to replace an earlier result.
    inputs : collection of Path
        Files that must stay as they are.
    """
    with reserved(path) as stage:
        with explaining_write_errors(path):
            for name in (*names, MANIFEST):
                check_target(path / name, True, inputs)
            found = _versions(path, names)
            earlier = _read_manifest(path)
            _check_replaceable(path, command, names, earlier, force)
        others = {name: digest for name, digest in earlier.sha256.items() if name not in names}
        yield ResultFolder(path, names, stage, found, _Manifest(command, others))


@dataclass(frozen=True)
class ResultFolder:
    """What `result_folder` yields."""

    path: Path
    _names: Collection[str]
    _stage: Stage
    _found: dict[str, tuple[int, int]]
    _kept: _Manifest

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield an empty folder to write in, once. If the block succeeds, its files move in.

        Files of the earlier result that this one lacks are removed. Other files stay.
        """
        stage = self._stage.path
        with explaining_write_errors(self.path):
            # Without an earlier folder, the stage itself becomes the folder.
            stage.mkdir(0o700 if self.path.exists() else 0o777, parents=True)
            yield stage
            written = {
                name: _sha256(stage / name) for name in self._names if (stage / name).exists()
            }
            manifest = self._kept._replace(sha256=self._kept.sha256 | written)
            (stage / MANIFEST).write_text(json.dumps(manifest._asdict(), indent=2) + "\n", "utf-8")
            if _versions(self.path, self._names) != self._found:
                raise InputError(
                    f"Something else has written to {self.path} since this run began, so nothing "
                    "was replaced. Write elsewhere."
                )
            # A file with a new name holds the same data, so it is as private as the earlier ones.
            for draft in stage.iterdir():
                for name in self._found if draft.name not in self._found else ():
                    draft.chmod(draft.stat().st_mode & ((self.path / name).stat().st_mode | 0o700))
            self._stage.commit([name for name in self._found if name not in written])


def _check_replaceable(
    folder: Path, command: str, names: Collection[str], earlier: _Manifest, force: bool
) -> None:
    if earlier.command != command and any((folder / name).exists() for name in earlier.sha256):
        raise InputError(f"{folder} holds a result that {earlier.command} wrote. Write elsewhere.")
    existing = [folder / name for name in names if (folder / name).exists()]
    for path in existing:
        if path.name not in earlier.sha256:
            raise _not_replaced(path, "is not part of a result that hyperloom wrote")
        if earlier.sha256[path.name] != _sha256(path):
            raise _not_replaced(path, "has changed since hyperloom wrote it")
    if existing and not force:
        raise InputError(
            f"{existing[0]} already exists. Pass --force (force=True in Python) to replace the "
            "earlier result, or write elsewhere."
        )


def _not_replaced(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} {reason}, and will not be replaced. Move or delete it, or write elsewhere."
    )


def _read_manifest(folder: Path) -> _Manifest:
    if (path := folder / MANIFEST).exists():
        with suppress(ValueError, LookupError, TypeError):
            content = json.loads(path.read_bytes())
            return _Manifest(content["command"], dict(content["sha256"]))
        raise _not_replaced(path, "is not a list of results that hyperloom wrote")
    names = [name for name, mark in _MARKS_OF_0_2.items() if _contains(folder / name, mark)]
    if "model.safetensors" not in names:
        names = []
    command = "embed" if "hyperedges.parquet" in names else "fit"
    return _Manifest(command, {name: _sha256(folder / name) for name in names})


def _contains(path: Path, pattern: bytes) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return re.search(pattern, content, re.DOTALL) is not None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _versions(folder: Path, names: Collection[str]) -> dict[str, tuple[int, int]]:
    """Return the size and the time of the last change of each file that exists."""
    found = {name: (folder / name).stat() for name in names if (folder / name).exists()}
    return {name: (about.st_size, about.st_mtime_ns) for name, about in found.items()}
