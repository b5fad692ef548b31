"""From aligned inputs to the context of a model of nodes: its views, and its kind of structure."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.data import Data
from hyperloom.errors import InputError, counted, notify
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.learners.blend import Deferred
from hyperloom.learners.interface import Contexts
from hyperloom.memory import must_stay_on_disk
from hyperloom.neighbors.search import NeighborIndex
from hyperloom.settings.common import HypergraphSettings, NeighborSettings, ViewSettings
from hyperloom.settings.nodes import AutoSettings, DualViewSettings, GCNSettings
from hyperloom.structure.built import AttributeGroup, NeighborGroup, Search
from hyperloom.structure.context import NodeContext
from hyperloom.structure.dual import ATTRIBUTES, STRUCTURE, DualHypergraph
from hyperloom.structure.fusion import Fusion
from hyperloom.structure.graph import FittedGraph
from hyperloom.structure.hypergraph import NOTHING, FittedHypergraph
from hyperloom.tasks import Split

_SEARCH_SECONDS, _SECONDS_A_CELL = 30, 1e-6
"""A neighbour search that nobody asked for may take either, so that it grows only with the data."""
_PREVIEW_POINTS, _PREVIEW_QUERIES, _PREVIEW_NEIGHBORS = 8_000, 800, 10


def usual_k(n_rows: int) -> int:
    """Return 10, unless a hyperedge of that size would cover much of a small table."""
    return min(10, max(2, n_rows // 10))


def fusion(
    data: Data, views: Views, settings: NeighborSettings, seed: int, always_builds: bool
) -> Fusion:
    """Return the user's hyperedges and the views, ready to be built and weighed."""
    k = usual_k(data.n_rows) if settings.k == "auto" else settings.k
    gaussian = settings.memberships == "gaussian"
    return Fusion(
        views,
        data.hypergraph,
        views.select(settings.feature_views, "feature_views"),
        _structure_views(data, views, settings, always_builds),
        Search(k, settings.metric, gaussian, settings.device, settings.search),
        settings.joined,
        seed,
    )


def hypergraph_contexts(
    data: Data, views: Views, settings: HypergraphSettings, seed: int, always_builds: bool = False
) -> Contexts:
    """The user's hyperedges, or else those of nearest neighbours. `always_builds` takes both."""
    sources = fusion(data, views, settings, seed, always_builds)
    return replace(sources, shared_values=settings.weigh).contexts(settings.weigh)


def auto_contexts(data: Data, views: Views, settings: AutoSettings, seed: int) -> Contexts:
    """All hyperedges, less those whose search would take much longer than the rest of the fit."""
    sources = fusion(data, views, settings, seed, always_builds=True)
    names = sources.structure_views
    if settings.time_limit:
        seconds = (
            settings.time_limit / 3 / max(1, len(names) + (settings.joined and len(names) > 1))
        )
    elif settings.structure_views is not None or settings.search == "exact":
        seconds = math.inf
    else:
        cells = sum(views.matrices[name].size for name in names)
        seconds = max(_SEARCH_SECONDS, _SECONDS_A_CELL * max(cells, 64 * data.n_rows))
    sources = replace(
        sources, search=sources.search._replace(seconds=seconds), shared_values=settings.weigh
    )
    searched = sources.contexts(settings.weigh)
    asked = settings.structure_views is not None or settings.search != "auto"
    # Several views are weighed by their neighbours, and so need the search in any case.
    if asked or len(views.matrices) > 1 or not (names and sources.feature_views):
        return searched
    unsearched = replace(sources, structure_views=[]).contexts(settings.weigh)
    return Deferred(searched, unsearched, partial(_preview, views.join(names), sources.search))


