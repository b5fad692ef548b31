"""Gather the user's hyperedges and those of each view into one weighed hypergraph."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, notify
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.neighbors.approximate import TooSlowError
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.fitted import NOTHING, FittedHypergraph, typical_degree
from hyperloom.structure.neighbors import NeighborGroup
from hyperloom.structure.weighing import skill

JOINED = "joined views"

_JUDGED_ROWS, _HURRIED_ROWS, _HURRIED_SECONDS = 20_000, 3_000, 5
"""The most rows that are searched only to judge a view, and the most under a short time limit."""


class Recipe(NamedTuple):
    """Which views give features and which give hyperedges, and how those are built."""

    feature_views: list[str]
    structure_views: list[str]
    k: int
    metric: str
    gaussian: bool
    joined: bool
    device: Any
    search: str = "auto"
    seconds: float = math.inf
    """A view whose search is expected to take longer gives no hyperedges."""


def fuse(
    views: Views, given: Hypergraph | None, recipe: Recipe, labels: np.ndarray | None, seed: int
) -> FittedHypergraph:
    """Build every group of hyperedges. With `labels`, weigh them and set `views.weights`."""
    given_names = [group.name for group in given.groups] if given else []
    if clash := set(given_names) & {*recipe.structure_views, JOINED}:
        raise InputError(
            f"A view and a group of hyperedges are both called {clash.pop()!r}. Rename one."
        )
    if given is None:
        if not recipe.structure_views:
            raise InputError(
                "There is no structure to learn over: no hyperedges were given, and no features to "
                "build them from. Add memberships, edges or feature columns."
            )
        n_rows = views.matrices[recipe.structure_views[0]].shape[0]
        given = Hypergraph(sp.csr_array((n_rows, 0)), groups=[NOTHING])
    groups: dict[str, NeighborGroup] = {}
    incidences: dict[str, sp.csr_array] = {}

    def build(name: str, names: list[str]) -> None:
        try:
            groups[name], incidences[name] = _neighbors(views.join(names), names, recipe)
        except TooSlowError:
            source = "the features" if name == Views.SINGLE else repr(name)
            notify(f"Built no hyperedges from {source}: the search would take too long.")

    for name in recipe.structure_views:
        build(name, [name])
    sources = list(groups)
    several_groups = len(given_names) + len(sources) > 1
    if labels is not None:
        judged = {
            *(sources if several_groups else ()),
            *(recipe.feature_views if len(recipe.feature_views) > 1 else ()),
        }
        names = [name for name in views.matrices if name in judged]
        views.weights = _view_skills(views, names, incidences, recipe, labels, seed)
    if recipe.joined and len(sources) > 1:
        build(JOINED, sources)

    hypergraph = _side_by_side(given, incidences)
    if labels is not None and several_groups:
        strengths = {
            name: _skill(hypergraph.group(name), labels, seed) ** 2 for name in given_names
        }
        if sources:
            # The single views together count as much as the best of them, and so does their join.
            squares = np.array([views.weights[name] for name in sources]) ** 2
            strengths |= dict(zip(sources, squares / squares.sum() * squares.max(), strict=True))
            strengths[JOINED] = squares.max()
        hypergraph = _weighed(hypergraph, strengths)
    return FittedHypergraph(hypergraph, groups)


def _neighbors(
    points: Matrix, names: list[str], recipe: Recipe
) -> tuple[NeighborGroup, sp.csr_array]:
    settings = (recipe.k, recipe.metric, recipe.gaussian, recipe.device)
    return NeighborGroup.fit(points, names, *settings, recipe.search, recipe.seconds)


def _skill(hypergraph: Hypergraph, labels: np.ndarray, seed: int) -> float:
    # The same folds for every source.
    return skill(smoothing_operator(hypergraph), labels, np.random.default_rng(seed))


def _view_skills(
    views: Views,
    names: list[str],
    built: dict[str, sp.csr_array],
    recipe: Recipe,
    labels: np.ndarray,
    seed: int,
) -> dict[str, float]:
    """Judge views by their hyperedges. Those that have none get some, among few enough rows."""
    most = _JUDGED_ROWS if recipe.seconds > _HURRIED_SECONDS else _HURRIED_ROWS
    rows: Any = slice(None)
    if len(labels) > most and not built.keys() >= set(names):
        # Labelled rows first, and the same rows for every view, so that their skills compare.
        rows = np.random.default_rng(seed).permutation(len(labels))
        rows = np.sort(rows[np.argsort(labels[rows] < 0, kind="stable")[:most]])
        built, recipe = {}, recipe._replace(k=min(recipe.k, most))
    recipe = recipe._replace(search="exact", seconds=math.inf)
    skills = {}
    for name in names:
        incidence = built.get(name)
        if incidence is None:
            incidence = _neighbors(views.matrices[name][rows], [name], recipe)[1]
        skills[name] = _skill(Hypergraph(incidence), labels[rows], seed)
    return skills


def _side_by_side(given: Hypergraph, built: dict[str, sp.csr_array]) -> Hypergraph:
    """Append groups to `given`, whose hyperedges keep their positions, ids and group names."""
    if not built:
        return given
    groups = [group for group in given.groups if group != NOTHING]
    n_nodes, ids = given.n_nodes, given.edge_ids
    for place, name in enumerate(built):
        start = given.n_edges + place * n_nodes
        groups.append(Group(name, start, start + n_nodes))
    return given.replace(
        incidence=sp.hstack([given.incidence(), *built.values()], format="csr"),
        weights=np.concatenate([given.edge_weights, np.ones(len(built) * n_nodes)]),
        edges=None if ids is None else [*ids, *list(range(n_nodes)) * len(built)],
        groups=groups,
    )


def _weighed(hypergraph: Hypergraph, strengths: dict[str, float]) -> Hypergraph:
    """Scale each group so that it adds its strength to the degree of a typical member."""
    weights = hypergraph.edge_weights.copy()
    for group in hypergraph.groups:
        if degree := typical_degree(hypergraph, group):
            weights[group.span] *= strengths[group.name] / max(strengths.values()) / degree
    return hypergraph.replace(weights=weights)
