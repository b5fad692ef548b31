"""Decide which columns of a list of pairs are its two halves, and which is the weight."""

from contextlib import suppress
from pathlib import Path

import pyarrow.compute as pc

from hyperloom.errors import InputError
from hyperloom.io.cells import Cells, as_text, empty, is_missing, name_key
from hyperloom.io.files import InMemory, split_spec
from hyperloom.io.pairs.rows import positions, read_pairs
from hyperloom.io.tables import Table, listed
from hyperloom.io.tables.numbers import number_like

_NODE_NAMES = {"node", "nodes", "vertex", "vertices", "member", "members"}
_GROUP_NAMES = {"group", "groups", "edge", "edges", "hyperedge", "hyperedges"}
_WEIGHT_NAMES = {"weights", "edgeweight", "w", "value", "strength", "count"}


def member_table(
    spec: str | Path | InMemory, known: Cells, id_column: str | None, encoding: str | None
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

    weight = _named_weight(table)
    free = [one for one in table.columns if one not in (weight, table.find("group_weight"))]
    free = free[:2] if table.konect else free
    own = {name_key(id_column or "id").removesuffix("id")} - {""}
    node = table.find("node") or table.find(id_column or "node") or called(_NODE_NAMES | own, free)
    free = [column for column in free if column != node]
    group = table.find("group") or called(_GROUP_NAMES, free)
    free = [column for column in free if column != group]
    by_order = not (node or group or table.konect)
    if not node and free:
        node = free.pop(0)
    if not group and len(free) == 1:
        group = free[0]
    if node is None or group is None or node == group:
        raise _ambiguous_columns(table, "the node and the group", option, "NODE,GROUP")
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
        _refuse_unnamed_weight(table, pair, option)
    elif name_key(weight) != "weight":
        table.repairs.append(f"{table.name}: {weight!r} is the weight.")
    return weight


def edge_table(
    spec: str | Path | InMemory, known: Cells, encoding: str | None
) -> tuple[Table, list[str], str | None]:
    path, names = split_spec(spec)
    table = read_pairs(path, names, known, encoding)
    if named := _named(table, names, "--edges"):
        return table, list(named[:2]), named[2]
    if table.konect == "bip":
        raise InputError(
            f"{table.name} links two kinds of things, each numbered from 1. Pass it as --members."
        )
    weight = _named_weight(table)
    ends = [column for column in map(table.find, ("source", "target")) if column]
    if len(ends) < 2:
        ends = [column for column in table.columns if column != weight][:2]
        if len(ends) < 2:
            raise _ambiguous_columns(table, "the two ends of an edge", "--edges", "SOURCE,TARGET")
        table.repairs.append(f"{table.name}: edges join {ends[0]!r} and {ends[1]!r}.")
    return table, ends, _weight(table, ends, weight, "--edges")


def _ambiguous_columns(table: Table, roles: str, option: str | None, names: str) -> InputError:
    naming = f", or name two with {option} {table.name}:{names}[,WEIGHT]" if option else ""
    return InputError(
        f"It is unclear which columns of {table.name} are {roles}: it has "
        f"{listed(table.columns)}. Call them {names.lower().replace(',', ' and ')}{naming}."
    )


def _named_weight(table: Table) -> str | None:
    """Return the column that the file's layout, or its own name, calls the weight."""
    if table.konect:
        return table.find("column3")
    called = [column for column in table.columns[2:] if name_key(column) in _WEIGHT_NAMES]
    numeric = [column for column in called if _is_numeric(table, column)]
    return table.find("weight") or (numeric[0] if len(numeric) == 1 else None)


def _refuse_unnamed_weight(table: Table, pair: list[str], option: str | None) -> None:
    """Refuse a further column of numbers that differ: it may be the weight, or a time."""
    for column in table.columns:
        if column in (*pair, table.find("group_weight")) or not _is_numeric(table, column):
            continue
        if len(pc.unique(table.cells(column))) > 1:
            spec = f"{option} {table.name}:{','.join(pair)}"
            cure = f"If it is, pass {spec},{column}. If not, pass {spec}."
            raise InputError(
                f"Column {column!r} of {table.name} holds numbers, which may be the weight. "
                + (cure if option else "If it is, call it 'weight'. If not, remove it.")
            )


def _is_numeric(table: Table, column: str) -> bool:
    with suppress(InputError):  # Lists are no numbers.
        cells = as_text(table.cells(column)[:1000])
        numbers = number_like(cells)
        return bool(numbers.any() and (numbers | is_missing(cells)).all())
    return False
