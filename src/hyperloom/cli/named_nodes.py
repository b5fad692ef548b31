"""The rows of a job that has no table: the nodes that its structure files name."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.cli.options import Files
from hyperloom.errors import InputError
from hyperloom.io.cells import Cells
from hyperloom.io.hypergraphs.formats import read_records
from hyperloom.io.hypergraphs.pair_columns import edge_table, member_table
from hyperloom.io.hypergraphs.pairs import id_cells
from hyperloom.io.hypergraphs.records import text_ids
from hyperloom.io.tables import Table, as_table
from hyperloom.io.tables.sheet import Sheet


def named_nodes(files: Files) -> Table:
    """Return a table of the ids that the structure files name, in the order of their lines."""
    id_column = files.id_column or "id"

    def members(spec: str, known: Cells) -> tuple[Table, list[str]]:
        table, node, *_ = member_table(spec, known, id_column, files.encoding)
        return table, [node]

    def edges(spec: str, known: Cells) -> tuple[Table, list[str]]:
        return edge_table(spec, known, files.encoding)[:2]

    sources = [_nodes_in(partial(members, spec)) for spec in files.members]
    for path in files.hypergraphs:
        records = read_records(Path(path), files.encoding)
        nodes = text_ids(records.nodes, "node", records.name)
        sources.append((records.name, nodes.to_pylist(), []))
    sources += [_nodes_in(partial(edges, spec)) for spec in files.edges]
    if not sources:
        raise InputError(
            "There is nothing to embed. Give a TABLE, --members, --hypergraph or --edges."
        )
    names, found, repairs = zip(*sources, strict=True)
    ids = id_cells(list(dict.fromkeys(chain(*found))))
    sheet = Sheet(
        [ids], np.arange(1, len(ids) + 1), "node", [id_column], repairs=[*chain(*repairs)]
    )
    return as_table(sheet, ", ".join(names))


def _nodes_in(
    read: Callable[[Cells], tuple[Table, list[str]]], known: Sequence[str] = ()
) -> tuple[str, list[str], list[str]]:
    """Return the name of a list of pairs, its nodes and its repairs."""
    table, columns = read(id_cells(known))
    cells = np.column_stack([table.text(column) for column in columns]).ravel()
    ids = pd.unique(cells[cells != ""]).tolist()
    if not known and not set(table.columns).isdisjoint(ids):
        return _nodes_in(read, ids)  # The first line names a node, so it may be no header.
    return table.name, ids, table.repairs
