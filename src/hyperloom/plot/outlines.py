"""Rounded outlines that hold all the members of a hyperedge, and no other node."""

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path
from scipy.spatial import KDTree

from hyperloom.plot.layout import directions

_RADIUS, _STEP, _MOST_STEPS = 0.45, 0.1, 0.5
"""An outline's distance from a member, what each further one adds, and what all of them may."""
_CLEARANCE, _SOFTNESS = 0.42, 0.08
_FINEST, _MOST_CELLS = 0.04, 160


def outlines(points: np.ndarray, members: np.ndarray) -> list[Path]:
    """Return a path for each column of the boolean incidence matrix. Points are 1 or more apart."""
    # Round a node that they share, the larger hyperedge passes outside the smaller.
    order = np.argsort(members.sum(axis=0), kind="stable")
    levels = np.empty(members.shape)
    levels[:, order] = members[:, order].cumsum(axis=1) - 1
    steps = np.minimum(_STEP, _MOST_STEPS / members.sum(axis=1).clip(1))
    radii = _RADIUS + levels * steps[:, None]
    return [
        _outline(points[inside], radius[inside], points[~inside])
        for inside, radius in zip(members.T, radii.T, strict=True)
    ]


def _outline(inside: np.ndarray, radii: np.ndarray, outside: np.ndarray) -> Path:
    """Trace the convex hull of discs round the members, less a disc round each other node."""
    low, high = inside.min(axis=0) - radii.max(), inside.max(axis=0) + radii.max()
    cell = np.clip((high - low).max() / _MOST_CELLS, _FINEST, _CLEARANCE / 3)
    xs, ys = (np.arange(a - cell, b + 2 * cell, cell) for a, b in zip(low, high, strict=True))
    grid, ways = np.stack(np.meshgrid(xs, ys), axis=-1), directions(64).T
    depth = ((inside @ ways + radii[:, None]).max(axis=0) - grid @ ways).min(axis=-1)
    if len(outside):
        clear = KDTree(outside).query(grid)[0] - _CLEARANCE
        # A soft minimum rounds the corners where the two meet.
        depth = -_SOFTNESS * np.logaddexp(-depth / _SOFTNESS, -clear / _SOFTNESS)
    pieces = contour_generator(xs, ys, depth, fill_type="OuterCode").filled(0, np.inf)
    return Path.make_compound_path(*map(Path, *pieces))
