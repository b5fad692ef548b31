"""``hyperloom embed``."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperloom.cli import options, outputs
from hyperloom.cli.inputs import open_table, read_inputs
from hyperloom.cli.options import Files
from hyperloom.cli.report import REPORT, write_embed_report
from hyperloom.cli.summary import describe
from hyperloom.cli.terminal import say
from hyperloom.errors import InputError, counted
from hyperloom.io.atomic import staged
from hyperloom.io.cells import Cells
from hyperloom.io.formats import read_records
from hyperloom.io.layout import Sheet
from hyperloom.io.model_file import MODEL_FILE
from hyperloom.io.pairs import id_cells
from hyperloom.io.records import text_ids
from hyperloom.io.results import write_table
from hyperloom.io.structure import edge_table, member_table
from hyperloom.io.tables import Table, as_table
from hyperloom.report.wording import embedded

RESULTS = ("embeddings.parquet", "hyperedges.parquet", MODEL_FILE, REPORT)
NO_TABLE = Path()
"""Stands in `Files` for a TABLE that was left out."""


def run_embed(
    files: Files,
    ignore: list[str],
    keywords: dict[str, Any],
    changes: list[str],
    out: Path,
    force: bool,
) -> tuple[str, ...]:
    """Embed, write the results all or nothing, print the summary, and return the files' names."""
    if (out / "predictions.csv").exists():
        raise InputError(f"{out} holds a classifier that fit wrote. Choose another --out.")
    outputs.check_targets([out / name for name in RESULTS], force, files)
    changed = options.keywords(changes)
    if files.table is NO_TABLE:
        _refuse_table_options(files, ignore)
        table = _named_nodes(files)
    else:
        table, files = open_table(files)
    ignored = {table.column(name, "--ignore"): "ignored" for name in ignore}
    inputs = read_inputs(table, files, ignored)

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators.embedder import Embedder

    model = Embedder().set_params(**keywords | changed)
    start = time.perf_counter()
    model.fit(inputs.X, hypergraph=inputs.hypergraph)
    seconds = time.perf_counter() - start
    model.nodes_, model.source_ = inputs.ids.to_numpy(dtype=object), inputs.source
    hyperedges = _hyperedge_table(model)

    with staged(out) as stage:
        write_table(outputs.embeddings(inputs.ids, model.embedding_), stage / "embeddings.parquet")
        write_table(hyperedges, stage / "hyperedges.parquet")
        model.save(stage / MODEL_FILE)
        write_embed_report(stage / REPORT, table.name, inputs, model)
    say(f"{table.name}: {counted(len(inputs.ids), 'node')}")
    describe(inputs, model)
    say()
    say(f"{embedded(model)} ({model.method}, {seconds:.1f} s)")
    return RESULTS


def _refuse_table_options(files: Files, ignore: list[str]) -> None:
    if ignore or files.group_by:
        raise InputError("--ignore and --group-by name columns of TABLE. Give one, or drop them.")
    for name, path in options.pairs(files.views, "--view", "NAME=FILE").items():
        if Path(path).suffix.lower() in (".npy", ".npz"):
            raise InputError(
                f"The view {name!r} has no ids, so it needs a TABLE that lists them in its order."
            )


def _named_nodes(files: Files) -> Table:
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


def _hyperedge_table(model: Any) -> pd.DataFrame:
    """Return id, source and vector. A hyperedge around a node goes by that node's id."""
    ids: list[Any] = []
    sources: list[str] = []
    for group in model.edge_groups_:
        around_nodes = group.graph or group.name in model.structure_.built
        ids.extend(model.nodes_ if around_nodes else model.hypergraph_.edges[group.span])
        name = "features" if group.name == model.views_.SINGLE and around_nodes else group.name
        sources += [name] * (group.stop - group.start)
    table = outputs.embeddings(pd.Index(ids, dtype=str), model.edge_embedding_)
    table.insert(1, "source", sources)
    return table
