"""Find a data file in the cache, downloading and verifying it if it is not there."""

import csv
import gzip
import hashlib
import io
import os
import zlib
from functools import cache
from importlib.resources import files
from pathlib import Path

import pooch

from hyperloom.errors import InputError, notify
from hyperloom.io.atomic import replacing

_GIT_BLOB = "git-blob:"
"""Marks a file of which the id in git is known, and no SHA-256."""


def data_home() -> Path:
    """Return the folder that `HYPERLOOM_DATA` names, or else the user's cache."""
    return Path(os.environ.get("HYPERLOOM_DATA") or pooch.os_cache("hyperloom")).expanduser()


@cache
def sources() -> dict[str, tuple[str, str]]:
    """Return the pinned URL and the checksum of every file, by its path in the cache."""
    lines = files(__package__).joinpath("sources.tsv").read_text("utf-8").splitlines()
    return {
        row["file"]: (row["url"], row["sha256"]) for row in csv.DictReader(lines, delimiter="\t")
    }


def fetch(name: str) -> Path:
    """Return the path of the verified file `name`. A file that is already there is only read."""
    url, checksum = sources()[name]
    path = data_home() / name
    # The cache keeps some large files compressed. Checksums are of what the URL serves.
    compressed = name.endswith(".gz") and not url.endswith(".gz")
    if not path.exists():
        notify(f"Downloading {name} into {data_home()}.")
        content = _download(url, checksum, path)
        with replacing(path) as draft:
            draft.write_bytes(gzip.compress(content) if compressed else content)
    elif not _matches(path.read_bytes(), checksum, compressed):
        raise InputError(f"{path} does not have the expected checksum. Delete it to get it anew.")
    return path


def _download(url: str, checksum: str, path: Path) -> bytes:
    received = io.BytesIO()
    try:
        pooch.HTTPDownloader()(url, received, None)
        if not _matches(received.getvalue(), checksum):
            raise ValueError("it does not have the expected checksum.")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url} to {path}: {error} "
            "Put the file there yourself, or set HYPERLOOM_DATA to a folder that has it."
        ) from None
    return received.getvalue()


def _matches(content: bytes, checksum: str, compressed: bool = False) -> bool:
    try:
        content = gzip.decompress(content) if compressed else content
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    if checksum.startswith(_GIT_BLOB):
        blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
        return _GIT_BLOB + blob.hexdigest() == checksum
    return hashlib.sha256(content).hexdigest() == checksum
