"""One new row's groups as a plain list, which is quicker to write and to read than a hypergraph."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError, counted, notify
from hyperloom.features.row import is_gap
from hyperloom.io.cells import value_text
from hyperloom.structure.interface import FittedStructure
from hyperloom.structure.matching import edge_ids

LISTS = (list, tuple, set, frozenset)


class ListedGroups:
    """Finds the given hyperedges that a row lists by id. In a graph, it lists fitted rows."""

    def __init__(self, structure: FittedStructure, link_ids: np.ndarray | None) -> None:
        self._columns: dict[str, dict[Any, int]] = {}
        for group in structure.given_groups:
            linked = group.graph and link_ids is not None
            ids: Any = link_ids if linked else edge_ids(structure.hypergraph, group.span)
            self._columns[group.name] = {one: at for at, one in enumerate(ids.tolist())}
        self._widths = {group.name: group.stop - group.start for group in structure.given_groups}

    def memberships(self, listed: Any, from_cells: Mapping[str, Any]) -> dict[str, sp.csr_array]:
        """Return the memberships in each kind of hyperedge.

        `listed` has ids, or a list of them for each kind. `from_cells` has the row's one group in
        each kind that a column made.
        """
        if not isinstance(listed, Mapping):
            if (
                len(free := [name for name in self._columns if name not in from_cells]) != 1
                and listed
            ):
                raise InputError(
                    f"The model has the kinds of groups {list(self._columns)}. Say which is "
                    f"meant, as in hypergraph={{{next(iter(self._columns))!r}: [...]}}."
                )
            listed = dict.fromkeys(free, listed)
        if unknown := [name for name in listed if name not in self._columns]:
            raise InputError(
                f"The model has no groups of the kind {unknown[0]!r}. It has {list(self._columns)}."
            )
        listed = {**from_cells, **listed}
        return {name: self._row(name, listed.get(name, ())) for name in self._columns}

    def _row(self, name: str, ids: Any) -> sp.csr_array:
        columns, found, unknown = self._columns[name], set(), []
        for one in ids if isinstance(ids, LISTS) else [ids]:
            if not isinstance(one, Hashable):
                raise InputError(
                    "As a list, hypergraph= has the ids of one row's groups. For lists of members, "
                    "pass Hypergraph.from_edges(lists)."
                )
            # A model that was fitted on files knows every id as text.
            if (column := columns.get(one, columns.get(value_text(one)))) is not None:
                found.add(column)
            elif not is_gap(one):
                unknown.append(one)
        if unknown:
            notify(
                f"Ignored {counted(len(unknown), 'unknown group')} of {name!r}, such as "
                f"{unknown[0]!r}: the model did not see them at fit."
            )
        indices, offsets = np.array(sorted(found), np.int32), np.array([0, len(found)], np.int32)
        return sp.csr_array((np.ones(len(found)), indices, offsets), (1, self._widths[name]))
