"""Put a hypergraph file's nodes on a table's rows, or let the file stand for the table."""

from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.errors import InputError, counted
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.cells import holds_numbers, holds_text, name_key
from hyperloom.io.hypergraphs.formats import read_records, to_hypergraph
from hyperloom.io.hypergraphs.records import Records, text_ids
from hyperloom.io.limits import check_grid
from hyperloom.io.pairs.rows import id_cells, positions
from hyperloom.io.tables import Table, as_table, listed
from hyperloom.io.tables.json_records import json_column
from hyperloom.io.tables.sheet import Sheet


def read_hypergraph(
    path: str | Path, ids: pd.Index, id_column: str | None, encoding: str | None = None
) -> tuple[Hypergraph, list[str]]:
    """Return a file's hypergraph in the order of `ids`, and the repairs.

    Nodes are matched to ids as text. Only where the format numbers its nodes and the table has no
    `id_column` is node 1 the first row. The hyperedges' ids become text too.
    """
    records = read_records(Path(path), encoding)
    return _on_rows(records, _rows(records, ids, id_column), len(ids)), records.repairs


def read_as_table(path: str | Path, encoding: str | None = None) -> tuple[Table, Hypergraph]:
    """Return a file's nodes as a table of ``id`` and their attributes, and its hyperedges."""
    records = read_records(Path(path), encoding)
    name, count = records.name, len(records.nodes)
    if not count:
        raise InputError(f"{name} has no nodes. Add some, or name another file.")
    attrs = [one or {} for one in records.attrs.get("node", [])]
    keys = list(dict.fromkeys(chain.from_iterable(attrs)))
    check_grid(name, count, len(keys), sum(map(len, attrs)), "Give the nodes the same attributes.")
    columns, nested = {"id": text_ids(records.nodes, "node", name)}, []
    for key in keys:
        cells = json_column([one.get(key) for one in attrs])
        if holds_text(cells) or holds_numbers(cells):
            columns[f"attrs.{key}" if name_key(key) == "id" else key] = cells
        else:
            nested.append(key)
    if nested:
        records.repairs.append(f"{name}: left out the lists or objects in {listed(nested)}.")
    lines = np.arange(1, count + 1)
    sheet = Sheet(list(columns.values()), lines, "node", list(columns), repairs=records.repairs)
    return as_table(sheet, name), _on_rows(records, np.arange(count), count)


def _rows(records: Records, ids: pd.Index, id_column: str | None) -> np.ndarray:
    """Return the row of each node, or -1 for one that is in no hyperedge and not in the table."""
    name, count, numbered = records.name, len(records.nodes), isinstance(records.nodes, range)
    cure = "Give the table a column of the file's node ids, and name it with --id."
    if numbered and id_column is None:
        if count != len(ids):
            raise InputError(
                f"{name} has {counted(count, 'node')}, but the table has "
                f"{counted(len(ids), 'row')} and no ids to match them by. {cure}"
            )
        records.repairs.append(f"{name}: node 1 is the table's first row, and so on.")
        return np.arange(count)
    nodes = text_ids(records.nodes, "node", name)
    rows = positions(nodes, id_cells(ids))
    # Where one side counts from 0 and the other from 1, nearly every id would find a wrong row.
    if (numbered or id_column is None) and count and "0" in ids and "0" not in nodes.to_pylist():
        theirs = f"column {id_column!r} counts" if id_column else "rows without ids are numbered"
        raise InputError(f"{name} has no node 0, but the table's {theirs} from 0. {cure}")
    unknown = np.flatnonzero((rows < 0) & (np.bincount(records.rows, minlength=count) > 0))
    if unknown.size:
        spelling = "Add the rows, or check --id and the spelling: '007' and '7' are different ids."
        raise InputError(
            f"The table has no row for {len(unknown):,} of the {counted(count, 'node')} in {name}, "
            f"such as {records.nodes[unknown[0]]!r}. {cure if numbered else spelling}"
        )
    if absent := int((rows < 0).sum()):
        records.repairs.append(
            f"{name}: left out {counted(absent, 'isolated node')} without a row in the table."
        )
    return rows


def _on_rows(records: Records, rows: np.ndarray, n_rows: int) -> Hypergraph:
    if fault := records.negative():
        raise InputError(fault)
    if "node" in records.weights and (records.weights_of("node") != 1).any():
        records.repairs.append(f"{records.name}: learning ignores the weights of nodes.")
    hypergraph = to_hypergraph(records)
    matrix = hypergraph.incidence().tocoo()
    return Hypergraph(
        sp.csr_array((matrix.data, (rows[matrix.row], matrix.col)), (n_rows, hypergraph.n_edges)),
        weights=hypergraph.edge_weights,
        edges=text_ids(records.edges, "hyperedge", records.name).to_pylist(),
    )
