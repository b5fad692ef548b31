"""From a column of encoded features back to the user's own cell."""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.arrays import reciprocal
from hyperloom.explanation.evidence import Feature
from hyperloom.features import Views

_DIGITS = 5
"""Of a standardised value, this many digits survive float32."""
_FAR = 1e6
"""Standard deviations: far enough to show where the scaler clips."""


def plain(value: Any) -> Any:
    """Return a NumPy scalar as Python's."""
    return value.item() if isinstance(value, np.generic) else value


def cell(views: Views, names: list[str], position: int, row: int | None = None) -> Feature:
    """Return the cell behind a column of the joined views `names`, with the weight 0.

    A number has its value only with a `row`.
    """
    for view in names:
        if position < views.matrices[view].shape[1]:
            break
        position -= views.matrices[view].shape[1]
    value: Any
    columns = views.encoders[view].columns
    numbers = [column for column in columns or [] if column.kind in ("number", "date")]
    if columns is not None and position >= len(numbers):
        categories = [(c.name, category) for c in columns for category in c.categories]
        column, value = categories[position - len(numbers)]
    else:
        column = position if columns is None else numbers[position].name
        value = None if row is None else _number(views, view, position, row)
        if value is not None and numbers and numbers[position].kind == "date":
            value = (pd.Timestamp(0) + pd.Timedelta(days=value)).round("h").date().isoformat()
    name = f"column {column}" if isinstance(column, int) else str(column)
    name = name if value is None else f"{name} = {value}"
    name = f"{view}: {name}" if len(views.matrices) > 1 else name
    return Feature(name, 0.0, view, plain(column), value)


def _number(views: Views, view: str, position: int, row: int) -> float | None:
    """Undo the scaling of one cell, unless it was clipped or its row was brought to length 1."""
    encoder, stored = views.encoders[view], views.matrices[view][row, position]
    if (scaler := encoder.scaler) is None:
        value = float(str(stored))
    elif scaler.counts:
        return None
    else:
        shift, factor, scaled = scaler.shift, scaler.factor, float(stored) / encoder.gain
        clipped = scaler((shift + _FAR * reciprocal(factor))[None])[0, position]
        if np.isclose(abs(scaled), clipped):
            return None
        decimals = _DIGITS - 1 + int(np.ceil(np.log10(factor[position])))
        value = round(float(scaled / factor[position] + shift[position]), decimals)
    return int(value) if value.is_integer() else value
