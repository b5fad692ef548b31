"""Read CSV, TSV and other text with separators."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells
from hyperloom.io.files import read_text
from hyperloom.io.layout import HEAD_ROWS, Sheet, find_header, transposed
from hyperloom.io.limits import check_grid

_HEAD_CHARACTERS = 2**22
_SAMPLE_CHARACTERS = 2**14


def read_delimited(path: Path, encoding: str | None) -> Sheet:
    text, repairs = read_text(path, encoding)
    top = list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    separator = _separator(top, {suffix.lower() for suffix in path.suffixes})
    # The limit is global, and its default of 128 KiB is less than a long document.
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
    head = [(row, reader.line_num) for row in reader]
    start, skipped = find_header([row for row, _ in head], path.name)
    if not head or not head[start][0]:
        return Sheet([], np.arange(0))
    above = head[start - 1][1] if start else 0
    width = len(head[start][0])
    body = text[sum(map(len, top[:above])) :]
    # Counting the lines of a narrow file would only cost time.
    if width > 10:
        height = max(body.count("\n"), body.count("\r"))
        check_grid(path.name, height, width, len(body), "Remove the empty lines.")
    if columns := _regular_columns(body, separator, width):
        lines = np.arange(above + 1, above + 1 + len(columns[0]))
    else:
        starts, rows = zip(*_checked_rows(body, separator, width, above, path.name), strict=True)
        columns, lines = transposed(rows), np.array(starts)
    return Sheet(columns, lines, separator=separator, repairs=repairs + skipped)


def _separator(top: list[str], suffixes: set[str]) -> str:
    candidates = [",", ";", "\t", "|"] + ([] if suffixes & {".csv", ".tsv"} else [" "])
    sample = "".join(top)[:_SAMPLE_CHARACTERS].replace("\0", "")
    usual = "\t" if ".tsv" in suffixes else ","
    if not any(mark in sample for mark in candidates if mark != usual):
        return usual
    import clevercsv  # Its import takes longer than reading most files.

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or usual


def _regular_columns(body: str, separator: str, width: int) -> list[Cells] | None:
    """Read a file in which every line is one whole row. Return None for any other."""
    quoted = '"' in body
    if separator == " " or (quoted and f'{separator} "' in body):
        return None
    data = body.encode()
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            # Each block makes a chunk of every column, so wide files need large blocks.
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**25 if width > 64 else 2**22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a quote that is never closed swallow the rows below it.
    if quoted and len(table) != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    return list(table.columns)


def _checked_rows(
    body: str, separator: str, width: int, above: int, name: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it starts."""
    source = io.StringIO(body, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            if len(row) != width:
                if "".join(row[width:] or row).strip():
                    raise InputError(
                        f"{name}, line {line} has {counted(len(row), 'cell')}, but line "
                        f"{above + 1} has {width}: {separator.join(row)[:60]!r}. Give every row "
                        f"the same cells, and put quotes around any that holds {separator!r}."
                    )
                row = row[:width] if len(row) > width else [""] * width
            yield line, row
            line = above + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line} opens a quote that does not close at the end of its cell. "
            'Close it, and write a quote inside a quoted cell twice: "5"" disk".'
        ) from None
