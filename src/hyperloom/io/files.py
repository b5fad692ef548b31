"""Get at a file's content: unpacked within limits, and decoded."""

import gzip
import zipfile
import zlib
from pathlib import Path

import chardet

from hyperloom.errors import InputError

# Left free, the guess goes wrong on small files: Windows-1252 'Muñoz' becomes 'Muńoz'.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]


def read_text(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of a file, and a repair if its encoding was guessed and is not UTF-8."""
    data = _gunzipped(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    used = encoding or _guess_encoding(data)
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {used} is unknown. Try utf-8, cp1252 or gbk.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name}, line {line} is not {used} text. "
            "Name the file's encoding with --encoding, or save it as CSV in UTF-8."
        ) from None
    if encoding or used.lower().startswith("utf-8"):
        return text, []
    return text, [f"{path.name}: guessed the encoding {used}; --encoding names another."]


def check_archive(path: Path) -> None:
    """Refuse a zip archive, such as xlsx or npz, that would unpack to an absurd size."""
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(path, sum(part.file_size for part in archive.infolist()))


def _guess_encoding(data: bytes) -> str:
    guess = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=2**24)["encoding"]
    # ASCII is part of UTF-8, which also reads any accent further down.
    return guess if guess and guess != "ascii" else "utf-8"


def _unpacked_limit(path: Path) -> int:
    return max(2**30, 100 * path.stat().st_size)


def _check_unpacked(path: Path, size: int) -> None:
    if size > _unpacked_limit(path):
        raise InputError(
            f"{path.name} unpacks to more than 1 GiB and 100 times its own size. "
            "If that is intended, save it uncompressed."
        )


def _gunzipped(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Seeking measures the content without holding it in memory.
            _check_unpacked(path, size := file.seek(_unpacked_limit(path) + 1))
            file.seek(0)
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path.name} is not a whole gzip file ({error}). Copy or compress it again."
        ) from None
