"""What a table says about its rows: their ids, labels and split."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.cells import NA_VALUES, casefolded, empty, factorize, near_duplicates
from hyperloom.io.tables.table import Table

_UNLABELLED_MARKERS = NA_VALUES | {"-1", "-1.0", "unlabeled", "unlabelled", "unknown"}
_OPPOSITES = {"-1", "-1.0", "-", "none"}
"""Markers that are a class if there is just one other, as in -1 and 1."""
_OTHER_IDS = 'name another column with --id, or pass --id "" to number the rows'
_PARTS = {
    "": "",
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def read_ids(table: Table, id_option: str | None) -> tuple[str | None, pd.Index]:
    """Return the id column and the ids as text. Without one, ids are row numbers from 0."""
    column = table.column(id_option, "--id") if id_option else table.find("id")
    if column is None or id_option == "":
        return None, pd.Index(pc.cast(np.arange(len(table)), pa.string()).to_pandas())
    cells = table.strings(column)
    if (missing := np.flatnonzero(empty(cells))).size:
        raise table.fault(
            missing[0],
            column,
            f"but every row needs an id ({counted(len(missing), 'row')} without). "
            f"Fill it in, remove the row, {_OTHER_IDS}.",
        )
    codes, distinct = factorize(cells)
    if repeats := len(table) - len(distinct):
        # Codes count up from 0 until the first repeat, whose code is its first row.
        row = int((codes != np.arange(len(codes))).argmax())
        raise table.fault(
            row,
            column,
            f"a duplicate of the id at {table.line(codes[row])} "
            f"({counted(repeats, 'duplicate')} in all). "
            f"Keep one row for each id, {_OTHER_IDS}.",
        )
    return column, pd.Index(cells.to_pandas()).rename(None)


def read_labels(table: Table, column: str, unlabeled: str | None = None) -> np.ndarray:
    """Return each row's class as text, or None where the cell is empty or holds `unlabeled`."""
    column = table.column(column, "--label")
    codes, distinct = factorize(table.strings(column))
    values = distinct.to_pylist()
    blanks = {"", (unlabeled or "").strip()}
    classes = [value for value in values if value not in blanks]
    if not classes:
        raise InputError(
            f"Column {column!r} of {table.name} has no labels. "
            "Fill it in for some rows, or name another column with --label."
        )
    if pair := near_duplicates(classes):
        first, second = (int((codes == values.index(value)).argmax()) for value in pair)
        raise table.fault(
            second,
            column,
            f"but {table.line(first)} holds {pair[0]!r}, which differs only in case or spelling. "
            "Spell each class one way, or give the two clearly different names.",
        )
    for value in classes if unlabeled != "" else []:
        if casefolded(value) not in _UNLABELLED_MARKERS:
            continue
        rows = codes == values.index(value)
        count = counted(int(rows.sum()), "row")
        cure = f"If it means that there is no label, pass --unlabeled={value!r}."
        opposite = len(classes) == 2 and casefolded(value) in _OPPOSITES
        if unlabeled is None and "" not in values and not opposite:
            other = 'If it is a class, pass --unlabeled "".'
            cause = f"and no label is empty ({count} like it). {cure} {other}"
            raise table.fault(int(rows.argmax()), column, cause)
        notify(f"{value!r} in column {column!r} is read as a class ({count}). {cure}")
    return np.array([None if value in blanks else value for value in values], dtype=object)[codes]


def read_split(table: Table, column: str) -> np.ndarray:
    """Return ``'train'``, ``'val'``, ``'test'`` or ``''`` for each row."""
    column = table.column(column, "--split")
    codes, distinct = factorize(table.strings(column))
    parts = [_PARTS.get(casefolded(value)) for value in distinct.to_pylist()]
    if None in parts:
        row = int((codes == parts.index(None)).argmax())
        raise table.fault(row, column, "which is no split. Write train, val, test or nothing.")
    return np.array(parts)[codes]
