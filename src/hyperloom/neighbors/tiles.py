"""The screen for large dense searches: 16-bit products, a cache-sized tile at a time.

Each row is rounded to integers times a step of its own. Rounding moves it by a known length, so by
the triangle inequality the rounded rows' distance, less both lengths, is a lower bound.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numba.cpython.unsafe.numbers import trailing_zeros

from hyperloom.jit import compiled
from hyperloom.neighbors.metrics import CACHE_ENTRIES, Rows
from hyperloom.neighbors.screens import Shortlist
from hyperloom.neighbors.simd import LANES, STRIP, add_products
from hyperloom.parallel import in_parallel, spans, thread_count

TILE = 256
"""The points that a panel of queries meets at a time."""

DEPTH = 256
"""The columns that are summed as integers before the sum moves to a float."""

LONGEST = 46_300
"""The most length over `DEPTH` columns. After rounding, its square still fits in 31 bits."""

Band: TypeAlias = tuple[int, int]
"""A run of rows that starts and stops with a panel."""


class Panels(NamedTuple):
    """Rounded rows, padded to whole panels."""

    words: np.ndarray
    """Pairs of int16, of shape ``(n_panels, n_features / 2, LANES)``."""
    steps: np.ndarray
    squares: np.ndarray
    errors: np.ndarray


class TileScreen:
    """Bounds from rounded rows, of which each query keeps the least in a heap.

    `order` lists the points as they are to be stored, with -1 for padding.
    """

    def __init__(self, points: Rows, order: np.ndarray | None = None) -> None:
        self._origin = points.origin
        # In sorted data every point would beat the one before, and enter the heap.
        self._order = np.random.default_rng(0).permutation(points.count) if order is None else order
        rounded = self._round(points, self._order)
        rounded.squares[np.flatnonzero(self._order < 0)] = np.inf
        self._unit = float(np.sqrt(rounded.squares[np.isfinite(rounded.squares)].max())) or 1.0
        self._panels = self._in_float32(rounded)

    def shortlist(self, queries: Rows, rows: np.ndarray, width: int) -> Shortlist:
        panels = self._in_float32(self._round(queries, rows))
        heaps, limits = _empty_heaps(len(panels.steps), width)
        everything = (0, len(panels.steps)), (0, len(self._panels.steps))
        _scan(panels, self._panels, *everything, heaps, limits, False)
        return self._decode(heaps[: len(rows)])

    def shortlist_bands(
        self, queries: Rows, rows: np.ndarray, width: int, starts: np.ndarray, visits: sp.csc_array
    ) -> Shortlist:
        """Screen only the bands between `starts` that `visits`, of rows by bands, marks."""
        panels = self._in_float32(self._round(queries, rows))
        heaps, limits = _empty_heaps(len(rows), width)
        _scan_bands(panels, self._panels, starts, visits.indptr, visits.indices, heaps, limits)
        return self._decode(heaps)

    def shortlist_own(self, width: int) -> Callable[[np.ndarray], Shortlist]:
        """Screen the points against themselves, each pair once, and return a look-up by rows."""
        panels = self._panels
        heaps, limits = _empty_heaps(len(panels.steps), width)
        for pairs in _rounds(len(panels.words), 8 * thread_count()):
            in_parallel(lambda pair: _scan(panels, panels, *pair, heaps, limits, True), pairs)
        places = np.argsort(self._order)
        return lambda rows: self._decode(heaps[places[rows]])

    def _round(self, source: Rows, rows: np.ndarray) -> Panels:
        n_panels, n_words = -(-len(rows) // LANES), -(-source.n_features // 2)
        codes = np.zeros((n_panels, n_words, LANES, 2), dtype=np.int16)
        steps, squares, errors = np.zeros((3, n_panels * LANES))
        # Padding is infinitely far from everything.
        squares[len(rows) :] = np.inf

        def fill(span: slice) -> None:
            vectors, squares[span] = source.coordinates(rows[span], self._origin)
            _round_rows(vectors, span.start, codes, steps, squares, errors)

        in_parallel(fill, spans(len(rows), CACHE_ENTRIES // source.n_features))
        return Panels(codes.view(np.int32).reshape(codes.shape[:3]), steps, squares, errors)

    def _in_float32(self, panels: Panels) -> Panels:
        """Rescale to float32's range, with room for its rounding and its underflow."""
        words, steps, squares, errors = panels
        room = (2 * words.shape[1] / DEPTH + 8) * 2.0**-22
        with np.errstate(over="ignore"):
            steps, errors = steps / self._unit, errors / self._unit * (1 + room) + 1e-15
            squares = squares / self._unit / self._unit * (1 - room)
            return Panels(words, *(part.astype(np.float32) for part in (steps, squares, errors)))

    def _decode(self, heaps: np.ndarray) -> Shortlist:
        bounds = (heaps >> 32).astype(np.int32).view(np.float32).astype(np.float64)
        # A query too remote for float32 fills no heap, and learns nothing here.
        bounds[np.isinf(bounds).any(axis=1)] = 0
        return Shortlist(self._order[heaps & 0xFFFFFFFF], np.square(bounds * self._unit))


