"""A user's table, whatever its format: named columns of exact cells that know their place."""

import copy
import difflib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.cells import (
    Cells,
    as_text,
    empty,
    holds_lists,
    holds_numbers,
    holds_text,
    name_key,
    near_duplicates,
    normalized,
)
from hyperloom.io.files import InMemory, ending
from hyperloom.io.tables.columnar import read_feather, read_parquet
from hyperloom.io.tables.delimited import read_delimited
from hyperloom.io.tables.frames import read_frame
from hyperloom.io.tables.json_records import read_json
from hyperloom.io.tables.sheet import (
    NO_HEADER,
    Sheet,
    drop_empty_rows,
    drop_repeated_headers,
    drop_totals,
    one_header_row,
)
from hyperloom.io.tables.xlsx import read_xlsx

_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm"], read_xlsx),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".feather", ".arrow"], read_feather),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
}
_OTHER_FORMATS = {
    **{f".{name.lower()}": name for name in ("ARFF", "GraphML", "GEXF", "GML", "SQLite", "PDF")},
    **{kind: kind for kind in (".xls", ".ods", ".zst", ".7z", ".tar", ".npy", ".npz", ".pkl")},
    **{".sav": "SPSS", ".dta": "Stata", ".sas7bdat": "SAS", ".rds": "R", ".h5": "HDF5"},
    **{".mtx": "Matrix Market", ".hgr": "hMETIS", ".hif": "HIF"},
}
_MOST_COMPARED = 10_000

HeaderRows = int | Callable[[Sheet, str], int] | None
"""How many rows the header has, or a function that tells. None is one, unless that looks wrong."""


@dataclass
class Conventions:
    """How a file writes numbers and dates, for each column that shows it."""

    separator: str = ""
    """What stands between the cells of a text file, which hints at the decimal mark."""
    decimal: dict[str, str] = field(default_factory=dict)
    day_first: dict[str, bool] = field(default_factory=dict)


def convention_for(column: str, known: dict[str, Any]) -> Any:
    """Return the column's own convention, or else the one that all the others share, or None."""
    if column in known:
        return known[column]
    return shared.pop() if len(shared := set(known.values())) == 1 else None


class Table:
    """Named columns of cells. Make one with `read_table`."""

    name: str
    """The file's name, for messages."""
    folder: Path = Path()
    """What paths in its cells are relative to."""
    columns: list[str]
    repairs: list[str]
    """What was guessed, skipped or changed, in sentences. Reading features may add more."""
    conventions: Conventions
    """How the file writes numbers and dates, as far as its columns have been read."""
    fitted: Conventions
    """How the file at fit wrote them, which decides where this one leaves it open."""
    konect: str | None
    """In a file of the KONECT collection, the kind of network: sym, asym or bip."""
    n_added: int = 0
    """How many of its last rows are not in the file, but come from `with_ids`."""
    header_assumed: bool = False
    """Whether its first row was taken for the header without a word from the user."""
    decimal_marks: set[str] | None = None
    """The decimal marks in its first rows, once they have been looked for."""

    def __init__(self, name: str, columns: dict[str, Cells], sheet: Sheet) -> None:
        self.name, self.columns = name, list(columns)
        self.repairs, self.konect = sheet.repairs, sheet.konect
        self.conventions, self.fitted = Conventions(sheet.separator), Conventions()
        self._cells, self._lines, self._unit = columns, sheet.lines, sheet.unit
        self._spellings = defaultdict(list)
        for column in columns:
            self._spellings[name_key(column)].append(column)

    def __len__(self) -> int:
        return len(self._lines)

    def find(self, name: str) -> str | None:
        """Return the column called `name`, in any letter case and spacing, or None."""
        if name in self._cells:
            return name
        found = self._spellings.get(name_key(name), [])
        if len(found) > 1:
            raise InputError(
                f"In {self.name}, {name!r} could be the column {found[0]!r} or {found[1]!r}. "
                "Spell it exactly, or rename one of them."
            )
        return found[0] if found else None

    def spelt(self, by_name: Mapping[Any, Any]) -> dict[str, Any]:
        """Return the entries that name one of its columns, under the table's own spelling."""
        return {found: value for name, value in by_name.items() if (found := self.find(str(name)))}

    def column(self, name: str, option: str) -> str:
        """Return the column that `option` names, which must exist."""
        if (found := self.find(name)) is not None:
            return found
        if near := difflib.get_close_matches(name_key(name), self._spellings, cutoff=0.7):
            hint = f"Did you mean {' or '.join(repr(self._spellings[key][0]) for key in near)}?"
        else:
            hint = f"Its columns are {listed(self.columns)}."
            hint += f" {NO_HEADER}" * self.header_assumed
        raise InputError(f"{self.name} has no column {name!r}, which {option} needs. {hint}")

    def cells(self, column: str, cure: str = "Keep one plain value in each cell") -> Cells:
        """Return a column as Arrow text, or as numbers where the file stores them as such."""
        cells = self._cells[column]
        if not (holds_text(cells) or holds_numbers(cells)):
            raise InputError(
                f"Column {column!r} of {self.name} holds lists, objects or bytes. {cure}."
            )
        return cells

    def lists(self, column: str) -> Cells | None:
        """Return a column that the file stores as lists of plain values, and None for any other."""
        return cells if holds_lists(cells := self._cells[column]) else None

    def text_columns(self) -> list[str]:
        """Return the columns that the file stores as text."""
        return [column for column, cells in self._cells.items() if holds_text(cells)]

    def strings(self, column: str) -> Cells:
        """Return a column as Arrow text."""
        return as_text(self.cells(column))

    def text(self, column: str) -> pd.Series:
        """Return a column's exact text, with ``""`` for an empty cell."""
        return self.strings(column).to_pandas().rename(column)

    def with_cells(self, column: str, cells: Cells) -> "Table":
        """Return the table with other cells in one column."""
        changed = copy.copy(self)
        changed._cells = self._cells | {column: cells}
        return changed

    def with_ids(self, column: str, ids: list[str]) -> "Table":
        """Return the table with one more row for each of `ids`, whose other cells are empty."""
        longer = copy.copy(self)
        longer._cells = {}
        for name, cells in (self._cells | {column: self.strings(column)}).items():
            more = ids if name == column else ["" if holds_text(cells) else None] * len(ids)
            parts = getattr(cells, "chunks", [cells])
            longer._cells[name] = pa.chunked_array([*parts, pa.array(more, cells.type)])
        longer._lines, longer.n_added = np.pad(self._lines, (0, len(ids))), len(ids)
        return longer

    def note_near_duplicates(self, column: str, distinct: Cells, what: str) -> None:
        """Give a notice if two of a column's `distinct` values differ only in case or spacing."""
        if pair := near_duplicates(distinct[:_MOST_COMPARED].to_pylist()):
            notify(
                f"Column {column!r} of {self.name} holds both {pair[0]!r} and {pair[1]!r}, "
                f"which are read as two {what}. If they are one, spell them alike."
            )

    def line(self, row: int) -> str:
        """Return where a row stands in the file, such as ``'line 12'``."""
        added = row >= len(self) - self.n_added
        return "an extra node" if added else f"{self._unit} {self._lines[row]}"

    def place(self, row: int) -> str:
        """Return the file and the line of a row, such as ``'customers.csv, line 12'``."""
        return f"{self.name}, {self.line(row)}"

    def fault(self, row: int, column: str, cause: str) -> InputError:
        """Return the error for one cell. `cause` continues a sentence that ends in its value."""
        value = self.strings(column)[int(row)].as_py()
        content = f"holds {value[:60]!r}" if value else "is empty"
        return InputError(f"{self.place(row)}: column {column!r} {content}, {cause}")


