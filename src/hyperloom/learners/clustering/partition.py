"""Divide unit vectors into clusters, and choose how many."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from hyperloom.arrays import entry_rows
from hyperloom.progress import tracked
from hyperloom.structure.interface import FittedStructure

_SAMPLE, _REFINED_SAMPLE, _REFINEMENTS = 10_000, 30_000, 15
_SEARCH_SAMPLE = 4_000
_PEAK, _CLEAR = 0.02, 0.75
"""The silhouette decides if it falls by so much after its best, or if that is so high."""


class Partition(NamedTuple):
    """A vector belongs to the nearest centre, once both are multiplied by `whitening`."""

    centers: np.ndarray
    whitening: np.ndarray

    def assign(self, z: np.ndarray) -> np.ndarray:
        return pairwise_distances_argmin(z @ self.whitening, self.centers @ self.whitening)


class Candidate(NamedTuple):
    """A number of clusters that was tried."""

    clusters: int
    silhouette: float
    modularity: float


def indicator(labels: np.ndarray, count: int) -> sp.csr_array:
    """Return a 0/1 row for each cluster. A row with the label -1 is in none."""
    rows = np.flatnonzero(labels >= 0)
    return sp.csr_array(
        (np.ones(len(rows), np.float32), (labels[rows], rows)), (count, len(labels))
    )


def divide(z: np.ndarray, count: int, n_init: int, rng: np.random.Generator) -> Partition:
    """Run k-means, and then measure distances by the spread within clusters, as LDA does.

    The clusters are numbered from the largest. There are fewer if `z` has too few distinct rows.
    """
    sample = _sample(z, max(_SAMPLE, 20 * count), rng)
    count, unit = min(count, _n_distinct(sample)), np.eye(z.shape[1], dtype=z.dtype)
    kmeans = KMeans(count, n_init=n_init, random_state=rng.integers(2**32)).fit(sample)
    found = Partition(kmeans.cluster_centers_, unit)
    whole, z = z, _sample(z, max(_REFINED_SAMPLE, 100 * count), rng)
    labels = found.assign(z)
    for _ in range(_REFINEMENTS):
        centers = _means(z, labels, count)
        residuals = z - centers[labels]
        values, axes = np.linalg.eigh(residuals.T @ residuals / len(z))
        refined = Partition(centers, axes / np.sqrt(values + values.mean() + 1e-6))
        before, after = labels, refined.assign(z)
        if len(np.unique(after)) < count:
            break
        found, labels = refined, after
        if (before == after).all():
            break
    sizes = np.bincount(labels if z is whole else found.assign(whole))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return found._replace(centers=found.centers[order])


def choose_count(
    z: np.ndarray,
    structure: FittedStructure,
    most: int,
    rng: np.random.Generator,
    title: str | None,
) -> tuple[int, list[Candidate]]:
    """Return the number of clusters, and those that were tried. Rows of zeros do not count."""
    placed = z.any(axis=1)
    sample = _sample(z[placed], max(_SEARCH_SAMPLE, 5 * most), rng)
    # Five rows to a cluster, or two where there are few.
    room = max(2, min(10, len(sample) // 2), len(sample) // 5)
    if (most := min(most, room, _n_distinct(sample))) < 2:
        return 1, []

    # One tree starts k-means for every count, so that no count is merely luckier than the next.
    tree = ward(sample)

    def judge(count: int) -> Candidate:
        branches = fcluster(tree, count, "maxclust") - 1
        start = _means(sample, branches, branches.max() + 1)
        centers = KMeans(len(start), init=start, n_init=1).fit(sample).cluster_centers_
        labels = np.where(placed, pairwise_distances_argmin(z, centers), -1)
        return Candidate(count, silhouette(sample, centers), modularity(labels, structure))

    coarse = np.unique(np.geomspace(2, most, 24).round().astype(int)).tolist()
    tried = [judge(count) for count in tracked(coarse, title)]
    place = coarse.index(_best(tried))
    around = range(coarse[max(0, place - 1)], coarse[min(place + 1, len(coarse) - 1)])
    tried += [judge(count) for count in around[:: 1 + len(around) // 12] if count not in coarse]
    return _best(sorted(tried)), sorted(tried)


def silhouette(z: np.ndarray, centers: np.ndarray) -> float:
    """Return the mean of ``1 - a / b``, for the distances to the nearest centre and the next."""
    squares = (z**2).sum(axis=1, keepdims=True) - 2 * z @ centers.T + (centers**2).sum(axis=1)
    near, far = np.sqrt(np.partition(squares, 1, axis=1)[:, :2].clip(min=1e-12)).T
    labels = squares.argmin(axis=1)
    # A row on its own is at its centre, which shows nothing.
    return float(np.mean((1 - near / far) * (np.bincount(labels)[labels] > 1)))


def modularity(labels: np.ndarray, structure: FittedStructure) -> float:
    """Return how much likelier than by chance three steps of a walk end in their first cluster."""
    members = indicator(labels, labels.max() + 1)
    shares = structure.hypergraph.node_degrees / (structure.hypergraph.node_degrees.sum() or 1)
    start = torch.zeros(members.shape[::-1])
    start.numpy()[members.indices, entry_rows(members)] = np.sqrt(shares[members.indices])
    once = structure.operator(start)
    return float((once * structure.operator(once)).sum()) - float(((members @ shares) ** 2).sum())


def _best(tried: list[Candidate]) -> int:
    """The silhouette peaks where clusters stand apart. Where they overlap, it only ever rises."""
    counts, silhouettes, modularities = np.array(tried).T
    apart = silhouettes.max() > min(silhouettes[-1] + _PEAK, _CLEAR)
    scores, tolerance = (silhouettes, 0.01) if apart else (modularities, 0.04)
    return int(counts[np.argmax(scores >= scores.max() - tolerance * abs(scores.max()))])


def _means(z: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    members = indicator(labels, count)
    return (members @ z) / members.sum(axis=1).clip(min=1)[:, None]


def _sample(z: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return z if len(z) <= size else z[rng.choice(len(z), size, replace=False)]


def _n_distinct(z: np.ndarray) -> int:
    """Count the rows that differ by more than rounding, as seen along one fixed direction."""
    if len(z) < 2:
        return len(z)
    order = np.argsort(z @ np.sin(np.arange(1, z.shape[1] + 1)))
    return 1 + int((np.linalg.norm(np.diff(z[order], axis=0), axis=1) > 1e-3).sum())
