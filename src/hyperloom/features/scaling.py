"""Bring a matrix of numbers to a scale on which distances and weight decay make sense."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, dense, entry_rows, rescaled, unit_rows
from hyperloom.features.statistics import HUGE, robust_moments, typical_magnitudes

_SPARSE_COLUMNS = 32
_SPARSE_DENSITY = 0.25
_AMOUNT_SHARE = 0.15
"""Where more of the cells than this look like amounts, the matrix holds no counts."""
_LOUD = 10
"""A count column whose values are this many times the usual column's is turned down."""
_LIMIT = 8
"""Scaled values beyond this are cut off or compressed."""
_DIGITS = 5
"""Of a scaled value, this many digits survive float32."""


def mostly_zero(x: Matrix) -> bool:
    """Whether `x` is wide and mostly zero, like word counts, flags or spending by product."""
    if x.shape[1] < _SPARSE_COLUMNS:
        return False
    filled = sum(np.count_nonzero(b != 0) for b in disk.blocks(x.data if sp.issparse(x) else x))
    return bool(filled <= _SPARSE_DENSITY * x.shape[0] * x.shape[1])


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
    """``(x - shift) * factor``, and then rows of length 1 for counts, or a limit for the rest."""

    shift: np.ndarray
    factor: np.ndarray
    counts: bool
    """Word counts, flags or TF-IDF: they stay sparse, and only a row's proportions matter."""
    amounts: bool = False
    """Other sparse numbers: they stay sparse too, and a row keeps its size."""
    compressed: np.ndarray | bool = False
    """The columns whose values beyond the limit keep their order. The others' are cut off."""
    sums: bool = False
    """Whether rows of counts get absolute values that sum to 1, in place of the length 1."""

    @classmethod
    def of_sums(cls, width: int) -> "Scaler":
        """Return the scaler that only divides each row by its sum."""
        return cls(np.zeros(width), np.ones(width), counts=True, sums=True)

    @classmethod
    def fit(cls, x: Matrix) -> "Scaler":
        """Fit a dense matrix, or a CSR one that is `mostly_zero`."""
        if not sp.issparse(x):
            mean, deviation, has_outliers = robust_moments(x)
            return cls(mean, _inverse(deviation), counts=False, compressed=has_outliers)
        size, counts = typical_magnitudes(x), _holds_counts(x)
        usual = np.median(size[size > 0]) if size.any() else 1.0
        size = np.where(size > (_LOUD * usual if counts else 0), size, usual)
        # A measurement among the counts, such as an age, would otherwise set every row's length.
        # A flag is none: standardising one that is nearly always set would magnify its few zeros.
        common = np.flatnonzero(np.bincount(x.indices, x.data != 0, x.shape[1]) > x.shape[0] / 2)
        values = x[:, common].toarray()
        measured = common[((values != 0) & (values != values.max(axis=0))).any(axis=0)]
        shift = np.zeros(x.shape[1])
        shift[measured], size[measured], _ = robust_moments(x[:, measured].toarray())
        return cls(shift, _inverse(size), counts, amounts=not counts, compressed=not counts)

    @np.errstate(over="ignore")
    def __call__(self, x: Matrix) -> Matrix:
        """Return the scaled copy of `x`, in float32."""
        if not (self.counts or self.amounts):
            x, out = dense(x), np.empty(x.shape, dtype=np.float32)
            for block, scaled in zip(disk.blocks(x), disk.blocks(out), strict=True):
                # In float64, since dates and coordinates differ only in their last digits.
                scaled[:] = self._limited((block - self.shift) * self.factor)
            return out
        x = to_sparse(x)
        if self.shift.any():
            x = x - sp.csr_array(np.ones((x.shape[0], 1))) @ sp.csr_array(self.shift[None])
        x = rescaled(x, columns=self.factor)
        x.data = x.data.clip(-HUGE, HUGE) if self.counts else self._limited(x.data)
        if self.sums:
            return rescaled(x, rows=_inverse(abs(x).sum(axis=1))).astype(np.float32)
        return unit_rows(x) if self.counts else x.astype(np.float32)

    def undo(self, column: int, scaled: float) -> float | None:
        """Return the number that became `scaled`, or None if that cannot be told."""
        factor = self.factor[column]
        if self.counts or not factor or abs(scaled) > _LIMIT - 10**-_DIGITS:
            return None
        decimals = _DIGITS - 1 + int(np.ceil(np.log10(factor)))
        return round(float(scaled / factor + self.shift[column]), decimals)

    def _limited(self, scaled: np.ndarray) -> np.ndarray:
        limited = scaled.clip(-_LIMIT, _LIMIT)
        if np.any(self.compressed):
            beyond = np.nonzero((limited != scaled) & self.compressed)
            # Two logarithms take even 1e300 to under 14.
            excess = np.log1p(np.log(np.abs(scaled[beyond]).clip(max=HUGE) / _LIMIT))
            limited[beyond] += np.copysign(excess, scaled[beyond])
        return limited


def _holds_counts(x: sp.csr_array) -> bool:
    """Whether a sparse matrix is like word counts, flags or TF-IDF, and not like amounts.

    Nearly every text has some word just once, which is the smallest value in that word's column.
    A big spender has no such cell. Columns of one value, as flags are, tell nothing either way.
    """
    if (x.data == x.data[:1]).all():
        return True
    filled = x.data != 0
    rows, columns, values = entry_rows(x)[filled], x.indices[filled], np.abs(x.data[filled])
    smallest = np.full(x.shape[1], np.inf, values.dtype)
    np.minimum.at(smallest, columns, values)
    once = values == smallest[columns]
    varied = (np.bincount(columns, ~once) > 0)[columns]
    amounts = varied & (np.bincount(rows, once & varied) == 0)[rows]
    return amounts.sum() <= _AMOUNT_SHARE * len(values) or _is_normalized(rows, values)


def _is_normalized(rows: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values are fractions, and nearly all rows have about one sum or one length."""
    if np.median(values) > 1:
        return False
    values = values.astype(np.float64).clip(max=HUGE)
    for lengths in (np.bincount(rows, values), np.sqrt(np.bincount(rows, values**2))):
        short, long = np.quantile(lengths[lengths > 0], [0.02, 0.98]) if lengths.any() else (0, 1)
        if long <= 2 * short:
            return True
    return False


def _inverse(sizes: np.ndarray) -> np.ndarray:
    """Return ``1 / sizes``, with 0 for a constant column."""
    return np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > np.finfo(float).tiny)
