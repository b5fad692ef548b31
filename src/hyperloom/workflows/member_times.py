"""Read ``--member-time``."""

import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.files import split_spec
from hyperloom.io.pairs.columns import member_columns
from hyperloom.io.pairs.rows import id_cells, read_pairs
from hyperloom.io.tables import Table
from hyperloom.io.tables.values import read_features
from hyperloom.workflows.sources import Sources


def read_member_times(sources: Sources, column: str) -> tuple[pd.DataFrame, Sources]:
    """Return node, group and time of each membership, and `sources` as `without_time` does."""
    if len(sources.members) != 1:
        raise InputError("--member-time names a column of --members. Give exactly one such file.")
    table = _read(sources, column)
    column = table.column(column, "--member-time")
    times = read_features(table, [column])[column]
    if times.dtype.kind not in "fM" or times.isna().all():
        raise InputError(
            f"Column {column!r} of {table.name} must hold dates or numbers for --member-time."
        )
    sources = without_time(sources, column, table)
    names = [table.column(name, "--members") for name in split_spec(sources.members[0])[1]]
    if column in names:
        raise InputError(f"--members and --member-time both name {column!r}. Change one.")
    return pd.concat([*map(table.text, names[:2]), times], axis=1), sources


def without_time(sources: Sources, column: str, table: Table | None = None) -> Sources:
    """Name the other columns of ``--members``, so that the time is taken for none of them."""
    path, names = split_spec(sources.members[0])
    if names:
        return sources
    table = _read(sources, column) if table is None else table
    if (found := table.find(column)) is None:
        return sources
    table.columns.remove(found)
    names = [*filter(None, member_columns(table, id_cells([]), sources.id, "--members"))]
    return sources._replace(members=[f"{path}:{','.join(names)}"])


def _read(sources: Sources, column: str) -> Table:
    path, names = split_spec(sources.members[0])
    return read_pairs(path, [*names, column, sources.id or "id"], id_cells([]), sources.encoding)
