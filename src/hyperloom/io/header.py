"""Tell a table's header from its rows."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import empty, encode, flags, gaps, matching
from hyperloom.io.layout import Sheet

NO_HEADER = "If the file has no header, --no-header calls its columns column1, column2 and so on."
_NUMBER = r"-?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?"
_SAMPLE_ROWS = 1000


def like_values(sheet: Sheet) -> Iterator[bool]:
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
    if numbers and not rising and all(like_values(sheet)):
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
        counts = np.bincount(encode(cells)[0])
        is_word, repeats = not gaps(cells[:1])[0], not empty(cells[1:]).all() and counts[1:] > 1
        if counts[0] == 1 and (matching(cells[1:], _NUMBER).all() or (is_word and np.all(repeats))):
            odd.append(is_word)
    return sum(odd) > 1 or (any(odd) and len(odd) > 1 and not sheet.row(1)[0])


def drop_repeated_headers(sheet: Sheet, names: list[str], name: str) -> None:
    """Drop the copies of the header that files bring along when they are joined end to end."""
    # A header of numbers, as pandas writes by default, may well equal a true row.
    telling = len(names) > 1 and not all(re.fullmatch(_NUMBER, name) for name in names if name)
    same = np.full(len(sheet.lines), telling)
    for cells, column in zip(sheet.columns, names, strict=True):
        if not (same := same & flags(pc.equal(cells, column))).any():
            return
    copies = counted(int(same.sum()), "copy", "copies")
    sheet.repairs.append(f"{name}: dropped {copies} of the header.")
    sheet.keep(~same)
