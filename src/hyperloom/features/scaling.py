"""Bring a matrix of numbers to a scale on which distances and weight decay make sense."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, dense, reciprocal, rescaled, unit_rows

_COUNT_COLUMNS = 32
_COUNT_DENSITY = 0.25
_LOUD = 10
"""A count column whose values are this many times the usual column's is turned down."""
_OUTLIER = 8
"""Standardised values stop at this many standard deviations."""


def holds_counts(x: Matrix) -> bool:
    """Whether `x` is wide and mostly zero, like word counts or flags."""
    if x.shape[1] < _COUNT_COLUMNS:
        return False
    filled = sum(np.count_nonzero(b != 0) for b in disk.blocks(x.data if sp.issparse(x) else x))
    return bool(filled <= _COUNT_DENSITY * x.shape[0] * x.shape[1])


def to_sparse(x: Matrix) -> sp.csr_array:
    """Return `x` as CSR, several times faster than SciPy's own conversion."""
    if sp.issparse(x):
        return x
    if disk.on_disk(x):
        return sp.vstack([_to_sparse(block) for block in disk.blocks(x)], format="csr")
    return _to_sparse(x)


def _to_sparse(x: np.ndarray) -> sp.csr_array:
    places = np.flatnonzero(x != 0)
    offsets = np.searchsorted(places, np.arange(x.shape[0] + 1) * x.shape[1])
    columns = places - np.repeat(np.arange(x.shape[0]) * x.shape[1], np.diff(offsets))
    return sp.csr_array((x.ravel()[places], columns, offsets), shape=x.shape)


class Scaler(NamedTuple):
    """``(x - shift) * factor``. Counts stay sparse, and their rows then get unit length."""

    shift: np.ndarray
    factor: np.ndarray
    counts: bool

    @classmethod
    def fit(cls, x: Matrix) -> "Scaler":
        if not holds_counts(x):
            return cls(*_standardization(dense(x)), counts=False)
        x = to_sparse(x)
        filled = np.bincount(x.indices, x.data != 0, x.shape[1])
        typical = np.bincount(x.indices, np.abs(x.data), x.shape[1]) / np.maximum(filled, 1)
        usual = np.median(typical[filled > 0]) if filled.any() else 1.0
        shift, factor = np.zeros(x.shape[1]), 1 / np.where(typical > _LOUD * usual, typical, usual)
        # A measurement among the counts, such as an age, would otherwise set every row's length.
        # A flag is none: standardising one that is nearly always set would magnify its few zeros.
        common = np.flatnonzero(filled > x.shape[0] / 2)
        values = x[:, common].toarray()
        measured = common[((values != 0) & (values != values.max(axis=0))).any(axis=0)]
        shift[measured], factor[measured] = _standardization(x[:, measured].toarray())
        return cls(shift, factor, counts=True)

    def __call__(self, x: Matrix) -> Matrix:
        """Return the scaled copy of `x`, in float32."""
        if not self.counts:
            x, out = dense(x), np.empty(x.shape, dtype=np.float32)
            for block, scaled in zip(disk.blocks(x), disk.blocks(out), strict=True):
                # In float64, since dates and coordinates differ only in their last digits.
                scaled[:] = ((block - self.shift) * self.factor).clip(-_OUTLIER, _OUTLIER)
            return out
        x = to_sparse(x)
        if self.shift.any():
            x = x - sp.csr_array(np.ones((x.shape[0], 1))) @ sp.csr_array(self.shift[None])
        return unit_rows(rescaled(x, columns=self.factor))


def _standardization(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean, and one over its standard deviation (0 for a constant)."""
    mean: Any = sum(block.sum(axis=0, dtype=np.float64) for block in disk.blocks(x)) / len(x)
    squares, varies = np.zeros(x.shape[1]), np.zeros(x.shape[1], dtype=bool)
    for block in disk.blocks(x):
        squares += np.square(block - mean).sum(axis=0)
        varies |= (block != x[0]).any(axis=0)
    return mean, reciprocal(np.sqrt(squares / len(x)) * varies)
