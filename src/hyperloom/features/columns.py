"""Decide what each column of a DataFrame holds, and put their features side by side."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.errors import InputError, notify
from hyperloom.features.featurizers import FEATURIZERS, Featurizer, NumberFeaturizer

_FEW_CELLS = 1 << 18
_PLAIN_TYPES = {np.dtype(code) for code in "?" + np.typecodes["AllInteger"] + "efd"}


class Column(NamedTuple):
    """One column, as it was read at fit."""

    name: Hashable
    kind: str
    """A key of `FEATURIZERS`, or why it is left out: ``empty`` or ``unique``."""
    gaps: int = 0
    featurizer: Featurizer | None = None

    @property
    def used(self) -> bool:
        return self.featurizer is not None

    @classmethod
    def fit(cls, values: pd.Series) -> "Column":
        if (kind := infer_kind(values)) not in FEATURIZERS:
            return cls(values.name, kind)
        return cls(values.name, kind, int(values.isna().sum()), FEATURIZERS[kind].fit(values))

    def state(self) -> dict[str, Any]:
        fitted = self.featurizer.state() if self.featurizer else {}
        return {"name": self.name, "kind": self.kind, "gaps": self.gaps} | fitted

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Column":
        kind = state["kind"]
        featurizer = None if kind in ("empty", "unique") else FEATURIZERS[kind].from_state(state)
        return cls(state["name"], kind, state["gaps"], featurizer)


def infer_kind(values: pd.Series) -> str:
    """Return the first kind that accepts a column, or why none does."""
    if values.isna().all():
        return "empty"
    return next((kind for kind, found in FEATURIZERS.items() if found.accepts(values)), "unique")


def describe_columns(frame: pd.DataFrame) -> list[Column]:
    """Decide how to read each column."""
    check_names(frame)
    columns = [Column.fit(values) for _, values in frame.infer_objects().items()]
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


def featurizers(columns: list[Column], scaled: bool) -> dict[Hashable, Featurizer]:
    """Return, by column name, the featurizers whose features get scaled, or else the others."""
    return {c.name: c.featurizer for c in columns if c.featurizer and c.featurizer.scaled == scaled}


def featurize(frame: pd.DataFrame, columns: list[Column]) -> tuple[np.ndarray, sp.csr_array]:
    """Return the dense features that are yet to be scaled, and the sparse ones that follow them."""
    numeric = featurizers(columns, scaled=True)
    ready = _plain_numbers(frame, numeric) if frame.size <= _FEW_CELLS else {}
    numbers, start = np.empty((sum(f.n_features for f in numeric.values()), len(frame))), 0
    for name, featurizer in numeric.items():
        block = ready[name] if name in ready else featurizer.transform(frame[name]).T
        numbers[start : (start := start + featurizer.n_features)] = block
    blocks = [f.transform(frame[name]) for name, f in featurizers(columns, scaled=False).items()]
    nothing = sp.csr_array((len(frame), 0), dtype=np.float32)
    return numbers.T, sp.hstack(blocks, format="csr") if blocks else nothing


def _plain_numbers(
    frame: pd.DataFrame, numeric: dict[Hashable, Featurizer]
) -> dict[Hashable, np.ndarray]:
    """Return the number columns that need no work.

    With few rows, the time goes into picking each column out of the frame, so these come at once.
    """
    names = [name for name, featurizer in numeric.items() if type(featurizer) is NumberFeaturizer]
    types = frame.dtypes.to_numpy()
    places = {n: at for n in names if types[at := frame.columns.get_loc(n)] in _PLAIN_TYPES}
    values = frame.take(list(places.values()), axis=1).to_numpy(dtype=np.float64).T
    finite = np.isfinite(values).all(axis=1)
    return {name: row for name, row, kept in zip(places, values, finite, strict=True) if kept}