def read_table(
    path: str | Path | InMemory, encoding: str | None = None, header_rows: HeaderRows = None
) -> Table:
    """Read CSV, TSV, JSON, xlsx, Parquet or Feather, by the file's ending. It may be compressed."""
    if isinstance(path, InMemory):
        return as_table(read_frame(path.value), path.name)
    path = Path(path)
    if (kind := ending(path)) in _OTHER_FORMATS:
        hint = " A hypergraph goes with --hypergraph." * (kind in (".mtx", ".hgr", ".hif"))
        raise InputError(
            f"{path.name} is in the {_OTHER_FORMATS[kind]} format, but a table is needed here. "
            f"Save it as CSV, xlsx, Parquet or JSON.{hint}"
        )
    table = as_table(_READERS.get(kind, read_delimited)(path, encoding), path.name, header_rows)
    table.folder = path.parent
    return table


def as_table(sheet: Sheet, name: str, header_rows: HeaderRows = None) -> Table:
    """Tidy the cells of the file called `name`, and name their columns."""
    _normalize(sheet, name)
    names, assumed = sheet.names, header_rows is None and sheet.names is None
    if names is None:
        drop_empty_rows(sheet, name)
        # In a list of pairs, a row with a second cell is a pair, whatever its first is called.
        if not callable(header_rows) or (len(sheet.lines) and sheet.row(-1)[1:2] == [""]):
            drop_totals(sheet, name)
    if not len(sheet.lines) or not sheet.columns:
        raise InputError(f"{name} is empty. Export it again, with a header and its rows.")
    rule = one_header_row if header_rows is None else header_rows
    if names is None and (count := rule(sheet, name) if callable(rule) else rule):
        header = map(sheet.row, range(min(count, len(sheet.lines))))
        names = [next(filter(None, cells), "") for cells in zip(*header, strict=True)]
        sheet.keep(slice(count, None))
        drop_repeated_headers(sheet, names, name)
        if not len(sheet.lines):
            raise InputError(f"{name} has a header but no rows. Export it again with them.")
    table = Table(name, _named(sheet, names, name, assumed), sheet)
    table.header_assumed = assumed
    return table


def listed(names: list[str], most: int = 12) -> str:
    """Return the first of `names`, quoted, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _normalize(sheet: Sheet, name: str) -> None:
    trimmed = 0
    for position, cells in enumerate(sheet.columns):
        if holds_text(cells):
            sheet.columns[position], count = normalized(cells)
            trimmed += count
    if trimmed:
        sheet.repairs.append(f"{name}: trimmed the spaces around {counted(trimmed, 'cell')}.")


def _named(sheet: Sheet, names: list[str] | None, file: str, assumed: bool) -> dict[str, Cells]:
    columns: dict[str, Cells] = {}
    unnamed = []
    for position, cells in enumerate(sheet.columns):
        if not (name := names[position].strip() if names else ""):
            if holds_text(cells) and empty(cells).all():
                continue
            unnamed.append(name := f"column{position + 1}")
        if name in columns:
            raise InputError(
                f"{file} has two columns called {name!r}; the second is column {position + 1}. "
                f"Rename or remove one. {NO_HEADER if assumed else 'The first row is the header.'}"
            )
        columns[name] = cells
    if unnamed:
        cause = "columns without a name" if names else "there is no header, so the columns"
        sheet.repairs.append(f"{file}: {cause} are called {listed(unnamed)}.")
    return columns
