"""What a model of nodes learns from, labels aside: encoded views, and a structure over them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.data import align
from hyperloom.errors import InputError, counted, notify
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.structure.dual import DualHypergraph
from hyperloom.structure.graph import FittedGraph
from hyperloom.structure.hypergraph import NOTHING, FittedHypergraph
from hyperloom.structure.interface import FittedStructure, NewRows
from hyperloom.structure.matching import Matcher

_STRUCTURES: dict[str, Any] = {s.kind: s for s in (FittedHypergraph, FittedGraph, DualHypergraph)}


@dataclass(frozen=True, eq=False)
class NodeContext:
    """The members of a blend share the views, and each reads its own part of the structure."""

    views: Views
    feature_views: list[str]
    """With none, a node's features are its memberships."""
    structure: FittedStructure

    kind: ClassVar[str] = "nodes"

    @property
    def n_rows(self) -> int:
        return self.structure.hypergraph.n_nodes

    @cached_property
    def n_isolated(self) -> int:
        return int(self.structure.isolated().sum())

    @property
    def main_groups(self) -> list[Group]:
        """The user's groups of hyperedges, or the built ones if there are none."""
        return self.structure.given_groups or list(self.structure.hypergraph.groups)

    @property
    def view_weights(self) -> dict[str, float]:
        squares = {name: self.views.weights.get(name, 1.0) ** 2 for name in self.feature_views}
        return {name: square / sum(squares.values()) for name, square in squares.items()}

    @property
    def reads_fitted_rows(self) -> bool:
        """Whether even the features of new rows depend on the fitted rows."""
        groups, given = self.structure.hypergraph.groups, self.structure.given_groups
        return not self.feature_views and len(groups) > len(given)

    @property
    def has_links(self) -> bool:
        """Whether new rows may link to fitted ones."""
        return any(group.graph for group in self.structure.given_groups)

    def over(self, structure: FittedStructure) -> Self:
        return replace(self, structure=structure)

    def features(self, rows: np.ndarray | None = None) -> Matrix:
        """Return the input of all fitted rows, or of some without reading the others."""
        names, views = self.feature_views, self.views
        if not names:
            return self.structure.membership_features()[slice(None) if rows is None else rows]
        if rows is None:
            return views.join(names)
        return views.join(names, {name: disk.take(views.matrices[name], rows) for name in names})

    def read(self, X: Any, hypergraph: Hypergraph | None, no_structure: bool) -> NewRows:
        """Check and encode new rows, and match their hyperedges to the fitted ones."""
        self._refuse_unexpected(hypergraph)
        if no_structure and not self.views.matrices:
            raise InputError(
                "The model was fitted without features, so new rows need their memberships."
            )
        if hypergraph is None and self.structure.given_groups and not no_structure:
            raise InputError(
                "The model was fitted with a hypergraph. Pass the new rows' memberships as "
                "hypergraph=, or no_structure=True to answer from features alone. "
                "The fitted rows' results are in transduction_ and embedding_."
            )
        data = align(X, None, None if no_structure else hypergraph)
        if data.hypergraph is not None and (alone := len(data.hypergraph.isolated_nodes)):
            notify(f"{counted(alone, 'new row')} came without a membership or a link.")
        memberships = self._matcher.memberships(data.hypergraph, data.n_rows)
        return NewRows(data.n_rows, self.views.encode(data.views), memberships)

    def read_listed(self, X: Any, memberships: dict[str, sp.csr_array]) -> NewRows:
        """Check and encode one new row, whose memberships are matched already."""
        data = None if X is None else align(X, None, None)
        if data is not None and data.n_rows != 1:
            raise InputError(
                f"A list of groups is for one new row, but X has {data.n_rows:,}. Pass their "
                "memberships as Hypergraph.from_pairs(pairs)."
            )
        return NewRows(1, self.views.encode({} if data is None else data.views), memberships)

    def separate(self, X: Any, hypergraph: Hypergraph | None) -> Self:
        """Return the context of other rows, whose hyperedges are their own."""
        self._refuse_unexpected(hypergraph)
        if not self.feature_views:
            raise InputError(
                "The model was fitted without features, so all that it knows is which of its own "
                "groups go with which label. That says nothing of another hypergraph. Fit it with "
                "feature columns, or on both hypergraphs together."
            )
        names = [group.name for group in self.structure.given_groups]
        if hypergraph is None and names:
            raise InputError("With separate=True, pass the rows' own hyperedges as hypergraph=.")
        data = align(self.views.as_views(X), None, hypergraph)
        if (given := data.hypergraph) is not None:
            groups = given.groups
            if len(groups) == 1 == len(names):
                groups = (groups[0]._replace(name=names[0]),)
            elif {group.name for group in groups} != set(names):
                raise InputError(
                    f"The model was fitted with the kinds of hyperedges {names}, but the other "
                    f"hypergraph has {[group.name for group in groups]}. Give the same kinds, as "
                    "in build.join({name: hypergraph, ...})."
                )
            given = given.replace(groups=groups, nodes=None, edges=None, order_inferred=False)
        views = replace(self.views, matrices=self.views.encode(data.views))
        return replace(self, views=views, structure=self.structure.separate(views, given))

    def attach(self, new: NewRows) -> tuple[Matrix, Any]:
        """Return the input of new rows, and how they join the structure."""
        attachment = self.structure.attach(new, self.views)
        if not self.feature_views:
            return self.structure.membership_features(attachment), attachment
        if (key := (self.views, *self.feature_views)) not in new.shared:
            new.shared[key] = self.views.join(self.feature_views, new.matrices)
        return new.shared[key], attachment

    def without_rows(self) -> Self:
        """Return what it takes to read new rows: the encoders, and the given hyperedges' ids."""
        whole, groups = self.structure.hypergraph, self.structure.given_groups
        n_edges = groups[-1].stop if groups else 0
        outline = Hypergraph(
            sp.csr_array((whole.n_nodes if self.has_links else 1, n_edges)),
            edges=None if whole.edge_ids is None else whole.edge_ids[:n_edges],
            groups=groups or [NOTHING],
        )
        matrices = {name: matrix[:0].copy() for name, matrix in self.views.matrices.items()}
        views = replace(self.views, matrices=matrices)
        return replace(self, views=views, structure=FittedHypergraph(outline))

    def state(self) -> dict[str, Any]:
        return {
            "views": self.views.state(),
            "feature_views": self.feature_views,
            "structure": (self.structure.kind, self.structure.state()),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        kind, structure = state["structure"]
        views = Views.from_state(state["views"])
        return cls(views, state["feature_views"], _STRUCTURES[kind].from_state(structure))

    def _refuse_unexpected(self, hypergraph: Hypergraph | None) -> None:
        if hypergraph is not None and not self.structure.given_groups:
            raise InputError(
                "The model was fitted without a hypergraph, so new rows cannot bring one."
            )

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.structure.hypergraph, self.structure.given_groups)
