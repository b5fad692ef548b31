"""The commands and their options. Each imports its work only when it runs, so help is instant."""

from pathlib import Path
from typing import Annotated

import typer

from hyperloom import __version__
from hyperloom.cli.options import Changes, Device, Encoding, Files, Force, Json, Quiet, Seed, option
from hyperloom.cli.terminal import reporting, say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Table = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="CSV, TSV, xlsx, Parquet or JSON Lines; one row per node."
    ),
]
Run = Annotated[Path, typer.Argument(metavar="DIR", help="What fit wrote, or a model file.")]
Id = Annotated[
    str | None, option("--id", "COL", "The ids. Default: a column called id, else row numbers.")
]
Members = Annotated[
    list[str] | None,
    option(
        "--members",
        "FILE",
        "A table of (node, group) pairs; FILE:NODE,GROUP[,WEIGHT] names its columns. Repeatable.",
    ),
]
Edges = Annotated[
    list[str] | None, option("--edges", "FILE", "A table of (source, target) links. Repeatable.")
]
GroupBy = Annotated[
    list[str] | None,
    option("--group-by", "COL", "Rows that share a value form a hyperedge. Repeatable."),
]
Views = Annotated[
    list[str] | None,
    option(
        "--view",
        "NAME=FILE",
        "One more modality: a table joined by id, or .npy or .npz in row order. Repeatable.",
    ),
]


def _print_version(asked: bool) -> None:
    if asked:
        say(f"hyperloom {__version__}")
        raise typer.Exit


@app.callback()
def _hyperloom(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learning on hypergraphs: a table in, predictions and embeddings by id out."""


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
        str | None, option("--unlabeled", "VALUE", "Another marker for no label.")
    ] = None,
    split: Annotated[
        str | None, option("--split", "COL", "Marks rows as train, val or test.")
    ] = None,
    ignore: Annotated[
        list[str] | None, option("--ignore", "COL", "Leave a column out. Repeatable.")
    ] = None,
    text: Annotated[
        str | None, option("--text", "COL", "The rows are documents, with their text here.")
    ] = None,
    members: Members = None,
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
    encoding: Encoding = None,
    seed: Seed = 0,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Learn from the labelled rows, and answer for all rows."""
    with reporting(quiet):
        from hyperloom.cli.fit import Roles, run_fit

        files = Files(
            table, id_column, members or [], edges or [], group_by or [], views or [], encoding
        )
        roles = Roles(label, unlabeled, split, ignore or [], text)
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        if time_limit is not None:
            keywords["time_limit"] = time_limit
        written = run_fit(files, roles, model, keywords, changes or [], out, force)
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
    edges: Edges = None,
    group_by: GroupBy = None,
    views: Views = None,
    no_structure: Annotated[
        bool, typer.Option("--no-structure", help="Answer from features alone.")
    ] = False,
    encoding: Encoding = None,
    device: Device = "auto",
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Answer for rows that the model has never seen."""
    with reporting(quiet):
        from hyperloom.cli.predict import run_predict

        files = Files(
            table, id_column, members or [], edges or [], group_by or [], views or [], encoding
        )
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
