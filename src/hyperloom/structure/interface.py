"""What every fitted structure can do, be it a hypergraph, a graph or a pair of hypergraphs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.features import Views
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.structure.surroundings import Links, Surroundings, Variants


@dataclass(frozen=True)
class NewRows:
    """Rows to answer for: their encoded views, and their memberships in each given group."""

    n_rows: int
    matrices: Mapping[str, Matrix]
    memberships: Mapping[str, sp.csr_array]
    neighbors: dict[str, Any] = field(default_factory=dict)
    """The searches that have run so far, by group. The members of a blend share them."""
    shared: dict[Any, Any] = field(default_factory=dict)
    """Likewise the joined features and the attachments, each under what it was made from."""


class Origin(NamedTuple):
    """Where a hyperedge came from.

    A "given" one has the user's `id`, and an "attribute" one a column of the joined `views`. For
    "graph", "neighbors", "link", "near" and "loop", the `id` is the row at its centre or far end,
    or None for a new row.
    """

    kind: str
    group: str
    id: Any
    views: tuple[str, ...] = ()


class Local(NamedTuple):
    """A structure cut down to one row's surroundings."""

    structure: "FittedStructure"
    attach: Callable[[Variants], Any]
    """Says how variants of the row join it."""
    memberships: sp.csr_array
    """Of all nodes in the whole structure. They stand in for features where there are none."""
    columns: np.ndarray
    """Where each of the row's hyperedges is among those columns, or -1."""


class FittedStructure(Protocol):
    """A pair of hypergraphs gives a list of two where the others give an operator or attachment."""

    kind: ClassVar[str]

    @property
    def hypergraph(self) -> Hypergraph:
        """All hyperedges. The user's groups come first."""

    @property
    def given_groups(self) -> list[Group]: ...

    @property
    def has_hyperedges(self) -> bool:
        """Whether a new row could join anything."""

    @property
    def residual(self) -> float:
        """The share of its own value that a node keeps at each smoothing."""

    @property
    def operator(self) -> Any:
        """The smoothing `Operator`."""

    def with_residual(self, residual: float) -> "FittedStructure": ...

    def group_weights(self, view_shares: np.ndarray | None = None) -> dict[str, float]:
        """Return each group's share of the weight."""

    def isolated(self) -> np.ndarray:
        """Return a mask of the nodes that are in no hyperedge."""

    def membership_features(self, attachment: Any = None) -> Matrix:
        """Return the features of fitted or new nodes that have none: their memberships."""

    def attach(self, new: NewRows, views: Views) -> Any:
        """Return the `Attachment` of new rows, given the fitted rows' `views`."""

    def extension(self, attachment: Any) -> Any:
        """Return the `Extension`: the rows that new nodes add to the operator."""

    def separate(self, views: Views, given: Hypergraph | None) -> "FittedStructure":
        """Return the same kind of structure over other rows. `given` has the `given_groups`."""

    def links(self) -> Links: ...

    def links_with(self, new: NewRows, views: Views) -> Links:
        """Return the `links` with one new row after the fitted ones."""

    def origin(self, edge: int, row: int | NewRows) -> Origin:
        """Describe one of the hyperedges that the links give to `row`."""

    def local(self, around: Surroundings) -> Local: ...

    def state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self: ...
