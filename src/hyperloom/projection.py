"""A map of vectors: two dimensions in which neighbours stay together."""

import numpy as np

from hyperloom.arrays import as_matrix, dense
from hyperloom.build.search import nearest
from hyperloom.build.threads import spans

_MOST_LANDMARKS, _MOST_AXES = 20_000, 32
_ROWS_FOR_AXES, _ROWS_AT_ONCE = 2_000, 1 << 16
_NEIGHBORS, _STRANGERS, _STEPS = 10, 16, 150


def project(vectors: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return a point in the unit square for each row of `vectors`, as an array of shape (n, 2).

    Nearest neighbours attract each other and random pairs repel, as in LargeVis (Tang et al.,
    WWW 2016). Clusters show, but their sizes and the gaps between them mean little. Beyond 20,000
    rows a sample is laid out, and every other row goes beside its nearest in the sample.

    Examples
    --------
    >>> project(np.eye(5)).shape
    (5, 2)
    """
    rng, n_rows = np.random.default_rng(seed), len(vectors)
    if n_rows < 2:
        return np.full((n_rows, 2), 0.5, np.float32)
    chosen = np.sort(rng.choice(n_rows, min(n_rows, _MOST_LANDMARKS), replace=False))
    x = dense(as_matrix(vectors[chosen], "vectors"))
    center = x.mean(axis=0)
    axes = _principal_axes(x - center, rng)
    landmarks = (x - center) @ axes
    points = _lay_out(landmarks, rng)
    if n_rows > len(chosen):
        blocks = ((vectors[rows] - center) @ axes for rows in spans(n_rows, _ROWS_AT_ONCE))
        points = points[
            np.concatenate([nearest(landmarks, 1, queries=b).indices[:, 0] for b in blocks])
        ]
    plane = np.column_stack([points.real, points.imag])
    plane -= (plane.min(axis=0) + plane.max(axis=0)) / 2
    return 0.5 + plane / (2 * np.abs(plane).max() or 1)


def _principal_axes(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sample = x[rng.permutation(len(x))[:_ROWS_FOR_AXES]].astype(np.float64)
    return np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :_MOST_AXES].astype(np.float32)


def _lay_out(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return complex points, starting from the first two columns of `x`."""
    n_rows = len(x)
    links = nearest(x, min(_NEIGHBORS + 1, n_rows)).incidence(n_rows)
    links = (links + links.T).tocsr()
    degrees = np.diff(links.indptr)
    start = x[:, 0] + 1j * (x[:, 1] if x.shape[1] > 1 else 0)
    noise = rng.normal(size=n_rows) + 1j * rng.normal(size=n_rows)
    points = (4 * start / (start.std() or 1) + 0.05 * noise).astype(np.complex64)
    for step in range(_STEPS):
        gaps = points[links.indices] - np.repeat(points, degrees)
        pull = np.add.reduceat(gaps * (1 / (1 + _squared(gaps))), links.indptr[:-1])
        gaps = points - points[rng.integers(n_rows, size=(_STRANGERS, n_rows))]
        squares = _squared(gaps)
        push = (gaps * (1 / ((0.1 + squares) * (1 + squares)))).sum(axis=0)
        points += (1 - step / _STEPS) * (2 * pull / degrees + push)
    return points


def _squared(gaps: np.ndarray) -> np.ndarray:
    return gaps.real**2 + gaps.imag**2
