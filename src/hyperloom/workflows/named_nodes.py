"""The nodes that structure files name: all rows where there is no table, or those beyond it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells
from hyperloom.io.files import InMemory
from hyperloom.io.hypergraphs.formats import read_records
from hyperloom.io.hypergraphs.records import records_of, text_ids
from hyperloom.io.pairs.columns import edge_table, member_table
from hyperloom.io.pairs.rows import id_cells
from hyperloom.io.tables import Table, as_table
from hyperloom.io.tables.labels import read_ids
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
    found = [_nodes_in(partial(_members, sources, spec)) for spec in sources.members]
    for path in sources.hypergraphs:
        records = (
            records_of(path.value)
            if isinstance(path, InMemory)
            else read_records(Path(path), sources.encoding)
        )
        found.append((records.name, text_ids(records.nodes, "node", records.name).to_pylist(), []))
    found += [_nodes_in(partial(_edges, sources, spec)) for spec in sources.edges]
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


def with_extra_nodes(table: Table, sources: Sources) -> Table:
    """With ``--extra-nodes``, add an empty row for each id that only the lists of pairs name."""
    if not sources.extra_nodes:
        return table
    column, ids = read_ids(table, sources.id)
    if column is None:
        raise InputError(f"--extra-nodes needs the ids of {table.name}. Name them with --id COL.")
    reads = [partial(_members, sources._replace(id=column), spec) for spec in sources.members]
    reads += [partial(_edges, sources, spec) for spec in sources.edges]
    extra: list[str] = []
    for name, nodes, _ in (_nodes_in(read, ids.tolist()) for read in reads):
        unknown = ids.get_indexer(nodes) < 0
        if nodes and unknown.all():
            raise InputError(
                f"No id of {name}, such as {nodes[0]!r}, is in {table.name}, which has {ids[0]!r}. "
                "Check --id and the spelling: '007' and '7' are different ids."
            )
        extra += compress(nodes, unknown)
    if not (extra := list(dict.fromkeys(extra))):
        return table
    table.repairs.append(
        f"{table.name}: added {counted(len(extra), 'unlabelled node')} for the ids that it lacks, "
        f"such as {extra[0]!r}."
    )
    return table.with_ids(column, extra)


def _members(sources: Sources, spec: str | InMemory, known: Cells) -> tuple[Table, list[str]]:
    table, node, *_ = member_table(spec, known, sources.id or "id", sources.encoding)
    return table, [node]


def _edges(sources: Sources, spec: str | InMemory, known: Cells) -> tuple[Table, list[str]]:
    return edge_table(spec, known, sources.encoding)[:2]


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
