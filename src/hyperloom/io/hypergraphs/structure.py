"""Read how rows are connected: memberships, edges, and values that rows share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hyperloom.errors import counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.cells import empty, factorize, is_missing, with_nulls
from hyperloom.io.files import InMemory
from hyperloom.io.pairs.columns import edge_table, member_table
from hyperloom.io.pairs.members import member_matrix
from hyperloom.io.pairs.rows import (
    check_known,
    complete_rows,
    id_cells,
    pair_matrix,
    positions,
)
from hyperloom.io.tables import Table, listed


def read_members(
    spec: str | Path | InMemory, ids: pd.Index, id_column: str | None, encoding: str | None = None
) -> tuple[Hypergraph, list[str]]:
    """Return the hypergraph of a table of memberships, in the order of `ids`, and the repairs."""
    known = id_cells(ids)
    table, node, group, weight = member_table(spec, known, id_column, encoding)
    incidence, weights, group_ids = member_matrix(table, node, group, weight, known)
    return Hypergraph(incidence, weights=weights, edges=group_ids.to_pylist()), table.repairs


def read_edges(
    spec: str | Path | InMemory, ids: pd.Index, encoding: str | None = None
) -> tuple[sp.csr_array, list[str]]:
    """Return the symmetric adjacency matrix of a list of edges, without loops, and the repairs."""
    known = id_cells(ids)
    table, ends, weight = edge_table(spec, known, encoding)
    complete = complete_rows(table, ends)
    source, target = (positions(table.strings(end), known) for end in ends)
    for end, nodes in zip(ends, (source, target), strict=True):
        check_known(table, end, complete & (nodes < 0), "the table")
    if loops := int((complete & (source == target)).sum()):
        table.repairs.append(f"{table.name}: left out {counted(loops, 'self-loop')}.")
    rows = np.flatnonzero(complete & (source != target))
    pairs = np.minimum(source, target)[rows], np.maximum(source, target)[rows]
    upper = pair_matrix(table, rows, pairs, (len(ids), len(ids)), weight)
    return sp.csr_array(upper + upper.T), table.repairs


def read_links(
    spec: str | Path | InMemory,
    new_ids: pd.Index,
    fitted_ids: pd.Index,
    encoding: str | None = None,
) -> tuple[sp.csr_array, list[str]]:
    """Return the ``(n_new, n_fitted)`` links from new rows to fitted nodes, and the repairs.

    Seen from a new row, the other end of a pair is the fitted node of that id, even if a new row
    has the id too. So a row's links are the same whatever else is in the request.
    """
    new_cells, fitted_cells = id_cells(new_ids), id_cells(fitted_ids)
    table, ends, weight = edge_table(spec, pa.concat_arrays([new_cells, fitted_cells]), encoding)
    complete = complete_rows(table, ends)
    new = np.array([positions(table.strings(end), new_cells) for end in ends])
    fitted = np.array([positions(table.strings(end), fitted_cells) for end in ends])
    for end, unknown in zip(ends, (new < 0) & (fitted < 0), strict=True):
        check_known(table, end, complete & unknown, "the table or among the fitted nodes")
    linked = (new >= 0) & (fitted[::-1] >= 0)
    linked[1] &= new[0] != new[1]
    unused, has_new = complete & ~linked.any(axis=0), (new >= 0).any(axis=0)
    if count := int((unused & has_new).sum()):
        notify(
            f"{table.name}: ignored {counted(count, 'link')} between new rows, "
            "since each row is answered on its own."
        )
    if count := int((unused & ~has_new).sum()):
        table.repairs.append(f"{table.name}: ignored {counted(count, 'link')} without a new row.")
    side, rows = np.nonzero(linked)
    pairs = new[side, rows], fitted[1 - side, rows]
    return pair_matrix(table, rows, pairs, (len(new_ids), len(fitted_ids)), weight), table.repairs


def group_by(table: Table, column: str) -> Hypergraph:
    """Return a hyperedge for each value of `column`. A gap, such as NA, joins none."""
    cells = table.strings(column := table.column(column, "--group-by"))
    missing = is_missing(cells)
    if markers := pc.unique(cells.filter(missing & ~empty(cells))).to_pylist():
        table.repairs.append(f"{table.name}: {listed(markers)} in {column!r} means no group.")
    groups, values = factorize(with_nulls(cells, missing))
    table.note_near_duplicates(column, values, "groups")
    rows = np.flatnonzero(groups >= 0)
    incidence = sp.csr_array((np.ones(len(rows)), (rows, groups[rows])), (len(table), len(values)))
    return Hypergraph(incidence, edges=values.to_pylist())
