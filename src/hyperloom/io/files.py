"""Get at a file's content: unpacked within limits, and decoded."""

import gzip
import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import chardet

from hyperloom.errors import InputError
from hyperloom.io.limits import MAX_DEPTH, check_unpacked, unpacked_limit

# Left free, the guess goes wrong on small files: Windows-1252 'Muñoz' becomes 'Muńoz'.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
"""What `zipfile` raises for an archive that is damaged or has a password."""
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def ending(path: Path) -> str:
    """Return the ending that names a file's format: in lower case, and before any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {fault}. Check the path: it must name a file.")


def split_spec(spec: str | Path) -> tuple[Path, list[str]]:
    """Split ``FILE`` or ``FILE:FIRST,SECOND[,WEIGHT]`` into the path and the column names."""
    file, _, columns = str(spec).rpartition(":")
    # A path may hold a colon too, as after a Windows drive letter.
    if not file or Path(spec).exists() or not (Path(file).is_file() or "," in columns):
        return Path(spec), []
    names = [name.strip() for name in columns.split(",")]
    if len(names) not in (2, 3) or not all(names):
        raise InputError(
            f"{spec} must name two columns, and a third for any weights: "
            f"{file}:FIRST,SECOND[,WEIGHT]."
        )
    return Path(file), names


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, unpacked if it ends in ``.gz``."""
    check_file(path)
    try:
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            # Seeking measures the content without holding it in memory.
            check_unpacked(path, size := file.seek(unpacked_limit(path) + 1))
            file.seek(0)
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path.name} is not a whole gzip file ({error}). Copy or compress it again."
        ) from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror or error}). Check its permissions."
        ) from None


def read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of a file, and a repair if its encoding was guessed and is not UTF-8."""
    data = read_bytes(path)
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
