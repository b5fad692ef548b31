"""Refuse a small file that stands for an enormous content, before any memory is spent on it."""

from pathlib import Path

from hyperloom.errors import InputError

MAX_UNPACKED = 2**30
"""The bytes that a file of any size may unpack to."""
MAX_IMPLIED = 10_000_000
"""The nodes, hyperedges or empty cells that a file may imply without spelling them out."""
MAX_DEPTH = 100
"""How deep attributes may nest."""


def unpacked_limit(path: Path) -> int:
    parts = path.rglob("*") if path.is_dir() else [path]
    return max(MAX_UNPACKED, 100 * sum(part.stat().st_size for part in parts if part.is_file()))


def check_unpacked(path: Path, size: int) -> None:
    if size > unpacked_limit(path):
        raise InputError(
            f"{path.name} unpacks to more than 1 GiB and 100 times its own size. "
            "If that is intended, save it uncompressed, such as in a plain CSV file."
        )


def check_declared_count(name: str, count: int, what: str, present: int) -> None:
    """Refuse a header that claims far more of `what` than the `present` entries could name."""
    if count > present + MAX_IMPLIED:
        raise InputError(
            f"{name} claims {count:,} {what}, but has only {present:,} entries. The limit is "
            f"{MAX_IMPLIED:,} more {what} than entries. Correct its header."
        )


def check_grid(name: str, rows: int, columns: int, size: int, cure: str) -> None:
    """Refuse a table with far more cells than its `size` in bytes could fill."""
    if rows * columns > MAX_IMPLIED + 10 * size:
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, nearly all empty. The limit is "
            f"{MAX_IMPLIED:,} cells and 10 more for each byte. {cure}"
        )
