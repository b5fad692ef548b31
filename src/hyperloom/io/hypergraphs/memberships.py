"""A table of memberships as a hypergraph file of its own."""

from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.cells import empty, factorize, with_nulls
from hyperloom.io.hypergraphs.records import Records, text_ids
from hyperloom.io.pairs.columns import member_columns
from hyperloom.io.pairs.rows import group_weights, id_cells, pair_matrix, read_pairs
from hyperloom.io.results import write_table
from hyperloom.io.tables import listed


def read_memberships(path: Path, encoding: str | None) -> Records:
    """Read a table of memberships. Half a pair is an isolated node or an empty hyperedge."""
    table = read_pairs(path, ["id"], id_cells([]), encoding)
    node, group, weight = member_columns(table, id_cells([]))
    (rows, nodes), (columns, edges) = (
        factorize(with_nulls(cells, empty(cells))) for cells in map(table.strings, (node, group))
    )
    if not len(nodes):
        raise InputError(f"Column {node!r} of {table.name} is empty. Fill in the nodes.")
    used = (node, group, weight, table.find("group_weight"))
    if unused := [column for column in table.columns if column not in used]:
        table.repairs.append(f"{table.name}: left out {listed(unused)}.")
    whole = np.flatnonzero((rows >= 0) & (columns >= 0))
    shape = len(nodes), len(edges)
    matrix = pair_matrix(table, whole, (rows[whole], columns[whole]), shape, weight).tocoo()
    weights = {"hyperedge": group_weights(table, columns, len(edges)), "membership": matrix.data}
    return Records(
        table.name,
        nodes.to_pylist(),
        edges.to_pylist(),
        matrix.row,
        matrix.col,
        {level: values for level, values in weights.items() if (values != 1).any()},
        order_inferred=True,
        repairs=table.repairs,
    )


def write_memberships(records: Records, path: Path) -> None:
    nodes = text_ids(records.nodes, "node", records.name).to_pylist()
    edges = text_ids(records.edges, "hyperedge", records.name).to_pylist()
    write_table(membership_frame(records, pd.Index(nodes), pd.Index(edges)), path)


def membership_frame(records: Records, nodes: pd.Index, edges: pd.Index) -> pd.DataFrame:
    """Return a row for each membership, then one for each isolated node and empty hyperedge."""
    matrix = records.incidence().tocoo()
    isolated, unused = (
        np.flatnonzero(np.bincount(used, minlength=count) == 0)
        for used, count in zip(matrix.coords, matrix.shape, strict=True)
    )
    rows = np.concatenate([matrix.row, isolated, np.full(len(unused), -1)])
    columns = np.concatenate([matrix.col, np.full(len(isolated), -1), unused])
    # Position -1 is not in a Series, and so becomes a missing value.
    parts = {"node": pd.Series(nodes).reindex(rows), "group": pd.Series(edges).reindex(columns)}
    if (matrix.data != 1).any():
        parts["weight"] = pd.Series(matrix.data).reindex(range(len(rows)))
    if ((weights := records.magnitudes("hyperedge")) != 1).any():
        parts["group_weight"] = pd.Series(weights).reindex(columns)
    return pd.DataFrame({name: part.reset_index(drop=True) for name, part in parts.items()})
