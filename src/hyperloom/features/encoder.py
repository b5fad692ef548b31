"""The preprocessing of one view, learnt at fit and kept in the model file."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, as_matrix, dense
from hyperloom.errors import InputError, counted
from hyperloom.features.columns import Column, check_names, describe_columns, featurize, featurizers
from hyperloom.features.featurizers import NumberFeaturizer
from hyperloom.features.row import Row, featurize_row, is_gap
from hyperloom.features.scaling import Scaler, mostly_zero, to_sparse
from hyperloom.io.tree import fields_of

_DENSE_INDICATORS = 128
"""Up to this many categories, a dense product is faster than a sparse one."""
_MANY_BLANKS = 0.01
_ROW_LENGTH = 2.0
"""The usual length of a scaled row, whatever the width, so that one learning rate suits all."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Scales numbers, encodes categories and fills gaps. It never sees a label."""

    name: str
    columns: list[Column] | None
    """None where the view was a matrix."""
    n_inputs: int
    scaler: Scaler | None
    sparse: bool
    gain: float
    row_length: float
    """The usual length of an encoded row; 1 without scaling."""
    source: str | None = None
    """For the view of one column, the name of the table that holds it."""
    marks_blanks: bool = False
    """Whether a last feature marks rows without any value. At the mean, they would be near all."""

    @classmethod
    def fit(
        cls, view: Any, name: str, scale: bool | str, columns: list[Column] | None = None
    ) -> tuple["Encoder", Matrix]:
        """Return the encoder of a matrix or DataFrame, and the float32 matrix that it makes."""
        if columns is None and isinstance(view, pd.DataFrame):
            columns = describe_columns(view)
        x, categories = _blocks(view, name, columns)
        sparse = mostly_zero(x)
        x = to_sparse(x) if sparse else dense(x)
        wide = categories.shape[1] > max(_DENSE_INDICATORS, 4 * x.shape[1])
        sparse |= wide and sp.issparse(categories)
        n_inputs = x.shape[1] if columns is None else len(columns)
        blank = _blank_rows(view, columns)
        marks = bool(blank.mean() >= _MANY_BLANKS)
        filled = x[~blank] if marks else x
        scaler, length = None, 1.0
        if scale == "sum":
            scaler = Scaler.of_sums(x.shape[1])
        elif scale:
            scaler = Scaler.fit(filled)
            # A scaled number and a category each add about 1 to a row's squared length.
            numbers = 1 if scaler.counts else filled.size / filled.shape[0]
            others = featurizers(columns or [], scaled=False).values()
            length = max(numbers + sum(getattr(f, "strength", 1) ** 2 for f in others), 1) ** 0.5
        wanted = min(length, _ROW_LENGTH)
        encoder = cls(name, columns, n_inputs, scaler, sparse, wanted / length, wanted, None, marks)
        return encoder, encoder._join(x, categories, view)

    def __call__(self, view: Any) -> Matrix:
        """Encode new rows. A DataFrame's columns may come in any order, and with others."""
        if self.columns is not None and isinstance(view, pd.DataFrame | Row):
            if missing := [c.name for c in self.columns if c.used and c.name not in view]:
                table = self.source or self.name
                gaps = " Give None for a gap." * isinstance(view, Row)
                raise InputError(f"{table} lacks {missing}, which the model was fitted with.{gaps}")
            if isinstance(view, Row):
                numbers, others = self._featurizers
                blocks = (
                    featurize_row(view, numbers, float),
                    featurize_row(view, others, np.float32),
                )
                return self._join(*blocks, view)
            check_names(view)
            return self._join(*_blocks(view, self.name, self.columns), view)
        if isinstance(view, Row):
            raise InputError(
                f"{self.name} had no column names at fit, so a dict cannot be matched to it. "
                "Pass the row as an array."
            )
        shape = np.shape(view)
        if len(shape) == 2 and shape[1] != self.n_inputs:
            raise InputError(
                f"{self.name} has {counted(shape[1], 'feature')}, "
                f"but the model was fitted with {self.n_inputs}."
            )
        if self.columns is not None:
            names = [column.name for column in self.columns]
            view = pd.DataFrame(dense(as_matrix(view, self.name)), columns=names)
        return self._join(*_blocks(view, self.name, self.columns), view)

    def describe(self, feature: int, encoded: float | None = None) -> tuple[Hashable, Any]:
        """Return the column behind a feature, and its category or the value that gave `encoded`.

        The value is None where it cannot be told.
        """
        value = encoded
        if self.scaler is not None and encoded is not None and feature < len(self.scaler.factor):
            value = self.scaler.undo(feature, encoded / self.gain)
        if self.columns is None:
            return feature, NumberFeaturizer(fill=0).describe(0, value)
        in_order = (part.items() for part in self._featurizers)
        for name, featurizer in chain.from_iterable(in_order):
            if feature < featurizer.n_features:
                return name, featurizer.describe(feature, value)
            feature -= featurizer.n_features
        if self.marks_blanks:
            return "every column", "empty"
        raise IndexError(f"{self.name} has fewer features.")

    def indicator_spans(self) -> list[tuple[Column, slice]]:
        """Return each column that has a feature for each of its values, and where those are."""
        columns = self.columns or []
        spans, start = [], sum(f.n_features for f in featurizers(columns, scaled=True).values())
        for column in columns:
            if column.featurizer and column.featurizer.place == "indicators":
                spans.append((column, slice(start, start := start + column.featurizer.n_features)))
        return spans

    def state(self) -> dict[str, Any]:
        """Return plain values and arrays, for the model file."""
        return fields_of(self) | {
            "columns": None if self.columns is None else [c.state() for c in self.columns],
            "scaler": self.scaler and self.scaler._asdict(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoder":
        parts: dict[str, Any] = {
            "columns": state["columns"] and [Column.from_state(c) for c in state["columns"]],
            "scaler": state["scaler"] and Scaler(**state["scaler"]),
        }
        return cls(**state | parts)

    @cached_property
    def _featurizers(self) -> list[dict[Hashable, Any]]:
        """Those whose features get scaled, and the others."""
        return [featurizers(self.columns or [], scaled) for scaled in (True, False)]

    def _join(self, x: Matrix, categories: Matrix, view: Any) -> Matrix:
        if self.marks_blanks:
            marks = _blank_rows(view, self.columns)[:, None] * np.float32(
                self.row_length / self.gain
            )
            categories = _beside(categories, marks)
        if disk.on_disk(x) and not self.sparse:
            # Only a matrix stays on disk, and a matrix has no categories.
            return disk.spilled(self._encode(block, categories) for block in disk.blocks(x))
        return self._encode(x, categories)

    def _encode(self, x: Matrix, categories: Matrix) -> Matrix:
        if self.scaler is not None:
            x = self.scaler(x)
        elif x.dtype != np.float32:
            x = as_matrix(x, self.name, np.float32)
        if categories.shape[1]:
            x = _beside(x, categories) if self.sparse else np.hstack([dense(x), dense(categories)])
        if self.gain != 1:
            x *= self.gain  # Only ever the scaler's copy.
        return _with_narrow_indices(to_sparse(x)) if self.sparse else dense(x)


def _beside(left: Matrix, right: Matrix) -> Matrix:
    if sp.issparse(left) or sp.issparse(right):
        return sp.hstack([to_sparse(left), to_sparse(right)], format="csr")
    return np.hstack([left, right])


def _with_narrow_indices(x: sp.csr_array) -> sp.csr_array:
    """Return `x` with 32-bit indices where they suffice: scikit-learn's trees take no others."""
    dtype = np.int32 if max(x.nnz, *x.shape) < 2**31 else np.int64
    indices, offsets = (part.astype(dtype, copy=False) for part in (x.indices, x.indptr))
    return sp.csr_array((x.data, indices, offsets), shape=x.shape)


def _blank_rows(view: Any, columns: list[Column] | None) -> np.ndarray:
    """Return which rows have a gap in each of a table's several columns."""
    used = [column for column in columns or [] if column.featurizer]
    if len(used) < 2 or not all(column.gaps for column in used):
        return np.zeros(np.shape(view)[0], bool)
    if isinstance(view, Row):
        return np.array([all(is_gap(view[column.name]) for column in used)])
    return view[[column.name for column in used]].isna().all(axis=1).to_numpy()


def _blocks(view: Any, name: str, columns: list[Column] | None) -> tuple[Matrix, Matrix]:
    """Return a view's numbers, and the indicators of its categories."""
    if columns is not None:
        return featurize(view, columns)
    x = as_matrix(view, name)
    return x, sp.csr_array((x.shape[0], 0), dtype=np.float32)