def _preview(points: Matrix, search: Search, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean label of some validation rows' nearest training rows, and their places."""
    known = split.train[:: -(-len(split.train) // _PREVIEW_POINTS)]
    places = np.arange(0, len(split.validation), -(-len(split.validation) // _PREVIEW_QUERIES))
    index = NeighborIndex(disk.take(points, known), search.metric)
    found = index.search(_PREVIEW_NEIGHBORS, disk.take(points, split.validation[places]))
    totals = found.by_query(len(known)) @ split.task.as_matrix(split.targets[known])
    return totals / _PREVIEW_NEIGHBORS, places


def graph_contexts(data: Data, views: Views, settings: GCNSettings, seed: int) -> Contexts:
    """The user's links, or else the probability graphs of the views."""
    features = views.select(settings.feature_views, "feature_views")
    names = _structure_views(data, views, settings, always_builds=False)
    top_k = settings.top_k and min(settings.top_k, data.n_rows)
    graph = FittedGraph.fit(
        views, names, data.hypergraph, top_k, settings.bandwidth, settings.search
    )
    context = NodeContext(views, features, graph)
    return lambda _: context


def dual_contexts(data: Data, views: Views, settings: DualViewSettings, seed: int) -> Contexts:
    """The user's hyperedges and, apart from them, those of the attributes."""
    features, parts = views.select(settings.feature_views, "feature_views"), {}
    names = _structure_views(data, views, settings, always_builds=True)
    if settings.only != ATTRIBUTES:
        if data.hypergraph is None:
            raise InputError(
                "dual-view needs structure beside the features, but there is none. Give --edges, "
                "--members, --hypergraph or --group-by (in Python, hypergraph=), or use the model "
                "hgnn, which learns from features alone."
            )
        parts[STRUCTURE] = FittedHypergraph(data.hypergraph)
    elif data.hypergraph is not None:
        notify("Ignored the given hyperedges, since only='attributes'.")
    if settings.only != STRUCTURE:
        parts[ATTRIBUTES] = _attribute_view(views, names, settings)

    groups = [group.name for part in parts.values() for group in part.hypergraph.groups]
    if len(set(groups)) < len(groups):
        raise InputError(
            f"A given group of hyperedges is called {groups[-1]!r}, like the built one. Rename it."
        )
    structure = DualHypergraph(parts)
    for name, part in parts.items():
        if missing := int(part.isolated().sum() - structure.isolated().sum()):
            notify(
                f"The view {name!r} has {counted(missing, 'isolated node')}, in no hyperedge: "
                "answered from their own features and the other view."
            )
    context = NodeContext(views, features, structure)
    return lambda _: context


def report_gaps(context: NodeContext) -> None:
    """Say how many nodes are in no hyperedge, and how many hyperedges have no node."""
    structure = context.structure
    if structure.hypergraph.groups == (NOTHING,):
        return
    if isolated := context.n_isolated:
        basis = "their own features" if context.feature_views else "the mean of the labels"
        notify(f"{counted(isolated, 'isolated node')}, in no hyperedge: answered from {basis}.")
    if empty := len(structure.hypergraph.empty_edges):
        notify(f"Ignored {counted(empty, 'empty hyperedge')}.")


def _structure_views(
    data: Data, views: Views, settings: ViewSettings, always_builds: bool
) -> list[str]:
    """Return the views to build hyperedges from."""
    asked = settings.structure_views
    several = data.named_views or len(views.matrices) > 1
    builds = data.hypergraph is None or several or always_builds
    names = views.select(() if asked is None and not builds else asked, "structure_views")
    if data.hypergraph is None or asked is not None:
        return names
    for name in [name for name in names if must_stay_on_disk(views.matrices[name])]:
        notify(f"Built no hyperedges from {name!r}: the search would not fit in memory.")
        names.remove(name)
    return names


def _attribute_view(views: Views, names: list[str], settings: DualViewSettings) -> FittedHypergraph:
    if not names:
        raise InputError(
            "dual-view needs features to build its attribute view from, but there are none. "
            "Add feature columns, or use the model hgnn, which learns from structure alone."
        )
    points = views.join(names)
    group: Any
    if settings.builder == "shared":
        group, incidence = AttributeGroup.fit(points, names)
        title, ids = "shared attributes", group.columns
    else:
        k = min(30, max(2, points.shape[0] // 20)) if settings.k == "auto" else settings.k
        usual = "cosine" if sp.issparse(points) else "euclidean"
        metric = usual if settings.metric == "auto" else settings.metric
        search = Search(k, metric, device=settings.device, mode=settings.search)
        group, incidence = NeighborGroup.fit(points, names, search)
        title, ids = "nearest neighbours", None
    hypergraph = Hypergraph(incidence, edges=ids, groups=[Group(title, 0, incidence.shape[1])])
    return FittedHypergraph(hypergraph, {title: group})
