"""Draw hyperedges as outlines round their members, and find room for the names."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.spatial.distance import cdist

from hyperloom.plot.canvas import printable, write
from hyperloom.plot.layout import lay_out
from hyperloom.plot.nodes import Nodes, draw_dots, draw_ring
from hyperloom.plot.outlines import outlines

_MOST_IDS, _LINE = 80, 10
_TINTS = ["#5b8fd0", "#e39b3b", "#4daf8d", "#d9708f", "#8f7cc9", "#a8a83a", "#3fb0c4", "#b9805c"]


def draw_diagram(
    ax: Axes, nodes: Nodes, members: np.ndarray, names: list[str], seed: int, focus: int = -1
) -> Axes:
    """Draw the boolean incidence matrix `members`, with any `names` and a ring round `focus`."""
    points = lay_out(members, seed)
    paths = outlines(points, members)
    tints = [_TINTS[edge % len(_TINTS)] for edge in range(len(paths))]
    opacity = min(0.14, 0.6 / members.sum(axis=1).max(initial=1))
    for path, tint in zip(paths, tints, strict=True):
        fill = to_rgba(tint, opacity)
        ax.add_artist(PathPatch(path, facecolor=fill, edgecolor=tint, linewidth=1.2))
    center, span = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
    span = np.maximum(span + 2.2, 5)
    (left, bottom), (right, top) = center - span / 2, center + span / 2
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()

    # Dots and letters are sized in points, and shrink as the picture gets fuller.
    pixels = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size)
    unit = (pixels / span).min() * 72 / ax.figure.dpi
    dot, font = np.clip(0.26 * unit, 3, 9), np.clip(0.3 * unit, 6, 9.5)
    draw_dots(ax, nodes, points, dot)
    for row, (node, point) in enumerate(zip(nodes.ids, points, strict=True)):
        text = textwrap.fill(printable(node), _LINE, break_long_words=False, break_on_hyphens=False)
        if row == focus:
            draw_ring(ax, point, 2 * dot)
            write(ax, text, point, dot + 2, size=font, weight="bold")
        elif len(points) <= _MOST_IDS:
            fitting = 2.6 * unit / max(map(len, text.split("\n"))) if text else font
            write(ax, text, point, dot / 2 + 2, size=np.clip(fitting, 5, font))
    taken = np.vstack([points, points - [0, font / unit]])
    for edge, name in enumerate(names):
        width = 0.6 * font / unit * len(name)
        covered = _spot(paths[edge], paths[:edge] + paths[edge + 1 :], taken, width)
        taken = np.vstack([taken, covered])
        ink = tuple(0.7 * np.array(to_rgb(tints[edge])))
        frame = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": tints[edge]}
        write(ax, name, covered.mean(axis=0), size=font, color=ink, bbox=frame, path_effects=[])
    return ax


def _spot(path: Path, others: list[Path], taken: np.ndarray, width: float) -> np.ndarray:
    """Return points along a name of `width`, on the outline and clear of all else."""
    spots = np.asarray(path.vertices)[:: len(path) // 100 + 1]
    covered = spots[:, None] + np.linspace([-width / 2, 0], [width / 2, 0], 9)
    free = cdist(covered.reshape(-1, 2), taken).reshape(len(spots), -1).min(axis=1)
    foreign = sum(other.contains_points(spots) for other in others)
    return covered[(free - 0.3 * foreign).argmax()]
