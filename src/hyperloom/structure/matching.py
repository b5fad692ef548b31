"""Match the hyperedges of a request to the fitted ones, by id."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Group, Hypergraph

_SEPARATE = " For a hypergraph of its own, pass --separate (in Python, separate=True)."


class Matcher:
    """Finds new rows' hyperedges among the `groups` that the user gave at fit, which come first."""

    def __init__(self, fitted: Hypergraph, groups: Sequence[Group]) -> None:
        self._fitted = fitted
        self._groups = {group.name: group for group in groups}

    def memberships(self, request: Hypergraph | None, n_new: int) -> dict[str, sp.csr_array]:
        """Return the memberships in each group. Unknown hyperedges are counted and ignored."""
        found = self._in_all(request, n_new)
        return {name: found[:, group.span] for name, group in self._groups.items()}

    def _in_all(self, request: Hypergraph | None, n_new: int) -> sp.csr_array:
        n_given = sum(group.stop - group.start for group in self._groups.values())
        shape = (n_new, n_given)
        if request is None:
            return sp.csr_array(shape)
        columns = np.concatenate([self._columns(request, group) for group in request.groups])
        entries = request.incidence().tocoo()
        known = columns[entries.col] >= 0
        if (
            request.edge_ids is None
            and len(request.groups) == 1 == len(self._groups)
            and known.any()
            and request.n_edges < n_given
        ):
            raise InputError(
                f"The new rows have {counted(request.n_edges, 'hyperedge')} without ids, and the "
                f"model has {n_given:,}, so they cannot be matched by position. Name them, as in "
                "Hypergraph.from_edges({position: members}), or give all of the fitted ones."
            )
        if not known.all():
            if request.edge_ids is None and self._fitted.edge_ids is not None and not known.any():
                raise InputError(
                    "The new rows' hyperedges have no ids, but the fitted ones have. Name them, as "
                    f"in Hypergraph.from_edges({{{self._fitted.edges[0]!r}: [...]}}).{_SEPARATE}"
                )
            unknown = np.unique(entries.col[~known])
            notify(
                f"Ignored {counted(int((~known).sum()), 'membership')} of "
                f"{counted(len(unknown), 'unknown group')}, such as "
                f"{request.edges[unknown[:1]].tolist()[0]!r}: the model did not see them at fit."
                + _SEPARATE
                * (not known.any())
            )
        return sp.csr_array(
            (entries.data[known], (entries.row[known], columns[entries.col[known]])), shape
        )

    def _columns(self, request: Hypergraph, group: Group) -> np.ndarray:
        if group.name in self._groups:
            start, index = self._groups[group.name].start, self._indexes[group.name]
        elif len(request.groups) == 1:
            start, index = 0, self._whole_index
        else:
            raise InputError(
                f"The new rows have a group {group.name!r}, but the fitted groups are "
                f"{list(self._groups)}. Use the same names."
            )
        wanted = _ids(request, group.span)
        # To look objects up among positions, pandas would first turn every position into an object.
        found = index.get_indexer(wanted if index.dtype == object else wanted.infer_objects())
        return np.where(found >= 0, start + found, -1)

    @cached_property
    def _indexes(self) -> dict[str, pd.Index]:
        return {name: _ids(self._fitted, group.span) for name, group in self._groups.items()}

    @cached_property
    def _whole_index(self) -> pd.Index:
        index = _ids(
            self._fitted, slice(0, max((g.stop for g in self._groups.values()), default=0))
        )
        if index.has_duplicates:
            raise InputError(
                f"The fitted groups {list(self._groups)} share hyperedge ids. Say which is meant, "
                "as in hypergraph=build.join({name: memberships})."
            )
        return index


def edge_ids(hypergraph: Hypergraph, span: slice) -> np.ndarray:
    """Return the ids of a run of hyperedges. Those without are numbered from the run's start."""
    if hypergraph.edge_ids is None:
        return np.arange(span.stop - span.start)
    return hypergraph.edge_ids[span]


def _ids(hypergraph: Hypergraph, span: slice) -> pd.Index:
    ids = edge_ids(hypergraph, span)
    return pd.Index(ids, dtype=ids.dtype, tupleize_cols=False)
