"""The commands and their options. Each imports its work only when it runs, so help is instant."""

from pathlib import Path
from typing import Annotated

import typer

from hyperloom import __version__
from hyperloom.cli.launch import leading
from hyperloom.cli.options import (
    Changes,
    Device,
    Edges,
    Encoding,
    Files,
    Force,
    GroupBy,
    HeaderRows,
    Hypergraphs,
    Id,
    Ignore,
    Json,
    Members,
    NoHeader,
    Quiet,
    Run,
    Seed,
    Table,
    Views,
    header_count,
    option,
)
from hyperloom.cli.terminal import reporting, say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"hyperloom {__version__}")
        raise typer.Exit


@app.callback()
def _hyperloom(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learning on hypergraphs: a table in, predictions and embeddings by id out."""
    from hyperloom.io.files import remembering_pipes

    context.with_resource(remembering_pipes())


@app.command()
def demo(
    out: Annotated[Path, option("--out", "DIR", "Where to write.")] = Path("hyperloom-demo"),
    seed: Seed = 0,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Fit and predict on handwritten digits, with no download."""
    with reporting(quiet):
        from hyperloom.cli.demo import run_demo

        run_demo(out, seed, device, quiet, force)


@app.command()
def fit(
    table: Table,
    label: Annotated[str, option("--label", "COL", "The classes. An empty cell is unlabelled.")],
    out: Annotated[Path, option("--out", "DIR", "Where to write the answers and the model.")],
    id_column: Id = None,
    unlabeled: Annotated[
        str | None, option("--unlabeled", "VALUE", 'Another marker for no label; "" for none.')
    ] = None,
    split: Annotated[
        str | None, option("--split", "COL", "Marks rows as train, val or test.")
    ] = None,
    ignore: Ignore = None,
    text: Annotated[
        str | None, option("--text", "COL", "The rows are documents, with their text here.")
    ] = None,
    members: Members = None,
    hypergraphs: Hypergraphs = None,
    edges: Edges = None,
    group_by: GroupBy = None,
    views: Views = None,
    model: Annotated[
        str,
        option(
            "--model",
            "NAME",
            "auto, hgnn, dhgnn, dual-view, chebyshev, spreading, gcn, hgnn+, hnhn, hypergcn, "
            "unigcnii, allset or ed-hnn; with --text, auto or hypergat.",
        ),
    ] = "auto",
    time_limit: Annotated[
        float | None, option("--time-limit", "SECONDS", "Bounds the training of auto.")
    ] = None,
    changes: Changes = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint of a fit that was stopped.")
    ] = False,
    every: Annotated[
        float,
        typer.Option("--checkpoint-every", metavar="SECONDS", min=0, help="Of training."),
    ] = 10,
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Learn from the labelled rows, and answer for all rows."""
    with reporting(quiet), leading():
        from hyperloom.cli.fit import Roles, run_fit

        files = Files.of(table, id_column, encoding, members, hypergraphs, edges, group_by, views)
        files = files._replace(header_rows=header_count(no_header, header_rows))
        roles = Roles(label, unlabeled, split, ignore or [], text)
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        if time_limit is not None:
            keywords["time_limit"] = time_limit
        written = run_fit(files, roles, model, keywords, changes or [], out, force, every, resume)
        say(f"Wrote {', '.join(written)} into {out}")


@app.command()
def predict(
    run: Run,
    table: Table,
    out: Annotated[Path, option("--out", "FILE", "The answers: .csv, .parquet or .xlsx.")],
    id_column: Id = None,
    text: Annotated[
        str | None, option("--text", "COL", "The texts. Default: the column that fit read.")
    ] = None,
    members: Members = None,
    hypergraphs: Hypergraphs = None,
    edges: Edges = None,
    group_by: GroupBy = None,
    views: Views = None,
    no_structure: Annotated[
        bool, typer.Option("--no-structure", help="Answer from features alone.")
    ] = False,
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Answer for rows that the model has never seen."""
    with reporting(quiet):
        from hyperloom.cli.predict import run_predict

        files = Files.of(table, id_column, encoding, members, hypergraphs, edges, group_by, views)
        files = files._replace(header_rows=header_count(no_header, header_rows))
        rows = run_predict(run, files, text, no_structure, device, out, force)
        say(f"Wrote the answers for {rows} to {out}")


@app.command()
def explain(
    run: Run,
    row_id: Annotated[str | None, typer.Argument(metavar="ID", help="A row that fit read.")] = None,
    text: Annotated[str | None, option("--text", "TEXT", "A new text, in place of ID.")] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Say why a row got its answer."""
    with reporting():
        from hyperloom.cli.explain import run_explain

        run_explain(run, row_id, text, device, as_json)


@app.command()
def embed(
    out: Annotated[Path, option("--out", "DIR", "Where to write the vectors and the model.")],
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="Features, one row per node.")
    ] = None,
    id_column: Id = None,
    ignore: Ignore = None,
    members: Members = None,
    hypergraphs: Hypergraphs = None,
    edges: Edges = None,
    group_by: GroupBy = None,
    views: Views = None,
    changes: Changes = None,
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Make vectors for nodes and hyperedges, without labels."""
    with reporting(quiet):
        from hyperloom.cli.embed import NO_TABLE, run_embed

        files = Files.of(
            table or NO_TABLE, id_column, encoding, members, hypergraphs, edges, group_by, views
        )
        files = files._replace(header_rows=header_count(no_header, header_rows))
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        written = run_embed(files, ignore or [], keywords, changes or [], out, force)
        say(f"Wrote {', '.join(written)} into {out}")


@app.command()
def similar(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="What embed or fit wrote.")],
    row_id: Annotated[str, typer.Argument(metavar="ID")],
    count: Annotated[int, typer.Option("-k", metavar="N", min=1, help="How many rows.")] = 10,
    as_json: Json = False,
) -> None:
    """List the rows whose vectors are nearest to one row's."""
    with reporting():
        from hyperloom.cli.similar import run_similar

        run_similar(run, row_id, count, as_json)


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show what a data or model file holds, and how it was read."""
    with reporting():
        from hyperloom.cli.inspect import run_inspect

        run_inspect(file, encoding, as_json, header_count(no_header, header_rows))


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    target: Annotated[Path, typer.Argument(metavar="OUT")],
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Convert between hypergraph formats, by file ending."""
    with reporting():
        from hyperloom.cli.convert import run_convert

        run_convert(source, target, encoding, force)


@app.command()
def reproduce(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Leave it out for the list.")
    ] = None,
    runs: Annotated[
        int | None, typer.Option("--runs", metavar="N", min=1, help="How many seeds.")
    ] = None,
    variants: Annotated[
        bool, typer.Option("--variants", help="Also run ablations and baselines.")
    ] = False,
    changes: Changes = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Run a published experiment."""
    with reporting():
        from hyperloom.cli.reproduce import list_experiments, run_experiment

        if name is None:
            list_experiments(as_json)
        else:
            run_experiment(name, runs, variants, changes or [], device, as_json)


def main() -> None:
    """Run the command line."""
    app(prog_name="hyperloom")
