"""A fitted model's hypergraph, with what it takes to attach new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from hyperloom import build
from hyperloom.arrays import Matrix, unit_rows
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.built import BUILT_GROUPS, BuiltGroup
from hyperloom.structure.extension import Attachment, Extension, OwnEdges, extend
from hyperloom.structure.interface import Local, NewRows, Origin
from hyperloom.structure.matching import edge_ids
from hyperloom.structure.surroundings import Links, Surroundings

NOTHING = Group("no hyperedges", 0, 0)
"""The only group of a structure that was neither given nor built."""


@dataclass(frozen=True, eq=False)
class FittedHypergraph:
    """The groups that the user gave, followed by those `built` from features."""

    hypergraph: Hypergraph
    built: Mapping[str, BuiltGroup] = field(default_factory=dict)
    residual: float = 0.0

    kind: ClassVar[str] = "hypergraph"

    @property
    def given_groups(self) -> list[Group]:
        return [g for g in self.hypergraph.groups if g.name not in self.built and g != NOTHING]

    @property
    def has_hyperedges(self) -> bool:
        return self.hypergraph.n_edges > 0

    @cached_property
    def operator(self) -> Operator:
        return smoothing_operator(self.hypergraph, self.own_share())

    def own_share(self) -> np.ndarray:
        """Return how much of its own value each node keeps: all of it, if it is isolated."""
        return np.where(self.isolated(), 1.0, self.residual)

    def with_residual(self, residual: float) -> Self:
        return self if residual == self.residual else replace(self, residual=residual)

    def with_weights(self, weights: Any) -> Self:
        return replace(self, hypergraph=self.hypergraph.replace(weights=weights))

    def part(self, name: str) -> "FittedHypergraph":
        """Return "all" of the groups, the "given" ones, the "built" ones or "none"."""
        if name not in self._parts:
            groups, n_given = self.hypergraph.groups, len(self.given_groups)
            parts = {"given": groups[:n_given], "built": groups[n_given:], "none": ()}
            self._parts[name] = self._of_groups(parts[name])
        return self._parts[name]

    def group_weights(self, view_shares: np.ndarray | None = None) -> dict[str, float]:
        """Return each group's share of the degree of a node that takes part in all of them."""
        groups = self.hypergraph.groups
        degrees = [typical_degree(self.hypergraph, g) for g in groups] if groups[1:] else [1.0]
        return {g.name: d / (sum(degrees) or 1) for g, d in zip(groups, degrees, strict=True)}

    def isolated(self) -> np.ndarray:
        return self.hypergraph.node_degrees == 0

    def membership_features(self, attachment: Attachment | None = None) -> Matrix:
        return unit_rows(attachment.memberships if attachment else self.hypergraph.incidence())

    def attach(self, new: NewRows, views: Views) -> Attachment:
        if (key := ("attachment", *self._mean_weights.items())) not in new.shared:
            new.shared[key] = self._attach(new, views)
        return new.shared[key]

    def _attach(self, new: NewRows, views: Views) -> Attachment:
        parts, own_edges = [], []
        for group in (group for group in self.hypergraph.groups if group.stop > group.start):
            members, center = None, np.ones(new.n_rows)
            if group.name in self.built:
                if group.name not in new.neighbors:
                    new.neighbors[group.name] = self.built[group.name].attach(views, new.matrices)
                joined, members = new.neighbors[group.name]
            else:
                joined = new.memberships[group.name]
            if group.graph:
                # As in `build.neighborhoods`, the centre takes the weight of its heaviest link.
                members, center = joined, joined.max(axis=1).toarray().ravel()
                center[center == 0] = 1
            if members is not None:
                own_edges.append(OwnEdges(members, center, self._mean_weights[group.name]))
            parts.append(joined)
        if len(parts) > 1:
            return Attachment(sp.hstack(parts, format="csr"), own_edges)
        return Attachment(parts[0] if parts else sp.csr_array((new.n_rows, 0)), own_edges)

    def extension(self, attachment: Attachment) -> Extension:
        return extend(self.hypergraph, attachment, self.residual)

    def separate(self, views: Views, given: Hypergraph | None) -> Self:
        """Each group adds as much to a typical member's degree as it did in the fit."""
        parts, built = {}, {}
        for group in self.hypergraph.groups:
            if group.name in self.built:
                built[group.name], incidence = self.built[group.name].rebuilt(views)
                part = Hypergraph(incidence)
            elif given is not None:
                part = given.group(group.name)
            else:
                part = Hypergraph(sp.csr_array((views.n_rows, 0)))
            scale = typical_degree(self.hypergraph, group) / (
                typical_degree(part, *part.groups) or 1
            )
            parts[group.name] = part.replace(weights=part.edge_weights * scale)
        return replace(self, hypergraph=build.join(parts), built=built)

    def links(self) -> Links:
        whole = self.hypergraph
        return Links(whole.incidence(), whole.transposed(), whole.edge_weights, whole.groups)

    def links_with(self, new: NewRows, views: Views) -> Links:
        return self.links().with_new_row(self.attach(new, views), self._groups_with_own(new))

    def origin(self, edge: int, row: int | NewRows) -> Origin:
        if isinstance(row, NewRows) and edge >= self.hypergraph.n_edges:
            name = self._groups_with_own(row)[edge - self.hypergraph.n_edges]
            return Origin("neighbors" if name in self.built else "graph", name, None)
        group = next(group for group in self.hypergraph.groups if edge < group.stop)
        place = edge - group.start
        if group.name in self.built:
            return self.built[group.name].origin(group.name, place)
        if group.graph:
            return Origin("graph", group.name, place)
        return Origin("given", group.name, edge_ids(self.hypergraph, group.span)[place])

    def local(self, around: Surroundings) -> Local:
        columns = around.columns_in(self.hypergraph)
        cut = around.cut(self.hypergraph, columns)
        return Local(
            FittedHypergraph(cut, residual=self.residual),
            partial(around.attachment, cut),
            self.hypergraph.incidence(),
            np.where(around.links.is_own(around.edges), -1, columns[: len(around.edges)]),
        )

    def state(self) -> dict[str, Any]:
        built = {name: (group.kind, group.state()) for name, group in self.built.items()}
        return {"hypergraph": self.hypergraph, "built": built, "residual": self.residual}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        built = {name: BUILT_GROUPS[kind](**part) for name, (kind, part) in state["built"].items()}
        return cls(state["hypergraph"], built, state["residual"])

    def _groups_with_own(self, new: NewRows) -> list[str]:
        """Return the groups in which `attach` gave the rows a hyperedge of their own."""
        built = {name for name, (_, members) in new.neighbors.items() if members is not None}
        return [g.name for g in self.hypergraph.groups if g.graph or g.name in built]

    def _of_groups(self, groups: Sequence[Group]) -> "FittedHypergraph":
        """Return a run of the groups."""
        start, stop = (groups[0].start, groups[-1].stop) if groups else (0, 0)
        hypergraph = Hypergraph(
            self.hypergraph.incidence()[:, start:stop],
            weights=self.hypergraph.edge_weights[start:stop],
            groups=[g._replace(start=g.start - start, stop=g.stop - start) for g in groups]
            or [NOTHING],
        )
        built = {group.name: self.built[group.name] for group in groups if group.name in self.built}
        return FittedHypergraph(hypergraph, built)

    @cached_property
    def _parts(self) -> dict[str, "FittedHypergraph"]:
        return {"all": replace(self)}

    @cached_property
    def _mean_weights(self) -> dict[str, float]:
        weights, groups = self.hypergraph.edge_weights, self.hypergraph.groups
        return {g.name: float(weights[g.span].mean()) for g in groups if g.stop > g.start}


def typical_degree(hypergraph: Hypergraph, group: Group) -> float:
    """Return the mean degree that one group gives to the nodes that it holds."""
    degrees = hypergraph.incidence()[:, group.span] @ hypergraph.edge_weights[group.span]
    return float(degrees.sum() / max(1, np.count_nonzero(degrees)))
