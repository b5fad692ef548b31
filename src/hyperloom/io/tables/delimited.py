"""Read CSV, TSV and other text with separators. Arrow's parser cuts all of it into cells."""

import io
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells, arrow_buffer, as_mask, empty, factorize, name_key
from hyperloom.io.files import ending, read_text
from hyperloom.io.limits import check_grid
from hyperloom.io.tables.sheet import HEAD_ROWS, Sheet, find_header

_HEAD_CHARACTERS = 2**22
_SAMPLE_CHARACTERS = 2**14
_KONECT = re.compile(r"% (sym|asym|bip) \w+\s")
_QUOTED = r'"(?:[^"]|"")*"'
_ROW_END = "\uffff"  # Unicode keeps it for a program's own use.


class Rows(NamedTuple):
    """Rows of any length."""

    cells: Cells
    """All the cells, row after row."""
    lengths: np.ndarray
    lines: np.ndarray
    """The line on which each row starts, from 0."""


def read_delimited(path: Path, encoding: str | None) -> Sheet:
    text, repairs = read_text(path, encoding)
    if konect := _KONECT.match(text):
        text = text.replace("\t", " ")
    top = list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    separator = " " if konect else _separator(top, ending(path))
    head = split_rows(_unpadded("".join(top), separator), separator)
    values = iter(head.cells.to_pylist())
    rows = [list(islice(values, length)) for length in head.lengths]
    start, skipped = find_header(rows, path.name, spaced=separator == " ")
    if not any(rows[start]):
        return Sheet([], np.arange(0))
    above, width = int(head.lines[start]), len(rows[start])
    body = text[sum(map(len, top[:above])) :]
    # Counting the lines of a narrow file would only cost time.
    if width > 10:
        height = max(body.count("\n"), body.count("\r"))
        check_grid(path.name, height, width, len(body), "Remove the empty lines.")
    sheet = _sheet(body, separator, width, above + 1, path.name)
    sheet.separator, sheet.konect = separator, konect[1] if konect else None
    sheet.repairs[:0] = repairs + skipped
    return sheet


