"""Get at a file's content: unpacked within limits, and decoded."""

import bz2
import gzip
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet

from hyperloom.errors import InputError
from hyperloom.io.limits import MAX_DEPTH, check_unpacked, unpacked_limit

# Left free, the guess goes wrong on small files: Windows-1252 'Muñoz' becomes 'Muńoz'.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
"""What is raised for a compressed file that is damaged or has a password."""
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SIGNATURES = {
    b"SQLite format 3": "an SQLite database",
    b"<?xml": "XML",
    b"__label__": "in fastText's format",
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "Parquet",
}
_pipes: ContextVar[dict[Path, bytes]] = ContextVar("pipes")


@dataclass(frozen=True, eq=False)
class InMemory:
    """A DataFrame, matrix or hypergraph in place of a file, with a name for messages."""

    name: str
    value: Any

    def __str__(self) -> str:
        return self.name


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files to an archive.
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names):,} files. Unpack it, and name one.")
        return archive.open(names[0])


_OPENERS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
    ".zip": ("zip", _open_zip),
}


def ending(path: Path) -> str:
    """Return the ending that names a file's format: in lower case, and inside any compression."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return ".parquet"
    if suffix == ".zip" and path.is_file():
        with _opened(path) as file:
            return Path(file.name).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _OPENERS else suffix


def check_file(path: Path) -> None:
    """Refuse a path that names neither a file nor a folder of Parquet files."""
    parts = (part for pattern in ("*.parquet", "*=*/**/*.parquet") for part in path.glob(pattern))
    if not path.exists() or (path.is_dir() and not any(parts)):
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {fault}. Check the path: it must name a file.")


def split_spec(spec: str | Path | InMemory) -> tuple[Path | InMemory, list[str]]:
    """Split ``FILE`` or ``FILE:FIRST,SECOND[,WEIGHT]`` into the path and the column names."""
    if isinstance(spec, InMemory):
        return spec, []
    file, _, columns = str(spec).rpartition(":")
    # A path may hold a colon too, as after a Windows drive letter.
    if not file or Path(spec).exists() or not (Path(file).exists() or "," in columns):
        return Path(spec), []
    names = [name.strip() for name in columns.split(",")]
    if len(names) not in (2, 3) or not all(names):
        raise InputError(
            f"{spec} must name two columns, and a third for any weights: "
            f"{file}:FIRST,SECOND[,WEIGHT]."
        )
    return Path(file), names


@contextmanager
def remembering_pipes() -> Iterator[None]:
    """Let a pipe, which gives its content only once, be read again within this block."""
    token = _pipes.set({})
    try:
        yield
    finally:
        _pipes.reset(token)


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, unpacked if its ending says that it is compressed."""
    if path not in (seen := {} if path.is_file() else _pipes.get({})):
        with _opened(path) as file:
            if path.suffix.lower() in _OPENERS:
                # Seeking measures the content without holding it in memory.
                check_unpacked(path, file.seek(unpacked_limit(path) + 1))
                file.seek(0)
            seen[path] = file.read()
    return seen[path]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    check_file(path)
    method, opener = _OPENERS.get(path.suffix.lower(), ("", lambda path: path.open("rb")))
    try:
        with opener(path) as file:
            yield file
    except (OSError, *ARCHIVE_ERRORS) as error:
        if method and not isinstance(error, PermissionError):
            cause = f"is not a whole {method} file ({error}). Copy or compress it again"
        else:
            cause = f"cannot be read ({getattr(error, 'strerror', error)}). Check its permissions"
        raise InputError(f"{path.name} {cause}.") from None


def read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of a file, and a repair if its encoding was guessed and is not UTF-8."""
    data = read_bytes(path)
    if kind := next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None):
        raise InputError(f"{path.name} is {kind}. Save it as CSV, or check its ending.")
    used = encoding or _guess_encoding(data)
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {used} is unknown. Try utf-8, cp1252 or gbk.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name}, line {line} is not {used} text. "
            "Name the file's encoding with --encoding, or save it in UTF-8."
        ) from None
    if encoding or used.lower().startswith("utf-8"):
        return text, []
    return text, [f"{path.name}: guessed the encoding {used}; --encoding names another."]


def parse_json(text: str) -> Any:
    """Return the value in `text`, or raise a `ValueError` that gives the cause."""
    try:
        value = json.loads(text)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError(f"it nests more than {MAX_DEPTH} deep") from None
    except UnicodeEncodeError:
        raise ValueError("a \\u escape holds half a character") from None
    return value


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a zip archive, such as xlsx or npz, that would unpack to an absurd size."""
    check_unpacked(path, sum(part.file_size for part in archive.infolist()))


def _guess_encoding(data: bytes) -> str:
    guess = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=2**24)["encoding"]
    # ASCII is part of UTF-8, which also reads any accent further down.
    return guess if guess and guess != "ascii" else "utf-8"
