"""Read what `fit` is given: the table, its other views and its structure."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd

from hyperloom import build
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.cells import name_key
from hyperloom.io.files import InMemory, split_spec
from hyperloom.io.hypergraphs.hif import is_hif
from hyperloom.io.hypergraphs.matching import read_as_table, read_hypergraph
from hyperloom.io.hypergraphs.structure import group_by, read_edges, read_members
from hyperloom.io.tables import Table, read_table
from hyperloom.io.tables.labels import read_ids
from hyperloom.io.tables.values import read_features
from hyperloom.io.tables.views import is_matrix, read_view
from hyperloom.workflows.in_memory import on_rows
from hyperloom.workflows.named_nodes import named_nodes, with_extra_nodes
from hyperloom.workflows.sources import Sources, group_name

TABLE_VIEW = "table"
_FEW_ROWS = 5


class Inputs(NamedTuple):
    """A table's rows, ready for an estimator."""

    name: str
    sources: Sources
    ids: pd.Index
    X: Any
    hypergraph: Hypergraph | None
    source: dict[str, Any]
    """Which option gave which group of hyperedges. `predict` reads new rows by it."""
    roles: dict[str, str]
    """What each column that is no feature was used for."""
    repairs: list[str]
    keywords: Mapping[str, Any] = {}
    """The estimator's `columns` and `encoders`, where the user gave any."""


def open_table(sources: Sources, with_structure: bool = True) -> tuple[Table, Sources]:
    """Read TABLE, or without one, list the nodes that the structure names.

    A HIF file gives its nodes' attributes, and is one of the hypergraphs too.
    """
    if sources.table is None:
        return named_nodes(sources), sources
    if isinstance(sources.table, InMemory) or not is_hif(sources.table, sources.encoding):
        table, own = read_table(sources.table, sources.encoding, sources.header_rows), []
    else:
        table, _ = read_as_table(sources.table, sources.encoding)
        own = [str(sources.table)] if with_structure else []
    sources = sources._replace(hypergraphs=[*own, *sources.hypergraphs])
    return with_extra_nodes(table, sources), sources


def read_inputs(table: Table, sources: Sources, roles: dict[str, str] | None = None) -> Inputs:
    """Read every column without one of `roles` as a feature, and every other file by its option.

    A column with the role of text is the table's only feature.
    """
    id_column, ids, roles = _ids_and_roles(table, sources, roles or {})
    _refuse_chance_matches(table, sources, id_column, ids, roles)
    kinds = {str(name): str(kind).lower() for name, kind in sources.columns.items()}
    if text := next((column for column, role in roles.items() if role == "text"), None):
        roles |= {other: "left out" for other in table.columns if other not in roles}
        del roles[text]
        kinds[text] = "text"

    repairs: list[str] = []
    views = {}
    conventions: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    if names := [column for column in table.columns if column not in roles]:
        views[TABLE_VIEW] = read_features(table, names, table.spelt(kinds), conventions[TABLE_VIEW])
    for name, path in sources.views.items():
        if name == TABLE_VIEW:
            raise InputError(
                f"{name!r} is the view of TABLE's own columns. Give --view another name."
            )
        view, notes = read_view(
            path, ids, id_column, sources.encoding, None, conventions[name], kinds, table.n_added
        )
        views[name] = _without_roles(view, table, roles, path, notes)
        repairs += notes

    parts: dict[str, Hypergraph] = {}
    source: dict[str, Any] = {
        "id": id_column or sources.id,
        "conventions": dict(conventions),
        "flags": {},
        "group_by": {},
    }
    for flag, specs in (
        ("--members", sources.members),
        ("--hypergraph", sources.hypergraphs),
        ("--edges", sources.edges),
    ):
        for spec in specs:
            name = _unused(group_name(spec), {*parts, *views})
            if flag != "--edges":
                parts[name], notes = read_groups(flag, spec, ids, id_column, sources.encoding)
            else:
                adjacency, notes = read_edges(spec, ids, sources.encoding)
                parts[name] = build.neighborhoods(adjacency, weighted=True)
            source["flags"][name] = flag
            repairs += notes
    for column in (table.column(name, "--group-by") for name in sources.group_by):
        name = _unused(column, {*parts, *views})
        parts[name], source["group_by"][name] = group_by(table, column), column

    for view in views.values():
        if isinstance(view, pd.DataFrame):
            view.index = ids
    X = views if sources.views else views.get(TABLE_VIEW)
    hypergraph = build.join(parts) if parts else None
    repairs = list(dict.fromkeys([*table.repairs, *repairs]))
    keywords = {
        keyword: _by_column(given, f"--{keyword[:-1]}", table, roles, views)
        for keyword, given in (("columns", kinds), ("encoders", sources.encoders))
        if given
    }
    source |= {"text": text} if text else {}
    return Inputs(table.name, sources, ids, X, hypergraph, source, roles, repairs, keywords)


