"""Hypergraphs as outlines round their members: a small one whole, or a piece of a large one."""

import textwrap
from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.spatial.distance import cdist

from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.plot.canvas import axes, printable, title, write
from hyperloom.plot.layout import lay_out
from hyperloom.plot.nodes import Nodes, draw_dots, draw_ring
from hyperloom.plot.outlines import outlines

MOST_NODES, MOST_EDGES = 200, 100
_MOST_IDS, _MOST_NAMES, _LINE = 80, 25, 10
_TINTS = ["#5b8fd0", "#e39b3b", "#4daf8d", "#d9708f", "#8f7cc9", "#a8a83a", "#3fb0c4", "#b9805c"]


def hypergraph(source: Any, classes: Any = None, *, seed: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a hypergraph of up to 200 nodes and 100 hyperedges, and return the axes.

    Parameters
    ----------
    source : Hypergraph or fitted model
        Of a model, the hyperedges that it was given are drawn, or else those that it built.
    classes : dict or Series by id, or one value for each node, optional
        By default, a classifier's labels and answers.
    seed : int
        Another seed gives another layout.
    ax : Axes, optional
        By default, those of a new figure.
    """
    whole, nodes, given = _read(source, classes)
    edges = np.concatenate([np.arange(g.start, g.stop) for g in given or whole.groups])
    if empty := int((whole.edge_degrees[edges] == 0).sum()):
        notify(f"Left out {counted(empty, 'empty hyperedge')}.")
    edges = edges[whole.edge_degrees[edges] > 0]
    if not 0 < whole.n_nodes <= MOST_NODES or len(edges) > MOST_EDGES:
        raise InputError(
            f"A picture holds 1 to {MOST_NODES} nodes and up to {MOST_EDGES} hyperedges, not "
            f"{whole.n_nodes:,} and {len(edges):,}. plot.surroundings draws a piece of any size."
        )
    named = whole.edge_ids is not None and given and len(edges) <= _MOST_NAMES
    names = [_name(whole, edge, nodes, given) for edge in edges] if named else []
    return _draw(axes(ax), nodes, whole.incidence()[:, edges].toarray() > 0, names, seed)


def surroundings(
    source: Any,
    node: Hashable,
    classes: Any = None,
    *,
    hyperedges: int = 6,
    others: int = 30,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw one node's strongest hyperedges with some of their members, and return the axes.

    Parameters
    ----------
    source : Hypergraph or fitted model, of any size
    node : id
    hyperedges : int
        The most that are drawn, by weight per member. Of a graph's neighbourhoods, and of a
        model's nearest neighbours, only the node's own hyperedge is.
    others : int
        The most other nodes. The hyperedges take turns to bring the member that shares the most
        with the node.
    classes, seed, ax : as for `hypergraph`
    """
    if not (0 < hyperedges <= MOST_EDGES and 0 < others < MOST_NODES):
        raise InputError(
            f"hyperedges must be 1 to {MOST_EDGES}, and others 1 to {MOST_NODES - 1}; "
            f"got {hyperedges} and {others}."
        )
    whole, nodes, given = _read(source, classes)
    row = nodes.row_of(node)
    own = whole.incidence()[[row]]
    strengths = own.data * whole.edge_weights[own.indices] / whole.edge_degrees[own.indices]
    edges = own.indices[np.argsort(-strengths, kind="stable")]
    for group in (group for group in whole.groups if _is_centered(whole, group, given)):
        edges = edges[(edges < group.start) | (edges >= group.stop) | (edges == group.start + row)]
    edges = edges[:hyperedges]

    shown = whole.transposed()[edges]
    rows = _sample(shown, row, others, seed)
    piece = shown[:, rows].toarray().T > 0
    names = [
        _name(whole, edge, nodes, given) + f" ({drawn} of {size:,})" * int(drawn < size)
        for edge, drawn, size in zip(edges, piece.sum(axis=0), np.diff(shown.indptr), strict=True)
    ]
    ax = axes(ax)
    part = f"{len(edges)} of " * (len(edges) < own.nnz)
    title(ax, f"{printable(node)}: {part}{counted(own.nnz, 'hyperedge')}")
    return _draw(ax, nodes.take(rows), piece, names, seed, int(rows.searchsorted(row)))


def _read(source: Any, classes: Any) -> tuple[Hypergraph, Nodes, Sequence[Group]]:
    """Return the hypergraph, its nodes, and the groups that the user gave."""
    if isinstance(source, Hypergraph):
        return source, Nodes.of(source.nodes, classes, not source.order_inferred), source.groups
    if not hasattr(source, "structure_"):
        raise InputError(
            f"This {type(source).__name__} has no hyperedges to draw. Give a Hypergraph, or a "
            "fitted model of nodes."
        )
    return source.hypergraph_, Nodes.of_model(source, classes), source.structure_.given_groups


def _sample(edges: sp.csr_array, row: int, count: int, seed: int) -> np.ndarray:
    """Return `row` and up to `count` other members of `edges`, in order."""
    shared, rng = np.bincount(edges.indices), np.random.default_rng(seed)
    queues = []
    for inside in np.split(edges.indices, edges.indptr[1:-1]):
        shuffled = rng.permutation(inside)
        queues.append(shuffled[np.argsort(-shared[shuffled], kind="stable")[: count + 1]])
    in_turn = (one for turn in zip_longest(*queues) for one in turn if one is not None)
    return np.sort(list(dict.fromkeys([row, *in_turn]))[: count + 1])


def _is_centered(whole: Hypergraph, group: Group, given: Sequence[Group]) -> bool:
    """Whether the group's hyperedge j holds the neighbours of node j."""
    built = group.name not in [one.name for one in given]
    return group.graph or (built and group.stop - group.start == whole.n_nodes)


def _name(whole: Hypergraph, edge: int, nodes: Nodes, given: Sequence[Group]) -> str:
    group = next(group for group in whole.groups if edge < group.stop)
    prefix = f"{printable(group.name)}: "
    if _is_centered(whole, group, given):
        relation = "linked to" if group.graph else "nearest to"
        rivals = [
            g for g in whole.groups if g.graph == group.graph and _is_centered(whole, g, given)
        ]
        return prefix * (len(rivals) > 1) + f"{relation} {printable(nodes.ids[edge - group.start])}"
    name = edge - group.start if whole.edge_ids is None else whole.edge_ids[edge]
    return prefix * (len(given) > 1 or group not in given) + printable(name)


def _draw(
    ax: Axes, nodes: Nodes, members: np.ndarray, names: list[str], seed: int, focus: int = -1
) -> Axes:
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
