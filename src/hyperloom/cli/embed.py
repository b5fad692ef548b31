"""``hyperloom embed``."""

import time
from pathlib import Path
from typing import Any

import pandas as pd

from hyperloom.cli import options, outputs
from hyperloom.cli.inputs import open_table, read_inputs
from hyperloom.cli.named_nodes import named_nodes
from hyperloom.cli.options import Files
from hyperloom.cli.report import REPORT, write_embed_report
from hyperloom.cli.summary import describe
from hyperloom.cli.terminal import say
from hyperloom.errors import InputError, counted
from hyperloom.features import Views
from hyperloom.io.model_file import MODEL_FILE
from hyperloom.io.result_folder import ResultFolder, result_folder
from hyperloom.io.results import write_table
from hyperloom.io.tables.views import MATRIX_ENDINGS
from hyperloom.persist.files import ROWS_FILE
from hyperloom.report.wording import embedded

RESULTS = ("embeddings.parquet", "hyperedges.parquet", MODEL_FILE, ROWS_FILE, REPORT)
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
    with result_folder(out, "embed", RESULTS, force, outputs.input_paths(files)) as folder:
        _embed(files, ignore, keywords | options.keywords(changes), folder)
    return RESULTS


def _embed(files: Files, ignore: list[str], keywords: dict[str, Any], folder: ResultFolder) -> None:
    if files.table is NO_TABLE:
        _refuse_table_options(files, ignore)
        table = named_nodes(files)
    else:
        table, files = open_table(files)
    ignored = {table.column(name, "--ignore"): "ignored" for name in ignore}
    inputs = read_inputs(table, files, ignored)

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators.embedder import Embedder

    model = Embedder().set_params(**keywords)
    start = time.perf_counter()
    model.fit(inputs.X, hypergraph=inputs.hypergraph)
    seconds = time.perf_counter() - start
    fitted = model.model_ = model.model_.read_from(inputs.source, inputs.ids.to_numpy(object))
    hyperedges = _hyperedge_table(model)

    with folder.staged() as stage:
        write_table(outputs.embeddings(inputs.ids, model.embedding_), stage / "embeddings.parquet")
        write_table(hyperedges, stage / "hyperedges.parquet")
        model.save(stage / MODEL_FILE)
        write_embed_report(stage / REPORT, table.name, inputs, fitted)
    say(f"{table.name}: {counted(len(inputs.ids), 'node')}")
    describe(inputs, fitted)
    say()
    say(f"{embedded(fitted)} ({model.method}, {seconds:.1f} s)")


def _refuse_table_options(files: Files, ignore: list[str]) -> None:
    if ignore or files.group_by:
        raise InputError("--ignore and --group-by name columns of TABLE. Give one, or drop them.")
    for name, path in options.pairs(files.views, "--view", "NAME=FILE").items():
        if Path(path).suffix.lower() in MATRIX_ENDINGS:
            raise InputError(
                f"The view {name!r} has no ids, so it needs a TABLE that lists them in its order."
            )


def _hyperedge_table(model: Any) -> pd.DataFrame:
    """Return id, source and vector. A hyperedge around a node goes by that node's id."""
    ids: list[Any] = []
    sources: list[str] = []
    for group in model.edge_groups_:
        around_nodes = group.graph or group not in model.model_.context.structure.given_groups
        ids.extend(model.nodes_ if around_nodes else model.hypergraph_.edges[group.span])
        name = "features" if group.name == Views.SINGLE and around_nodes else group.name
        sources += [name] * (group.stop - group.start)
    table = outputs.embeddings(pd.Index(ids, dtype=str), model.edge_embedding_)
    table.insert(1, "source", sources)
    return table
