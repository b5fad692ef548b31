"""Cut each column into at most 255 bins, so that trees can be grown from histograms."""

from typing import NamedTuple

import numpy as np

from hyperloom.jit import compiled

MOST_BINS = 255
_SAMPLE_ROWS, _ROWS_AT_ONCE = 8_192, 1_024


class Binned(NamedTuple):
    """A matrix as bins. A histogram has one slot for each bin of each column, end to end."""

    bins: np.ndarray
    """Columns by rows."""
    first_slots: np.ndarray
    """Where each column's slots start, and where the last one's end."""
    edges: np.ndarray
    """The largest value that falls in each slot."""
    usual_bins: np.ndarray
    """Each column's fullest bin."""
    row_starts: np.ndarray
    slots: np.ndarray
    """Row by row, the slots of the cells outside their column's usual bin, as in a CSR matrix."""

    @classmethod
    def of(cls, columns: np.ndarray, most_bins: np.ndarray) -> "Binned":
        """Bin a float32 matrix of columns by rows. Bins hold about equally many rows."""
        sample = np.sort(columns[:, :: -(-columns.shape[1] // _SAMPLE_ROWS)], axis=1)
        bins, first_slots, edges, usual_bins, n_unusual = _bin(columns, sample, most_bins)
        # One spare entry lets the loop that fills them do without a branch.
        slots = np.empty(n_unusual + 1, np.uint16 if len(edges) <= 2**16 else np.uint32)
        row_starts = _list_slots(bins, first_slots, usual_bins, slots)
        return cls(bins, first_slots, edges, usual_bins, row_starts, slots)


@compiled()
def _bin(
    columns: np.ndarray, sample: np.ndarray, most_bins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    n_columns, n_rows = columns.shape
    bins, usual_bins = np.empty(columns.shape, np.uint8), np.zeros(n_columns, np.int64)
    first_slots = np.zeros(n_columns + 1, np.int64)
    edges = np.empty(n_columns * MOST_BINS, np.float32)
    found, n_unusual = np.empty(_ROWS_AT_ONCE, np.int32), 0
    for column in range(n_columns):
        own = edges[first_slots[column] :]
        n_bins, usual = _choose_edges(sample[column], most_bins[column], own)
        first_slots[column + 1], usual_bins[column] = first_slots[column] + n_bins, usual
        for first in range(0, n_rows, _ROWS_AT_ONCE):
            values, out = columns[column, first : first + _ROWS_AT_ONCE], bins[column, first:]
            found[:] = 0
            # Every edge is put to every row. Unlike a binary search, that is vectorised.
            for edge in own[: n_bins - 1]:
                for row in range(len(values)):
                    found[row] += values[row] > edge
            for row in range(len(values)):
                out[row] = found[row]
                n_unusual += found[row] != usual
    return bins, first_slots, edges[: first_slots[-1]], usual_bins, n_unusual


@compiled()
def _choose_edges(ascending: np.ndarray, most_bins: int, edges: np.ndarray) -> tuple[int, int]:
    """Fill `edges`, up to infinity, and return the number of bins and the fullest one."""
    n_rows, n_values, n_edges, start, due, usual, most = len(ascending), 1, 0, 0, 1, 0, 0
    for row in range(1, n_rows):
        n_values += ascending[row] > ascending[row - 1]
    for row in range(1, n_rows):
        below, above = ascending[row - 1], ascending[row]
        if (n_values <= most_bins or row * most_bins >= due * n_rows) and above > below:
            middle = np.float32(below + (above - below) / 2)
            # Between two adjacent floats, the middle may round up.
            edges[n_edges] = middle if middle < above else below
            usual, most = (n_edges, row - start) if row - start > most else (usual, most)
            n_edges, start, due = n_edges + 1, row, row * most_bins // n_rows + 1
    edges[n_edges] = np.inf
    return n_edges + 1, n_edges if n_rows - start > most else usual


@compiled()
def _list_slots(
    bins: np.ndarray, first_slots: np.ndarray, usual_bins: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    row_starts, count = np.zeros(bins.shape[1] + 1, np.uint64), np.uint64(0)
    for row in range(bins.shape[1]):
        for column in range(len(bins)):
            slots[count] = first_slots[column] + bins[column, row]
            count += np.uint64(bins[column, row] != usual_bins[column])
        row_starts[row + 1] = count
    return row_starts
