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
    encoder = views.encoders[view]
    column, value = encoder.describe(position, encoded)
    name = f"column {column}" if isinstance(column, int) else str(column)
    if value is not None:
        several = any(
            c.name == column and c.kind in ("list", "text") for c in encoder.columns or []
        )
        name = f"{name} {'has' if several else '='} {value}"
    view = encoder.source or view
    name = f"{view}: {name}" if len(views.needed) > 1 else name
    return Feature(name, 0.0, view, plain(column), value)


def cells_of(views: Views, names: list[str], positions: np.ndarray, row: int) -> np.ndarray:
    """Return, for each of a row's features, the first of them that stands for the same thing.

    A code is a number and an indicator, and a picture is hundreds of coordinates.
    """
    if all(views.encoders[name].columns is None for name in names):
        return positions
    first: dict[str, int] = {}
    found = [first.setdefault(cell(views, names, at, row).name, at) for at in positions]
    return np.array(found, dtype=positions.dtype)
