"""Decide what each column of a DataFrame holds, and put their features side by side."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, notify
from hyperloom.features.featurizers import (
    CategoryFeaturizer,
    CodeFeaturizer,
    DateFeaturizer,
    Featurizer,
    NumberFeaturizer,
)
from hyperloom.features.lists import ListFeaturizer
from hyperloom.features.pretrained import PretrainedFeaturizer
from hyperloom.features.words import WordFeaturizer

_LEFT_OUT = ("empty", "unique")
_MOST_CODES = 32
"""More columns of whole numbers than this are measurements, such as pixels."""
_FEW_CELLS = 1 << 18
_PLAIN_TYPES = {np.dtype(code) for code in "?" + np.typecodes["AllInteger"] + "efd"}


FEATURIZERS: dict[str, type[Featurizer]] = {
    "code": CodeFeaturizer,
    "number": NumberFeaturizer,
    "date": DateFeaturizer,
    "list": ListFeaturizer,
    "text": WordFeaturizer,
    "category": CategoryFeaturizer,
}
"""Each kind by its name in options and model files. The first that accepts a column gets it."""


class Column(NamedTuple):
    """One column, as it was read at fit."""

    name: Hashable
    kind: str
    """A key of `FEATURIZERS`, ``image``, or why it is left out: ``empty`` or ``unique``."""
    gaps: int = 0
    featurizer: Featurizer | PretrainedFeaturizer | None = None
    """None where it is left out, or where its features are in a view of their own."""

    @property
    def used(self) -> bool:
        return self.kind not in _LEFT_OUT

    @property
    def parts(self) -> list[Any]:
        """Its featurizers in this view."""
        if isinstance(self.featurizer, CodeFeaturizer):
            return [self.featurizer.number, self.featurizer]
        return [self.featurizer] if self.featurizer else []

    @classmethod
    def fit(cls, values: pd.Series, kind: str) -> "Column":
        if kind in _LEFT_OUT:
            return cls(values.name, kind)
        featurizer = FEATURIZERS[kind].fit(values) if kind in FEATURIZERS else None
        return cls(values.name, kind, int(values.isna().sum()), featurizer)

    def state(self) -> dict[str, Any]:
        # The flag tells a featurizer that learns nothing from none.
        fitted = {"fitted": True} | self.featurizer.state() if self.featurizer else {}
        return {"name": self.name, "kind": self.kind, "gaps": self.gaps} | fitted

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Column":
        column = cls(state["name"], state["kind"], state["gaps"])
        if not column.used or state.keys() <= set(cls._fields):
            return column
        read: Any = PretrainedFeaturizer if "encoder" in state else FEATURIZERS[column.kind]
        return column._replace(featurizer=read.from_state(state))


def infer_kind(values: pd.Series) -> str:
    """Return the first kind that accepts a column, or why none does."""
    if values.isna().all():
        return "empty"
    return next((kind for kind, found in FEATURIZERS.items() if found.accepts(values)), "unique")


def describe_columns(
    frame: pd.DataFrame, named: Mapping[Hashable, str] | None = None
) -> list[Column]:
    """Decide how to read each column, unless the user has `named` its kind."""
    check_names(frame)
    cells, named = dict(frame.infer_objects().items()), named or {}
    kinds = {name: infer_kind(values) for name, values in cells.items() if name not in named}
    if len(codes := [name for name, kind in kinds.items() if kind == "code"]) > _MOST_CODES:
        kinds |= dict.fromkeys(codes, "number")
    for name in cells.keys() & named.keys():
        kinds[name] = "empty" if cells[name].isna().all() else named[name]
    if unique := [name for name, kind in kinds.items() if kind == "unique"]:
        notify(
            f"Left out the columns {unique[:12]}: most rows differ, as in ids or names. To use "
            "one, give its kind with --column NAME=KIND (in Python, columns=)."
        )
    return [Column.fit(values, kinds[name]) for name, values in cells.items()]


def check_names(frame: pd.DataFrame) -> None:
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"X has two columns called {repeated!r}. Rename or drop one.")


def featurizers(columns: list[Column], scaled: bool) -> dict[Hashable, Featurizer]:
    """Return, by column name, the featurizers whose features get scaled, or else the others."""
    return {c.name: f for c in columns for f in c.parts if (f.place == "numbers") == scaled}


def featurize(frame: pd.DataFrame, columns: list[Column]) -> tuple[np.ndarray, Matrix]:
    """Return the dense features that are yet to be scaled, and those that follow as they are."""
    numeric = featurizers(columns, scaled=True)
    ready = _plain_numbers(frame, numeric) if frame.size <= _FEW_CELLS else {}
    numbers, start = np.empty((sum(f.n_features for f in numeric.values()), len(frame))), 0
    for name, featurizer in numeric.items():
        block = ready[name] if name in ready else featurizer.transform(frame[name]).T
        numbers[start : (start := start + featurizer.n_features)] = block
    blocks = [f.transform(frame[name]) for name, f in featurizers(columns, scaled=False).items()]
    if len(blocks) == 1:
        return numbers.T, blocks[0]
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
