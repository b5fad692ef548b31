"""From a column of encoded features back to the user's own cell."""

from typing import Any

import numpy as np

from hyperloom.explanation.evidence import Feature
from hyperloom.features import Views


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
    # Through text, so that the float32 nearest to 0.1 is shown as 0.1.
    encoded = None if row is None else float(str(views.matrices[view][row, position]))
    column, value = views.encoders[view].describe(position, encoded)
    name = f"column {column}" if isinstance(column, int) else str(column)
    name = name if value is None else f"{name} = {value}"
    name = f"{view}: {name}" if len(views.matrices) > 1 else name
    return Feature(name, 0.0, view, plain(column), value)
