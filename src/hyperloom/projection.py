"""A map of vectors: two dimensions in which neighbours stay together."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hyperloom.arrays import as_matrix
from hyperloom.neighbors.duplicates import DistinctRows
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.parallel import spans

_MOST_LANDMARKS, _MOST_AXES = 8_000, 32
_ROWS_FOR_AXES, _ROWS_AT_ONCE = 2_000, 1 << 16
_NEIGHBORS, _STRANGERS, _STEPS = 10, 12, 150
_PULL, _GRAVITY, _JITTER = 3.0, 0.001, 0.03


def project(vectors: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return a point in the unit square for each row of `vectors`, as an array of shape (n, 2).

    Nearest neighbours attract each other and random pairs repel. Clusters show, but their sizes
    and the gaps between them mean little. Beyond 8,000 rows a sample is laid out, and every other
    row goes beside its nearest in the sample.

    Examples
    --------
    >>> project(np.eye(5)).shape
    (5, 2)
    """
    rng, n_rows = np.random.default_rng(seed), len(vectors)
    if n_rows < 2:
        return np.full((n_rows, 2), 0.5)
    chosen = np.sort(rng.choice(n_rows, min(n_rows, _MOST_LANDMARKS), replace=False))
    # Equal rows would all have the same few neighbours, and tear the map.
    distinct = DistinctRows(as_matrix(vectors[chosen], "vectors"))
    center = distinct.rows.mean(axis=0)
    x = distinct.rows - center
    sample = x[rng.permutation(len(x))[:_ROWS_FOR_AXES]]
    axes = randomized_svd(sample, _MOST_AXES, n_iter=2, random_state=rng.integers(2**32))[2].T
    index, beside = NeighborIndex(landmarks := x @ axes), distinct.inverse
    if n_rows > len(chosen):
        blocks = (as_matrix(vectors[rows], "vectors") for rows in spans(n_rows, _ROWS_AT_ONCE))
        beside = np.concatenate(
            [index.search(1, (b - center) @ axes).indices[:, 0] for b in blocks]
        )
    crowding = np.log1p(np.bincount(beside))[beside]
    points = _lay_out(index, landmarks, rng)[beside] + crowding * _noise(n_rows, rng)
    plane = np.column_stack([points.real, points.imag]).astype(float)
    plane -= (plane.min(axis=0) + plane.max(axis=0)) / 2
    return 0.5 + plane / (2 * np.abs(plane).max())


def _lay_out(index: NeighborIndex, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return points as complex numbers, starting from the first two columns of `x`."""
    n_rows = len(x)
    links = index.search(min(_NEIGHBORS + 1, n_rows // 4 + 2, n_rows)).incidence(n_rows)
    links = (links + links.T).tocsr()
    degrees = np.diff(links.indptr)
    ends, pulls = links.indices.astype(np.intp), (_PULL / degrees).astype(np.float32)
    start = x[:, 0] + 1j * (x[:, 1] if x.shape[1] > 1 else 0)
    points = (4 * start / (start.std() or 1) + _noise(n_rows, rng)).astype(np.complex64)
    for step in range(_STEPS):
        gaps = points[ends] - np.repeat(points, degrees)
        pull = np.add.reduceat(gaps * (1 / (1 + _squared(gaps))), links.indptr[:-1])
        gaps = points - points[rng.integers(n_rows, size=(_STRANGERS, n_rows))]
        squares = _squared(gaps)
        push = (gaps * (1 / ((0.1 + squares) * (1 + squares)))).sum(axis=0)
        points += (1 - step / _STEPS) * (pulls * pull + push - _GRAVITY * points)
    return points


def _noise(count: int, rng: np.random.Generator) -> np.ndarray:
    return _JITTER * (rng.normal(size=count) + 1j * rng.normal(size=count))


def _squared(gaps: np.ndarray) -> np.ndarray:
    return gaps.real**2 + gaps.imag**2