def read_groups(
    flag: str, spec: str | InMemory, ids: pd.Index, id_column: str | None, encoding: str | None
) -> tuple[Hypergraph, list[str]]:
    """Return what ``--members`` or ``--hypergraph`` gives, in the order of `ids`, with repairs."""
    if flag == "--members":
        return read_members(spec, ids, id_column, encoding)
    if isinstance(spec, InMemory):
        return on_rows(spec, ids), []
    return read_hypergraph(spec, ids, id_column, encoding)


def read_texts(table: Table, sources: Sources, roles: dict[str, str]) -> Inputs:
    """Read the column that has the role of text. The other columns are left out."""
    refuse_structure(sources)
    id_column, ids, roles = _ids_and_roles(table, sources, roles)
    column = next(column for column, role in roles.items() if role == "text")
    roles |= {other: "left out" for other in table.columns if other not in roles}
    texts = table.text(column).set_axis(ids)
    source = {"id": id_column or sources.id, "text": column}
    return Inputs(table.name, sources, ids, texts, None, source, roles, [*table.repairs])


def refuse_structure(sources: Sources) -> None:
    """Refuse the options that mean nothing for texts."""
    if sources.has_structure or sources.views or sources.encoders or sources.columns:
        raise InputError(
            "Each text is a hypergraph of its own, so a model of texts takes no --members, "
            "--hypergraph, --edges, --group-by, --view, --column or --encoder. Drop them, or fit "
            "the model auto with them."
        )


def _ids_and_roles(
    table: Table, sources: Sources, roles: dict[str, str]
) -> tuple[str | None, pd.Index, dict[str, str]]:
    """Return the id column, the ids, and `roles` with the columns of `sources` added."""
    roles = {table.column(name, "--ignore"): "ignored" for name in sources.ignore} | roles
    id_column, ids = read_ids(table, sources.id)
    grouping = [table.column(name, "--group-by") for name in sources.group_by]
    for column in (id_column, *grouping):
        if column is not None and roles.get(column, "ignored") != "ignored":
            raise InputError(
                f"Column {column!r} of {table.name} is the {roles[column]}, so it cannot also give "
                "the ids or the groups. Name another column."
            )
    roles = ({id_column: "id"} if id_column else {}) | roles | dict.fromkeys(grouping, "groups")
    return id_column, ids, roles


def _refuse_chance_matches(
    table: Table, sources: Sources, id_column: str | None, ids: pd.Index, roles: dict[str, str]
) -> None:
    """Refuse groups that are the labels, and row numbers that would pass for a column's ids."""
    for spec in sources.members:
        if any(roles.get(table.find(name) or "") == "label" for name in split_spec(spec)[1][1:2]):
            raise InputError(
                f"--members {spec} groups the rows by their label. Name another column."
            )
    joined = sources.members or sources.edges or sources.hypergraphs
    by_id = joined or not all(map(is_matrix, sources.views.values()))
    if by_id and id_column is None and (column := table.find("id")):
        raise InputError(
            f'With --id "", other files would be matched to the row numbers of {table.name}, not '
            f"to its column {column!r}. Give each row an id of its own, and name it with --id."
        )
    if (id_column is not None and not sources.ids_unnamed) or not joined:
        return
    for column in (column for column in table.columns if column not in roles):
        head = table.strings(column)[:100].to_pylist()
        if len(set(head)) < len(head) or not all(cell.isdecimal() for cell in head):
            continue
        numbers = pd.to_numeric(table.text(column), errors="coerce")
        serial = numbers.is_unique and numbers.max() < 2 * len(table)
        if serial and len(table) > _FEW_ROWS and (table.text(column) != ids).any():
            raise InputError(
                f"{table.name} has no column 'id', so other files would be matched to its row "
                f"numbers, but {column!r} looks like its ids. Pass --id {column!r}, or else add a "
                "column 'id' that counts the rows from 0."
            )


def _by_column(
    given: Mapping[Any, Any],
    option: str,
    table: Table,
    roles: dict[str, str],
    views: dict[str, Any],
) -> dict[str, Any]:
    """Return an option's values under the names that their columns have in the `views`."""
    features = [column for view in views.values() for column in getattr(view, "columns", ())]
    found: dict[str, Any] = {}
    for name, value in ((str(name), value) for name, value in given.items()):
        near = [column for column in features if name_key(column) == name_key(name)]
        if not near:
            column = table.column(name, option)
            raise InputError(
                f"{option} names {column!r}, which gives no features ({roles[column]}). Drop that "
                f"{option}." + " --task says what the labels are." * (roles[column] == "label")
            )
        found |= dict.fromkeys([name] if name in near else near, value)
    return found


def _without_roles(
    view: Any, table: Table, roles: dict[str, str], path: str | InMemory, notes: list[str]
) -> Any:
    """Drop a view's copy of the label, or of another column that is no feature in the table."""
    if not isinstance(view, pd.DataFrame):
        return view
    copies = [column for column in view.columns if table.find(column) in roles]
    notes += [
        f"{path}: left out {column!r}, which is no feature in {table.name}." for column in copies
    ]
    return view.drop(columns=copies)


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)
