"""DataFrames, arrays and hypergraphs in place of files, as `hyperloom.fit` takes them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom import build
from hyperloom.errors import InputError, counted
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.io.cells import value_text
from hyperloom.io.files import InMemory
from hyperloom.io.pairs.members import pair_frame
from hyperloom.io.tables.frames import with_ids
from hyperloom.workflows.sources import Sources, header_count

_PATHS = str | os.PathLike


def take_sources(table: Any, keywords: dict[str, Any]) -> Sources:
    """Remove from `keywords` those that say what to read, and return what they say."""
    given = {name: keywords.pop(name, None) for name in (*Sources._fields, "hypergraph", "view")}
    given = {name: value for name, value in given.items() if value is not None}
    given["header_rows"] = header_count(keywords.pop("no_header", False), given.get("header_rows"))
    for name in ("ignore", "group_by"):
        given[name] = [str(column) for column in _several(given.get(name, []))]
    for name in ("columns", "encoders"):
        if not isinstance(given.get(name, {}), Mapping):
            raise InputError(f"{name} must be a dict with column names as its keys.")
    if not isinstance(views := given.pop("view", given.get("views", {})), Mapping):
        raise InputError("views must be a dict of names and views, as in views={'photo': array}.")
    given["views"] = {
        str(name): os.fspath(view) if isinstance(view, _PATHS) else InMemory(str(name), view)
        for name, view in views.items()
    }
    given["hypergraphs"] = given.pop("hypergraph", given.get("hypergraphs", []))
    structure: dict[str, list[str | InMemory]] = {"members": [], "hypergraphs": [], "edges": []}
    for option in structure:
        values, title = given.get(option, []), option.replace("graphs", "graph")
        named = values.items() if isinstance(values, Mapping) else []
        for name, value in named or [(title, value) for value in _several(values)]:
            for home, source in _structure(option, str(name), value):
                structure[home].append(source)
    given.update(structure)

    if isinstance(table, pd.DataFrame):
        if (column := given.get("id")) != "":
            table, given["id"] = with_ids(table, None if column is None else str(column))
            unnamed = table.index.name is None and table.index.dtype.kind in "iu"
            given["ids_unnamed"] = unnamed and column is None and given["id"] is not None
        given["table"] = InMemory("the table", table)
    elif isinstance(table, _PATHS):
        given["table"] = Path(table)
    elif table is not None:
        raise InputError(f"The table must be a path or a DataFrame, not {type(table).__name__}.")
    return Sources(**given)


def on_rows(given: InMemory, ids: pd.Index) -> Hypergraph:
    """Return a hypergraph of one group in the order of `ids`. Unnamed nodes keep their order."""
    hypergraph: Hypergraph = given.value
    rows = np.arange(hypergraph.n_nodes)
    if hypergraph.node_ids is not None:
        rows = ids.get_indexer([value_text(node) for node in hypergraph.nodes.tolist()])
    elif len(rows) != len(ids):
        raise InputError(
            f"{given.name} has {counted(len(rows), 'node')} without ids, but the table has "
            f"{counted(len(ids), 'row')}. Give one node for each row, or name the nodes."
        )
    if (unknown := hypergraph.nodes[(rows < 0) & (hypergraph.node_degrees > 0)]).size:
        raise InputError(
            f"The table has no row for {counted(len(unknown), 'node')} of {given.name}, such as "
            f"{unknown.tolist()[0]!r}. Add the rows, or check the ids."
        )
    nodes = np.flatnonzero(rows >= 0)
    move = sp.csr_array((np.ones(len(nodes)), (rows[nodes], nodes)), (len(ids), len(rows)))
    incidence, weights = move @ hypergraph.incidence(), hypergraph.edge_weights
    if hypergraph.groups[0].graph:  # Hyperedge j belongs to node j, and moves with it.
        groups = [Group(given.name, 0, len(ids), True)]
        return Hypergraph(incidence @ move.T, weights=move @ (weights - 1) + 1, groups=groups)
    return Hypergraph(
        incidence, weights=weights, edges=[*map(value_text, hypergraph.edges.tolist())]
    )


def _several(values: Any) -> list[Any]:
    """Return the values of an option that may be repeated. A list of pairs is one value."""
    if not isinstance(values, list | tuple | pd.Index):
        return [values]
    return [values] if any(isinstance(one, list | tuple) for one in values[:1]) else list(values)


def _structure(option: str, name: str, value: Any) -> list[tuple[str, str | InMemory]]:
    """Return what one value of `option` stands for, each part with the option that reads it."""
    if isinstance(value, _PATHS):
        return [(option, os.fspath(value))]
    if sp.issparse(value):
        value = (
            build.neighborhoods(value, weighted=True) if option == "edges" else Hypergraph(value)
        )
    if isinstance(value, Hypergraph):
        parts = {f"{name}/{group.name}": value.group(group.name) for group in value.groups}
        parts = parts if len(parts) > 1 else {name: value}
        return [("hypergraphs", InMemory(*part)) for part in parts.items()]
    ends = ["source", "target"] if option == "edges" else ["node", "group"]
    if option == "hypergraphs" or (frame := pair_frame(value, ends)) is None:
        pairs = f", a DataFrame or array of ({', '.join(ends)}) pairs" * (option != "hypergraphs")
        raise InputError(
            f"{name} must be a path{pairs}, a sparse matrix or a Hypergraph, not this "
            f"{type(value).__name__}."
        )
    return [(option, InMemory(name, frame))]
