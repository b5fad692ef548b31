"""Gather the user's hyperedges and those of each view into one weighed hypergraph."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.fitted import FittedHypergraph, typical_degree
from hyperloom.structure.neighbors import NeighborGroup
from hyperloom.structure.weighing import skill

JOINED = "joined views"


class Recipe(NamedTuple):
    """Which views give features and which give hyperedges, and how those are built."""

    feature_views: list[str]
    structure_views: list[str]
    k: int
    metric: str
    gaussian: bool
    joined: bool
    device: Any


def fuse(
    views: Views, given: Hypergraph | None, recipe: Recipe, labels: np.ndarray | None, seed: int
) -> FittedHypergraph:
    """Build every group of hyperedges. With `labels`, weigh them and set `views.weights`."""

    def neighbors(names: list[str]) -> tuple[NeighborGroup, sp.csr_array]:
        settings = (recipe.k, recipe.metric, recipe.gaussian, recipe.device)
        return NeighborGroup.fit(views.join(names), names, *settings)

    def judge(hypergraph: Hypergraph) -> float:
        assert labels is not None
        # The same folds for every source.
        return skill(smoothing_operator(hypergraph), labels, np.random.default_rng(seed))

    given_names = [group.name for group in given.groups] if given else []
    sources = recipe.structure_views
    if clash := set(given_names) & {*sources, JOINED}:
        raise InputError(
            f"A view and a group of hyperedges are both called {clash.pop()!r}. Rename one."
        )
    several_groups = len(given_names) + len(sources) > 1
    built = {name: neighbors([name]) for name in sources}
    if labels is not None:
        judged = {
            *(sources if several_groups else ()),
            *(recipe.feature_views if len(recipe.feature_views) > 1 else ()),
        }
        views.weights = {
            name: judge(Hypergraph((built.get(name) or neighbors([name]))[1]))
            for name in views.matrices
            if name in judged
        }
    if recipe.joined and len(sources) > 1:
        built[JOINED] = neighbors(sources)

    hypergraph = _side_by_side(given, {name: incidence for name, (_, incidence) in built.items()})
    if labels is not None and several_groups:
        strengths = {name: judge(hypergraph.group(name)) ** 2 for name in given_names}
        if sources:
            # The single views together count as much as the best of them, and so does their join.
            squares = np.array([views.weights[name] for name in sources]) ** 2
            strengths |= dict(zip(sources, squares / squares.sum() * squares.max(), strict=True))
            strengths[JOINED] = squares.max()
        hypergraph = _weighed(hypergraph, strengths)
    return FittedHypergraph(hypergraph, {name: group for name, (group, _) in built.items()})


def _side_by_side(given: Hypergraph | None, built: dict[str, sp.csr_array]) -> Hypergraph:
    """Append groups to `given`, whose hyperedges keep their positions, ids and group names."""
    if given is None:
        if not built:
            raise InputError(
                "There is no structure to learn over: no hyperedges were given, and no features to "
                "build them from. Add memberships, edges or feature columns."
            )
        given, groups = Hypergraph(sp.csr_array((next(iter(built.values())).shape[0], 0))), []
    elif not built:
        return given
    else:
        groups = list(given.groups)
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
