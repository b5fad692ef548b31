"""One new row as a dict. Its cells are encoded without pandas, whose set-up would cost the most."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hyperloom.arrays import dense
from hyperloom.errors import InputError
from hyperloom.features.lists import SEQUENCES, ListFeaturizer


class Row(dict[Hashable, Any]):
    """A table of one row: its cells by column name."""

    @property
    def shape(self) -> tuple[int, int]:
        return 1, len(self)


def is_row(X: Any) -> bool:
    """Whether `X` is a dict of one row's cells or vectors, and not of whole views."""
    return isinstance(X, Mapping) and not hasattr(X, "shape") and not any(map(_is_view, X.values()))


def is_gap(cell: Any) -> bool:
    return (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float) and cell != cell)
    )


def featurize_row(
    row: Mapping[Hashable, Any], featurizers: Mapping[Hashable, Any], dtype: Any
) -> np.ndarray:
    """Return what the `featurizers` make of their columns' cells, side by side."""
    found, start = np.zeros((1, sum(f.n_features for f in featurizers.values())), dtype), 0
    for name, featurizer in featurizers.items():
        cell = None if is_gap(cell := row[name]) else cell
        out = found[0, start : (start := start + featurizer.n_features)]
        if hasattr(featurizer, "write") and featurizer.write(cell, out):
            continue
        if isinstance(cell, SEQUENCES) and not isinstance(featurizer, ListFeaturizer):
            raise InputError(
                f"A dict is one row, but it has several values for the column {name!r}. "
                "For several rows, pass a DataFrame."
            )
        out[:] = dense(featurizer.transform(pd.Series([cell], name=name)))[0]
    return found


def _is_view(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], SEQUENCES)
    return len(getattr(value, "shape", ())) > 1
