"""Look new rows up in a hypergraph that holds other nodes too, such as the fitted ones."""

import numpy as np
import pandas as pd

from hyperloom.data import as_index
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.structure.interface import FittedStructure
from hyperloom.structure.matching import edge_ids


def as_request(
    whole: Hypergraph, fitted: FittedStructure, fitted_ids: np.ndarray, trim: bool = False
) -> Hypergraph:
    """Return the memberships of all nodes of `whole` in the form that new rows bring them.

    A graph keeps the links to the fitted rows. With `trim`, the other groups keep only the
    hyperedges that hold a fitted row.
    """
    rows = as_index(whole.nodes).get_indexer(as_index(fitted_ids))
    graphs = {group.name: group for group in fitted.given_groups if group.graph}
    filled = np.bincount(whole.incidence()[rows[rows >= 0]].indices, minlength=whole.n_edges) > 0
    columns, ids, groups = [], [], list[Group]()
    for group in whole.groups:
        if group.graph and graphs:
            # Hyperedge j belongs to node j, in each of the two graphs.
            own = graphs.get(group.name, next(iter(graphs.values())))
            kept, names = rows[rows >= 0], edge_ids(fitted.hypergraph, own.span)[rows >= 0]
        else:
            kept = np.flatnonzero(filled[group.span] | (not trim))
            names = edge_ids(whole, group.span)[kept]
        columns.append(group.start + kept)
        ids += names.tolist()
        groups.append(Group(group.name, len(ids) - len(kept), len(ids)))
    incidence = whole.incidence()[:, np.concatenate(columns)]
    return Hypergraph(incidence, nodes=whole.nodes, edges=ids, groups=groups)


def looked_up(known: Hypergraph, ids: pd.Index | None, fitted_ids: np.ndarray) -> Hypergraph | None:
    """Return the memberships that `known` has for `ids`, or None if those are not its nodes."""
    if ids is None or not (found := (rows := as_index(known.nodes).get_indexer(ids)) >= 0).any():
        return None
    # A table of new rows that merely counts them would pass for the fitted rows 0, 1, 2 and so on.
    counts_rows = ids.name is None and ids.equals(pd.RangeIndex(len(ids)))
    if counts_rows and len(ids) != len(fitted_ids) and ids.isin(fitted_ids).any():
        return None
    return known.take(np.unique(rows[found]), by_id=False)
