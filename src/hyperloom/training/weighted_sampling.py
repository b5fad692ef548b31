"""Draw entries from the rows of a sparse matrix, with chances in proportion to their values."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp


class WeightedSampler:
    """A draw takes one binary search, however long its row is."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self.matrix = matrix
        self._totals = np.concatenate([[0], np.cumsum(matrix.data, dtype=float)])

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return one column for each of `rows`, none of which may be empty."""
        return self.matrix.indices[self._entries(rows, rng.random(len(rows)))]

    def sample_rows(self, rows: np.ndarray, most: int, offsets: np.ndarray) -> sp.csr_array:
        """Return `rows` with up to `most` entries each, which are right on average.

        A longer row is read at evenly spaced points, from its offset between 0 and 1. Unlike
        independent draws, those never miss a heavy entry, such as a node's share of its own value.
        """
        first, stop = self.matrix.indptr[rows], self.matrix.indptr[rows + 1]
        most = min(most, int((stop - first).max(initial=1)))
        counts = np.minimum(stop - first, most)
        starts = np.concatenate([[0], np.cumsum(counts)])
        entries = np.arange(starts[-1]) + np.repeat(first - starts[:-1], counts)
        values = self.matrix.data[entries].astype(np.float32)

        long = np.flatnonzero(stop - first > most)
        slots = starts[long, None] + np.arange(most)
        points = (np.arange(most) + offsets[long, None]) / most
        entries[slots] = self._entries(rows[long, None], points)
        values[slots] = (self._totals[stop[long]] - self._totals[first[long]])[:, None] / most
        shape = (len(rows), self.matrix.shape[1])
        return sp.csr_array((values, self.matrix.indices[entries], starts), shape)

    def _entries(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the entries that lie at these `points`, from 0 to 1, of their rows' totals."""
        first, stop = self.matrix.indptr[rows], self.matrix.indptr[rows + 1]
        low, high = self._totals[first], self._totals[stop]
        entries = np.searchsorted(self._totals, low + (high - low) * points, side="right") - 1
        # Rounding could carry a draw into the next row.
        return entries.clip(first, stop - 1)


@dataclass
class SampledMatrix:
    """One random sample of a matrix. A row comes out the same whichever others are asked for."""

    sampler: WeightedSampler
    most: int
    stride: float
    phase: float

    def __getitem__(self, rows: np.ndarray) -> sp.csr_array:
        return self.sampler.sample_rows(rows, self.most, (rows * self.stride + self.phase) % 1)
