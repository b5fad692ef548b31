"""The inputs on which whole fits are timed. Every contender starts from the same plain arrays."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp

import hyperloom as hl


@dataclass
class Workload:
    features: np.ndarray
    incidence: sp.csr_array
    labels: np.ndarray
    split: hl.datasets.Split
    hidden: int
    epochs: int

    @cached_property
    def is_sparse(self):
        return np.count_nonzero(self.features) < 0.25 * self.features.size


def real(name, hidden):
    data = hl.datasets.load(name)
    features = data.features
    if sp.issparse(features):
        features = features.toarray()
        features /= np.maximum(features.sum(axis=1, keepdims=True), 1e-12)
    incidence = data.hypergraph.incidence().copy()
    split = data.split or hl.datasets.random_split(data.labels, 0.5, 0.25, seed=0)
    return Workload(features, with_singletons(incidence), data.labels, split, hidden, epochs=200)


def with_singletons(incidence):
    """Give each isolated node a hyperedge, so that all contenders fit the same model."""
    isolated = np.flatnonzero(np.diff(incidence.indptr) == 0)
    singletons = sp.eye_array(incidence.shape[0], format="csr")[:, isolated]
    return sp.hstack([incidence, singletons], format="csr")


def planted(n_nodes, width, n_classes, sizes, rng):
    """Features and hyperedges that each carry a noisy trace of the class."""
    labels = np.arange(n_nodes) % n_classes
    features = rng.standard_normal((n_nodes, width), dtype=np.float32)
    features += (rng.standard_normal((n_classes, width), dtype=np.float32) / width**0.5)[labels]
    edges = np.repeat(np.arange(len(sizes)), sizes)
    members = rng.integers(n_nodes // n_classes, size=len(edges)) * n_classes + edges % n_classes
    strays = rng.random(len(edges)) < 0.3
    members[strays] = rng.integers(n_nodes, size=strays.sum())
    incidence = sp.csr_array((np.ones(len(edges), bool), (members, edges)), (n_nodes, len(sizes)))
    return features, with_singletons(incidence.astype(float)), labels


def modelnet():
    """ModelNet40's shape and its 80% of training rows, a tenth of which validate."""
    data = planted(12_311, 2_048, 40, np.full(2 * 12_311, 10), np.random.default_rng(0))
    return Workload(*data, hl.datasets.random_split(data[2], 0.72, 0.08, 0), hidden=128, epochs=50)


def skewed(n_nodes=200_000):
    """Half as many hyperedges as nodes, with heavy-tailed sizes: 3.8 memberships a node."""
    rng = np.random.default_rng(0)
    sizes = np.minimum(2 + rng.pareto(1.5, n_nodes // 2) * 3.2, 5_000).astype(int)
    data = planted(n_nodes, 64, 10, sizes, rng)
    return Workload(*data, hl.datasets.random_split(data[2], 0.1, 0.1, 0), hidden=64, epochs=30)


WORKLOADS = {
    "cora": partial(real, "cora", hidden=16),
    "pubmed": partial(real, "pubmed", hidden=16),
    "modelnet": modelnet,
    "skewed": skewed,
    "coauthorship-cora": partial(real, "coauthorship-cora", hidden=64),
    "20news-w100": partial(real, "20news-w100", hidden=64),
}
