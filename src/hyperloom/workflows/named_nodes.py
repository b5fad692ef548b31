"""The rows of a job that has no table: the nodes that its structure files name."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.cells import Cells
from hyperloom.io.files import InMemory
from hyperloom.io.hypergraphs.formats import read_records
from hyperloom.io.hypergraphs.pair_columns import edge_table, member_table
from hyperloom.io.hypergraphs.pairs import id_cells
from hyperloom.io.hypergraphs.records import records_of, text_ids
from hyperloom.io.tables import Table, as_table
from hyperloom.io.tables.sheet import Sheet
from hyperloom.io.tables.views import is_matrix
from hyperloom.workflows.sources import Sources


def named_nodes(sources: Sources) -> Table:
    """Return a table of the ids that the structure files name, in the order of their lines."""
    if sources.ignore or sources.group_by:
        raise InputError("--ignore and --group-by name columns of TABLE. Give one, or drop them.")
    if matrices := [name for name, view in sources.views.items() if is_matrix(view)]:
        raise InputError(
            f"The view {matrices[0]!r} has no ids, so it needs a TABLE that lists them in order."
        )
    id_column = sources.id or "id"

    def members(spec: str | InMemory, known: Cells) -> tuple[Table, list[str]]:
        table, node, *_ = member_table(spec, known, id_column, sources.encoding)
        return table, [node]

    def edges(spec: str | InMemory, known: Cells) -> tuple[Table, list[str]]:
        return edge_table(spec, known, sources.encoding)[:2]

    found = [_nodes_in(partial(members, spec)) for spec in sources.members]
    for path in sources.hypergraphs:
        records = (
            records_of(path.value)
            if isinstance(path, InMemory)
            else read_records(Path(path), sources.encoding)
        )
        found.append((records.name, text_ids(records.nodes, "node", records.name).to_pylist(), []))
    found += [_nodes_in(partial(edges, spec)) for spec in sources.edges]
    if not found:
        raise InputError(
            "There is nothing to read. Give a TABLE, --members, --hypergraph or --edges."
        )
    names, nodes, repairs = zip(*found, strict=True)
    ids = id_cells(list(dict.fromkeys(chain(*nodes))))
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
