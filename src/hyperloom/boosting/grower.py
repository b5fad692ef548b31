"""Gradient boosting from histograms, as in LightGBM (Ke et al., 2017), in one compiled call.

Each tree learns from a sample that favours rows with large gradients (Ibragimov and Gusev, 2019).
A row's gradient and curvature are rounded, and packed into the two halves of one 64-bit integer.
One addition then puts both in a histogram, and the difference of two histograms is exact.
"""

from typing import NamedTuple

import numpy as np

from hyperloom.boosting.binning import Binned
from hyperloom.jit import compiled

_PENALTY, _FEWEST_ROWS, _MOST_DEPTH = 1.0, 5, 8
"""The L2 penalty on a leaf's value, and the fewest rows that it may hold."""
_PACKED_TOTAL = 2.0**30


class Growth(NamedTuple):
    """How the trees are grown."""

    binary: bool
    """Whether the loss is the logistic one, or else the squared error."""
    rounds: int
    patience: int
    """How many rounds may pass without a lower loss on the held-out rows."""
    rate: float
    leaves: int
    column_share: float
    """The share of the columns that each split weighs."""
    sample_size: float
    """About how many rows each tree learns from."""


class Grown(NamedTuple):
    """A row for each tree. Its step j splits the leaf ``parents[j]``, and makes the leaf j + 1."""

    parents: np.ndarray
    """-1 after the last step."""
    columns: np.ndarray
    last_bins: np.ndarray
    """The rows in later bins move to the new leaf."""
    values: np.ndarray


def boost(
    data: Binned,
    y: np.ndarray,
    weights: np.ndarray,
    held: np.ndarray,
    start: float,
    growth: Growth,
    seed: tuple[int, ...],
) -> Grown:
    """Return the trees up to the best loss on the rows `held`, which they do not learn from."""
    parents, columns, last_bins = np.full((3, growth.rounds, growth.leaves - 1), -1)
    grown = Grown(parents, columns, last_bins, np.zeros((growth.rounds, growth.leaves)))
    # Every sample is a window on this one draw.
    draws = np.random.default_rng(seed).random(2 * max(len(y), len(data.bins)) + 1_000, np.float32)
    learning, watching = (np.float32(weights * part) for part in (~held, held))
    rows = np.flatnonzero(held)
    count = _boost(data, np.float32(y), learning, rows, watching, start, growth, draws, grown)
    return Grown(*(part[:count] for part in grown))


