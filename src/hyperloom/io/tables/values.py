"""Turn cells into typed values: numbers, dates or text. `features` decides what they become."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, notify
from hyperloom.io.cells import Cells, as_mask, empty, holds_text, is_missing, matching, with_nulls
from hyperloom.io.tables.dates import date_like, read_dates
from hyperloom.io.tables.numbers import number_like, plain_numbers, read_numbers
from hyperloom.io.tables.table import Conventions, Table, listed

_TRUE, _FALSE = pa.array(["true", "yes"]), pa.array(["false", "no"])
_SAMPLE_ROWS = 1000


def read_features(
    table: Table,
    names: Sequence[str],
    kinds: Mapping[str, str] | None = None,
    conventions: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Return the columns `names` as float64, datetime64, text or lists. Gaps are missing values.

    `kinds` says what each was at fit, or what the user says it is. Numbers and dates are read as
    such, pictures as full paths and any other as text, whatever its few cells suggest. Each keeps
    the name given here.

    An empty dict given as `conventions` is filled with plain JSON values: the decimal marks and the
    order of day and month that were settled on. Given again with a later file, it is left as it
    is, and decides what that file leaves open.
    """
    if conventions:
        decimal, day_first = (
            {table.find(name) or name: value for name, value in conventions[key].items()}
            for key in ("decimal", "day_first")
        )
        table.fitted = Conventions(conventions["separator"], decimal, day_first)
    kinds = kinds or {}
    features: dict[str, Any] = {}
    marked = []
    for name in names:
        column = table.column(name, "the model")
        kind = "number" if kinds.get(name) == "code" else kinds.get(name)
        if kind in (None, "list") and (lists := table.lists(column)) is not None:
            features[name] = pd.Series([items or None for items in lists.to_pylist()], dtype=object)
            continue
        cure = f"Give each value a column of its own, or pass --ignore {column!r}"
        cells = table.cells(column, cure)
        values = plain_numbers(table, column) if kind in (None, "number") else None
        if values is None or (kind is None and _holds_codes(cells, values)):
            read_as = kind or _value_type(table, column)
            try:
                values = _READERS.get(read_as, _read_text)(table, column)
            except InputError as error:
                if kind:
                    raise
                option = shlex.quote(f"{column}=category")
                raise InputError(
                    f"{error} To read it as categories, pass --column {option}."
                ) from None
            if (
                read_as != "image"
                and read_as in _READERS
                and pd.isna(values).sum() > empty(table.strings(column)).sum()
            ):
                marked.append(column)
        features[name] = values
    if marked:
        table.repairs.append(f"{table.name}: read markers such as NA as gaps in {listed(marked)}.")
    if conventions == {}:
        conventions.update(asdict(table.conventions))
    return pd.DataFrame(features, index=pd.RangeIndex(len(table)))


def _holds_codes(cells: Cells, values: np.ndarray | None = None) -> bool:
    """Whether any cell is a whole number with a leading zero, such as a postcode."""
    if not holds_text(cells) or (values is not None and (values > np.floor(values)).any()):
        return False
    padded = as_mask(pc.starts_with(cells, "0")) & (np.asarray(pc.binary_length(cells)) > 1)
    return bool(padded.any() and matching(cells.filter(padded), r"0\d+").any())


def _value_type(table: Table, column: str) -> str:
    cells = table.cells(column)
    rows = np.flatnonzero(~is_missing(cells))
    sample = cells.take(rows[:: max(1, len(rows) // _SAMPLE_ROWS)])
    if not len(rows) or (_booleans(sample) is not None and _booleans(cells) is not None):
        return "number"
    for kind, looks_right in (("number", number_like), ("date", date_like)):
        fits = looks_right(sample)
        if fits.mean() < 0.5 or (kind == "number" and _holds_codes(cells)):
            continue
        # A few strays, or one word among many values, are mistakes that the reader points out.
        strays, values = (len(pc.unique(sample.filter(part))) for part in (~fits, fits))
        if fits.mean() >= 0.9 or (~fits).sum() == 1 < fits.sum() or (strays == 1 and values > 10):
            return kind
        notify(
            f"Column {column!r} of {table.name} mixes {kind}s with text such as "
            f"{sample.filter(~fits)[0].as_py()[:60]!r}, so it is read as categories. "
            f"To have it read as {kind}s, empty or correct those cells."
        )
    if len(distinct := pc.unique(cells)) <= _SAMPLE_ROWS:
        table.note_near_duplicates(column, distinct, "categories")
    return "text"


def _booleans(cells: Cells) -> np.ndarray | None:
    """Return a column of booleans as 1, 0 and NaN, or None for any other column."""
    lower = pc.ascii_lower(cells)
    true, false = (as_mask(pc.is_in(lower, value_set=words)) for words in (_TRUE, _FALSE))
    if not (true | false).any() or not (true | false | is_missing(cells)).all():
        return None
    return np.where(true | false, true, np.nan)


def _read_numeric(table: Table, column: str) -> np.ndarray:
    truth = _booleans(table.cells(column))
    return read_numbers(table, column) if truth is None else truth


def _read_text(table: Table, column: str) -> pd.Series:
    cells = table.strings(column)
    return with_nulls(cells, empty(cells)).to_pandas()


def _read_paths(table: Table, column: str) -> pd.Series:
    cells, folder = table.strings(column), table.folder.absolute()
    paths = with_nulls(cells, is_missing(cells)).to_pandas()
    return paths.map(lambda path: str(folder / path), na_action="ignore")


_READERS = {"number": _read_numeric, "date": read_dates, "image": _read_paths}
