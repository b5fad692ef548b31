"""Turn a context's views and memberships into the columns and families that boosted trees read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, entry_rows
from hyperloom.boosting import Category, Describer, Family, Memberships, Rows
from hyperloom.structure.context import NodeContext

_described: WeakKeyDictionary[Any, dict[Any, tuple[Describer, Rows]]] = WeakKeyDictionary()
"""Rows are described without labels, so all folds and members of a fit share that."""


class _Marked(NamedTuple):
    """The columns that mark the values of one category or list."""

    columns: slice
    is_list: bool
    is_read: bool


@dataclass(frozen=True, eq=False)
class TreeInputs:
    context: NodeContext
    faint_codes: bool
    """Whether whole numbers that look like quantities are read as categories too."""

    def fitted(self, n_outputs: int) -> tuple[Describer, Rows]:
        """Return the description of the fitted rows."""
        context, structure, views = self.context, self.context.structure, self.context.views
        # Views that differ only in their weights share their encoders.
        owner = views.encoders[context.feature_views[0]] if context.feature_views else structure
        found = _described.setdefault(owner, {})
        key = bool(structure.given_groups), all(marked.is_read for marked in self._marked)
        if key not in found:
            columns = self.columns(views.matrices, context.n_rows)
            incidence = structure.hypergraph.incidence()
            memberships = {group.name: incidence[:, group.span] for group in structure.given_groups}
            found[key] = Describer.fit(*self.read(columns, memberships), n_outputs)
        return found[key]

    def columns(self, matrices: Mapping[str, Matrix], n_rows: int) -> Matrix:
        """Return the features side by side, with numbers standardised and views unweighed."""
        encoders = self.context.views.encoders
        parts = [matrices[name] / encoders[name].gain for name in self.context.feature_views]
        if len(parts) == 1:
            return parts[0]
        if any(map(sp.issparse, parts)):
            return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
        return np.hstack([np.empty((n_rows, 0), np.float32), *parts])

    def read(
        self, columns: Matrix, memberships: Mapping[str, sp.csr_array]
    ) -> tuple[Matrix, list[Family]]:
        """Return the columns to read, and the hyperedges of each column and of each given group."""
        families: list[Family] = [
            Memberships("groups", sp.csr_array(columns[:, span] > 0))
            if is_list
            else Category(codes, span.stop - span.start)
            for (span, is_list, is_read), codes in zip(
                self._marked, self._codes(columns), strict=True
            )
            if is_read
        ]
        for group in self.context.structure.given_groups:
            families.append(
                Memberships("graph" if group.graph else "groups", memberships[group.name])
            )
        is_read = self._places[2]
        return columns if is_read.all() else columns[:, is_read], families

    def _codes(self, columns: Matrix) -> np.ndarray:
        """Return each row's value in each of the `_marked`, or -1."""
        codes = np.full((len(self._marked) + 1, columns.shape[0]), -1, np.int32)
        if self._marked:
            if sp.issparse(columns):
                rows, set_columns = entry_rows(columns), columns.indices
                rows, set_columns = rows[columns.data > 0], set_columns[columns.data > 0]
            else:
                rows, set_columns = np.nonzero((columns > 0) & (self._places[0] >= 0))
            codes[self._places[0][set_columns], rows] = self._places[1][set_columns]
        return codes[:-1]

    @cached_property
    def _starts(self) -> np.ndarray:
        views = self.context.views
        return np.cumsum(
            [0, *(views.matrices[name].shape[1] for name in self.context.feature_views)]
        )

    @cached_property
    def _marked(self) -> list[_Marked]:
        starts = dict(zip(self.context.feature_views, self._starts.tolist(), strict=False))
        return [
            _Marked(
                slice(starts[view] + span.start, starts[view] + span.stop),
                kind == "list",
                self.faint_codes or not faint,
            )
            for view, _, kind, span, faint in self.context.views.families()
            if view in starts
        ]

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column: which of the `_marked` it is in or -1, its place there, and if read."""
        family, place = np.full(self._starts[-1], -1), np.zeros(self._starts[-1], int)
        is_read = np.ones(len(family), bool)
        for number, (span, _, read) in enumerate(self._marked):
            family[span], place[span], is_read[span] = number, range(span.stop - span.start), read
        return family, place, is_read
