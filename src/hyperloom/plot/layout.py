"""Place a small hypergraph's nodes, so that each hyperedge is compact and holds few strangers."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import pdist

from hyperloom.arrays import reciprocal

_SPACING, _MARGIN = 1.4, 1.1
"""The distance that a node should keep from other nodes, and from the hulls of other hyperedges."""
_CROWDING, _INTRUSION, _APART = 6.0, 2.0, 0.1


def directions(count: int) -> np.ndarray:
    """Return `count` unit vectors, evenly round the circle."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def lay_out(members: np.ndarray, seed: int) -> np.ndarray:
    """Return a point for each row of the boolean incidence matrix, at least 1 from any other.

    The points minimise the stress of Kamada and Kawai (1989), which keeps their distances near
    those along hyperedges, plus penalties for crowding and for lying in another hyperedge.
    """
    n_nodes, rng = len(members), np.random.default_rng(seed)
    if n_nodes < 2:
        return np.zeros((n_nodes, 2))
    wanted, stiffness = _springs(members)
    squares = wanted**2 - (wanted**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    classical = vectors[:, -2:] * np.sqrt(values[-2:].clip(0) / 2)

    def settle(noise: float) -> tuple[float, np.ndarray]:
        x = (classical + rng.normal(0, noise, classical.shape)).ravel()
        # The penalties come in slowly, since they keep nodes from passing each other.
        for strictness in (0, 0.1, 1):
            arguments = wanted, stiffness, members, strictness
            found = minimize(_energy, x, arguments, "L-BFGS-B", True, options={"maxiter": 120})
            x = found.x
        return found.fun, x.reshape(-1, 2)

    tries = np.linspace(0.1, wanted.mean(), np.clip(4000 // (members.size + n_nodes), 1, 8))
    points = min(map(settle, tries), key=lambda found: found[0])[1]
    points -= points.mean(axis=0)
    lying_down = points @ np.linalg.svd(points, full_matrices=False)[2].T
    return lying_down / min(1, pdist(points).min())


def _springs(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's length and stiffness. A large hyperedge is a long step on a path."""
    n_nodes = len(members)
    spokes = sp.csr_array(members * (0.55 + 0.35 * np.sqrt(members.sum(axis=0))))
    star = sp.block_array([[None, spokes], [spokes.T, None]], format="csr")
    paths = dijkstra(star, indices=np.arange(n_nodes))[:, :n_nodes]
    apart = np.isinf(paths)
    reach = np.where(apart, 0, paths).max(axis=1) / 2
    lengths = np.where(apart, 1 + 0.4 * np.sqrt(n_nodes) + 0.6 * (reach + reach[:, None]), paths)
    # Separate parts should lie near each other, but not bend each other.
    return lengths, np.where(apart, _APART, 1) * reciprocal(lengths**2)


def _energy(
    flat: np.ndarray,
    wanted: np.ndarray,
    stiffness: np.ndarray,
    members: np.ndarray,
    strictness: float,
) -> tuple[float, np.ndarray]:
    points, itself = flat.reshape(-1, 2), np.eye(len(wanted))
    lengths = np.hypot(*(axis - axis[:, None] for axis in points.T)) + itself
    strain = lengths - wanted
    crowding = (_SPACING - lengths).clip(0) * (1 - itself)
    energy = (stiffness * strain**2 + strictness * _CROWDING * crowding**2).sum() / 2
    pulls = 2 * (stiffness * strain - strictness * _CROWDING * crowding) / lengths
    gradient = pulls.sum(axis=1, keepdims=True) * points - pulls @ points
    if strictness:
        # A stranger leaves a hull by its nearest side, whose outermost member gives way.
        ways = directions(24)
        along = points @ ways.T
        outermost = np.where(members.T[:, :, None], along, -np.inf).argmax(axis=1)
        depths = np.take_along_axis(along, outermost, 0)[:, None] + _MARGIN - along
        edge, node = np.nonzero((depths.min(axis=2) > 0) & ~members.T)
        way = depths[edge, node].argmin(axis=1)
        depth = depths[edge, node, way]
        # A stranger deep inside has to stay, and should not bend the whole picture.
        energy += strictness * _INTRUSION * np.log1p(depth**2).sum()
        push = (2 * strictness * _INTRUSION * depth / (1 + depth**2))[:, None] * ways[way]
        np.add.at(gradient, node, -push)
        np.add.at(gradient, outermost[edge, way], push)
    return energy, gradient.ravel()
