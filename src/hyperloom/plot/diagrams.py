"""Choose what a diagram shows: a small hypergraph whole, or a piece of a large one."""

from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes

from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.plot.canvas import axes, printable, title
from hyperloom.plot.drawing import draw_diagram
from hyperloom.plot.nodes import Nodes, fitted_model

MOST_NODES, MOST_EDGES = 200, 100
_MOST_NAMES = 25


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
    return draw_diagram(axes(ax), nodes, whole.incidence()[:, edges].toarray() > 0, names, seed)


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
    return draw_diagram(ax, nodes.take(rows), piece, names, seed, int(rows.searchsorted(row)))


def _read(source: Any, classes: Any) -> tuple[Hypergraph, Nodes, Sequence[Group]]:
    """Return the hypergraph, its nodes, and the groups that the user gave."""
    if isinstance(source, Hypergraph):
        return source, Nodes.of(source.nodes, classes, not source.order_inferred), source.groups
    if not (model := fitted_model(source)) or model.reads_texts:
        raise InputError(
            f"This {type(source).__name__} has no hyperedges to draw. Give a Hypergraph, or a "
            "fitted model of nodes."
        )
    structure = model.context.structure
    return structure.hypergraph, Nodes.of_model(model, classes), structure.given_groups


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
