"""Read a DataFrame as the same data in a Parquet file would be read."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hyperloom.io.cells import LISTS, Cells, name_key, nested_cells, value_text
from hyperloom.io.tables.columnar import plain_cells
from hyperloom.io.tables.sheet import Sheet


def read_frame(frame: pd.DataFrame) -> Sheet:
    """Return the cells of `frame`, without its index. Its rows are counted from 0, as by `iloc`."""
    columns = [_cells(values) for _, values in frame.items()]
    return Sheet(columns, np.arange(len(frame)), "row", [str(name) for name in frame.columns])


def with_ids(
    frame: pd.DataFrame, column: str | None, numbered: bool = False
) -> tuple[pd.DataFrame, str | None]:
    """Make the index a column if it gives the ids. Also return the column to read them from.

    It does unless `frame` has the id `column`, or it just counts the rows, as ids only do
    if they are `numbered`.
    """
    index, names = frame.index, {name_key(str(name)) for name in frame.columns}
    name = "id" if index.name is None else str(index.name)
    plain = index.name is None and index.equals(pd.RangeIndex(len(frame)))
    if name_key(column or "id") in names or (plain and not numbered):
        return frame, column
    if name_key(name) in names:
        return frame, column or name
    ids = index.map(lambda key: " ".join(map(value_text, key))) if index.nlevels > 1 else index
    frame = frame.copy(deep=False)
    frame.insert(0, name, ids)
    return frame, column or name


def _cells(values: pd.Series) -> Cells:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    # Arrow would take a text among lists for a list of its letters.
    if values.dtype == object and any(map(_is_list, values)):
        items = (item for value in values if _is_list(value) for item in value)
        if any(isinstance(item, float | np.floating | dict) or _is_list(item) for item in items):
            return nested_cells(len(values))  # Vectors or objects.
        return pa.array(map(_items, values), LISTS)
    with suppress(pa.ArrowException, OverflowError):
        cells = pa.array(values, from_pandas=True)
        if not isinstance(cells.type, pa.BaseExtensionType):  # Such as periods and intervals.
            return plain_cells(cells)
    if any(isinstance(value, dict) for value in values):
        return nested_cells(len(values))
    return pa.array(["" if pd.isna(v) else value_text(v) for v in values], pa.large_string())


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


def _items(value: Any) -> list[str] | None:
    if not _is_list(value):
        return None if pd.isna(value) else [value_text(value)]
    items = [value_text(item) for item in value]
    return sorted(items) if isinstance(value, set | frozenset) else items
