"""Vectors on disk, by the checksum of what they encode. It holds no text and no picture."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pooch

from hyperloom.errors import notify


def cache_home() -> Path:
    return Path(os.environ.get("HYPERLOOM_CACHE") or pooch.os_cache("hyperloom")).expanduser()


class VectorCache:
    """The vectors of one encoder. If its file cannot be used, it says so once and stays empty."""

    def __init__(self, name: str) -> None:
        self._path = cache_home() / "vectors" / f"{name}.sqlite"
        self._usable = True

    def read(self, keys: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        """Return the vectors that it has of these."""
        found = {}
        with self._tolerating_faults(), closing(self._connect()) as database:
            for key in keys:
                for (data,) in database.execute("SELECT data FROM vectors WHERE key = ?", [key]):
                    found[key] = np.frombuffer(data, "<f4")
        return found

    def write(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with self._tolerating_faults(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB)")
        return database

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if self._usable:
                notify(
                    f"Cannot keep vectors in {self._path} ({error}), so the next run encodes "
                    "again. Delete that file, or set HYPERLOOM_CACHE to another folder."
                )
            self._usable = False
