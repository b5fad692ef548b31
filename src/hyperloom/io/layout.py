"""Find the table on a sheet: below any title, and without empty rows or a row of totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from hyperloom.errors import counted
from hyperloom.io.cells import Cells, empty, folded

HEAD_ROWS = 50
"""How far down the header is looked for."""

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}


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
    if len(sheet.lines) < 4 or folded(next(filter(None, sheet.row(-1)))).strip(":") not in _TOTALS:
        return
    for cells in sheet.columns:
        values = pd.to_numeric(cells[1:].to_pandas().str.replace(",", "."), errors="coerce")
        if values.iloc[-1] != 0 and np.isclose(values.iloc[:-1].sum(), values.iloc[-1], rtol=1e-3):
            sheet.repairs.append(f"{name}: dropped the totals at {sheet.unit} {sheet.lines[-1]}.")
            sheet.keep(slice(-1))
            return
