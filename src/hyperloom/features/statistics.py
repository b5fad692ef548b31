"""The usual size of each column's values, which a few absurd cells must not decide."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom import disk

_SAMPLE_ROWS = 1024
_MOST_ROWS = 2.0**32
_OUTLIER_SPREADS = 30
"""A value this many spreads from its column's median is an outlier. See `_median_and_spread`."""
_OUTLIER_RATIO = 100
"""In a sparse column, so is a value of this many times the geometric mean."""
HUGE = 1e100
"""Sums of squares of numbers up to this do not overflow."""


class Moments(NamedTuple):
    """Each column's mean and standard deviation without its outliers, and whether it has any."""

    mean: np.ndarray
    deviation: np.ndarray
    has_outliers: np.ndarray


def robust_moments(x: np.ndarray) -> Moments:
    """Return the moments of a dense matrix, in one pass over it."""
    median, spread = _median_and_spread(x)
    unit, fence = np.where(spread > 0, spread, 1), np.where(spread > 0, _OUTLIER_SPREADS, HUGE)
    count, sums, squares = np.zeros((3, x.shape[1]))
    for block in disk.blocks(x):
        with np.errstate(over="ignore"):
            offsets = (block - median) / unit
        outliers = np.abs(offsets) > fence
        offsets[outliers] = 0
        count += len(block) - outliers.sum(axis=0)
        sums += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    mean = sums / count
    variance = np.maximum(squares / count - mean**2, 0)
    return Moments(median + unit * mean, unit * np.sqrt(variance), count < len(x))


def typical_magnitudes(x: sp.csr_array) -> np.ndarray:
    """Return each column's mean absolute value, without zeros and outliers."""
    columns, sizes = x.indices.astype(np.intp), np.abs(x.data, dtype=np.float64)

    def column_means(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
        counts = np.bincount(columns, kept, x.shape[1])
        return np.bincount(columns, values * kept, x.shape[1]) / np.maximum(counts, 1)

    kept = sizes > 0
    if sizes.max(initial=0) / _OUTLIER_RATIO > sizes.min(initial=np.inf):
        logs = np.log(np.where(kept, sizes, 1))
        kept &= logs <= (column_means(logs, kept) + np.log(_OUTLIER_RATIO))[columns]
    # Dividing first keeps the sums from overflowing.
    return column_means(sizes / _MOST_ROWS, kept) * _MOST_ROWS


def _median_and_spread(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median, and the upper quartile of the distinct distances from it.

    Counting each distance once gives a column of mostly zeros a spread, and keeps a code such as
    99999 from setting it, however many rows have that code.
    """
    if len(x) > _SAMPLE_ROWS:
        x = disk.take(x, np.sort(np.random.default_rng(0).choice(len(x), _SAMPLE_ROWS, False)))
    middle = (len(x) - 1) // 2
    median, spread = np.empty((2, x.shape[1]))
    for columns in disk.blocks(np.arange(x.shape[1]), len(x)):
        values = np.sort(x[:, columns].T.astype(np.float64, order="C"))
        median[columns] = values[:, middle]
        with np.errstate(over="ignore"):
            distances = np.sort(np.nan_to_num(np.abs(values - values[:, [middle]])))
        # The smallest distance is the median's own, 0, and has the rank 0.
        ranks = (np.diff(distances, prepend=0) > 0).cumsum(axis=1)
        wanted = np.minimum(1 + (ranks[:, -1:] - 1) * 3 // 4, ranks[:, -1:])
        spread[columns] = distances[np.arange(len(columns)), (ranks < wanted).sum(axis=1)]
    return median, spread
