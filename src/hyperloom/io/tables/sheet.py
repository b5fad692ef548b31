"""Find the table on a sheet: its header, and its rows without titles, empty rows or totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells, as_mask, casefolded, empty, factorize, is_missing, matching

HEAD_ROWS = 50
"""How far down the header is looked for."""

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}
NO_HEADER = "If the file has no header, --no-header calls its columns column1, column2 and so on."
_NUMBER = r"-?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?"
_SAMPLE_ROWS = 1000


@dataclass
class Sheet:
    """The cells of a file. Unless the format names its columns, row 0 may be a header."""

    columns: list[Cells]
    lines: np.ndarray
    """Where each row stands in the file, from 1."""
    unit: str = "line"
    names: list[str] | None = None
    separator: str = ""
    row_names: bool = False
    """Whether the first column holds the names that R gives to rows."""
    konect: str | None = None
    """In a file of the KONECT collection, the kind of network: sym, asym or bip."""
    repairs: list[str] = field(default_factory=list)

    def row(self, position: int) -> list[str]:
        return [cells[position].as_py() for cells in self.columns]

    def keep(self, rows: slice | np.ndarray) -> None:
        """Drop all but `rows`: a slice or a mask."""
        self.lines = self.lines[rows]
        if isinstance(rows, slice):
            self.columns = [cells[rows] for cells in self.columns]
        else:
            mask = pa.array(rows)
            self.columns = [cells.filter(mask) for cells in self.columns]


def find_header(
    head: Sequence[Sequence[str]], name: str, spaced: bool = False
) -> tuple[int, list[str]]:
    """Return how many of these first rows stand above the table, and the repair that says so."""
    filled = [sum(map(bool, map(str.strip, row))) for row in head]
    lengths = Counter(
        len(row)
        for row, count in zip(head, filled, strict=True)
        if count and row[0][:1] not in ("#", "%")
    )
    lengths = lengths or Counter(map(len, head))
    length = max(lengths, key=lambda length: (lengths[length], length), default=0)
    width = max((n for row, n in zip(head, filled, strict=True) if len(row) == length), default=0)

    def is_title(position: int) -> bool:
        row, count = head[position], filled[position]
        if not count or (spaced and row[0] in ("#", "%")):
            return True
        if len(row) != length:
            set_apart = filled[position + 1 : position + 2] == [0]
            return set_apart or row[0].startswith(("#", "%", "sep=")) or 2 * count <= width
        # A survey's first row is sparse too, but names a column that its second leaves empty.
        below = head[position + 1] if any(filled[position + 1 : position + 2]) else row
        if count > 1 and row[0].strip() and not below[0].strip():
            return False
        # pandas leaves the name of its index, the first column, empty.
        return 2 * count <= width and not all(cell.strip() for cell in row[1:])

    start = next((position for position in range(len(head)) if not is_title(position)), 0)
    titles = [" ".join(" ".join(row).split()) for row in head[:start] if "".join(row).strip()]
    if not titles:
        return start, []
    skipped = counted(len(titles), "row")
    return start, [f"{name}: skipped {skipped} above the table, from {titles[0][:60]!r}."]


def drop_empty_rows(sheet: Sheet, name: str) -> None:
    blank = np.ones(len(sheet.lines), dtype=bool)
    for cells in sheet.columns:
        blank &= empty(cells)
        if not blank.any():
            return
    if len(lines := sheet.lines[blank]):
        dropped = counted(len(lines), "empty row")
        sheet.repairs.append(f"{name}: dropped {dropped}, the first at {sheet.unit} {lines[0]}.")
        sheet.keep(~blank)


def drop_totals(sheet: Sheet, name: str) -> None:
    """Drop a last row that is called 'Total' and does hold the sum of a column."""
    if (
        len(sheet.lines) < 4
        or casefolded(next(filter(None, sheet.row(-1)))).strip(":") not in _TOTALS
    ):
        return
    for cells in sheet.columns:
        values = pd.to_numeric(cells[1:].to_pandas().str.replace(",", "."), errors="coerce")
        if values.iloc[-1] != 0 and np.isclose(values.iloc[:-1].sum(), values.iloc[-1], rtol=1e-3):
            sheet.repairs.append(f"{name}: dropped the totals at {sheet.unit} {sheet.lines[-1]}.")
            sheet.keep(slice(-1))
            return


def looks_like_data(sheet: Sheet) -> Iterator[bool]:
    """Return which filled cells of the first row are numbers, or come again in their column.

    A column's name does not come again among its values, even with other digits.
    """
    return (
        bool(re.fullmatch(_NUMBER, cell))
        or re.sub("[0-9]+", "0", cell)
        in pc.replace_substring_regex(cells[1:_SAMPLE_ROWS], "[0-9]+", "0").to_pylist()
        for cell, cells in zip(sheet.row(0), sheet.columns, strict=True)
        if cell
    )


def one_header_row(sheet: Sheet, name: str) -> int:
    """Return 1, unless the first row looks like data, or the second like more of the header."""
    first = list(filter(None, sheet.row(0)))
    numbers = [cell for cell in first if re.fullmatch(_NUMBER, cell)]
    # Positions, years and wavelengths name columns too, but they rise.
    rising = numbers == first == sorted(set(first), key=lambda cell: (len(cell), cell))
    if numbers and not rising and all(looks_like_data(sheet)):
        raise InputError(
            f"{name}, {sheet.unit} {sheet.lines[0]} looks like a row of values. {NO_HEADER} "
            "If that is its header, pass --header-rows 1."
        )
    if _has_second_header(sheet):
        raise InputError(
            f"{name}, {sheet.unit} {sheet.lines[1]} looks like a second header row: "
            f"{', '.join(sheet.row(1))[:60]!r}. Pass --header-rows 2 if it is, or "
            "--header-rows 1 if it is data."
        )
    return 1


def _has_second_header(sheet: Sheet) -> bool:
    """Whether the second row has no number, and is the odd one out in several columns."""
    if len(sheet.lines) < 6 or any(re.fullmatch(_NUMBER, cell) for cell in sheet.row(1)):
        return False
    odd = []
    for cells in (cells[1:_SAMPLE_ROWS] for cells in sheet.columns):
        counts = np.bincount(factorize(cells)[0])
        is_word, repeats = (
            not is_missing(cells[:1])[0],
            not empty(cells[1:]).all() and counts[1:] > 1,
        )
        if counts[0] == 1 and (matching(cells[1:], _NUMBER).all() or (is_word and np.all(repeats))):
            odd.append(is_word)
    return sum(odd) > 1 or (any(odd) and len(odd) > 1 and not sheet.row(1)[0])


def drop_repeated_headers(sheet: Sheet, names: list[str], name: str) -> None:
    """Drop the copies of the header that files bring along when they are joined end to end."""
    # A header of numbers, as pandas writes by default, may well equal a true row.
    telling = len(names) > 1 and not all(re.fullmatch(_NUMBER, name) for name in names if name)
    same = np.full(len(sheet.lines), telling)
    for cells, column in zip(sheet.columns, names, strict=True):
        if not (same := same & as_mask(pc.equal(cells, column))).any():
            return
    copies = counted(int(same.sum()), "copy", "copies")
    sheet.repairs.append(f"{name}: dropped {copies} of the header.")
    sheet.keep(~same)
