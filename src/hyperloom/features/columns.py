"""How the columns of a DataFrame become numbers."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.errors import InputError, counted, notify

MAX_CATEGORIES = 500
"""The most frequent values of a column get a feature each; the others share none."""
_FEW_VALUES, _FEW_CELLS = 10, 1 << 18
_PLAIN_TYPES = {np.dtype(code) for code in "?" + np.typecodes["AllInteger"] + "efd"}
_KINDS_OF_OBJECTS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "boolean"], "number"),
    **dict.fromkeys(["date", "datetime"], "date"),
}
# A serial number, or an index saved along with a table, gives away how the file was sorted.
_SERIAL = re.compile(
    r"(.*[\W_])?(id|index|no|nr|number)|.*(?-i:[a-z]I[dD])|column1|unnamed: 0|__index_level_0__",
    re.I,
)


class Column(NamedTuple):
    """One column, as it was read at fit."""

    name: Hashable
    kind: str
    """``number``, ``date`` or ``category``; or why it is left out: ``empty`` or ``unique``."""
    gaps: int = 0
    fill: float = 0.0
    categories: tuple[str, ...] = ()

    @property
    def used(self) -> bool:
        return self.kind in ("number", "date", "category")


def describe_columns(frame: pd.DataFrame) -> list[Column]:
    """Decide how to read each column."""
    check_names(frame)
    columns = [_describe(name, values) for name, values in frame.infer_objects().items()]
    if unique := [column.name for column in columns if column.kind == "unique"]:
        notify(
            f"Left out the columns {unique[:12]}: most rows differ, as in ids or free text. If "
            "they hold numbers or dates, convert them. Texts need --text, or a classifier of texts."
        )
    return columns


def check_names(frame: pd.DataFrame) -> None:
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"X has two columns called {repeated!r}. Rename or drop one.")


def numbers(frame: pd.DataFrame, columns: list[Column]) -> np.ndarray:
    """Return the number and date columns, with their gaps filled."""
    wanted = [column for column in columns if column.kind in ("number", "date")]
    out = np.empty((len(wanted), len(frame)))
    pending = np.ones(len(wanted), dtype=bool)
    if frame.size <= _FEW_CELLS:
        # With few rows, the time goes into picking each column, so plain ones come all at once.
        places = np.array([frame.columns.get_loc(column.name) for column in wanted], dtype=int)
        types = zip(wanted, frame.dtypes.to_numpy()[places], strict=True)
        plain = np.flatnonzero([c.kind == "number" and t in _PLAIN_TYPES for c, t in types])
        out[plain] = frame.take(places[plain], axis=1).to_numpy(dtype=np.float64).T
        pending[plain] = np.isinf(out[plain]).any(axis=1)
    for row, column, unread in zip(out, wanted, pending, strict=True):
        if unread:
            row[:] = _as_numbers(column.name, column.kind, frame[column.name])
        row[np.isnan(row)] = column.fill
    return out.T


def indicators(frame: pd.DataFrame, columns: list[Column]) -> sp.csr_array:
    """Return one 0/1 column per category. A gap, or a category not kept at fit, sets none."""
    wanted = [column for column in columns if column.kind == "category"]
    starts = np.cumsum([0, *(len(column.categories) for column in wanted)], dtype=np.int32)
    codes = np.empty((len(frame), len(wanted)), dtype=np.int32)
    for place, column in enumerate(wanted):
        codes[:, place] = _codes(column, frame[column.name])
    known = codes >= 0
    offsets = np.append(0, known.sum(axis=1).cumsum())
    entries = (np.ones(offsets[-1], dtype=np.float32), (codes + starts[:-1])[known], offsets)
    return sp.csr_array(entries, shape=(len(frame), starts[-1]))


def _codes(column: Column, values: pd.Series) -> np.ndarray:
    """Return the position of each value among the column's categories, or -1."""
    cells, texts = _as_text(values).array.factorize()
    positions = {category: code for code, category in enumerate(column.categories)}
    codes = np.array([*(positions.get(text, -1) for text in texts.tolist()), -1])[cells]
    unknown = cells[(codes < 0) & (cells >= 0)]
    if len(unknown) and len(column.categories) < MAX_CATEGORIES:
        notify(
            f"Column {column.name!r} has {counted(len(unknown), 'value')} not seen at fit, "
            f"such as {texts[unknown[0]]!r}. They count as gaps."
        )
    return codes


def _describe(name: Hashable, values: pd.Series) -> Column:
    kind = {"M": "date", **dict.fromkeys("biufm", "number")}.get(values.dtype.kind, "category")
    if values.dtype == object:
        kind = _KINDS_OF_OBJECTS.get(pd.api.types.infer_dtype(values), kind)
    if kind != "category":
        found = _as_numbers(name, kind, values)
        known = found[~np.isnan(found)]
        if not len(known):
            return Column(name, "empty")
        if kind == "number" and _SERIAL.fullmatch(str(name)) and _all_different_integers(known):
            return Column(name, "unique")
        return Column(name, kind, len(found) - len(known), float(known.mean()))

    counts = (
        _as_text(values).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    if not len(counts):
        return Column(name, "empty")
    if len(counts) > max(_FEW_VALUES, counts.sum() / 2):
        return Column(name, "unique")
    kept = tuple(counts.index[:MAX_CATEGORIES])
    return Column(name, kind, int(len(values) - counts.sum()), categories=kept)


def _all_different_integers(values: np.ndarray) -> bool:
    return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values) > _FEW_VALUES


def _as_text(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.StringDtype):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
    if values.dtype.kind == "f":
        # A column of codes turns into floats as soon as it has a gap, and 7.0 is the category 7.
        values = values.convert_dtypes()
    return values.astype("string")


def _as_numbers(name: Hashable, kind: str, values: pd.Series) -> np.ndarray:
    try:
        if values.dtype.kind in ("biuf" if kind == "date" else "M") and values.notna().any():
            raise TypeError(f"its type is {values.dtype}")
        if isinstance(values.dtype, np.dtypes.DateTime64DType) and kind == "date":
            # The same days as below, without the half millisecond that pandas takes to set out.
            return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
        if kind == "date":
            values = pd.to_datetime(values, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")
        if values.dtype.kind == "m":
            values = values / pd.Timedelta(days=1)
        found = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Column {name!r} held {kind}s at fit, but now: {cause}.") from None
    if np.isinf(found).any():
        raise InputError(
            f"Column {name!r} has an infinite value at row {np.isinf(found).argmax()}. "
            "Replace it with a number or a gap."
        )
    return found