def _empty_heaps(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return heaps whose entries hold a bound's bits above a point's place, and their tops."""
    limits = np.full(count, np.inf, dtype=np.float32)
    return np.full((count, width), int(limits.view(np.int32)[0]) << 32), limits


def _rounds(n_panels: int, n_bands: int) -> Iterator[list[tuple[Band, Band]]]:
    """Pair every two bands of rows once, as in a tournament, so that no threads share a heap."""
    bands = list(pairwise(n_panels * i // n_bands * LANES for i in range(n_bands + 1)))
    yield [(band, band) for band in bands]
    for _ in range(n_bands - 1):
        yield [
            (min(pair), max(pair)) for pair in zip(bands[::-1], bands[: n_bands // 2], strict=False)
        ]
        bands.insert(1, bands.pop())


@compiled(fastmath={"reassoc", "nsz"})
def _round_rows(
    vectors: np.ndarray,
    first: int,
    codes: np.ndarray,
    steps: np.ndarray,
    squares: np.ndarray,
    errors: np.ndarray,
) -> None:
    for row in range(first, first + len(vectors)):
        vector, step = vectors[row - first], 1e-150
        for start in range(0, len(vector), DEPTH):
            square = largest = 0.0
            for value in vector[start : start + DEPTH]:
                square += value * value
                largest = max(largest, abs(value))
            step = max(step, np.sqrt(square) / LONGEST, largest / 32_767)
        growth = error = 0.0
        for column, value in enumerate(vector):
            code = np.rint(value / step)
            codes[row // LANES, column // 2, row % LANES, column % 2] = code
            growth += (code * step) ** 2 - value**2
            error += (code * step - value) ** 2
        steps[row], errors[row] = step, np.sqrt(error)
        squares[row] += growth


@compiled(fastmath={"contract"})
def _scan(
    queries: Panels,
    points: Panels,
    query_band: Band,
    point_band: Band,
    heaps: np.ndarray,
    limits: np.ndarray,
    mirrored: bool,
) -> None:
    """Offer a band of points to the heaps of a band of queries, and the reverse if `mirrored`."""
    dots, gaps = np.empty((LANES, TILE), dtype=np.float32), np.empty(TILE, dtype=np.float32)
    passed, no_limits = np.zeros(TILE, dtype=np.uint8), np.zeros(TILE, dtype=np.float32)
    passed_by_eights, zero = passed.view(np.int64), np.float32(0)
    for start in range(point_band[0], point_band[1], TILE):
        stop = min(start + TILE, point_band[1])
        tile = slice(start, stop)
        steps, squares, errors = points.steps[tile], points.squares[tile], points.errors[tile]
        their_limits = limits[tile] if mirrored else no_limits
        for i in range(query_band[0], min(query_band[1], stop) if mirrored else query_band[1]):
            lane = i % LANES
            if lane == 0:
                _multiply(queries.words, i, points.words, start, stop, dots)
            step, square = np.float32(2) * queries.steps[i], queries.squares[i]
            error, limit = queries.errors[i], limits[i]
            # Without a branch this loop runs on vectors, and few pairs pass it.
            for j in range(stop - start):
                gaps[j] = gap = square + squares[j] - step * steps[j] * dots[lane, j]
                reach = max(limit, their_limits[j]) + error + errors[j]
                passed[j] = gap < reach * reach
            for eight in range((stop - start) // 8):
                flags = passed_by_eights[eight]
                while flags:
                    j = 8 * eight + trailing_zeros(flags) // 8
                    flags &= flags - 1
                    if mirrored and start + j < i:
                        continue
                    bound = max(np.sqrt(max(gaps[j], zero)) - error - errors[j], zero)
                    if bound < limits[i]:
                        limits[i] = _replace_top(heaps, i, bound, start + j)
                    if bound < their_limits[j] and start + j != i:
                        their_limits[j] = _replace_top(heaps, start + j, bound, i)


@compiled()
def _scan_bands(
    queries: Panels,
    points: Panels,
    starts: np.ndarray,
    offsets: np.ndarray,
    visitors: np.ndarray,
    heaps: np.ndarray,
    limits: np.ndarray,
) -> None:
    """Gather the queries that visit each band into panels, and offer the band to their heaps."""
    words = np.zeros_like(queries.words)
    for band in range(len(starts) - 1):
        rows = visitors[offsets[band] : offsets[band + 1]]
        for i, row in enumerate(rows):
            for word in range(words.shape[1]):
                words[i // LANES, word, i % LANES] = queries.words[row // LANES, word, row % LANES]
        gathered = Panels(words, queries.steps[rows], queries.squares[rows], queries.errors[rows])
        their_heaps, their_limits = heaps[rows], limits[rows]
        bands = (0, len(rows)), (starts[band], starts[band + 1])
        _scan(gathered, points, bands[0], bands[1], their_heaps, their_limits, False)
        for i, row in enumerate(rows):
            limits[row] = their_limits[i]
            for place in range(heaps.shape[1]):
                heaps[row, place] = their_heaps[i, place]


@compiled()
def _multiply(
    left: np.ndarray, first: int, right: np.ndarray, start: int, stop: int, dots: np.ndarray
) -> None:
    """Fill `dots` with the products of the panel at row `first` and the rows `start` to `stop`."""
    dots.fill(0)
    n_words = left.shape[1]
    for word in range(0, n_words, DEPTH // 2):
        depth = min(DEPTH // 2, n_words - word)
        rows = left.ctypes.data + 4 * (first * n_words + word * LANES)
        for column in range(start, stop, LANES):
            panel = right.ctypes.data + 4 * (column * n_words + word * LANES)
            for lane in range(0, LANES, STRIP):
                out = dots.ctypes.data + 4 * (lane * TILE + column - start)
                add_products(out, 4 * TILE, rows + 4 * lane, panel, depth)


@compiled()
def _replace_top(heaps: np.ndarray, row: int, bound: float, place: int) -> np.float32:
    """Put a point in place of the farthest in a heap, and return the new farthest's bound."""
    entry = np.int64(np.float32(bound).view(np.int32)) << 32 | place
    parent, last = 0, heaps.shape[1] - 1
    while 2 * parent < last:
        left = 2 * parent + 1
        child = left + int(heaps[row, min(left + 1, last)] > heaps[row, left])
        if heaps[row, child] <= entry:
            break
        heaps[row, parent], parent = heaps[row, child], child
    heaps[row, parent] = entry
    return np.int32(heaps[row, 0] >> 32).view(np.float32)
