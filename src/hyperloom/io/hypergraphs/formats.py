"""Read and write hypergraphs in the format that a file's ending names."""

import bz2
import gzip
import lzma
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hyperloom.errors import InputError, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.atomic import replacing
from hyperloom.io.files import ending
from hyperloom.io.hypergraphs import hif, lines, memberships, numbered
from hyperloom.io.hypergraphs.records import (
    AnnotatedHypergraph,
    Records,
    SignedHypergraph,
    records_of,
)


class Format(NamedTuple):
    name: str
    read: Callable[[Path, str | None], Records]
    write: Callable[[Records, Path], None]
    holds: set[str] | None
    """Which of `Records.extras` it can hold, or None for all."""


HIF = Format("HIF", hif.read_hif, hif.write_hif, None)
HMETIS = Format(
    "hMETIS",
    numbered.read_hmetis,
    numbered.write_hmetis,
    {"node weights", "hyperedge weights", "isolated nodes"},
)
MATRIX_MARKET = Format(
    "Matrix Market",
    numbered.read_matrix_market,
    numbered.write_matrix_market,
    {"membership weights", "isolated nodes", "empty hyperedges"},
)
LINES = Format("one hyperedge a line", lines.read_lines, lines.write_lines, {"node ids"})
MEMBERSHIPS = Format(
    "membership table",
    memberships.read_memberships,
    memberships.write_memberships,
    {"node ids", "hyperedge ids", "hyperedge weights", "membership weights"}
    | {"isolated nodes", "empty hyperedges"},
)
FORMATS = {
    ".json": HIF,
    ".hif": HIF,
    ".hgr": HMETIS,
    ".mtx": MATRIX_MARKET,
    ".txt": LINES,
    **dict.fromkeys([".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"], MEMBERSHIPS),
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}


def read(path: str | os.PathLike[str], encoding: str | None = None) -> AnnotatedHypergraph:
    """Read a hypergraph in the format that the ending of `path` names.

    Parameters
    ----------
    path : str or path
        HIF (``.json``, ``.hif``), hMETIS (``.hgr``), Matrix Market (``.mtx``), one hyperedge a
        line (``.txt``) or a table of memberships. It may be compressed.
    encoding : str, optional
        Of a text file. By default it is guessed.

    Returns
    -------
    Hypergraph
        Its ``records`` hold the file's attributes, directions and node weights, for `write`.
    """
    records = read_records(Path(path), encoding)
    for repair in records.repairs:
        notify(repair)
    return to_hypergraph(records)


def write(hypergraph: Hypergraph, path: str | os.PathLike[str]) -> None:
    """Write `hypergraph` all or nothing, with a notice of what the format cannot hold."""
    write_records(records_of(hypergraph), Path(path))


def to_hypergraph(records: Records) -> AnnotatedHypergraph:
    if records.directed:
        notify(
            f"{records.name} is directed, but learning ignores direction: "
            "heads and tails are members alike."
        )
    return (SignedHypergraph if records.negative() else AnnotatedHypergraph)(records)


def read_records(path: Path, encoding: str | None = None) -> Records:
    return format_of(path).read(path, encoding)


def write_records(records: Records, path: Path) -> None:
    target = format_of(path)
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path.name} cannot be written. Use {', '.join(_COMPRESSORS)} instead.")
    with replacing(path) as draft:
        if compress := _COMPRESSORS.get(path.suffix.lower()):
            target.write(records, plain := draft.with_suffix(""))
            draft.write_bytes(compress(plain.read_bytes()))
            plain.unlink()
        else:
            target.write(records, draft)
    if target.holds and (lost := [one for one in records.extras() if one not in target.holds]):
        notify(
            f"{path.name} ({target.name}) cannot hold the {', '.join(lost)}, so they are lost. "
            "HIF (.json) holds everything."
        )


def format_of(path: Path) -> Format:
    if (found := FORMATS.get(ending(path))) is None:
        raise InputError(
            f"The ending of {path.name} names no hypergraph format. Use {', '.join(FORMATS)}."
        )
    return found
