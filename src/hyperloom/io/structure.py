"""Read how rows are connected: memberships, edges, and values that rows share."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.cells import Cells, blanked, empty, encode, gaps, name_key
from hyperloom.io.files import split_spec
from hyperloom.io.pairs import (
    GROUP_NAMES,
    NODE_NAMES,
    check_known,
    complete_rows,
    first_of_each,
    id_cells,
    named_weight,
    pair_matrix,
    positions,
    read_pairs,
    read_weights,
    refuse_unnamed_weight,
)
from hyperloom.io.tables import Table, listed


def read_members(
    spec: str | Path, ids: pd.Index, id_column: str | None, encoding: str | None = None
) -> tuple[Hypergraph, list[str]]:
    """Return the hypergraph of a table of memberships, in the order of `ids`, and the repairs."""
    known = id_cells(ids)
    table, node, group, weight = member_table(spec, known, id_column, encoding)
    complete = complete_rows(table, [node, group])
    # Hashing the two columns takes most of the time, and Arrow releases the GIL for it.
    with ThreadPoolExecutor(1) as pool:
        encoded = pool.submit(encode, blanked(table.strings(group), ~complete))
        nodes = positions(table.strings(node), known)
    groups, group_ids = encoded.result()
    check_known(table, node, complete & (nodes < 0), "the table")
    table.note_lookalikes(group, group_ids, "groups")
    rows, shape = np.flatnonzero(complete), (len(ids), len(group_ids))
    incidence = pair_matrix(table, rows, (nodes[rows], groups[rows]), shape, weight)
    weights = group_weights(table, groups, len(group_ids))
    return Hypergraph(incidence, weights=weights, edges=group_ids.to_pylist()), table.repairs


def read_edges(
    spec: str | Path, ids: pd.Index, encoding: str | None = None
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
    spec: str | Path, new_ids: pd.Index, fitted_ids: pd.Index, encoding: str | None = None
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
    missing = gaps(cells)
    if markers := pc.unique(cells.filter(missing & ~empty(cells))).to_pylist():
        table.repairs.append(f"{table.name}: {listed(markers)} in {column!r} means no group.")
    groups, values = encode(blanked(cells, missing))
    table.note_lookalikes(column, values, "groups")
    rows = np.flatnonzero(groups >= 0)
    incidence = sp.csr_array((np.ones(len(rows)), (rows, groups[rows])), (len(table), len(values)))
    return Hypergraph(incidence, edges=values.to_pylist())


def member_table(
    spec: str | Path, known: Cells, id_column: str | None, encoding: str | None
) -> tuple[Table, str, str, str | None]:
    """Return a table of memberships, and its columns for the node, the group and any weight."""
    path, names = split_spec(spec)
    table = read_pairs(path, [*names, id_column or "id"], known, encoding)
    return table, *(
        _named(table, names, "--members") or member_columns(table, known, id_column, "--members")
    )


def _named(table: Table, names: list[str], option: str) -> tuple[str, str, str | None] | None:
    if not names:
        return None
    first, second, *weight = (table.column(name, option) for name in names)
    if len({first, second, *weight}) < len(names):
        raise InputError(f"{option} names a column of {table.name} twice. Name different ones.")
    return first, second, weight[0] if weight else table.find("weight")


def member_columns(
    table: Table, known: Cells, id_column: str | None = None, option: str | None = None
) -> tuple[str, str, str | None]:
    """Return the columns for the node, the group and any weight, which no `option` has named."""

    def called(names: set[str], columns: list[str]) -> str | None:
        found = [column for column in columns if name_key(column).removesuffix("id") in names]
        return found[0] if len(found) == 1 else None

    weight = named_weight(table)
    free = [one for one in table.columns if one not in (weight, table.find("group_weight"))]
    free = free[:2] if table.konect else free
    own = {name_key(id_column or "id").removesuffix("id")} - {""}
    node = table.find("node") or table.find(id_column or "node") or called(NODE_NAMES | own, free)
    free = [column for column in free if column != node]
    group = table.find("group") or called(GROUP_NAMES, free)
    free = [column for column in free if column != group]
    by_order = not (node or group or table.konect)
    if not node and free:
        node = free.pop(0)
    if not group and len(free) == 1:
        group = free[0]
    if node is None or group is None or node == group:
        raise _unclear(table, "the node and the group", option, "NODE,GROUP")
    if by_order and _all_known(table.strings(group), known):
        raise InputError(
            f"In {table.name}, the node may be in {node!r} or in {group!r}, which holds ids of the "
            f"table. Name the node's column first: {option} {table.name}:{node},{group} or "
            f"{option} {table.name}:{group},{node}."
        )
    if name_key(node) not in ("node", name_key(id_column or "node")):
        table.repairs.append(f"{table.name}: {node!r} is the node and {group!r} the group.")
    return node, group, _weight(table, [node, group], weight, option)


def _all_known(cells: Cells, known: Cells) -> bool:
    cells = cells.filter(~empty(cells))
    # One look-up settles most files, without hashing the ids.
    if not len(cells) or pc.index(known, cells[0].as_py()).as_py() < 0:
        return False
    return bool((positions(cells, known) >= 0).all())


def _weight(table: Table, pair: list[str], weight: str | None, option: str | None) -> str | None:
    if weight is None:
        refuse_unnamed_weight(table, pair, option)
    elif name_key(weight) != "weight":
        table.repairs.append(f"{table.name}: {weight!r} is the weight.")
    return weight


def edge_table(
    spec: str | Path, known: Cells, encoding: str | None
) -> tuple[Table, list[str], str | None]:
    path, names = split_spec(spec)
    table = read_pairs(path, names, known, encoding)
    if named := _named(table, names, "--edges"):
        return table, list(named[:2]), named[2]
    if table.konect == "bip":
        raise InputError(
            f"{table.name} links two kinds of things, each numbered from 1. Pass it as --members."
        )
    weight = named_weight(table)
    ends = [column for column in map(table.find, ("source", "target")) if column]
    if len(ends) < 2:
        ends = [column for column in table.columns if column != weight][:2]
        if len(ends) < 2:
            raise _unclear(table, "the two ends of an edge", "--edges", "SOURCE,TARGET")
        table.repairs.append(f"{table.name}: edges join {ends[0]!r} and {ends[1]!r}.")
    return table, ends, _weight(table, ends, weight, "--edges")


def _unclear(table: Table, roles: str, option: str | None, names: str) -> InputError:
    naming = f", or name two with {option} {table.name}:{names}[,WEIGHT]" if option else ""
    return InputError(
        f"It is unclear which columns of {table.name} are {roles}: it has "
        f"{listed(table.columns)}. Call them {names.lower().replace(',', ' and ')}{naming}."
    )


def group_weights(table: Table, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Return each group's weight, which any of its rows may give. The default is 1."""
    weights = np.ones(n_groups)
    if column := table.find("group_weight"):
        given = read_weights(table, column, required=False)
        rows = np.flatnonzero((groups >= 0) & ~np.isnan(given))
        rows = rows[first_of_each(table, column, given, rows, groups[rows], "group")]
        weights[groups[rows]] = given[rows]
    return weights
