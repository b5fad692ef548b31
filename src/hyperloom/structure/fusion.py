"""Gather the user's hyperedges and those of each view into one weighed hypergraph."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError, notify
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.neighbors.approximate import TooSlowError
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.built import AttributeGroup, BuiltGroup, NeighborGroup, Search
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import NOTHING, FittedHypergraph, typical_degree
from hyperloom.structure.weighing import skill
from hyperloom.tasks import Split

JOINED = "joined views"

_JUDGED_ROWS, _HURRIED_ROWS, _HURRIED_SECONDS = 20_000, 3_000, 5
"""The most rows that are searched only to judge a view, and the most under a short time limit."""
_PLENTY = 600

_FEW_VALUES = 20
"""With so few values, a column's hyperedges are too large to say more than its features do."""

_Built = dict[str, tuple[BuiltGroup, sp.csr_array]]


@dataclass(frozen=True, eq=False)
class Fusion:
    """The sources of evidence: `given` hyperedges, and views that give features or hyperedges."""

    views: Views
    given: Hypergraph | None
    feature_views: list[str]
    structure_views: list[str]
    search: Search
    joined: bool
    """Whether several views also give one group of hyperedges from their joined features."""
    seed: int
    shared_values: bool = False
    """Whether columns with many values also give the hyperedges of rows that share one."""

    def contexts(self, weigh: bool) -> Callable[[Split], NodeContext]:
        """Return what gives each split a context that is weighed on its training labels alone."""
        made: list[tuple[np.ndarray, NodeContext]] = []

        def context(split: Split) -> NodeContext:
            for rows, earlier in made:
                # More labels than plenty would change next to nothing.
                enough = len(rows) >= min(len(split.train), _PLENTY)
                if (
                    not weigh
                    or self._n_sources < 2
                    or (enough and np.isin(rows, split.train).all())
                ):
                    return earlier
            made.append((split.train, self.context(split.without_validation() if weigh else None)))
            return made[-1][1]

        return context

    def context(self, split: Split | None) -> NodeContext:
        """Build every group of hyperedges. With a `split`, weigh groups and views on its labels."""
        views, built, sources = self.views, dict(self._per_view), list(self._per_view)
        several_groups = len(self._judged_alone) + len(sources) > 1
        if split is not None:
            judged = {
                *(sources if several_groups else ()),
                *(self.feature_views if len(self.feature_views) > 1 else ()),
            }
            names = [name for name in views.matrices if name in judged]
            views = replace(views, weights=self._view_skills(names, split))
        if self.joined and len(sources) > 1:
            built |= self._build(JOINED, views, sources)

        hypergraph = self._side_by_side(built := built | self._per_column)
        if split is not None and several_groups:
            strengths = {
                name: self._skill(hypergraph.group(name), split) ** 2 for name in self._judged_alone
            }
            if sources:
                # Together the single views count as much as the best of them, as does their join.
                squares = np.array([views.weights[name] for name in sources]) ** 2
                shares = squares / squares.sum() * squares.max()
                strengths |= dict(zip(sources, shares, strict=True)) | {JOINED: squares.max()}
            hypergraph = _weighed(hypergraph, strengths)
        groups = {name: group for name, (group, _) in built.items()}
        return NodeContext(views, self.feature_views, FittedHypergraph(hypergraph, groups))

    @property
    def _n_sources(self) -> int:
        return max(len(self._judged_alone) + len(self._per_view), len(self.feature_views))

    @property
    def _given_names(self) -> list[str]:
        return [group.name for group in self.given.groups] if self.given else []

    @property
    def _judged_alone(self) -> list[str]:
        """The groups that are weighed by their own skill, and not by that of a view."""
        return [*self._given_names, *self._per_column]

    @cached_property
    def _per_column(self) -> _Built:
        built: _Built = {}
        for view, column, kind, span, _ in self.views.families() if self.shared_values else ():
            many = kind == "list" or span.stop - span.start > _FEW_VALUES
            name = f"same {column}" + f" in {view}" * (view not in (Views.SINGLE, "table"))
            if many and view in self.structure_views and name not in self._given_names:
                incidence = sp.csr_array(self.views.matrices[view][:, span] > 0, dtype=np.float32)
                built[name] = AttributeGroup([view], np.arange(span.start, span.stop)), incidence
        return built

    @cached_property
    def _per_view(self) -> _Built:
        if clash := set(self._given_names) & {*self.structure_views, JOINED}:
            raise InputError(
                f"A view and a group of hyperedges are both called {clash.pop()!r}. Rename one."
            )
        if self.given is None and not (self.structure_views or self.feature_views):
            raise InputError(
                "There is nothing to learn from: no hyperedges were given, and no column gives "
                "features. Add memberships, edges or feature columns."
            )
        built: _Built = {}
        for name in self.structure_views:
            built |= self._build(name, self.views, [name])
        return built

    def _build(self, name: str, views: Views, sources: list[str]) -> _Built:
        try:
            return {name: NeighborGroup.fit(views.join(sources), sources, self.search)}
        except TooSlowError:
            source = "the features" if name == Views.SINGLE else repr(name)
            notify(f"Built no hyperedges from {source}: the search would take too long.")
            return {}

    def _skill(self, hypergraph: Hypergraph, split: Split) -> float:
        return skill(smoothing_operator(hypergraph), split, self.seed)

    def _view_skills(self, names: list[str], split: Split) -> dict[str, float]:
        """Judge views by their hyperedges. Those that have none get some, among few enough rows."""
        most = _JUDGED_ROWS if self.search.seconds > _HURRIED_SECONDS else _HURRIED_ROWS
        built, matrices, n_rows = self._judged_views, self.views.matrices, len(split.targets)
        search = self.search._replace(mode="exact", seconds=math.inf)
        if n_rows > most and not built.keys() >= set(names):
            # Labelled rows first, and the same rows for every view, so that their skills compare.
            rows = np.random.default_rng(self.seed).permutation(n_rows)
            rows = np.sort(rows[np.argsort(~np.isin(rows, split.labelled), kind="stable")[:most]])
            built, matrices = {}, {name: matrices[name][rows] for name in names}
            search, split = search._replace(k=min(search.k, most)), split.among(rows)
        for name in names:
            if name not in built:
                built[name] = NeighborGroup.fit(matrices[name], [name], search)
        return {name: self._skill(Hypergraph(built[name][1]), split) for name in names}

    @cached_property
    def _judged_views(self) -> _Built:
        """Gains the hyperedges of the views that are searched only to be judged."""
        return dict(self._per_view)

    def _side_by_side(self, built: _Built) -> Hypergraph:
        """Append groups to the given ones, which keep their positions, ids and names."""
        if (given := self.given) is None:
            n_rows = next(iter(self.views.matrices.values())).shape[0]
            given = Hypergraph(sp.csr_array((n_rows, 0)), groups=[NOTHING])
        if not built:
            return given
        groups = [group for group in given.groups if group != NOTHING]
        stop, ids = given.n_edges, given.edge_ids
        for name, (_, incidence) in built.items():
            groups.append(Group(name, stop, stop := stop + incidence.shape[1]))
        positions = (range(incidence.shape[1]) for _, incidence in built.values())
        return given.replace(
            incidence=sp.hstack([given.incidence(), *(h for _, h in built.values())], format="csr"),
            weights=np.concatenate([given.edge_weights, np.ones(stop - given.n_edges)]),
            edges=None if ids is None else [*chain(ids, *positions)],
            groups=groups,
        )


def _weighed(hypergraph: Hypergraph, strengths: dict[str, float]) -> Hypergraph:
    """Scale each group so that it adds its strength to the degree of a typical member."""
    weights = hypergraph.edge_weights.copy()
    for group in hypergraph.groups:
        if degree := typical_degree(hypergraph, group):
            weights[group.span] *= strengths[group.name] / max(strengths.values()) / degree
    return hypergraph.replace(weights=weights)