@compiled(fastmath=True)
def _boost(
    data: Binned,
    y: np.ndarray,
    weights: np.ndarray,
    held: np.ndarray,
    held_weights: np.ndarray,
    start: float,
    growth: Growth,
    draws: np.ndarray,
    grown: Grown,
) -> int:
    n_rows, best_loss, best_count, tolerance = len(y), 1e300, 0, 0.0
    # For the logistic loss these are the odds, which spares an exponential for each row.
    scores = np.full(n_rows, np.exp(start) if growth.binary else start)
    slopes, leaf_of = np.empty((3, n_rows), np.float32), np.empty(n_rows, np.uint8)
    rows, packed = np.empty((2, n_rows + 1), np.uint32), np.empty(n_rows, np.int64)
    histograms = np.empty((growth.leaves, len(data.edges)), np.int64)
    for tree in range(growth.rounds):
        window = draws[tree * 7_919 % (len(draws) // 2) :]
        _slopes(scores, y, weights, growth.binary, slopes)
        count, units = _sample(slopes, growth.sample_size, window, rows[0], packed)
        _grow(data, rows, count, packed, units, growth, window, histograms, grown, tree)

        leaf_of[:] = 0
        for step in range(growth.leaves - 1):
            if grown.parents[tree, step] >= 0:
                bins, new = data.bins[grown.columns[tree, step]], np.uint8(step + 1)
                old, last = (
                    np.uint8(grown.parents[tree, step]),
                    np.uint8(grown.last_bins[tree, step]),
                )
                for row in range(n_rows):
                    at = leaf_of[row]
                    leaf_of[row] = new if (at == old) & (bins[row] > last) else at
        loss = _advance(scores, leaf_of, grown.values[tree], y, held, held_weights, growth.binary)
        tolerance = tolerance if tree else loss * (1e-5 if growth.binary else 1e-7)
        if loss < best_loss - tolerance or not len(held):
            best_loss, best_count = loss, tree + 1
        if tree + 1 - best_count >= growth.patience:
            break
    return best_count


@compiled(fastmath=True)
def _slopes(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, binary: bool, slopes: np.ndarray
) -> None:
    """Fill in each row's gradient and curvature."""
    gradients, curvatures = slopes[0], slopes[1]
    for row in range(len(y)):
        other = 1 / (1 + scores[row]) if binary else 1.0
        found = scores[row] * other
        gradients[row] = weights[row] * (found - y[row])
        curvatures[row] = weights[row] * (found * other if binary else 1.0)


@compiled(fastmath=True)
def _advance(
    scores: np.ndarray,
    leaf_of: np.ndarray,
    values: np.ndarray,
    y: np.ndarray,
    held: np.ndarray,
    weights: np.ndarray,
    binary: bool,
) -> float:
    """Add a tree to the scores, and return the loss of the held-out rows."""
    loss = 0.0
    if binary:
        factors = np.exp(values)
        for row in range(len(y)):
            scores[row] = min(max(scores[row] * factors[leaf_of[row]], 1e-12), 1e12)
        for row in held:
            loss += weights[row] * np.log((1 + scores[row]) / (y[row] * scores[row] + 1 - y[row]))
    else:
        for row in range(len(y)):
            scores[row] += values[leaf_of[row]]
        for row in held:
            loss += weights[row] * (scores[row] - y[row]) ** 2
    return loss


@compiled(fastmath=True)
def _sample(
    slopes: np.ndarray, size: float, draws: np.ndarray, rows: np.ndarray, packed: np.ndarray
) -> tuple[int, tuple[float, float]]:
    """Draw `rows`, and pack their slopes over their chances. Return how many, and the units."""
    gradients, curvatures, chances = slopes[0], slopes[1], slopes[2]
    all_gradients = all_curvatures = np.float32(1e-20)
    for row in range(len(chances)):
        all_gradients += abs(gradients[row])
        all_curvatures += curvatures[row]
    # Rows that are fitted well keep a chance, by their curvature.
    floor = np.float32(0.5) * all_gradients / all_curvatures
    factor, count = np.float32(size / 1.5) / all_gradients, 0
    for row in range(len(chances)):
        chances[row] = min(factor * (abs(gradients[row]) + floor * curvatures[row]), np.float32(1))
    for row in range(len(chances)):
        rows[count] = row
        count += draws[row] < chances[row]
    gradient_unit = curvature_unit = 1e-20
    for row in rows[:count]:
        gradient_unit += abs(gradients[row]) / chances[row] / _PACKED_TOTAL
        curvature_unit += curvatures[row] / chances[row] / _PACKED_TOTAL
    for row in rows[:count]:
        gradient = np.int64(gradients[row] / (chances[row] * gradient_unit))
        packed[row] = (gradient << 32) + np.int64(curvatures[row] / (chances[row] * curvature_unit))
    return count, (gradient_unit, curvature_unit)


@compiled()
def _grow(
    data: Binned,
    rows: np.ndarray,
    count: int,
    packed: np.ndarray,
    units: tuple[float, float],
    growth: Growth,
    draws: np.ndarray,
    histograms: np.ndarray,
    grown: Grown,
    tree: int,
) -> None:
    """Grow one tree on ``rows[0, :count]``, always splitting the leaf that gains most."""
    starts, stops, depths, places, totals, columns, last_bins = np.zeros(
        (7, growth.leaves), np.int64
    )
    gains, stops[0], parent = np.zeros(growth.leaves, np.float32), count, 0
    totals[0] = _histogram(data, rows[0, :count], packed, histograms[0])
    for new in range(growth.leaves):
        if new:
            start, stop = starts[parent], stops[parent]
            bins, last = data.bins[columns[parent]], last_bins[parent]
            middle = start + _partition(rows[0, start:stop], bins, last, rows[1])
            grown.parents[tree, new - 1], grown.last_bins[tree, new - 1] = parent, last
            grown.columns[tree, new - 1] = columns[parent]
            stops[parent], starts[new], stops[new] = middle, middle, stop
            depths[new] = depths[parent] = depths[parent] + 1
            # Only the smaller child is counted. The larger one is what that leaves of the parent.
            small, large = (parent, new) if middle - start < stop - middle else (new, parent)
            places[large], places[small], total = places[parent], new, totals[parent]
            part, whole = histograms[new], histograms[places[large]]
            totals[small] = _histogram(data, rows[0, starts[small] : stops[small]], packed, part)
            totals[large] = total - totals[small]
            for slot in range(len(whole)):
                whole[slot] -= part[slot]
        for leaf in range(parent, new + 1, max(new - parent, 1)):
            size, gains[leaf] = stops[leaf] - starts[leaf], 0
            if size >= 2 * _FEWEST_ROWS and depths[leaf] < _MOST_DEPTH and new < growth.leaves - 1:
                window = draws[(new * 61 + leaf * 17) % 500 :]
                gains[leaf], columns[leaf], last_bins[leaf] = _best_split(
                    data, histograms[places[leaf]], totals[leaf], size, units, growth, window
                )
        for leaf in range(new + 1):
            parent = leaf if gains[leaf] > gains[parent] else parent
        if gains[parent] <= 0:
            break
    for leaf in range(growth.leaves):
        gradient, curvature = _unpacked(totals[leaf])
        grown.values[tree, leaf] = (
            -growth.rate * gradient * units[0] / (curvature * units[1] + _PENALTY)
        )


@compiled(inline="always")
def _unpacked(total: int) -> tuple[np.float32, np.float32]:
    return np.float32(np.int32(total >> 32)), np.float32(np.int32(total))


@compiled()
def _partition(rows: np.ndarray, bins: np.ndarray, last_bin: int, spare: np.ndarray) -> int:
    """Move the rows up to `last_bin` to the front, keeping the order, and return their number."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        rows[n_left] = spare[n_right] = row
        right = np.uint64(bins[row] > last_bin)
        n_left, n_right = n_left + np.uint64(1) - right, n_right + right
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]
    return int(n_left)


@compiled()
def _histogram(data: Binned, rows: np.ndarray, packed: np.ndarray, histogram: np.ndarray) -> int:
    """Fill in the sum over each bin and the earlier ones of its column, and return the total."""
    slots, row_starts, total = data.slots, data.row_starts, 0
    histogram[:] = 0
    for row in rows:
        value = packed[row]
        total += value
        for entry in range(row_starts[row], row_starts[row + np.uint32(1)]):
            histogram[slots[entry]] += value
    # The usual bins were skipped, so the sums from there on are counted from the other end.
    for column in range(len(data.usual_bins)):
        first, stop = data.first_slots[column], data.first_slots[column + 1]
        usual, below, above = first + data.usual_bins[column], 0, total
        for slot in range(first, usual):
            below += histogram[np.uint64(slot)]
            histogram[np.uint64(slot)] = below
        for slot in range(stop - 1, usual - 1, -1):
            histogram[np.uint64(slot)], above = above, above - histogram[np.uint64(slot)]
    return total


@compiled(fastmath=True)
def _best_split(
    data: Binned,
    histogram: np.ndarray,
    total: int,
    size: int,
    units: tuple[float, float],
    growth: Growth,
    draws: np.ndarray,
) -> tuple[np.float32, int, int]:
    """Return the gain, the column and the last bin on the left of a leaf's best split."""
    gradient, curvature = _unpacked(total)
    penalty = np.float32(_PENALTY / units[1])
    # Rows are not counted, so their curvature stands in for their number.
    least = np.float32(curvature * (_FEWEST_ROWS - 0.5) / size + 1)
    unsplit, best, best_column = gradient * gradient / (curvature + penalty), np.int32(0), 0
    n_columns = len(data.usual_bins)
    wanted = int(np.ceil(growth.column_share * n_columns))
    for column in range(n_columns):
        if draws[column] * (n_columns - column) >= wanted:
            continue
        wanted, found, first = wanted - 1, np.int32(0), data.first_slots[column]
        for place in range(data.first_slots[column + 1] - first - 1):
            left, left_curvature = _unpacked(histogram[np.uint64(first + place)])
            right, right_curvature = gradient - left, curvature - left_curvature
            gain = left * left / (left_curvature + penalty) - unsplit
            gain += right * right / (right_curvature + penalty)
            # Positive floats order as their bits do. With the bin in the last eight of those, the
            # search is a plain maximum, which the compiler vectorises.
            key = np.int32(np.float32(gain).view(np.int32) & -256 | 255 - place)
            allowed = (left_curvature >= least) & (right_curvature >= least)
            found = max(found, key if allowed else np.int32(0))
        if found > best:
            best, best_column = found, column
    return np.int32(best & -256).view(np.float32), best_column, int(255 - (best & 255))
