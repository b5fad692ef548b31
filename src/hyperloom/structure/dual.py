"""The two hypergraphs of the dual-view network: the user's, and one built from attributes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hyperloom import build
from hyperloom.arrays import Matrix
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.structure.extension import Attachment, Extension
from hyperloom.structure.hypergraph import FittedHypergraph
from hyperloom.structure.interface import Local, NewRows, Origin
from hyperloom.structure.surroundings import Links, Surroundings

STRUCTURE, ATTRIBUTES = "structure", "attributes"


@dataclass(frozen=True, eq=False)
class DualHypergraph:
    """Hypergraphs that stay apart, with one operator and one attachment for each."""

    views: dict[str, FittedHypergraph]

    kind: ClassVar[str] = "dual"
    has_hyperedges: ClassVar[bool] = True

    @cached_property
    def hypergraph(self) -> Hypergraph:
        nodes = self._first.hypergraph.node_ids
        return build.join(
            {
                group.name: view.hypergraph.group(group.name).replace(nodes=nodes)
                for view in self.views.values()
                for group in view.hypergraph.groups
            }
        )

    @property
    def given_groups(self) -> list[Group]:
        return self._first.given_groups

    @property
    def residual(self) -> float:
        return self._first.residual

    @property
    def operator(self) -> list[Operator]:
        return [view.operator for view in self.views.values()]

    def with_residual(self, residual: float) -> Self:
        return type(self)({name: view.with_residual(residual) for name, view in self.views.items()})

    def group_weights(self, view_shares: np.ndarray | None = None) -> dict[str, float]:
        """Divide each view's share among its groups."""
        even = np.full(len(self.views), 1 / len(self.views))
        shares = even if view_shares is None else view_shares
        return {
            name: float(share * weight)
            for view, share in zip(self.views.values(), shares, strict=True)
            for name, weight in view.group_weights().items()
        }

    def isolated(self) -> np.ndarray:
        return np.all([view.isolated() for view in self.views.values()], axis=0)

    def membership_features(self, attachment: list[Attachment] | None = None) -> Matrix:
        return self._first.membership_features(attachment[0] if attachment else None)

    def attach(self, new: NewRows, views: Views) -> list[Attachment]:
        return [view.attach(new, views) for view in self.views.values()]

    def extension(self, attachment: list[Attachment]) -> list[Extension]:
        pairs = zip(self.views.values(), attachment, strict=True)
        return [view.extension(part) for view, part in pairs]

    def separate(self, views: Views, given: Hypergraph | None) -> Self:
        return type(self)({name: view.separate(views, given) for name, view in self.views.items()})

    def links(self) -> Links:
        return self._joined.links()

    def links_with(self, new: NewRows, views: Views) -> Links:
        return self._joined.links_with(new, views)

    def origin(self, edge: int, row: int | NewRows) -> Origin:
        return self._joined.origin(edge, row)

    def local(self, around: Surroundings) -> Local:
        parts: dict[str, Any] = {name: view.local(around) for name, view in self.views.items()}
        return next(iter(parts.values()))._replace(
            structure=DualHypergraph({name: part.structure for name, part in parts.items()}),
            attach=lambda variants: [part.attach(variants) for part in parts.values()],
        )

    def state(self) -> dict[str, Any]:
        return {name: view.state() for name, view in self.views.items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls({name: FittedHypergraph.from_state(view) for name, view in state.items()})

    @property
    def _first(self) -> FittedHypergraph:
        return next(iter(self.views.values()))

    @property
    def _joined(self) -> FittedHypergraph:
        built = {name: group for view in self.views.values() for name, group in view.built.items()}
        return FittedHypergraph(self.hypergraph, built)
