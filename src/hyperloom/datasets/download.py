"""Find a data file in the cache, downloading and verifying it if it is not there."""

import csv
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

import pooch

from hyperloom.errors import InputError, notify


def data_home() -> Path:
    """Return the folder that `HYPERLOOM_DATA` names, or else the user's cache."""
    return Path(os.environ.get("HYPERLOOM_DATA") or pooch.os_cache("hyperloom")).expanduser()


@cache
def sources() -> dict[str, tuple[str, str]]:
    """Return the pinned URL and the SHA-256 of every file, by its path in the cache."""
    lines = files(__package__).joinpath("sources.tsv").read_text("utf-8").splitlines()
    return {
        row["file"]: (row["url"], row["sha256"]) for row in csv.DictReader(lines, delimiter="\t")
    }


def fetch(name: str) -> Path:
    """Return the path of the verified file `name`. A file that is already there is only read."""
    url, checksum = sources()[name]
    path = data_home() / name
    if path.exists():
        if pooch.file_hash(path) != checksum:
            raise InputError(
                f"{path} does not have the expected checksum. Delete it to get it anew."
            )
        return path
    notify(f"Downloading {name} into {data_home()}.")
    try:
        pooch.create(path.parent, "", registry={path.name: checksum}, urls={path.name: url}).fetch(
            path.name
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url} to {path}: {error} "
            "Put the file there yourself, or set HYPERLOOM_DATA to a folder that has it."
        ) from None
    return path
