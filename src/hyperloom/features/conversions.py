"""A DataFrame's column as the type that a featurizer reads."""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.errors import InputError

_SAMPLE_ROWS = 5_000


def sample(values: pd.Series) -> pd.Series:
    """Return enough filled cells to tell a column's kind, from all over it."""
    values = values.dropna()
    if len(values) <= _SAMPLE_ROWS:
        return values
    return values.iloc[np.random.default_rng(0).choice(len(values), _SAMPLE_ROWS, replace=False)]


def holds_text(values: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer"))


def type_of_objects(values: pd.Series) -> str | None:
    return pd.api.types.infer_dtype(values) if values.dtype == object else None


def as_text(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.StringDtype):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
    if values.dtype.kind == "f":
        # A column of codes turns into floats as soon as it has a gap, and 7.0 is the category 7.
        values = values.convert_dtypes()
    return values.astype("string")


def as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M" and values.notna().any():
        raise _changed_kind(values, "numbers", f"its type is {values.dtype}")
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    try:
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise _changed_kind(values, "numbers", error) from None
    if np.isinf(numbers).any():
        raise InputError(
            f"Column {values.name!r} has an infinite value at row {np.isinf(numbers).argmax()}. "
            "Replace it with a number or a gap."
        )
    return numbers


def as_days(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "biuf" and values.notna().any():
        raise _changed_kind(values, "dates", f"its type is {values.dtype}")
    # Plain dates skip the half millisecond that pandas takes to set out.
    if not isinstance(values.dtype, np.dtypes.DateTime64DType):
        try:
            values = pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None)
        except (TypeError, ValueError) as error:
            raise _changed_kind(values, "dates", error) from None
    return pd.Series(days_since_1970(values.to_numpy()), name=values.name)


def days_since_1970(times: Any) -> Any:
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def _changed_kind(values: pd.Series, kind: str, cause: object) -> InputError:
    first_line = str(cause).splitlines()[0]
    return InputError(f"Column {values.name!r} should hold {kind}, but: {first_line}.")
