"""Cut each column into at most 255 bins, so that trees can be grown from histograms."""

from typing import NamedTuple

import numpy as np

from hyperloom.jit import compiled

MOST_BINS = 255
_SAMPLE_ROWS = 8_192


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
    own, counts, n_unusual = np.empty(256, np.float32), np.empty(256, np.int64), 0
    for column in range(n_columns):
        n_bins = _choose_edges(sample[column], most_bins[column], own)
        found, values, step = bins[column], columns[column], 1
        found[:], counts[:] = 0, 0
        while 2 * step < n_bins:
            step *= 2
        # A binary search of all rows in step, so that no branch depends on a value.
        while step:
            for row in range(n_rows):
                found[row] += step * (values[row] > own[np.uint8(found[row] + step - 1)])
            step //= 2
        for row in range(n_rows):
            counts[found[row]] += 1
        for place in range(n_bins):
            edges[first_slots[column] + place] = own[place]
            if counts[place] > counts[usual_bins[column]]:
                usual_bins[column] = place
        first_slots[column + 1] = first_slots[column] + n_bins
        n_unusual += n_rows - counts[usual_bins[column]]
    return bins, first_slots, edges[: first_slots[-1]], usual_bins, n_unusual


@compiled()
def _choose_edges(ascending: np.ndarray, most_bins: int, edges: np.ndarray) -> int:
    """Fill `edges`, up to infinity, and return the number of bins."""
    n_rows, n_values, n_edges, last = len(ascending), 1, 0, 0
    for row in range(1, n_rows):
        n_values += ascending[row] > ascending[row - 1]
    edges[:] = np.inf
    for row in range(1, n_rows):
        below, above, quantile = ascending[row - 1], ascending[row], row * most_bins // n_rows
        if above > below and (n_values <= most_bins or quantile > last):
            edges[n_edges] = below + (above - below) / 2
            # Between two adjacent floats, the middle may round up.
            edges[n_edges] = edges[n_edges] if edges[n_edges] < above else below
            n_edges, last = n_edges + 1, quantile
    return n_edges + 1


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