def split_rows(text: str, separator: str, quoted: bool = True) -> Rows:
    """Cut `text` into rows and cells. Where spaces separate, a run of them counts as one."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace(_ROW_END, "").removesuffix("\n")
    # Arrow wants rows of one length, so each cell gets a line of its own, and so does a row's end.
    end = f"\n{_ROW_END}\n"
    stacked = text.replace("\n", end).replace(separator, "\n") + end
    (cells,) = _parse(stacked, separator, 1, quoted, block_size=2**30)
    is_end, breaks = as_mask(pc.equal(cells, _ROW_END)), np.zeros(len(cells), dtype=np.int64)
    if quoted and '"' in text:
        breaks = np.asarray(pc.count_substring(cells, end))
        for old, new in ((end, _ROW_END), ("\n", separator), (_ROW_END, "\n")):
            cells = pc.replace_substring(cells, old, new)
    # A quote that is still open has swallowed the last row's end.
    ends = np.append(np.flatnonzero(is_end[:-1]), len(cells) - is_end[-1])
    lines = np.arange(len(ends)) + np.append(0, breaks.cumsum()[ends[:-1]])
    return Rows(cells.filter(~is_end).combine_chunks(), np.diff(ends, prepend=-1) - 1, lines)


def checked_quotes(text: str, separator: str, name: str, first_line: int = 1) -> str:
    """Return `text` ready to be cut. Arrow would let a stray quote swallow the rows below it."""
    if '"' not in text or _quotes_pair_up(text, separator):
        return text
    if not _from_stray_quote(text, separator):
        return text
    if rest := _from_stray_quote(text := _unpadded(text, separator), separator):
        line = first_line + len(re.findall(r"\r\n?|\n", text[: len(text) + 1 - len(rest)]))
        raise InputError(
            f"{name}, line {line} opens a quote that does not close at the end of its cell. "
            'Close it, and write a quote inside a quoted cell twice: "5"" disk".'
        )
    return text


def _separator(top: list[str], kind: str) -> str:
    candidates = [",", ";", "\t", "|"] + ([] if kind in (".csv", ".tsv") else [" "])
    sample = "".join(line for line in top if not line.startswith(("# ", "% ")))[:_SAMPLE_CHARACTERS]
    usual, marks = "\t" if kind == ".tsv" else ",", {mark for mark in candidates if mark in sample}
    if marks <= {usual} or (kind == ".tsv" and usual in marks):
        return usual
    import clevercsv  # Its import takes longer than reading most files.

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=candidates)
    return (dialect and dialect.delimiter) or usual


def _sheet(body: str, separator: str, width: int, first_line: int, name: str) -> Sheet:
    # With tabs, quotes are often mere text. They are where each line is a whole row without them,
    # unless they open the header too, or all wrap a cell neatly.
    plain = separator in "\t|" and width > 1 and '"' in body and body[0] != '"'
    if plain and _from_stray_quote(body, separator, rf'"(?:[^"{separator}\r\n]|"")*"'):
        with suppress(InputError):
            return _columns(body, separator, width, first_line, name, quoted=False)
    body = checked_quotes(body, separator, name, first_line)
    return _columns(body, separator, width, first_line, name, quoted='"' in body)


def _columns(body: str, separator: str, width: int, first: int, name: str, quoted: bool) -> Sheet:
    # Most files have one whole row on each line, and are cut into their columns at once.
    with suppress(pa.ArrowInvalid):
        # Each block makes a chunk of every column, so wide files need large blocks.
        columns = _parse(body, separator, width, quoted, 2**25 if width > 64 else 2**22)
        height, spaced = len(columns[0]), separator == " "
        whole = not (quoted or spaced) or height == body.count("\n") + (body[-1] != "\n")
        if whole and not (spaced and any(empty(cells).any() for cells in columns)):
            return Sheet(columns, np.arange(first, first + height))
    cells, lengths, lines = split_rows(body, separator, quoted)
    starts, owner = lengths.cumsum() - lengths, np.repeat(np.arange(len(lengths)), lengths)
    filled = np.flatnonzero(~empty(pc.utf8_trim_whitespace(cells)))
    used = np.zeros_like(lengths)
    used[owner[filled]] = filled - starts[owner[filled]] + 1
    kept, has_id = np.flatnonzero(used[1:]) + 1, "id" in map(name_key, cells[:width].to_pylist())
    # R names every column but the first, which holds the rows' names. With commas or spaces, that
    # looks just like a cell that holds one, so there the header must be in R's quotes.
    row_names = bool(
        (body[0] == '"' or (separator not in ", " and not has_id))
        and (used[kept] == width + 1).all()
        and len(factorize(cells.take(starts[kept]))[1]) == len(kept) > 0
    )
    if row_names:
        cells = pa.concat_arrays([pa.array(["" if has_id else "id"], cells.type), cells])
        width, starts[1:], lengths[0] = width + 1, starts[1:] + 1, width + 1
    if (ragged := (used > width) | ((used > 0) & (lengths < width))).any():
        row = ragged.argmax()
        text = separator.join(cells[starts[row] : starts[row] + lengths[row]].to_pylist())
        raise InputError(
            f"{name}, line {first + lines[row]} has {counted(lengths[row], 'cell')}, but line "
            f"{first} has {width}: {text[:60]!r}. Give every row the same cells, and put quotes "
            f"around any that holds {separator!r}."
        )
    blank = used == 0
    columns = [cells.take(pa.array(starts + at, mask=blank)).fill_null("") for at in range(width)]
    repairs = [f"{name}: the first column has no name, so it holds the rows' names, as in R."]
    return Sheet(columns, first + lines, row_names=row_names, repairs=repairs * row_names)


def _parse(text: str, separator: str, width: int, quoted: bool, block_size: int) -> list[Cells]:
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        arrow_buffer(text),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=quoted and '"',
            newlines_in_values=quoted,
            ignore_empty_lines=separator == " ",
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string() if width > 1 else pa.large_string()),
        ),
    )
    return list(table.columns)


def _quotes_pair_up(text: str, separator: str) -> bool:
    """Whether quotes open and close cells in turn, as in most files. It is a quick first test."""
    data, is_border = np.frombuffer(text.encode(), np.uint8), np.zeros(256, dtype=bool)
    is_border[list(f'{separator}"\r\n'.encode())] = True
    quotes = np.flatnonzero(data == ord('"'))
    outside = (data.take(quotes[at::2] + step, mode="clip") for at, step in ((0, -1), (1, 1)))
    return len(quotes) % 2 == 0 and all(is_border[part].all() for part in outside)


def _from_stray_quote(text: str, separator: str, quoted: str = _QUOTED) -> str:
    """Return `text` from the first cell whose quotes do not wrap all of it."""
    cell = rf'{quoted}| *(?:[^ "{separator}\r\n][^{separator}\r\n]*)?'
    return _replaced(text + "\n", rf"^(?:(?:{cell})[{separator}\r\n])*", "")


def _unpadded(text: str, separator: str) -> str:
    """Return `text` without the spaces around quoted cells."""
    if separator == " " or '"' not in text:
        return text
    return _replaced(text, rf"(^|[{separator}\r\n]) *({_QUOTED}) *", r"\1\2")


def _replaced(text: str, pattern: str, replacement: str) -> str:
    # Arrow's expressions take linear time, whatever the text.
    whole = pa.scalar(text, pa.large_string())
    return str(pc.replace_substring_regex(whole, pattern, replacement).as_py())
