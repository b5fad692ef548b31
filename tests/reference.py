"""Dense formulas to test against, and generated inputs."""

import numpy as np
import torch
from hypothesis import strategies as st
from scipy.stats import kstest

from hyperloom import Hypergraph
from hyperloom.tasks import Classification, Split


def inverse(values):
    return torch.where(values > 0, values, 1).reciprocal() * (values > 0)


def dense_smoothing(hypergraph, weights=None):
    """Dv^-1/2 H W De^-1 H^T Dv^-1/2, in float64."""
    H = torch.tensor(hypergraph.incidence().toarray())
    w = torch.tensor(hypergraph.edge_weights) if weights is None else weights
    degrees = H @ w
    scale = torch.diag(torch.where(degrees > 0, degrees, 1).rsqrt() * (degrees > 0))
    return scale @ H @ torch.diag(w * inverse(H.sum(dim=0))) @ H.T @ scale


def assert_uniform(weights, bound):
    """Check that `weights` were drawn uniformly between `-bound` and `bound`."""
    values = weights.detach().flatten().numpy() / bound
    assert abs(values).max() <= 1 + 1e-6
    assert kstest(values[:5000], "uniform", (-1, 2)).pvalue > 1e-3


def random_hypergraph(n_nodes, n_edges, seed=0, density=0.3):
    rng = np.random.default_rng(seed)
    shape = (n_nodes, n_edges)
    incidence = rng.uniform(0.2, 2, shape) * (rng.random(shape) < density)
    return Hypergraph.from_incidence(incidence, weights=rng.uniform(0.2, 3, n_edges))


# Sparse enough to include isolated nodes, empty hyperedges and no hyperedge at all.
hypergraphs = st.builds(
    random_hypergraph,
    st.integers(1, 9),
    st.integers(0, 12),
    st.integers(0, 10**6),
    st.sampled_from([0.1, 0.3, 0.8]),
)


def signal(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()


def communities(n_rows=150, n_classes=3, separation=3.0, seed=0):
    """Features, labels and an incidence matrix whose 30 groups each draw on one class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    X = rng.standard_normal((n_rows, 6)) + separation * np.eye(n_classes, 6)[y]
    H = np.zeros((n_rows, 30))
    for _ in range(3):
        H[np.arange(n_rows), y + n_classes * rng.integers(30 // n_classes, size=n_rows)] = 1
    return X, y, H


def hide(y, every=4):
    """Keep one label in `every`, of all classes."""
    return np.where(np.arange(len(y)) % every == 0, y, np.nan)


def split_of(labels, train, validation):
    """Return a split of class codes from 0."""
    labels = np.asarray(labels, dtype=np.int64)
    return Split(Classification(np.arange(labels.max() + 1)), labels, train, validation)
